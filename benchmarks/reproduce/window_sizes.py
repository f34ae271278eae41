"""How near to the support the two thresholds lie, for windows of several sizes."""

from pathlib import Path

from benchmarks.reproduce.output import write_table
from benchmarks.reproduce.resampling import ROOMY, Population
from patternstream import ItemsetReport, mine_itemsets

SUPPORTS = (0.1, 0.01, 0.001)
SIZES = (1000, 10_000, 100_000, 1_000_000)


def run(data: Path) -> None:
    retail = Population(data, "retail")
    rows = [
        [
            f"{window.shape[0]:,}",
            *(_band(mine_itemsets(window, support=each, max_itemsets=ROOMY)) for each in SUPPORTS),
        ]
        for window in map(retail.window, SIZES)
    ]
    write_table("window sizes", ["Baskets", *(f"`support` = {each}" for each in SUPPORTS)], rows, "explained")


def _band(report: ItemsetReport) -> str:
    if not report.guarantee.recall or report.thresholds.certain is None:
        return "too few for recall"
    low, high = (
        count / report.window.size for count in (report.thresholds.listed, report.thresholds.certain)
    )
    return f"{low:.3g} to {high:.3g}"
