"""A file of baskets as a population, so that every true support is known."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from patternstream import ItemsetReport, mine_itemsets

ROOMY = 500_000  # a cap that no list here reaches


class Population:
    def __init__(self, data: Path, name: str) -> None:
        self.baskets = datasets.as_matrix(datasets.baskets(str(data / "itemsets" / f"{name}.dat")))
        self._random = np.random.default_rng(0)

    def frequent(self, support: float) -> set[tuple[str, ...]]:
        return listed(mine_itemsets(self.baskets, support=support, guarantee="none", max_itemsets=ROOMY))

    def window(self, size: int) -> Any:
        return self.baskets[self._random.integers(self.baskets.shape[0], size=size)]


def listed(report: ItemsetReport) -> set[tuple[str, ...]]:
    return {tuple(itemset.items) for itemset in report.itemsets}


def certain(report: ItemsetReport) -> set[tuple[str, ...]]:
    return {tuple(itemset.items) for itemset in report.itemsets if itemset.certain}
