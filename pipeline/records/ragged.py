"""Rows of uneven length, which lie one after another in a flat list."""

from itertools import pairwise
from typing import TypeVar

import numpy as np

from pipeline.intrinsics import prefetch
from pipeline.kernels import Ints, Longs, inlined, kernel

Value = TypeVar("Value")

_AHEAD = 12


def split(values: list[Value], starts: Longs) -> list[list[Value]]:
    """Each row runs up to the next start, and the last to the end."""
    bounds = [*starts.tolist(), None]
    return [values[start:end] for start, end in pairwise(bounds)]


@inlined
def look_ahead(starts: Longs, items: Ints, rows: Longs, index: int) -> None:
    """For a loop over rows in no order, where each row's start, and then its items, would miss the cache."""
    prefetch(starts, rows[np.uint64(min(index + 2 * _AHEAD, len(rows) - 1))])
    prefetch(items, starts[np.uint64(rows[np.uint64(min(index + _AHEAD, len(rows) - 1))])])


@kernel
def gather(starts: Longs, items: Ints, rows: Longs) -> tuple[Longs, Ints]:
    new_starts = np.empty(len(rows) + 1, np.int64)
    new_starts[0] = 0
    for index, row in enumerate(rows):
        new_starts[index + 1] = new_starts[index] + starts[row + 1] - starts[row]
    new_items = np.empty(new_starts[-1], np.int32)
    for index, row in enumerate(rows):
        look_ahead(starts, items, rows, index)
        source, target = np.uint64(starts[row]), np.uint64(new_starts[index])
        for step in range(np.uint64(new_starts[index + 1]) - target):
            new_items[target + step] = items[source + step]
    return new_starts, new_items
