"""pyfim and rusket, from lists of items to Python rows, each with the algorithm that it is fastest with."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import count
from timeit import repeat
from typing import Any

import fim
import rusket

from benchmarks import datasets
from benchmarks.contenders.turns import serve, task

_TRIAL_ROWS = 20_000

Rows = list[tuple[Any, int]]  # an itemset and its count


def _least(size: int) -> int:
    return math.ceil(Fraction(str(job["support"])) * size)


def with_pyfim(algorithm: Callable[..., Rows], baskets: datasets.Baskets) -> Rows:
    # Without an empty basket, pyfim leaves out an item that is in every basket.
    return algorithm([*baskets, []], supp=-_least(len(baskets)), report="a")


def with_rusket(algorithm: Callable[..., Any], baskets: datasets.Baskets) -> Rows:
    """Through a sparse matrix, which is its own input."""
    found = algorithm(
        datasets.as_matrix(baskets), (_least(len(baskets)) - 0.5) / len(baskets), use_colnames=False
    )
    counts = (found["support"] * len(baskets)).round().astype(int).tolist()
    return list(zip(found["itemsets"].tolist(), counts, strict=True))


job = task()
rows, window, step = datasets.baskets(job["data"], job.get("size")), job.get("window"), job.get("step", 0)
ways = {
    "pyfim": [partial(with_pyfim, each) for each in (fim.fpgrowth, fim.eclat)],
    "rusket": [partial(with_rusket, each) for each in (rusket.fpgrowth, rusket.eclat)],
}[job["library"]]
mine = min(ways, key=lambda way: min(repeat(partial(way, rows[:_TRIAL_ROWS]), number=1, repeat=2)))
turns = count(1)


def next_input() -> datasets.Baskets:
    first = step * next(turns)
    return rows[first : window and first + window]


serve(mine, lambda found: [len(found), sum(count for _, count in found)], next_input)
