"""Subsequence counts: known values, wide events, and numbers near the ends of a double's range."""

import math
from random import Random

import pytest

from tests.pipeline.sequences import oracle
from tests.pipeline.sequences.support import engine_counts, key, random_sequence, run, sample, whole


@pytest.mark.parametrize(
    ("events", "distinct", "area", "up_to_two", "decay"),
    [
        (["ab", "c"], 8, 12, 6, 3.375),
        (["ab", "c", "ac"], 27, 71, 11, 5.96875),  # the paper prints 25, 65 and 5.72
        (["c", "ac"], 7, 11, 5, 2.875),
        (["ab", "cd"], 16, 32, 10, 5.0625),
    ],
)
def test_weights_match_table_2_of_the_paper(events, distinct, area, up_to_two, decay):
    def weight(**settings):
        return math.exp(sample([events], **settings).log_total_weight)

    assert weight(max_norm=5, utility="area") == pytest.approx(area)
    assert weight(max_norm=2) == pytest.approx(up_to_two)
    for max_norm in (5, "none"):  # the paper counts the empty pattern too
        assert 1 + weight(max_norm=max_norm) == pytest.approx(distinct)
        assert 1 + weight(max_norm=max_norm, utility="decay", alpha=0.5) == pytest.approx(decay)


@pytest.mark.parametrize(
    ("length", "alphabet", "widest", "max_norm"),
    [(6, 6, 6, 6), (12, 4, 1, 12), (300, 14, 3, 3), (400, 60, 3, 2), (70, 7, 4, 4), (8, 150, 140, 2)],
)
def test_counts_by_norm_match_enumeration(length, alphabet, widest, max_norm):
    random = Random(length)
    sequences = [random_sequence(random, length, alphabet, widest) for _ in range(3)]
    engine, _ = run(whole(sequences), max_norm=max_norm)
    assert engine_counts(engine) == sorted(oracle.counts_by_norm(events, max_norm) for events in sequences)


def test_triples_in_events_wider_than_a_word_match_enumeration():
    random, names = Random(1), list(map(str, range(80)))
    events = [random.sample(names, size) for size in (30, 5, 40, 66)]
    assert engine_counts(run(whole([events]), max_norm=3)[0]) == [oracle.counts_by_norm(events, 3)]


@pytest.mark.parametrize("max_norm", [2, 3, 4])
def test_items_that_last_met_long_ago_are_not_new_together(max_norm):
    events = ["abcd", "ae", *["ab", "c", "d", "bc"] * 80, "abcde"]
    assert engine_counts(run(whole([events]), max_norm=max_norm)[0]) == [
        oracle.counts_by_norm(events, max_norm)
    ]


def exact_counts(events, max_norm):
    """For one-item events, in integers and with no subtraction: subsequences by their last item."""
    ending, totals = {}, [1] + [0] * max_norm
    for (item,) in events:
        ending[item] = totals[:-1]
        totals = [1, *map(sum, zip(*ending.values(), strict=True))]
    return totals[1:]


def test_long_repetitive_sequences_lose_no_precision_at_norm_64():
    random = Random(1)
    events = [[random.choice("aaaaaaaaaaaaaaaaaaab" if index < 9900 else "abcd")] for index in range(10_000)]
    (counted,) = engine_counts(run(whole([events]), max_norm=64, draws=10)[0])
    assert counted == pytest.approx(exact_counts(events, 64), rel=1e-11)


def test_counts_past_the_range_of_a_double_stay_finite():
    events = [[f"{event}.{item}" for item in range(5000)] for event in range(340)]
    report = sample([events], max_norm=64, draws=5)
    total = sum(math.comb(1_700_000, norm) for norm in range(1, 65))
    assert total > 2**1024
    assert report.log_total_weight == pytest.approx(math.log(total), rel=1e-12)
    assert [listed.count for listed in report.patterns] == [1] * 5


@pytest.mark.parametrize("width", [1, 50, 5000])
@pytest.mark.parametrize("alpha", [1.0, 0.5, 1e-3])
def test_5000_distinct_items_need_no_norm_limit(alpha, width):
    events = [[str(item) for item in range(first, first + width)] for first in range(0, 5000, width)]
    report = sample([events], max_norm="none", utility="decay", alpha=alpha, draws=20)
    log_all = 5000 * math.log1p(alpha)
    assert report.log_total_weight == pytest.approx(log_all + math.log(-math.expm1(-log_all)))
    mean = 5000 * alpha / (1 + alpha)
    norms = sum(listed.norm * listed.draws for listed in report.patterns)
    assert norms == pytest.approx(20 * mean, abs=4 * math.sqrt(20 * mean))
    assert all(listed.count == 1 and oracle.contains(events, listed.pattern) for listed in report.patterns)


@pytest.mark.parametrize(
    ("settings", "norm", "log_utility"),
    [
        ({"max_norm": "none", "utility": "decay", "alpha": 1e-300}, 1, math.log(1e-300)),
        ({"max_norm": 64, "min_norm": 4, "utility": "decay", "alpha": 1e-300}, 4, 4 * math.log(1e-300)),
        ({"max_norm": 3, "utility": (1e-300, 1e308, 0.0)}, 2, math.log(1e308)),
        ({"max_norm": 9, "utility": (1e-300, *[0.0] * 7, 1e308)}, 1, math.log(1e-300)),
    ],
)
def test_extreme_utilities_neither_overflow_nor_vanish(settings, norm, log_utility):
    events = ["ab", "a", "abc"]
    report = sample([events], **settings)
    expected = {pattern for pattern in oracle.subsequences(events) if oracle.norm(pattern) == norm}
    assert {key(listed) for listed in report.patterns} == expected
    assert report.log_total_weight == pytest.approx(log_utility + math.log(len(expected)), rel=1e-12)


def test_no_limit_equals_a_limit_that_is_never_reached():
    events = random_sequence(Random(2), 16, 6, 4)
    settings = {"utility": "decay", "alpha": 0.7}
    limited, unlimited = (sample([events], max_norm=limit, **settings) for limit in (64, "none"))
    assert unlimited.log_total_weight == pytest.approx(limited.log_total_weight, rel=1e-12)
