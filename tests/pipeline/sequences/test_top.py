"""`top`, and every count under every constraint, against brute force."""

from random import Random

import pytest

from patternstream import sample_patterns
from patternstream.pipeline.records.columns import STATED_TIME
from patternstream.pipeline.sequences import item_masks, outsized, search
from patternstream.pipeline.settings import SequenceSettings
from tests.pipeline.sequences import oracle
from tests.pipeline.sequences.support import MovingWindow, Row, key, read_spmf, run

NAMES = ["a", "ab", "b", "é", "Z"]


def random_constraints(rng):
    choices = {
        "max_skip": rng.randrange(3),
        "max_delay": f"{rng.randrange(1, 9)}s",
        "starts_with": tuple(rng.sample([*NAMES, "unknown"], rng.randint(1, 2))),
        "ends_with": tuple(rng.sample([*NAMES, "unknown"], rng.randint(1, 2))),
        "collapse_repeats": True,
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.4}


def timed_sequences(rows):
    by_id = {}
    for row in rows:
        by_id.setdefault(row.id, {}).setdefault(row.time, set()).update(row.items)
    return [list(events.items()) for events in by_id.values()]


def expected_top(sequences, settings):
    counts, plain = (oracle.allowed_counts(sequences, settings, anchored) for anchored in (True, False))
    rows = [
        (pattern, oracle.norm(pattern), count, count / plain[pattern[:-1]] if len(pattern) > 1 else None)
        for pattern, count in counts.items()
        if oracle.norm(pattern) >= max(2, settings.min_norm)
    ]
    return sorted(rows, key=lambda row: (-row[2], row[1], row[0]))[: settings.top]


def listed(report):
    return [(key(row), row.norm, row.count, row.confidence) for row in report.top]


@pytest.mark.parametrize("seed", range(100))
def test_a_sliding_window_reports_what_brute_force_finds(monkeypatch, seed):
    if seed % 2:  # the largest one or two sequences are outsized
        for name, value in (("_LEAST_ITEMS", 0), ("_TIMES_THE_MEDIAN", 0), ("_MOST", 1 + seed % 3 // 2)):
            monkeypatch.setattr(outsized, name, value)
    if seed % 5 < 2:  # some items have no bit
        monkeypatch.setattr(item_masks, "_MOST_ITEMS", 2)
    rng = Random(seed)
    max_norm, widest, names = rng.randint(2, 4), rng.randint(1, 3), NAMES[: rng.randint(3, 5)]
    given = random_constraints(rng) | {
        "max_norm": max_norm,
        "min_norm": rng.randint(1, max_norm),
        "top": rng.choice([1, 5, 30, 10_000]),
        "watch": (("a", "b"), ("ab", ("a", "b")) if max_norm > 2 else ("b",)),
        "draws": 50,
    }
    window, settings, time = MovingWindow(**given), SequenceSettings(**given), 0
    for position in range(8):
        retracted = rng.randint(0, min(2, len(window.rows)))
        expired = rng.randint(0, (len(window.rows) - retracted) // 2) if position % 2 else 0
        entered = []
        for _ in range(rng.randrange(12)):
            time += rng.choice([0, 1, 1, 2]) * 10**6
            items = rng.sample(names, rng.choice([0, *[1] * 6, *[widest] * 3]))
            entered.append(Row(f"u{rng.randrange(4 + seed % 4)}", items, time, STATED_TIME))
        report = window.move(entered, expired, retracted, position)
        sequences = timed_sequences(window.rows)
        assert listed(report) == expected_top(sequences, settings)
        counts, plain = (oracle.allowed_counts(sequences, settings, anchored) for anchored in (True, False))
        assert all(row.count == counts[key(row)] > 0 for row in report.patterns)
        assert report.draws == 50 * any(oracle.norm(each) >= settings.min_norm for each in counts)
        assert [row.count for row in report.watched] == [plain[each] for each in settings.watched]
        assert report == run(window.rows, position, **given)[1]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("max_skip", [0, 3, 70])
def test_counts_under_a_gap_limit_hold_across_the_words_of_a_bitmap(seed, max_skip):
    rng = Random(seed)
    sequences = [
        [(0, {f"i{rng.randrange(40)}"}) for _ in range(rng.choice([3, 63, 64, 200]))] for _ in range(9)
    ]
    lists = [[list(items) for _, items in events] for events in sequences]
    report = sample_patterns(lists, max_skip=max_skip, min_norm=2, examples=9)
    settings = SequenceSettings(max_skip=max_skip)
    held = [oracle.allowed_patterns(events, settings) for events in sequences]
    assert listed(report) == expected_top(sequences, settings)
    for row in report.patterns:
        assert row.examples == [str(line) for line, patterns in enumerate(held) if key(row) in patterns]
        assert row.count == len(row.examples)


@pytest.mark.parametrize(("pages", "top"), [(5, 50), (100, 20), (300, 20), (300, 2000)])
@pytest.mark.parametrize("anchors", [{}, {"ends_with": "1"}], ids=str)
def test_the_top_of_many_clicks_with_a_bot_among_them(pages, top, anchors):
    rng, weights = Random(pages), [1 / (rank + 3) for rank in range(pages)]
    lists = [
        [str(page) for page in rng.choices(range(pages), weights, k=rng.randrange(8))] for _ in range(1500)
    ]
    bot = [str(page) for page in range(7) for _ in range(200)]
    settings = {"min_norm": 3, "max_norm": 3, "top": top, **anchors}
    # Three of each page hold all the bot's patterns.
    sequences = [[(0, {page}) for page in each] for each in [*lists, bot[::67]]]
    assert listed(sample_patterns([*lists, bot], **settings)) == expected_top(
        sequences, SequenceSettings(**settings)
    )


def test_with_no_norm_limit_the_top_may_be_of_any_length():
    report = sample_patterns([["a"] * 100], max_norm="none", top=200)
    assert [row.norm for row in report.top] == list(range(2, 101))


def test_a_search_that_meets_its_work_limit_says_so_and_gives_a_true_head(monkeypatch):
    rng = Random(0)
    visits = [{"sequence": rng.choices("abcdefgh", k=8), "paid": n % 2} for n in range(50)]
    settings = {"max_norm": 4, "top": 500, "label": "paid", "positive": 1}
    whole = sample_patterns(visits, **settings)
    for name, work in (("_BASE_WORK", 100_000), ("_WORK_PER_ITEM", 0), ("_WORK_PER_ROW", 0)):
        monkeypatch.setattr(search, name, work)
    cut = sample_patterns(visits, **settings)
    assert whole.reason is None and 0 < len(cut.top) < 500 and cut.top == whole.top[: len(cut.top)]
    assert "top patterns reached its work limit" in cut.reason and "missing from changes" in cut.reason
    assert sample_patterns(visits[::-1], **settings).top == cut.top


@pytest.mark.parametrize(
    ("name", "max_skip", "first", "count", "total"),
    [
        ("BMS", 0, "10307 10311 10315", 288, 2955),
        ("BMS", 2, "10295 10307 10311", 417, 4517),
        ("SIGN", 0, "8 1 9", 56, 442),
        ("SIGN", 2, "139 143 144", 208, 2142),
    ],
)
def test_the_top_of_the_public_sets(data, name, max_skip, first, count, total):
    top = sample_patterns(
        read_spmf(data / "sequences" / f"{name}.txt"), min_norm=3, max_norm=3, max_skip=max_skip
    ).top
    assert (top[0].pattern, top[0].count) == ([[item] for item in first.split()], count)
    assert sum(row.count for row in top) == total
