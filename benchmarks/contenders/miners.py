"""pyfim and rusket, each with the input and the algorithm that it is fastest on."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import chain, count
from timeit import timeit
from typing import Any

import fim
import numpy as np
import rusket
from scipy.sparse import csr_matrix

from benchmarks import datasets
from benchmarks.contenders.turns import serve, task

_LARGEST_DENSE = 200_000_000
_TRIAL_ROWS = 100_000

_Way = tuple[Callable[[Any], Any], Callable[[Any], Any]]


class Miner:
    """`convert` makes the library's input, `mine` is the library's work, and `summary` reads its result."""

    def __init__(self, library: str, support: float, rows: datasets.Baskets) -> None:
        self._is_pyfim, self._size = library == "pyfim", len(rows)
        trial, with_dense = rows[:_TRIAL_ROWS], len(rows) * max(map(max, filter(None, rows))) < _LARGEST_DENSE
        seconds = [
            _seconds(mine, convert(trial)) for convert, mine in self._ways(support, len(trial), with_dense)
        ]
        self.convert, self.mine = self._ways(support, len(rows), with_dense)[seconds.index(min(seconds))]

    def _ways(self, support: float, size: int, with_dense: bool) -> list[_Way]:
        least = _least(support, size)
        if self._is_pyfim:
            # Without an empty basket, pyfim leaves out an item that is in every basket.
            algorithms = (fim.fpgrowth, fim.eclat)
            return [(lambda rows: [*rows, []], partial(each, supp=-least, report="a")) for each in algorithms]
        inputs = [datasets.as_matrix, lambda rows: datasets.as_matrix(rows).toarray().astype(bool)]
        options = {"min_support": (least - 0.5) / size, "use_colnames": False}
        return [
            (convert, partial(each, **options))
            for convert in inputs[: 1 + with_dense]
            for each in (rusket.fpgrowth, rusket.eclat)
        ]

    def summary(self, found: Any) -> list[int]:
        return _pyfim_summary(found) if self._is_pyfim else _rusket_summary(found, self._size)


class Reminer:
    """A moving window of text items, mined afresh at each slide. For rusket each slide is encoded once."""

    def __init__(self, library: str, slides: int, support: float) -> None:
        self._is_pyfim, self._support = library == "pyfim", support
        self._slides: deque[Any] = deque(maxlen=slides)
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)

    def slide(self, baskets: list[list[str]]) -> list[int]:
        if self._is_pyfim:
            self._slides.append(baskets)
            window = [*chain.from_iterable(self._slides), []]
            found = fim.fpgrowth(window, supp=-_least(self._support, len(window) - 1), report="a")
            return _pyfim_summary(found)
        items = np.fromiter(map(self._codes.__getitem__, chain.from_iterable(baskets)), np.int32)
        self._slides.append((np.fromiter(map(len, baskets), np.int32), items))
        lengths, columns = map(np.concatenate, zip(*self._slides, strict=True))
        size = len(lengths)
        matrix = csr_matrix((np.ones(len(columns), np.int8), columns, np.append(0, lengths.cumsum())))
        support = (_least(self._support, size) - 0.5) / size
        return _rusket_summary(rusket.fpgrowth(matrix, min_support=support, use_colnames=False), size)


def _pyfim_summary(found: Any) -> list[int]:
    return [len(found), sum(count for _, count in found)]


def _rusket_summary(found: Any, size: int) -> list[int]:
    return [len(found), int((found["support"] * size).round().sum())]


def _least(support: float, size: int) -> int:
    return math.ceil(Fraction(str(support)) * size)


def _seconds(mine: Callable[[Any], Any], given: Any) -> float:
    """The better of two runs, unless the first takes so long that warming up is no part of it."""
    first = timeit(partial(mine, given), number=1)
    return first if first > 1 else min(first, timeit(partial(mine, given), number=1))


if __name__ == "__main__":
    job = task()
    rows, window, step = datasets.baskets(job["data"], job.get("size")), job.get("window"), job.get("step", 0)
    miner, turns = Miner(job["library"], job["support"], rows[:window]), count(1)

    def next_input() -> Any:
        first = step * next(turns)
        return miner.convert(rows[first : window and first + window])

    serve(miner.mine, miner.summary, next_input)
