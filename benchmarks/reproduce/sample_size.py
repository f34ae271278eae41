"""Figure 11 of Diop et al.: accuracy against the number of patterns."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.reproduce.folds import SETS, folds_of
from benchmarks.reproduce.output import panels, write_plot
from benchmarks.reproduce.top_k import TopK
from patternstream.sklearn import PatternFeatures

SIZES = (10, 100, 1000, 10_000)
NORM = 3
METHODS = {
    "top k": lambda size, _: TopK(size, NORM),
    "frequency": lambda size, seed: PatternFeatures(size, max_norm=NORM, random_state=seed),
    "discriminative": lambda size, seed: PatternFeatures(
        size, max_norm=NORM, measure="discriminative", equal_weights=True, random_state=seed
    ),
}


def run(data: Path) -> None:
    folds = [fold for name in SETS for fold in folds_of(data, name)]
    figure, axes = panels(1, 1)
    figure.set_figwidth(5.5)
    for label, make in METHODS.items():
        means = [
            np.mean([fold.outer_score(fold.similarities(partial(make, size))) for fold in folds])
            for size in SIZES
        ]
        axes.plot(SIZES, means, "o-", label=label)
    axes.set(xscale="log", xlabel="draws, or k", ylabel="mean accuracy of the five sets")
    axes.legend()
    write_plot("sample-size", figure)
