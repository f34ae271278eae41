"""Draws the latest ratios: python -m benchmarks.chart"""

import json
import statistics

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt

from benchmarks.duel import Outcome
from benchmarks.peers import CACHE, ROOT
from benchmarks.run import JOBS

MET, MISSED = "#2a7f62", "#c8553d"


def main() -> None:
    files = [CACHE / f"{name}.json" for name in JOBS]
    jobs: dict[str, list[Outcome]] = {}
    for outcome in (
        Outcome(**each) for file in files if file.exists() for each in json.loads(file.read_text())
    ):
        jobs.setdefault(outcome.job, []).append(outcome)
    figure, axes = plt.subplots(figsize=(8, 0.42 * len(jobs) + 1.1), layout="constrained")
    for row, outcomes in enumerate(jobs.values()):
        target, ratios = outcomes[0].target, [statistics.median(each.ratios) for each in outcomes]
        colours = [MET if ratio >= target else MISSED for ratio in ratios]
        axes.scatter(ratios, [row] * len(ratios), c=colours, alpha=0.75, zorder=3, linewidths=0)
        axes.plot([target] * 2, [row - 0.35, row + 0.35], color="black")
    axes.set_yticks(range(len(jobs)), list(jobs))
    axes.invert_yaxis()
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(axis="x", alpha=0.3)
    axes.set_xlabel("Times as fast as the best peer. A dot is one case, a bar the target, and red a miss.")
    figure.savefig(ROOT / "docs" / "figures" / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
