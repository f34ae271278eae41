"""Figures 4 to 7 of Diop et al.: how common and how long the drawn patterns are."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.reproduce.output import panels, write_plot, write_table
from patternstream import sample_patterns

SETS = ("BMS", "SIGN", "D10K6S3T10I")
DRAWS = 10_000
FAMILIES: dict[str, dict[str, dict[str, Any]]] = {
    "frequency": {f"max_norm {norm}": {"max_norm": norm} for norm in (2, 4, 7, "none")},
    "area": {f"max_norm {norm}": {"max_norm": norm} for norm in (2, 4, 7)},
    "decay": {f"alpha {alpha}": {"alpha": alpha, "max_norm": "none"} for alpha in (0.01, 0.05, 0.1, 0.5)},
}
COMPARED: dict[str, dict[str, Any]] = {
    "No limit": {"max_norm": "none"},
    "Norm 4": {"max_norm": 4},
    "Norm 2": {},
    "Decay 0.05": {"utility": "decay", "alpha": 0.05, "max_norm": "none"},
    "Norm 4, `equal_weights`": {"max_norm": 4, "equal_weights": True},
    "The same, `squared`": {"max_norm": 4, "equal_weights": True, "measure": "squared"},
}


def run(data: Path) -> None:
    sets = {name: datasets.sequences(str(data / "sequences" / f"{name}.txt")) for name in SETS}
    tails, tail_axes = panels(3, 3, sharex="col", sharey=True)
    lengths, length_axes = panels(2, 3, sharex=True, sharey=True)
    for row, (name, sequences) in enumerate(sets.items()):
        for column, (utility, family) in enumerate(FAMILIES.items()):
            for label, settings in family.items():
                counts, norms = _draw(sequences, utility=utility, **settings)
                steps = np.geomspace(1, len(sequences), 200)
                tail_axes[column, row].plot(steps, (counts >= steps[:, None]).mean(axis=1), label=label)
                if name != "BMS":
                    shares = np.bincount(norms)[1:] / len(norms)
                    length_axes[row - 1, column].plot(1 + np.arange(len(shares)), shares, ".-", label=label)
                    length_axes[row - 1, column].set(title=f"{name}, {utility}", xscale="log")
            tail_axes[column, row].set(xscale="log", title=f"{name}, {utility}")
    for axes in (*tail_axes[:, 0], *length_axes[0]):
        axes.legend(loc="upper right", fontsize="small", handlelength=1)
    tails.supxlabel("count: sequences that contain the pattern")
    tails.supylabel("share of draws with at least that count")
    ticks = (1, 2, 4, 7, 20, 50)
    length_axes[0, 0].set_xticks(ticks, map(str, ticks))
    lengths.supxlabel("norm")
    lengths.supylabel("share of draws")
    write_plot("long-tail", tails)
    write_plot("norms", lengths)
    rows = [
        [label, *(_summary(each, settings) for each in sets.values())] for label, settings in COMPARED.items()
    ]
    write_table("long tail", ["Settings", *SETS], rows)


def _draw(sequences: Any, **settings: Any) -> tuple[Any, Any]:
    """The count and the norm of each draw."""
    frame = sample_patterns(sequences, draws=DRAWS, **settings).to_frame()
    return np.repeat(frame["count"].to_numpy(), frame.draws), np.repeat(frame.norm.to_numpy(), frame.draws)


def _summary(sequences: Any, settings: dict[str, Any]) -> str:
    counts, norms = _draw(sequences, **settings)
    return f"{np.mean(counts == 1):.0%}; {np.median(counts):,.0f}; {norms.mean():.1f}"
