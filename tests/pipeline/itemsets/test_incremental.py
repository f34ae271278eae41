"""Lists and counts against brute force, from scratch and after slides."""

import msgspec
import numpy as np
import pytest

from patternstream.pipeline.itemsets import lattice
from patternstream.pipeline.itemsets.lattice import Lattice
from tests.pipeline.itemsets import oracle
from tests.pipeline.itemsets.oracle import BasketGenerator, Stream, listed, mine


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def some_settings(random):
    return {
        "support": pick(random, 0.005, 0.02, 0.05, 0.2, 0.6, 1.0),
        "max_size": pick(random, None, None, 1, 2, 3, 4),
        "max_itemsets": pick(random, 1, 7, 40, 300, 10_000),
        "keep": pick(random, "all", "closed", "maximal"),
        "min_confidence": pick(random, None, 0.0, 0.6, 1.0),
    }


@pytest.mark.parametrize("seed", range(150))
def test_every_setting_lists_what_brute_force_does(seed):
    generator = BasketGenerator(seed)
    baskets = generator.baskets(pick(generator.random, 3, 20, 64, 130, 300))
    settings = some_settings(generator.random)
    report = mine(baskets, guarantee="none", **settings)

    cap, counts = settings["max_itemsets"], oracle.count_all(baskets, settings["max_size"])
    rows = oracle.frequent(counts, oracle.plain(len(baskets), settings["support"]))
    kept = oracle.keep(rows, settings["keep"])
    assert listed(report) == kept[:cap]
    assert report.truncated == (len(kept) > cap)
    rules = []
    if settings["min_confidence"] is not None:
        rules = oracle.rules(rows[:cap], counts, len(baskets), settings["min_confidence"])
    assert list(map(msgspec.structs.astuple, report.rules)) == rules[:cap]
    assert report.rules_truncated == (len(rules) > cap)


@pytest.mark.parametrize("seed", range(60))
def test_the_cap_keeps_the_top_k_of_too_many_itemsets(seed):
    random = np.random.default_rng(seed)
    names = np.array([str(number) for number in random.permutation(16)])
    baskets = [names[random.random(16) < 0.8].tolist() for _ in range(random.integers(2, 7))]
    baskets.append(names[:14].tolist())
    cap = pick(random, 1, 15, 16, 100, 700)
    report = mine(baskets, guarantee="none", support=0.1, max_itemsets=cap)
    assert listed(report) == oracle.frequent(oracle.count_all(baskets), 1)[:cap]
    assert report.truncated


@pytest.mark.parametrize("seed", range(60))
def test_a_report_after_slides_is_the_one_from_scratch(seed):
    generator = BasketGenerator(seed)
    random = generator.random
    settings = some_settings(random) | {
        "guarantee": pick(random, "none", "none", "recall", "precision"),
        "bound": pick(random, "binomial", "hoeffding"),
    }
    stream = Stream(**settings)
    stream.slide(generator.baskets(pick(random, 0, 50, 600)))
    for slide in range(25):
        if random.random() < 0.1:
            generator.drift()
        size = len(stream.baskets)
        expired = size if random.random() < 0.03 else min(size, random.integers(40))
        retracted = min(size - expired, pick(random, 0, 0, 1, 25))
        entered = [[*basket, f"new{slide}"] for basket in generator.baskets(pick(random, 0, 2))]
        fresh = Stream(**settings)
        fresh.engine.state.restore(stream.engine.state.snapshot())
        report = stream.slide(
            entered + generator.baskets(random.integers(45)), expired, retracted, slide % 3 > 0
        )
        assert report.to_json() == fresh.slide(stream.baskets[::-1], final=slide % 3 > 0).to_json()
        assert stream.engine.state.snapshot() == fresh.engine.state.snapshot()
    counts = oracle.count_all(stream.baskets, settings["max_size"])
    assert all(counts[items] == count for items, count in listed(report))


@pytest.fixture
def mined_sizes(monkeypatch):
    """The size of each window that is mined afresh."""
    sizes, original = [], Lattice.mine

    def watched(self, window, *arguments):
        sizes.append(len(window))
        return original(self, window, *arguments)

    monkeypatch.setattr(Lattice, "mine", watched)
    return sizes


@pytest.mark.parametrize(
    "settings", [{"guarantee": "none"}, {"guarantee": "recall"}, {"guarantee": "none", "max_itemsets": 30}]
)
def test_a_steady_stream_is_not_mined_again(mined_sizes, settings):
    generator = BasketGenerator(4)
    stream = Stream(support=0.02, **settings)
    stream.slide(generator.baskets(30_000))
    stream.slide(generator.baskets(300), 300)
    mined_sizes.clear()
    for _ in range(20):
        report = stream.slide(generator.baskets(400), 300, 100)
    assert not mined_sizes
    rows = oracle.frequent(oracle.count_all(stream.baskets), report.thresholds.listed)
    assert listed(report) == rows[: settings.get("max_itemsets")]


def test_a_perfect_extension_that_breaks_is_counted_separately():
    stream = Stream(guarantee="none", support=0.1)
    stream.slide([["a", "b"], ["b"]] * 50)
    stream.slide([["b"]])
    assert listed(stream.slide([["a"]])) == [(("b",), 101), (("a",), 51), (("a", "b"), 50)]


def test_a_reused_code_is_reported_under_its_new_name():
    stream = Stream(guarantee="none", support=0.1)
    stream.slide([["old", "x"]] * 20 + [["x"], []] * 40)
    before = stream.slide([["x"]])
    code = stream.dictionary.items.find(["old"])
    stream.slide([], expired=20)
    after = stream.slide([["young", "x"]] * 20)
    assert stream.dictionary.items.find(["young"]) == code
    assert listed(after) == [(("x",), 61), (("young",), 20), (("x", "young"), 20)]
    assert listed(before) == [(("x",), 61), (("old",), 20), (("old", "x"), 20)]


@pytest.mark.parametrize(("name", "value"), [("_FIRST_NODES", 1), ("_MAX_PAIRS", 0), ("_DENSE", 1)])
def test_the_shape_of_the_tree_changes_no_count(monkeypatch, name, value):
    monkeypatch.setattr(lattice, name, value)
    generator = BasketGenerator(4)
    stream = Stream(guarantee="none", support=0.01)
    for size in (2000, 50, 50, 50):
        report = stream.slide(generator.baskets(size))
        threshold = oracle.plain(len(stream.baskets), 0.01)
        assert listed(report) == oracle.frequent(oracle.count_all(stream.baskets), threshold)
