"""The columnar records that files, the Python API and the worker all feed to the engines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.kernels import Bytes, Ints, Longs
from pipeline.records.ragged import gather

# Bits of `Records.flags`.
STATED_TIME = 1  # the record gave its own time
ROW_ORDER = 2  # it has no time at all: `time` only orders it
WHOLE_SEQUENCE = 4  # it stands alone, and EVENT_END follows each of its events
POSITIVE = 8  # its `label` is the value `positive`

EVENT_END = -1
NO_ID = -1

# The columns with one value a record.
SCALARS: dict[str, Any] = {
    "time": np.int64,
    "owner": np.int32,
    "flags": np.uint8,
    "merged": np.int32,
    "partition": np.int32,
    "offset": np.int64,
    "place": np.int32,
}


@dataclass(frozen=True, slots=True)
class Records:
    """Record r holds `items[starts[r]:starts[r + 1]]`, in no order and with no repeat inside an event.

    A slice shares `items` with its source, so `starts[0]` need not be 0. Nothing writes to the arrays.
    """

    time: Longs  # microseconds since 1970
    owner: Ints  # code of its id, or NO_ID
    flags: Bytes
    merged: Ints  # how many input records it stands for
    partition: Ints  # or the file's number
    offset: Longs  # or the line
    place: Ints  # index in its message's array
    starts: Longs
    items: Ints

    @classmethod
    def build(cls, starts: Longs, items: Ints, **given: Any) -> "Records":
        """Records from arrays or constants, with a default for each column that is not given."""
        size = len(starts) - 1
        values = {"owner": NO_ID, "merged": 1} | given
        columns: dict[str, Any] = {}
        for name, dtype in SCALARS.items():
            value = values.get(name, 0)
            columns[name] = (
                _constant(size, value, dtype) if isinstance(value, int) else np.asarray(value, dtype)
            )
        return cls(**columns, starts=starts, items=items)

    @classmethod
    def empty(cls) -> "Records":
        return cls.build(np.zeros(1, np.int64), np.empty(0, np.int32))

    @classmethod
    def concatenate(cls, chunks: Sequence["Records"]) -> "Records":
        filled = [chunk for chunk in chunks if len(chunk)]
        if len(filled) < 2:
            return filled[0] if filled else cls.empty()
        starts, total = [np.zeros(1, np.int64)], 0
        for chunk in filled:
            starts.append(chunk.starts[1:] + (total - chunk.starts[0]))
            total = starts[-1][-1]
        scalars = [np.concatenate(column) for column in zip(*map(cls.scalars, filled), strict=True)]
        return cls.of(scalars, np.concatenate(starts), np.concatenate([chunk.own_items for chunk in filled]))

    @classmethod
    def of(cls, scalars: Sequence[NDArray[Any]], starts: Longs, items: Ints) -> "Records":
        return cls(*[*scalars, starts, items])

    def scalars(self) -> list[NDArray[Any]]:
        return [getattr(self, name) for name in SCALARS]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Records":
        """A view of consecutive records."""
        first, last, _ = rows.indices(len(self))
        last = max(first, last)
        scalars = [column[first:last] for column in self.scalars()]
        return self.of(scalars, self.starts[first : last + 1], self.items)

    @property
    def own_items(self) -> Ints:
        return self.items[self.starts[0] : self.starts[-1]]

    def take(self, rows: Longs) -> "Records":
        """A copy of the given records, in the given order."""
        return self.of(
            [column.take(rows) for column in self.scalars()], *gather(self.starts, self.items, rows)
        )

    def copy(self) -> "Records":
        """A copy that keeps no larger array alive."""
        scalars = [column.copy() for column in self.scalars()]
        return self.of(scalars, self.starts - self.starts[0], self.own_items.copy())


def _constant(size: int, value: int, dtype: Any) -> NDArray[Any]:
    # Zeros cost nothing until they are read.
    return np.full(size, value, dtype) if value else np.zeros(size, dtype)
