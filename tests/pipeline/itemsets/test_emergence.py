import random

import numpy as np
import pytest

from patternstream.pipeline.itemsets import tidsets
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import encode
from tests.pipeline.itemsets import oracle
from tests.pipeline.itemsets.oracle import Stream, listed
from tests.support.streams import Bench, settings_of


def with_count(count, size=1000, others=()):
    return [["a", *others]] * count + [list(others)] * (size - count)


def events(reports):
    found = [(turn, "emerged", each.emerged) for turn, each in enumerate(reports)]
    found += [(turn, "faded", each.faded) for turn, each in enumerate(reports)]
    return sorted(each for each in found if each[2])


def test_an_itemset_that_oscillates_around_either_threshold_emerges_and_fades_once():
    stream = Stream(support=0.2)
    high, low = (
        oracle.binomial_thresholds({("a",): 200}, 1000, 0.2, 0.05, 10)[1],
        oracle.down(1000, 0.2, 0.05),
    )
    counts = [high - 1, high, high - 1, high, low, 200, high, low, low - 1, low, low - 20, high - 1]
    reports = [stream.slide(with_count(count), len(stream.baskets)) for count in counts]
    assert events(reports) == [(1, "emerged", [["a"]]), (8, "faded", [["a"]])]


def test_an_itemset_fades_and_emerges_again_in_windows_with_no_recall_threshold():
    stream = Stream(window=1000)
    reports = [stream.slide(with_count(count, 500), len(stream.baskets)) for count in (50, 50, 1, 70, 0)]
    assert not any(report.guarantee.recall for report in reports)
    assert [each[:2] for each in events(reports)] == [
        (0, "emerged"),
        (2, "faded"),
        (3, "emerged"),
        (4, "faded"),
    ]


def test_a_provisional_report_announces_and_changes_nothing():
    stream = Stream(support=0.2)
    stream.slide([["gone"]] * 1000)
    for final in (False, False, True):
        report = stream.slide(with_count(500), retracted=len(stream.baskets), final=final)
        assert (report.emerged, report.faded) == (([["a"]], [["gone"]]) if final else ([], []))


@pytest.mark.parametrize("settings", [{"guarantee": "precision"}, {"keep": "maximal"}, {"max_itemsets": 2}])
def test_an_itemset_does_not_fade_for_being_left_off_the_list(settings):
    stream = Stream(support=0.2, **settings)
    assert stream.slide([["a"], ["gone"]] * 500).emerged == [["a"], ["gone"]]
    report = stream.slide(with_count(200, others="xy"), 1000)
    assert ("a",) not in dict(listed(report))
    assert report.faded == [["gone"]]


def test_what_is_remembered_is_capped_and_gives_way_only_to_a_clear_lead():
    stream = Stream(support=0.05, max_itemsets=2, max_size=1)
    shares = [{"a": 300, "b": 290, "c": 280}, {"a": 300, "b": 280, "c": 290}] * 2 + [
        {"a": 300, "b": 280, "c": 900}
    ]
    windows = [
        [[name for name, count in each.items() if row < count] for row in range(1000)] for each in shares
    ]
    reports = [stream.slide(window, len(stream.baskets)) for window in windows]
    assert events(reports) == [(0, "emerged", [["a"], ["b"]]), (4, "emerged", [["c"]])]
    assert set(stream.engine.state.emergence.remembered) == {("a",), ("c",)}


@pytest.mark.parametrize(
    "change", [{"support": 0.1}, {"support": 0.005}, {"max_size": 1}, {"window": 500, "slide": 500}]
)
def test_a_change_of_settings_is_no_event_and_hides_no_later_one(change):
    def baskets(first, shares):
        return [
            {"items": [name for name, each in shares.items() if n % each == 0], "ts": first + n}
            for n in range(4000)
        ]

    before, shares = (
        {"guarantee": "recall", "support": 0.02, "window": 4000, "slide": 4000},
        {"a": 2, "b": 16, "c": 50},
    )
    bench = Bench(settings_of(**before))
    bench.send(baskets(0, shares))
    bench.go_idle()
    assert bench.finals[0]["emerged"] == [["a"], ["b"], ["a", "b"]]
    bench.restart(settings_of(**before | change))
    bench.send(baskets(4000, shares))
    bench.go_idle()
    assert len(bench.finals) > 2 and not any(each["emerged"] or each["faded"] for each in bench.finals[1:])
    bench.send(baskets(8000, {"b": 16}))
    bench.go_idle()
    assert ["a"] in [items for report in bench.finals for items in report["faded"]]


def test_a_checkpoint_stores_each_long_name_once():
    bench = Bench(settings_of(guarantee="recall", support=0.1, window=400, slide=400, max_itemsets=20_000))
    bench.send(*[{"items": [letter * 1000 for letter in "abcdefghijklmn"]}] * 400)
    bench.go_idle()
    assert len(bench.finals[0]["emerged"]) > 1000
    assert len(encode(snapshots.checkpoint(bench.stream, with_snapshot=False))) < 100_000


@pytest.mark.parametrize("seed", range(10))
def test_given_itemsets_are_counted_as_by_brute_force(seed, monkeypatch):
    monkeypatch.setattr(tidsets, "_BLOCK_WORDS", 20)
    rng, dictionary = random.Random(seed), Dictionary.empty()
    baskets = [rng.sample("abcdefg", rng.randrange(6)) for _ in range(rng.randrange(700))]
    itemsets = [rng.sample("abcdefgxy", rng.randrange(1, 5)) for _ in range(30)]
    found = tidsets.count_itemsets(
        oracle.encode([["z"], *baskets], dictionary)[1:], itemsets, dictionary.items
    )
    assert np.array_equal(found, [sum(set(each) <= set(basket) for basket in baskets) for each in itemsets])
