"""A window's baseline: the records that have left it, for `baseline` more lengths of it."""

from collections.abc import Iterator

from patternstream.pipeline.engine import Shown
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.windows.window_buffer import WindowBuffer


class Baseline:
    """A chain of moving windows, newest first. What leaves one enters the next.

    Sequences are cut at each window's edge, as in the window that they are compared with. Baskets need no
    cutting, so their baseline is one long window.
    """

    def __init__(self, settings: StreamSettings) -> None:
        self._extent, self._windows = settings.extent, settings.baseline
        parts = self._windows if settings.is_sequential else min(1, self._windows)
        self._windows_a_part = self._windows // max(1, parts)
        self._rows_a_part = 0 if self._extent.timed else self._extent.length * self._windows_a_part
        self._buffers = [
            WindowBuffer(0 if settings.group_fields else self._rows_a_part) for _ in range(parts)
        ]

    def __len__(self) -> int:
        return sum(map(len, self._buffers))

    def held(self) -> Iterator[Records]:
        """Oldest first."""
        return (buffer.rows() for buffer in reversed(self._buffers))

    def lend(self) -> list[Records]:
        return [buffer.lend() for buffer in reversed(self._buffers)]

    def is_full(self, end: int, since: int) -> bool:
        """Whether the stream reaches back to its start. `since` is the time from which records were kept."""
        if self._extent.timed:
            return self._windows > 0 and self._extent.start_of(end, self._windows + 1) >= since
        return 0 < self._windows * self._extent.length <= len(self)

    def move(self, leaving: Records, end: int) -> list[Shown]:
        """Take the rows that leave the window with this end. The result is valid until the next call."""
        shown = []
        for part, buffer in enumerate(self._buffers, 1):
            buffer.append(leaving)
            if self._extent.timed:
                first = buffer.row_at(self._extent.start_of(end, 1 + part * self._windows_a_part))
            else:
                first = max(buffer.start, buffer.end - self._rows_a_part)
            leaving = buffer.rows(buffer.start, first)
            shown.append(buffer.show(first))
            buffer.expire(first)
        return shown

    def forget_shown(self) -> None:
        """The engine did not see the last move."""
        for buffer in self._buffers:
            buffer.forget_shown()
