class SettingsError(ValueError):
    """An unknown key or an impossible value. The message names the key and the remedy."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise SettingsError(message)
