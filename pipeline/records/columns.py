"""The columnar records that files, the Python API and the worker all feed to the engines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patternstream.pipeline.jit import Bytes, Ints, Longs
from patternstream.pipeline.limits import EARLIEST_US, LATEST_US
from patternstream.pipeline.records.ragged import Ragged

# Bits of `Records.flags`.
STATED_TIME = 1  # the record gave its own time
ROW_ORDER = 2  # it has no time at all, and `time` only keeps it in order
WHOLE_SEQUENCE = 4  # it is a sequence by itself, and EVENT_END follows each of its events
POSITIVE = 8  # its `label` has the value `positive`

EVENT_END = -1
NO_ID = NO_GROUP = -1
ARRIVAL = -1  # as a record's `order`: it is an event by itself, whatever its time


class ColumnType(NamedTuple):
    dtype: Any
    default: int  # also read from a stored batch that was written before the column existed
    lowest: int
    highest: int


# The columns with one value a record, under the names that they are stored by.
COLUMNS = {
    "time": ColumnType(np.int64, 0, EARLIEST_US, LATEST_US),
    "id_code": ColumnType(np.int32, NO_ID, NO_ID, 2**31 - 1),
    "flags": ColumnType(np.uint8, 0, 0, 2 * POSITIVE - 1),
    "merged": ColumnType(np.int32, 1, 1, 2**31 - 1),
    "partition": ColumnType(np.int32, 0, 0, 2**31 - 1),
    "offset": ColumnType(np.int64, 0, 0, 2**63 - 1),
    "array_index": ColumnType(np.int32, 0, 0, 2**31 - 1),
    "order": ColumnType(np.int64, 0, ARRIVAL, 2**63 - 1),
    "group_code": ColumnType(np.int32, NO_GROUP, NO_GROUP, 2**31 - 1),
}
_columns_of: Callable[[Any], tuple[NDArray[Any], ...]] = attrgetter(*COLUMNS)


@dataclass(slots=True)  # not frozen, which would make it several times slower to build
class Records:
    """Records as columns. Items, ids and groups are codes of a `Dictionary`. Nothing changes them."""

    items: Ragged  # a row for each record, in no order and with no repeat inside an event
    time: Longs  # microseconds since 1970
    id_code: Ints  # or NO_ID
    flags: Bytes
    merged: Ints  # how many input records were merged into this one
    partition: Ints  # or the file's number
    offset: Longs  # or the line's number
    array_index: Ints  # its index in its message, if that holds an array of records
    order: Longs  # breaks ties in time. Events that differ in it are separate
    group_code: Ints  # or NO_GROUP

    @classmethod
    def build(cls, items: Ragged, **given: Any) -> Records:
        """Records from arrays or constants, with the default for each column that is not given."""
        columns: dict[str, Any] = {}
        for name, column in COLUMNS.items():
            value = given.get(name, column.default)
            if not isinstance(value, int):
                columns[name] = np.asarray(value, column.dtype)
            elif value:
                columns[name] = np.full(items.rows, value, column.dtype)
            else:
                columns[name] = np.zeros(items.rows, column.dtype)  # takes no memory until it is read
        return cls(items, **columns)

    @classmethod
    @cache
    def empty(cls) -> Records:
        return cls.build(Ragged(np.zeros(1, np.int64), np.empty(0, np.int32)))

    @classmethod
    def concatenate(cls, chunks: Sequence[Records]) -> Records:
        filled = [chunk for chunk in chunks if len(chunk)]
        if len(filled) < 2:
            return filled[0] if filled else cls.empty()
        columns = map(np.concatenate, zip(*map(cls.columns, filled), strict=True))
        return cls(Ragged.concatenate([chunk.items for chunk in filled]), *columns)

    def columns(self) -> tuple[NDArray[Any], ...]:
        """All but `items`, in the order of COLUMNS."""
        return _columns_of(self)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> Records:
        """A view of consecutive records."""
        if rows.indices(len(self.time))[:2] == (0, len(self.time)):
            return self
        return Records(self.items.view(rows), *[column[rows] for column in self.columns()])

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in (*self.columns(), self.items.starts, self.items.flat))

    def take(self, rows: Longs) -> Records:
        """A copy of the given records, in the given order."""
        return Records(self.items.take(rows), *[column.take(rows) for column in self.columns()])

    def copy(self) -> Records:
        """A copy that keeps no larger array alive."""
        return Records(self.items.copy(), *[column.copy() for column in self.columns()])
