"""Changes against a baseline, each marked `new` unless it was named within the last window's length."""

from collections.abc import Iterator
from typing import Any

import msgspec

from patternstream.pipeline.comparison.differences import Key, Side, differences
from patternstream.pipeline.errors import damaged
from patternstream.pipeline.settings import StreamSettings

_Stored = list[tuple[Key, str, bool, int]]


class ChangeTracker:
    def __init__(self, settings: StreamSettings) -> None:
        self._settings = settings
        self._named: dict[tuple[Key, str], int] = {}  # by key and direction: where it was last named

    def changes(self, window: Side, baseline: Side, end: int) -> Iterator[tuple[Key, dict[str, Any]]]:
        """Each change of a final window, with its fields."""
        extent = self._settings.extent
        # A window's length of stream has this many reports, which share the risk of a false alarm.
        found = differences(
            window, baseline, self._settings, self._settings.risk * extent.slide / extent.length
        )
        start = extent.start_of(end)
        recent = {name: at for name, at in self._named.items() if at >= start}
        self._named = recent | {(each.key, each.direction): end for each in found}
        return (
            (
                each.key,
                each.figures(window.size, baseline.size) | {"new": (each.key, each.direction) not in recent},
            )
            for each in found
        )

    def snapshot(self) -> dict[str, Any]:
        return {"named": [(*name, self._settings.extent.timed, end) for name, end in self._named.items()]}

    def restore(self, state: dict[str, Any], new_settings: bool = False) -> None:
        try:
            stored = msgspec.convert(state.get("named", []), _Stored)
        except msgspec.ValidationError as error:
            raise damaged(error) from None
        timed = self._settings.extent.timed
        self._named = {
            (key, direction): end for key, direction, was_timed, end in stored if was_timed == timed
        }
