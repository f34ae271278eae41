"""Window assigners: where count windows and time windows begin and end."""

from typing import Protocol

import numpy as np
from msgspec import Struct

from patternstream.pipeline.decoding.times import iso_time
from patternstream.pipeline.records.columns import ROW_ORDER, Records
from patternstream.pipeline.records.ordering import in_order
from patternstream.pipeline.settings.extent import Extent
from patternstream.pipeline.windows.reorder_buffer import ReorderBuffer
from patternstream.pipeline.windows.watermarks import NEVER
from patternstream.pipeline.windows.window_buffer import WindowBuffer


class Position(Struct, gc=False):
    """How far a stream's windows have got. Checkpoints store it."""

    next_end: int | None = None  # of the first window that is not final
    entered: int = 0  # rows that have entered final windows; a basket counts again each time its id returns
    consumed: int = 0  # the same, before `sample_every`
    was_empty: bool = True  # the last final window held nothing
    read: int = 0  # records accepted
    read_when_reported: int | None = 0  # at the last provisional report; None if a new run owes one
    newest: int = -NEVER  # the latest event time that is not a stray
    since: int | None = None  # in a time window, the time from which records are kept for its baseline


def time_span(window: Records) -> tuple[str | None, str | None]:
    """The times of the first and last records, if they have any."""
    if not len(window) or window.flags[-1] & ROW_ORDER:
        return None, None
    return iso_time(int(window.time[0])), iso_time(int(window.time[-1]))


class WindowAssigner(Protocol):
    """`horizon` is the watermark, less the time for which a basket stays open for more rows."""

    def late_before(self) -> int:
        """Rows before this time belong to no window that is still open."""

    def final_until(self) -> int:
        """The time at which the last final window ended."""

    def due_at(self, waiting: ReorderBuffer) -> int:
        """What the next window waits for: its end, or in a count window how many more rows."""

    def is_due(self, waiting: ReorderBuffer, horizon: int) -> bool:
        """Whether the next window may be final. It is asked for every batch, so it is cheap."""

    def surplus(self, waiting: ReorderBuffer, watermark: int) -> tuple[int, int]:
        """The time from which rows are not needed for the next window, and how many such rows wait."""

    def next_final(self, ready: Records, horizon: int) -> tuple[int, int] | None:
        """The end of the next window, and how many of the rows before `horizon` it takes, if it is final."""

    def open_until(self) -> int:
        """Waiting rows from this time on are strays, which a provisional report leaves out."""

    def open_end(self, entering: int) -> int:
        """The end of the window that holds the newest row, once this many more have entered."""

    def first_joinable(self, window_buffer: WindowBuffer, end: int) -> int:
        """The first row of the window buffer that a returning id may join, in the window with this end."""

    def first_moved(self, window_buffer: WindowBuffer, rows: Records) -> int:
        """The first row of the window buffer that must make way for these rows."""

    def insert(self, window_buffer: WindowBuffer, rows: Records, entering: int, end: int) -> int:
        """Add rows that count as `entering`, and return the first row of the window with this end."""

    def describe(self, window: Records, end: int) -> tuple[str, str | None, str | None]:
        """The window's name in a report's id, its start and its end."""


