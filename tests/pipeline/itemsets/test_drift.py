"""Moving windows over a stream whose supports drift, with and without `sample_every`."""

import numpy as np
import pytest

from patternstream import ItemsetWindow

SUPPORT, RISK, WINDOW, SLIDE, BASKETS = 0.3, 0.05, 2000, 500, 30_000
ITEMS = [f"item{number}" for number in range(12)]


def drifting(size):
    """Items that rise from 0.1 to 0.5 and fall back, each a little later than the last."""
    phases = np.linspace(0, 1, size)[:, None] - np.linspace(-0.05, 0.05, len(ITEMS))
    chances = 0.3 - 0.2 * np.cos(2 * np.pi * phases)
    held = np.random.default_rng(0).random(chances.shape) < chances
    return (
        chances,
        held,
        [[item for item, has in zip(ITEMS, row, strict=True) if has] for row in held.tolist()],
    )


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("bound", ["binomial", "hoeffding"])
def test_promises_hold_for_the_average_support_of_the_baskets_taken(bound, every):
    chances, held, baskets = drifting(BASKETS)
    window = ItemsetWindow(
        window=WINDOW, slide=SLIDE, support=SUPPORT, risk=RISK, bound=bound, sample_every=every, max_size=1
    )
    reports = [
        report for start in range(0, BASKETS, 700) for report in window.add(baskets[start : start + 700])
    ]
    assert len(reports) == BASKETS // every // SLIDE
    broken = plain_broken = 0
    for turn, report in enumerate(reports, 1):
        taken = slice(max(0, turn * SLIDE - WINDOW) * every, turn * SLIDE * every, every)
        truth = dict(zip(ITEMS, chances[taken].mean(axis=0), strict=True))
        counts = dict(zip(ITEMS, held[taken].sum(axis=0), strict=True))
        rows = {itemset.items[0]: itemset for itemset in report.itemsets}
        assert report.guarantee.recall and report.window.size == len(held[taken])
        assert {item: row.count for item, row in rows.items()} == {
            item: count for item, count in counts.items() if count >= report.thresholds.listed
        }
        frequent = {item for item in ITEMS if truth[item] >= SUPPORT}
        sure = {item for item, row in rows.items() if row.certain}
        inside = all((row.low or 0) <= truth[item] <= row.high for item, row in rows.items())
        broken += not (sure <= frequent <= rows.keys() and inside)
        plain_broken += frequent != {item for item in ITEMS if counts[item] >= SUPPORT * report.window.size}
    assert broken <= RISK * len(reports) < plain_broken
    for news in ("emerged", "faded"):
        assert sorted(item for report in reports for (item,) in getattr(report, news)) == sorted(ITEMS)
