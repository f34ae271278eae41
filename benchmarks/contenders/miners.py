"""pyfim and rusket, each with the input and the algorithm that it is fastest on."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import chain, count
from typing import Any

import fim
import numpy as np
import rusket
from scipy.sparse import csr_matrix

from benchmarks import datasets
from benchmarks.contenders.turns import serve, task

_LARGEST_DENSE = 200_000_000


class Miner:
    """`convert` makes the library's input, `mine` is the library's work, and `summary` reads its result."""

    def __init__(self, library: str, support: float, sample: datasets.Baskets) -> None:
        self._is_pyfim, self._size = library == "pyfim", len(sample)
        least = _least(support, len(sample))
        ways: list[tuple[Callable[[Any], Any], Callable[[Any], Any]]]
        if self._is_pyfim:
            # Without an empty basket, pyfim leaves out an item that is in every basket.
            algorithms = (fim.fpgrowth, fim.eclat)
            ways = [(lambda rows: [*rows, []], partial(each, supp=-least, report="a")) for each in algorithms]
        else:
            inputs = [datasets.as_matrix]
            if len(sample) * max(map(max, filter(None, sample))) < _LARGEST_DENSE:
                inputs.append(lambda rows: datasets.as_matrix(rows).toarray().astype(bool))
            options = {"min_support": (least - 0.5) / len(sample), "use_colnames": False}
            ways = [
                (convert, partial(each, **options))
                for convert in inputs
                for each in (rusket.fpgrowth, rusket.eclat)
            ]
        self.convert, self.mine = min(ways, key=lambda way: _seconds(way[1], way[0](sample)))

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
    began = time.perf_counter()
    mine(given)
    return time.perf_counter() - began


if __name__ == "__main__":
    job = task()
    rows, window, step = datasets.baskets(job["data"], job.get("size")), job.get("window"), job.get("step", 0)
    miner, turns = Miner(job["library"], job["support"], rows[:window]), count(1)

    def next_input() -> Any:
        first = step * next(turns)
        return miner.convert(rows[first : window and first + window])

    serve(miner.mine, miner.summary, next_input)
