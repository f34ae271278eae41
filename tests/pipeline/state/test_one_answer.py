"""However records reach the log, the final reports are those of the window rules."""

import random

import pytest
from msgspec.structs import replace

from patternstream.pipeline.records import sweeping
from patternstream.pipeline.state import stream as logged_stream
from patternstream.pipeline.state import writing
from tests.pipeline.sequences.oracle import contains
from tests.pipeline.windows import oracle
from tests.support.deployment import counts
from tests.support.streams import Bench, settings_of

LATENESS = 6


def make_records(rng, ties):
    records, time = [], 1_000_000
    for number in range(rng.randrange(30, 150)):
        time += rng.choice([0 if ties else 1, 1, 1, 2, 3] * 6 + [40, 200])
        items = rng.sample(["a", "b", "c", f"new {number // 9}"], rng.randrange(1, 3))
        records.append({"id": f"u{number // 25 + rng.randrange(3)}", "items": items, "ts": time})
    return records


def deliver(rng, settings, records, partitions):
    """Stragglers within `lateness`, any interleaving, repeats from zombies, and restarts."""
    bench = Bench(settings, partitions, votes=True)
    for record in sorted(records, key=lambda record: record["ts"] + rng.uniform(0, LATENESS)):
        bench.topic[rng.randrange(partitions)].append(record)
    eagerness = [rng.choice([1, 30]) for _ in range(partitions)]
    while bench.read != bench.ends:
        ranges = {}
        for partition in rng.choices(range(partitions), eagerness, k=2):
            start = max(0, bench.read[partition] - rng.choice([0, 0, 0, 3]))
            ranges[partition] = start, min(bench.ends[partition], start + rng.randrange(1, 12))
        if ranges := {partition: span for partition, span in ranges.items() if span[0] < span[1]}:
            bench.fetch(ranges)
            if rng.random() < 0.15:
                bench.restart()
    bench.go_idle()
    assert not bench.rejections
    return bench.reports


@pytest.fixture(autouse=True)
def tiny_budgets(monkeypatch):
    """So that these small streams spill records, split entries and reuse codes."""
    monkeypatch.setattr(logged_stream, "WAITING_BYTES", 500)
    monkeypatch.setattr(writing, "MAX_MESSAGE_BYTES", 200)
    monkeypatch.setattr(sweeping, "_SPARE_TEXTS", 1)


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("kind", ["baskets", "merged baskets", "returning ids", "sequences"])
def test_reports_follow_the_window_rules_however_records_arrive(kind, seed):
    rng = random.Random(f"{kind}{seed}")
    timed, slide, gap = seed % 2, rng.randrange(3, 15), rng.choice([2, 10])
    window = slide + rng.randrange(30)
    extent = {"window": f"{window}s", "slide": f"{slide}s"} if timed else {"window": window, "slide": slide}
    particular = {
        "baskets": {},
        "merged baskets": {"id": "id", "gap": f"{gap}s"},
        "returning ids": {"id": "id"},
        "sequences": {"kind": "sequences", "gap": f"{gap}s"},
    }
    settings = settings_of(lateness=f"{LATENESS}s", **extent, **particular[kind])
    records = make_records(rng, ties=timed)
    if kind == "returning ids":
        for record in records:
            record["ts"] *= 20
        window, slide = (window * 20, slide * 20) if timed else (window, slide)
        settings = replace(settings, window=f"{window}s", slide=f"{slide}s") if timed else settings
    rows = oracle.merged_baskets(records, gap) if kind == "merged baskets" else records
    expected = (oracle.time_windows if timed else oracle.count_windows)(rows, window, slide)
    if kind == "returning ids":
        expected = oracle.rejoined_windows(oracle.merged_baskets(records, 60), window, slide, timed)

    reports = deliver(rng, settings, records, 1)
    assert deliver(rng, settings, records, 5) == reports
    assert [report["final"] for report in reports] == [final for final, _ in expected]
    for report, (_, held) in zip(reports, expected, strict=True):
        assert report["window"]["records"] == sum(row.get("records", 1) for row in held)
        if kind == "sequences":
            sequences = oracle.sequences_of(held, gap)
            assert report["window"]["size"] == len(sequences)
            for found in report["patterns"]:
                pattern = list(map(set, found["pattern"]))
                assert found["count"] == sum(contains(sequence, pattern) for sequence in sequences) > 0
        else:
            assert (report["window"]["size"], counts(report)) == (len(held), oracle.itemset_counts(held))
