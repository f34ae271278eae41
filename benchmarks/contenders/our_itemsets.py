"""The Python API: one call, or the slides of a moving window."""

from itertools import count

from benchmarks import datasets
from benchmarks.contenders.turns import serve, task
from patternstream import ItemsetReport, ItemsetWindow, mine_itemsets

job = task()
rows = datasets.baskets(job["data"], job.get("size"))
settings = {"support": job["support"], "guarantee": "none", "max_itemsets": 1_000_000}


def finish(report: ItemsetReport) -> ItemsetReport:
    """Rows are Python objects that a report makes only when they are read."""
    list(report.itemsets)
    return report


def summary(report: ItemsetReport) -> list[int]:
    return [len(report.itemsets), sum(itemset.count for itemset in report.itemsets)]


if size := job.get("window"):
    slide, window = job["slide"], ItemsetWindow(window=size, slide=job["slide"], **settings)
    window.add(rows[:size])
    firsts, slides = count(size, slide), job["step"] // slide
    serve(
        lambda chunks: [finish(report) for chunk in chunks for report in window.add(chunk)][-1],
        summary,
        lambda: [rows[first : first + slide] for _, first in zip(range(slides), firsts, strict=False)],
        slides,
    )
else:
    serve(lambda _: finish(mine_itemsets(rows, **settings)), summary)
