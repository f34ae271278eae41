"""Figure 1 of Laur et al.: a pair of items drifts across θ, and the reports say when."""

from pathlib import Path

import numpy as np

from benchmarks.reproduce.output import panels, write_plot, write_table
from patternstream import ItemsetWindow

SUPPORT, WINDOW, SLIDE, BASKETS = 0.2, 5000, 250, 80_000
PAIR = ["a", "b"]


def run(_: Path) -> None:
    random, clock = np.random.default_rng(0), np.arange(BASKETS)
    chances = 0.19 - 0.08 * np.cos(2 * np.pi * clock / BASKETS) + 0.025 * np.sin(clock / 500)
    others = random.integers(100, size=(BASKETS, 3)).tolist()
    baskets = [
        rest + PAIR * held
        for rest, held in zip(others, (random.random(BASKETS) < chances).tolist(), strict=True)
    ]
    ends = np.arange(WINDOW, BASKETS + 1, SLIDE)
    averages = np.array([chances[end - WINDOW : end].mean() for end in ends])
    observed = [sum("a" in basket for basket in baskets[end - WINDOW : end]) / WINDOW for end in ends]
    rows = [["The window's true support crosses θ", *map(_times, _crossings(ends, averages))]]
    rows.append(["Its observed support crosses θ", *map(_times, _crossings(ends, np.array(observed)))])
    figure, both = panels(1, 2, sharey=True)
    for axes, bound in zip(both, ("hoeffding", "binomial"), strict=True):
        window = ItemsetWindow(window=WINDOW, slide=SLIDE, support=SUPPORT, bound=bound)
        reports = window.add(baskets)[-len(ends) :]
        band = np.array([(each.thresholds.listed, each.thresholds.certain) for each in reports]) / WINDOW
        axes.fill_between(ends, *band.T, color="C0", alpha=0.15, label="listed to certain")
        axes.plot(clock[::50], chances[::50], color="0.7", lw=0.8, label="true chance")
        axes.plot(ends, averages, "k", label="its window average")
        axes.plot(ends, observed, "C0", lw=1, label="observed")
        axes.axhline(SUPPORT, color="k", ls=":", label="θ")
        rows.append([f"`{bound}` says `emerged`, `faded`"])
        for news, style in (("emerged", "C2^"), ("faded", "C3v")):
            turns = [turn for turn, report in enumerate(reports) if PAIR in getattr(report, news)]
            axes.plot(ends[turns], np.take(observed, turns), style, ms=10, label=news)
            rows[-1].append(_times(ends[turns]))
        axes.set(title=bound, xlabel="baskets seen", xticks=range(0, BASKETS, 20_000))
    both[0].set_ylabel("support")
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, columnspacing=1)
    write_plot("drift", figure)
    write_table("drift", ["After how many baskets", "Upwards", "Downwards"], rows)


def _crossings(ends: np.ndarray, supports: np.ndarray) -> list[np.ndarray]:
    steps = np.diff((supports >= SUPPORT).astype(int))
    return [ends[1:][steps == direction] for direction in (1, -1)]


def _times(ends: np.ndarray) -> str:
    return "; ".join(f"{end:,}" for end in ends) or "never"
