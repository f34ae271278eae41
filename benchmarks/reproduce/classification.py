"""Sampled features against the paper's method and the top k, with settings chosen inside the folds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reproduce.folds import CLASSIFIERS, FOLDS, PLAIN, SETS, folds_of
from benchmarks.reproduce.output import panels, write_plot, write_table
from benchmarks.reproduce.top_k import TopK
from patternstream.sklearn import PatternFeatures

PATTERNS = 10_000
NORMS = (1, 2, 3, 5, 7)


def sampled(draws: int = PATTERNS, **settings: Any) -> Callable[[int], Any]:
    return lambda seed: PatternFeatures(draws, random_state=seed, **settings)


def top(norm: int) -> Callable[[int], Any]:
    return lambda _: TopK(PATTERNS, norm)


DECAY: dict[str, Any] = {"utility": "decay", "max_norm": 7, "equal_weights": True}
FEATURES = {
    **{f"frequency, norm {norm}": sampled(max_norm=norm) for norm in NORMS},
    **{
        f"squared, norm {norm}": sampled(max_norm=norm, measure="squared", equal_weights=True)
        for norm in (2, 3, 5)
    },
    **{f"decay {alpha}": sampled(alpha=alpha, **DECAY) for alpha in (0.05, 0.2)},
    "squared, decay 0.2": sampled(alpha=0.2, measure="squared", **DECAY),
    **{f"top k, norm {norm}": top(norm) for norm in NORMS},
}

# Which of those each method may choose from.
METHODS = {
    "`PatternFeatures`": ("frequency", "squared", "decay"),
    "The paper's method": ("frequency",),
    "Top k": ("top k",),
}


def run(data: Path) -> None:
    present(measure(data))


def measure(data: Path) -> Any:
    """Accuracies by inner or outer, set, fold, features and classifier."""
    scores = np.zeros((2, len(SETS), FOLDS, len(FEATURES), len(CLASSIFIERS)))
    for row, name in enumerate(SETS):
        for fold in folds_of(data, name):
            for column, make in enumerate(FEATURES.values()):
                similarities = fold.similarities(make)
                for side, score in enumerate((fold.inner_score, fold.outer_score)):
                    scores[side, row, fold.number, column] = [
                        score(similarities, each) for each in CLASSIFIERS
                    ]
    return scores


def present(scores: Any) -> None:
    chosen = [_chosen(scores, prefixes) for prefixes in METHODS.values()]
    columns = [*chosen, *(chosen[0] - baseline for baseline in chosen[1:])]
    rows = [[name, *(_with_error(each[row : row + 1]) for each in columns)] for row, name in enumerate(SETS)]
    rows.append(["Mean", *map(_with_error, columns)])
    write_table("accuracy", ["Data", *METHODS, "Lead over the paper's", "Lead over top k"], rows)

    plain = scores[1, ..., CLASSIFIERS.index(PLAIN)].mean(axis=1)
    rows = [
        [name, *(f"{100 * each:.1f}" for each in (*means, means.mean()))]
        for name, means in zip(FEATURES, plain.T, strict=True)
    ]
    write_table("untuned", ["Features", *SETS, "Mean"], rows)
    figure, panel_of = panels(1, len(SETS), sharey=True)
    for axes, name, means in zip(panel_of, SETS, plain, strict=True):
        for kind in ("top k", "frequency"):
            axes.plot(NORMS, means[_places((kind,))], "o-", label=kind)
        axes.set(title=name, xlabel="max_norm", xticks=NORMS)
    panel_of[0].set_ylabel("accuracy")
    figure.legend(*panel_of[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    write_plot("accuracy-by-norm", figure)


def _places(prefixes: tuple[str, ...]) -> list[int]:
    return [place for place, name in enumerate(FEATURES) if name.startswith(prefixes)]


def _chosen(scores: Any, prefixes: tuple[str, ...]) -> Any:
    """By set and fold, the outer accuracy of the candidate that did best inside."""
    inner, outer = scores[:, :, :, _places(prefixes)].reshape(2, len(SETS), FOLDS, -1)
    return np.take_along_axis(outer, inner.argmax(axis=2, keepdims=True), axis=2)[..., 0]


def _with_error(by_set: Any) -> str:
    """The mean in percent, and its standard error over the folds."""
    error = np.sqrt(by_set.var(axis=1, ddof=1).sum() / FOLDS) / len(by_set)
    return f"{100 * by_set.mean():.1f} ± {100 * error:.1f}"
