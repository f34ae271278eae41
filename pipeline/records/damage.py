"""Kernels do not check their indices, so stored bytes are checked before any kernel trusts them."""


class FormatError(ValueError):
    """Stored bytes that this release cannot read."""


def damaged(how: object) -> FormatError:
    return FormatError(f"it is damaged ({how}): rename the stream to start it afresh")


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise damaged(otherwise)
