"""Figure 2 of Laur et al., with the binomial bound beside theirs; and both bands at a low support."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reproduce.output import panels, write_plot, write_table
from benchmarks.reproduce.resampling import ROOMY, Population, certain, listed
from patternstream import mine_itemsets

SUPPORTS = {"accidents_first10k": 0.6, "retail": 0.07}
SIZES = (1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)
RUNS = 10
LOW_SUPPORT, LOW_SUPPORT_RUNS = 0.01, 200
LINES = {
    "plain": ("θ", "k.-", 6),
    "hoeffding listed": ("θ − ε", "C1v--", 11),
    "hoeffding certain": ("θ + ε", "C1^:", 11),
    "binomial listed": ("binomial, listed", "C0v--", 5),
    "binomial certain": ("binomial, certain", "C0^:", 5),
}


def run(data: Path) -> None:
    figure, axes = panels(2, 2, sharex=True)
    failures: dict[str, list[str]] = defaultdict(list)
    for column, (name, support) in enumerate(SUPPORTS.items()):
        population = Population(data, name)
        truth = population.frequent(support)
        runs = [[_scores(population.window(size), support, truth) for _ in range(RUNS)] for size in SIZES]
        for line, (label, style, marker_size) in LINES.items():
            scores = np.array([[each.get(line, (np.nan, np.nan)) for each in row] for row in runs])
            for side, title in enumerate(("precision", "recall")):
                axes[side, column].plot(
                    SIZES, scores[..., side].mean(axis=1), style, label=label, mfc="none", ms=marker_size
                )
                axes[side, column].set(xscale="log", ylabel=title)
            made = np.isfinite(scores[..., 0]).sum()
            failures[label] += [f"{(scores[..., side] < 1).sum()} of {made}" for side in range(2)]
        axes[0, column].set_title(f"{name}, θ = {support}")
        axes[1, column].set_xlabel("m: baskets in the window")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=len(LINES))
    write_plot("precision-recall", figure)
    header = ["List", "accidents: a false itemset", "a missed one", "retail: a false itemset", "a missed one"]
    write_table("failures", header, [[label, *cells] for label, cells in failures.items()])
    _compare_bands(Population(data, "retail"))


def _scores(window: Any, support: float, truth: set[tuple[str, ...]]) -> dict[str, tuple[float, float]]:
    """Precision and recall of each list. One that could not be listed from below θ is left out."""
    lists = {"plain": listed(mine_itemsets(window, support=support, guarantee="none", max_itemsets=ROOMY))}
    for bound in ("hoeffding", "binomial"):
        report = mine_itemsets(window, support=support, bound=bound, max_itemsets=ROOMY)
        lists[f"{bound} certain"] = certain(report)
        if report.guarantee.recall:
            lists[f"{bound} listed"] = listed(report)
    return {
        line: (len(found & truth) / len(found) if found else 1, len(found & truth) / len(truth))
        for line, found in lists.items()
    }


def _compare_bands(retail: Population) -> None:
    truth, size = retail.frequent(LOW_SUPPORT), retail.baskets.shape[0]
    runs = defaultdict(list)
    for _ in range(LOW_SUPPORT_RUNS):
        window = retail.window(size)
        for bound in ("binomial", "hoeffding"):
            report = mine_itemsets(window, support=LOW_SUPPORT, bound=bound)
            assert report.thresholds.certain is not None
            high = report.thresholds.certain / size
            # θ − ε is below 0 here, so the report cannot list from it.
            low = 2 * LOW_SUPPORT - high if bound == "hoeffding" else report.thresholds.listed / size
            sure = certain(report)
            outcome = report.guarantee.recall, not truth <= listed(report), not sure <= truth
            runs[bound].append((low, high, len(sure & truth) / len(truth), *outcome))
    rows = []
    for bound, each in runs.items():
        low, high, share = np.mean(each, axis=0)[:3]
        counts = np.sum(each, axis=0)[3:].astype(int)
        rows.append([f"`{bound}`", f"{low:.4f} to {high:.4f}", f"{high - low:.4f}", f"{share:.0%}", *counts])
    header = [
        "Bound",
        "Mean band",
        "Width",
        "Frequent itemsets marked certain",
        "Windows that promise recall",
    ]
    write_table("bands", [*header, "That miss an itemset", "With a false certain one"], rows)
