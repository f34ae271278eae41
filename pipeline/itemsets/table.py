"""Itemsets as columns, in a report's order: by count, shortness, name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.kernels import Ints, Longs, kernel


@dataclass(frozen=True, slots=True)
class Table:
    """Row r holds the names at `items[starts[r]:starts[r + 1]]`, which rise. `names` is sorted."""

    names: list[str]
    counts: Ints
    starts: Longs
    items: Ints

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        """The rows of tables that share their names, one after another."""
        return cls(
            tables[0].names,
            np.concatenate([table.counts for table in tables]),
            starts_of(np.concatenate([table.sizes for table in tables])),
            np.concatenate([table.own_items for table in tables]),
        )

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> "Table":
        """A view of consecutive rows."""
        first, last, _ = rows.indices(len(self))
        last = max(first, last)
        return Table(self.names, self.counts[first:last], self.starts[first : last + 1], self.items)

    @property
    def sizes(self) -> Longs:
        return self.starts[1:] - self.starts[:-1]

    @property
    def longest(self) -> int:
        return int(self.sizes.max(initial=0))

    @property
    def own_items(self) -> Ints:
        return self.items[self.starts[0] : self.starts[-1]]

    def at_least(self, count: int) -> "Table":
        return self[: np.count_nonzero(self.counts >= count)]

    def take(self, rows: Longs) -> "Table":
        starts = starts_of(self.sizes[rows])
        return Table(self.names, self.counts[rows], starts, _copy_rows(self.starts, self.items, rows, starts))

    def ordered(self) -> "Table":
        sizes, longest = self.sizes, self.longest
        rows = _order_by_name(self.starts, self.items, np.argsort(sizes), len(self.names), longest)
        rank = sizes - self.counts * np.int64(longest + 1)
        return self.take(rows[np.argsort(rank[rows], kind="stable")])

    def name_lists(self) -> list[list[str]]:
        flat = np.array(self.names, dtype=object)[self.own_items].tolist()
        starts = (self.starts - self.starts[0]).tolist()
        return list(map(flat.__getitem__, map(slice, starts, starts[1:])))


class Listing:
    """Itemsets that have been found, and are put in order when first read."""

    def __init__(self, size: int, arrange: Callable[[], Table]) -> None:
        self._size, self._arrange = size, arrange

    @classmethod
    def of(cls, table: Table) -> "Listing":
        return cls(len(table), lambda: table)

    def __len__(self) -> int:
        return self._size

    @cached_property
    def table(self) -> Table:
        return self._arrange()


def starts_of(sizes: Longs | Ints) -> Longs:
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def sort_names(names: list[str]) -> tuple[list[str], Ints]:
    """The names in order, and the place of each among them."""
    order = sorted(range(len(names)), key=names.__getitem__)
    places = np.empty(len(names), np.int32)
    places[order] = np.arange(len(names))
    return list(map(names.__getitem__, order)), places


@kernel
def _copy_rows(starts: Longs, items: Ints, rows: Longs, new_starts: Longs) -> Ints:
    copied = np.empty(new_starts[-1], np.int32)
    for index in range(len(rows)):
        shift = starts[rows[index]] - new_starts[index]
        for position in range(new_starts[index], new_starts[index + 1]):
            copied[position] = items[position + shift]
    return copied


@kernel
def _order_by_name(starts: Longs, items: Ints, rows: Longs, names: int, longest: int) -> Longs:
    """Radix sort of `rows`, given shortest first. Each pass takes in the rows that reach its place."""
    digits, moved = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
    ahead = np.empty(names + 1, np.int64)
    first = len(rows)
    for place in range(longest - 1, -1, -1):
        while first and starts[rows[first - 1] + 1] - starts[rows[first - 1]] > place:
            first -= 1
        for name in range(names + 1):
            ahead[name] = 0
        for index in range(first, len(rows)):
            digits[index] = items[starts[rows[index]] + place]
            ahead[digits[index] + 1] += 1
        for name in range(names):
            ahead[name + 1] += ahead[name]
        for index in range(first, len(rows)):
            moved[first + ahead[digits[index]]] = rows[index]
            ahead[digits[index]] += 1
        for index in range(first, len(rows)):
            rows[index] = moved[index]
    return rows
