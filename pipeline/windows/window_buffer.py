"""The records of the current window, in order, and how they changed since the engine last saw them."""

import numpy as np

from patternstream.pipeline.engine import Change, Shown
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.ragged import Ragged

_MOST_GROWTH = 16


class WindowBuffer:
    """Rows are numbered from the first ever appended. Those in [start, end) are held."""

    def __init__(self, expected_rows: int = 0) -> None:
        self._expected_rows = expected_rows
        self.start = self.end = 0
        self._buffer = Records.empty()
        self._buffer_start = 0
        self._lent_until: int | None = None  # another thread may be reading the rows before this
        self._shown: range | None = None
        self.retracted = Records.empty()  # shown to the engine, and since taken back

    def __len__(self) -> int:
        return self.end - self.start

    def rows(self, first: int | None = None, last: int | None = None) -> Records:
        first, last = self.start if first is None else first, self.end if last is None else last
        return self._buffer[first - self._buffer_start : last - self._buffer_start]

    def lend(self) -> Records:
        """The rows, which will never be written over. That spares a snapshot a copy."""
        self._lent_until = max(self.end, self._lent_until or 0)
        return self.rows()

    def row_at(self, time: int) -> int:
        """The first row at or after `time`, where rows are in time order."""
        return self.start + int(np.searchsorted(self.rows().time, time))

    def append(self, records: Records) -> None:
        if not len(records):
            return
        items = records.items.flat
        row = self.end - self._buffer_start
        values, is_lent = self._buffer.items.values, self._lent_until is not None
        is_full = row + len(records) > len(self._buffer) or self._buffer.items.starts[row] + len(items) > len(
            values
        )
        if is_full or self.end < (self._lent_until or 0):
            held = self.rows()
            rows, size = len(held) + len(records), len(held.items.flat) + len(items)
            # A window that is filling grows in few steps. Pages cost nothing until they are written.
            growth = min(max(self._expected_rows / (rows + 1), 1), _MOST_GROWTH)
            self._buffer = _with_room(
                Records.empty() if is_lent else self._buffer, int(growth * rows), int(growth * size)
            )
            self._lent_until = None
            self._buffer_start, row = self.start, len(held)
            _write(self._buffer, 0, held)
        _write(self._buffer, row, records)
        self.end += len(records)

    def retract(self, first: int) -> Records:
        """Take back the rows from `first` on."""
        taken = self.rows(first).copy()
        if self._shown is not None and first < self._shown.start:
            self.forget_shown()
        elif self._shown is not None and first < self._shown.stop:
            self.retracted = Records.concatenate([taken[: self._shown.stop - first], self.retracted])
            self._shown = range(self._shown.start, first)
        self.end = first
        return taken

    def remove(self, rows: Longs) -> None:
        """Take out these rows, given in ascending order. The later ones move up."""
        if not len(rows):
            return
        first = int(rows[0])
        later = self.rows(first)
        if self._shown is not None and first < self._shown.start:
            self.forget_shown()
        elif self._shown is not None:
            shown = later.take(rows[rows < self._shown.stop] - first)
            self.retracted = Records.concatenate([shown, self.retracted])
            self._shown = range(self._shown.start, self._shown.stop - len(shown))
        self.end = first
        self.append(later.take(np.delete(np.arange(len(later)), rows - first)))

    def expire(self, first: int) -> None:
        """Drop the rows before `first`."""
        if self._shown is not None and self._shown.start < first:
            self.forget_shown()
        self.start = first

    def show(self, first: int) -> Shown:
        """The rows from `first` on, and the change since the last call, if any row stays."""
        change = None
        if self._shown is not None and first in self._shown:
            change = Change(self.rows(self._shown.start, first), self.retracted, self.end - self._shown.stop)
        self._shown, self.retracted = range(first, self.end), Records.empty()
        return Shown(self.rows(first), change)

    def forget_shown(self) -> None:
        self._shown, self.retracted = None, Records.empty()


def _with_room(buffer: Records, rows: int, items: int) -> Records:
    """About half as much again as is needed, so that a record is moved about twice in its life."""
    needs = (rows, len(buffer)), (items, len(buffer.items.values))
    if len(buffer) and all(need + need // 4 <= room <= 2 * need + 1024 for need, room in needs):
        return buffer  # fresh pages would cost more than the move
    rows, items = rows + rows // 2 + 256, items + items // 2 + 1024
    columns = [np.empty(rows, column.dtype) for column in Records.empty().columns()]
    return Records(Ragged(np.zeros(rows + 1, np.int64), np.empty(items, np.int32)), *columns)


def _write(buffer: Records, row: int, records: Records) -> None:
    """`records` may be a later part of `buffer`."""
    end, first_item, items = row + len(records), buffer.items.starts[row], records.items.flat
    for target, source in zip(buffer.columns(), records.columns(), strict=True):
        target[row:end] = source
    shift = first_item - records.items.starts[0]
    # Never `starts[row]`: it ends the rows before, which a snapshot's thread may be reading.
    np.add(records.items.starts[1:], shift, out=buffer.items.starts[row + 1 : end + 1], dtype=np.int64)
    buffer.items.values[first_item : first_item + len(items)] = items