class CountAssigner:
    def __init__(self, extent: Extent, position: Position, sample_every: int, rejoins: bool) -> None:
        self._extent, self._position, self._sample_every = extent, position, sample_every
        self._rejoins = rejoins

    def _next(self) -> tuple[int, int]:
        end = self._position.next_end or self._extent.slide
        return end, (end - self._position.entered) * self._sample_every

    def late_before(self) -> int:
        return -NEVER

    def final_until(self) -> int:
        return -NEVER

    def due_at(self, waiting: ReorderBuffer) -> int:
        return self._next()[1] - len(waiting)

    def is_due(self, waiting: ReorderBuffer, horizon: int) -> bool:
        needed = self._next()[1]
        return len(waiting) >= needed and waiting.count_before(horizon) >= needed

    def surplus(self, waiting: ReorderBuffer, watermark: int) -> tuple[int, int]:
        return watermark, len(waiting) - self._next()[1]

    def next_final(self, ready: Records, horizon: int) -> tuple[int, int] | None:
        end, needed = self._next()
        return (end, needed) if len(ready) >= needed else None

    def open_until(self) -> int:
        return NEVER

    def first_joinable(self, window_buffer: WindowBuffer, end: int) -> int:
        return window_buffer.start

    def open_end(self, entering: int) -> int:
        last = self._position.entered + entering - 1
        return max(self._next()[0], self._extent.end_after(last))

    def first_moved(self, window_buffer: WindowBuffer, rows: Records) -> int:
        return window_buffer.end

    def insert(self, window_buffer: WindowBuffer, rows: Records, entering: int, end: int) -> int:
        window_buffer.append(rows)
        if self._rejoins and len(window_buffer) <= self._extent.length:
            return window_buffer.start  # the rows still to come may all join baskets that are here
        still_to_come = end - self._position.entered - entering
        return max(window_buffer.start, window_buffer.end + still_to_come - self._extent.length)

    def describe(self, window: Records, end: int) -> tuple[str, str | None, str | None]:
        return str(end), *time_span(window)


class TimeAssigner:
    def __init__(self, extent: Extent, position: Position) -> None:
        self._extent, self._position = extent, position

    def _next_end(self, earliest: int | None) -> int:
        """After an empty window, the time up to the earliest waiting row is skipped."""
        end = self._position.next_end
        if end is not None and not self._position.was_empty:
            return end
        if earliest is None:
            return NEVER
        return max(self._extent.end_after(earliest), -NEVER if end is None else end)

    def late_before(self) -> int:
        end = self._position.next_end
        return -NEVER if end is None else self._extent.start_of(end)

    def final_until(self) -> int:
        end = self._position.next_end
        return -NEVER if end is None else self._extent.end_before(end)

    def due_at(self, waiting: ReorderBuffer) -> int:
        return self._next_end(waiting.earliest if self._position.was_empty else None)

    def is_due(self, waiting: ReorderBuffer, horizon: int) -> bool:
        return self.due_at(waiting) <= min(horizon, self._position.newest)

    def surplus(self, waiting: ReorderBuffer, watermark: int) -> tuple[int, int]:
        now = watermark if watermark > -NEVER else waiting.earliest or 0
        end = self._extent.end_after(now)
        return end, len(waiting) - waiting.count_before(end)

    def next_final(self, ready: Records, horizon: int) -> tuple[int, int] | None:
        end = self._next_end(int(ready.time[0]) if len(ready) else None)
        if end > min(horizon, self._position.newest):
            return None
        return end, int(np.searchsorted(ready.time, end))

    def open_until(self) -> int:
        return self.open_end(0)

    def first_joinable(self, window_buffer: WindowBuffer, end: int) -> int:
        return window_buffer.row_at(self._extent.start_of(end))

    def open_end(self, entering: int) -> int:
        newest, end = self._position.newest, self._position.next_end
        holding_newest = self._extent.end_after(0 if newest == -NEVER else newest)
        return holding_newest if end is None else max(end, holding_newest)

    def first_moved(self, window_buffer: WindowBuffer, rows: Records) -> int:
        return window_buffer.row_at(int(rows.time[0])) if len(rows) else window_buffer.end

    def insert(self, window_buffer: WindowBuffer, rows: Records, entering: int, end: int) -> int:
        if (later := self.first_moved(window_buffer, rows)) < window_buffer.end:
            rows = in_order(Records.concatenate([window_buffer.retract(later), rows]))
        window_buffer.append(rows)
        return self.first_joinable(window_buffer, end)

    def describe(self, window: Records, end: int) -> tuple[str, str | None, str | None]:
        return iso_time(end), iso_time(self._extent.start_of(end)), iso_time(end)
