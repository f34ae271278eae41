"""The one definition of a stream's settings. Imports nothing heavy, so that `--help` is quick."""

from pipeline.settings.errors import SettingsError
from pipeline.settings.parsing import KINDS, parse_settings
from pipeline.settings.streams import ItemsetSettings, SequenceSettings, StreamSettings

__all__ = [
    "KINDS",
    "ItemsetSettings",
    "SequenceSettings",
    "SettingsError",
    "StreamSettings",
    "parse_settings",
]
