"""Lists of itemsets, held as columns until they are read. Report order is by count, then size, then name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, overload

import numpy as np

from patternstream.pipeline.garbage import collector_paused
from patternstream.pipeline.jit import Ints, Longs, kernel
from patternstream.pipeline.records.ragged import Ragged, prefetch_row

Names = tuple[str, ...]  # an itemset, in order

QUOTING_BYTES = 3  # two quotes and a comma
_ROWS_A_RUN = 30


@dataclass(frozen=True, slots=True)
class ItemsetTable:
    """A row of `items` is an itemset, as ascending indices into `names`, which is sorted."""

    names: list[str]
    counts: Ints
    items: Ragged

    @classmethod
    def concatenate(cls, tables: Sequence[ItemsetTable]) -> ItemsetTable:
        """The tables must have the same `names`."""
        counts = np.concatenate([table.counts for table in tables])
        return cls(tables[0].names, counts, Ragged.concatenate([table.items for table in tables]))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> ItemsetTable:
        return ItemsetTable(self.names, self.counts[rows], self.items.view(rows))

    @property
    def longest(self) -> int:
        return int(self.items.sizes.max(initial=0))

    def at_least(self, count: int) -> ItemsetTable:
        """The rows that reach `count`. The table must be in report order."""
        return self[: np.count_nonzero(self.counts >= count)]

    def name_bytes(self) -> Longs:
        """For each row, about how many bytes its items take in a report."""
        by_name = np.array([len(name.encode()) + QUOTING_BYTES for name in self.names], np.int64)
        running: Longs = np.concatenate(([0], by_name[self.items.flat].cumsum()))
        edges: Longs = running[self.items.starts - self.items.starts[0]]
        return edges[1:] - edges[:-1]

    def take(self, rows: Longs) -> ItemsetTable:
        return ItemsetTable(self.names, self.counts[rows], self.items.take(rows))

    def ordered(self) -> ItemsetTable:
        sizes, longest = self.items.sizes, self.longest
        rows = self._rows_by_name(sizes, longest)
        rank = sizes - self.counts * np.int64(longest + 1)
        return self.take(rows[np.argsort(rank[rows], kind="stable")])

    def _rows_by_name(self, sizes: Longs, longest: int) -> Longs:
        """An LSD radix sort whose digit is as many items as fit a word. A pass skips shorter rows."""
        rows = np.argsort(sizes)
        name_bits, row_bits = len(self.names).bit_length() or 1, len(rows).bit_length()
        width = (63 - row_bits) // name_bits
        offsets = range(0, longest, width)[::-1]
        for offset, first in zip(offsets, sizes[rows].searchsorted(offsets, "right"), strict=True):
            keys = _sort_keys(*self.items, rows[first:], (offset, width, name_bits, row_bits))
            keys.sort()
            rows[first:] = rows[first:][keys & ((1 << row_bits) - 1)]
        return rows

    def name_lists(self) -> list[list[str]]:
        flat, sizes = np.array(self.names, dtype=object)[self.items.flat], self.items.sizes
        firsts = np.flatnonzero(sizes[1:] != sizes[:-1]) + 1
        if _ROWS_A_RUN * (len(firsts) + 1) > len(sizes):
            return self.items.split(flat.tolist())
        # A long list has runs of one size, each of which numpy turns into lists at once.
        runs = np.split(flat, self.items.starts[firsts] - self.items.starts[0])
        rows: list[list[str]] = []
        for run, size in zip(runs, sizes[[0, *firsts]].tolist(), strict=True):
            rows += run.reshape(-1, size).tolist()
        return rows


class Listing:
    """A table whose length is known at once, and which is built and sorted only when it is read."""

    def __init__(self, size: int, build: Callable[[], ItemsetTable]) -> None:
        self._size, self._build = size, build

    @classmethod
    def of(cls, table: ItemsetTable) -> Listing:
        return cls(len(table), lambda: table)

    def __len__(self) -> int:
        return self._size

    @cached_property
    def table(self) -> ItemsetTable:
        return self._build()


class LazyList[Row](Sequence[Row]):
    """A read-only list whose objects are built on first use. A slice builds only its own rows."""

    def __init__(self, size: int | None, build: Callable[[slice], list[Row]]) -> None:
        self._size, self._build = size, collector_paused()(build)
        self._built: list[Row] | None = None

    def __len__(self) -> int:
        return len(self._all()) if self._size is None else self._size

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if self._built is None and isinstance(index, slice) and index.step in (None, 1):
            return self._build(index)
        return self._all()[index]

    def __iter__(self) -> Iterator[Row]:
        return iter(self._all())

    def __eq__(self, other: object) -> bool:
        return self._all() == list(other) if isinstance(other, list | LazyList) else NotImplemented

    def __repr__(self) -> str:
        return repr(self._all())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._all(),)

    def _all(self) -> list[Row]:
        if self._built is None:
            self._built = self._build(slice(None)) if self._size != 0 else []
        return self._built


def sort_names(names: list[str]) -> tuple[list[str], Ints]:
    """The sorted names, and each given name's index among them."""
    order = sorted(range(len(names)), key=names.__getitem__)
    indices = np.empty(len(names), np.int32)
    indices[order] = np.arange(len(names))
    return list(map(names.__getitem__, order)), indices


@kernel
def _sort_keys(starts: Longs, items: Ints, rows: Longs, layout: tuple[int, int, int, int]) -> Longs:
    """Pack each row's `width` items from `offset` into a key. The row's index breaks ties, for stability."""
    offset, width, name_bits, row_bits = layout
    keys = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        prefetch_row(starts, items, rows, index)
        first = starts[rows[index]] + offset
        key, end = 0, min(first + width, starts[rows[index] + 1])
        for position in range(np.uint64(first), np.uint64(end)):
            key = key << name_bits | items[position]
        keys[index] = key << (name_bits * (first + width - end) + row_bits) | index
    return keys
