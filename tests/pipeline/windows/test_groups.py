"""The oracle for a group is a stream with `where` on its value."""

import random
import warnings

import pytest

from patternstream import InputError, ItemsetWindow, SettingsError, mine_itemsets, sample_patterns
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.records import sweeping
from patternstream.pipeline.windows import group_engine, groups
from tests.support.streams import NOW_SECONDS, Bench, settings_of

START = NOW_SECONDS - 10**6
STORES = ("a", "b/c", "é", "rare")


def some_settings(rng):
    kind = rng.choice(["itemsets", "sequences"])
    values = rng.choice(
        [{"window": 12, "slide": 4}, {"window": "20s", "slide": "5s"}, {"window": "8s", "slide": "8s"}]
    )
    values |= {"lateness": "2s", "baseline": rng.choice([0, 0, 1, 2]), "risk": 0.9, "support": 0.2}
    values |= {"watch": [["x", "y"]], "min_ratio": 1} | rng.choice([{}, {"label": "paid", "positive": True}])
    if kind == "itemsets":
        values |= {"guarantee": rng.choice(["none", "recall"]), "min_confidence": 0.5}
        values |= rng.choice([{}, {"id": "id"}, {"id": "id", "gap": "3s"}, {"sample_every": 2}])
    else:
        values |= rng.choice([{}, {"gap": "3s"}, {"max_skip": 0}]) | {"examples": 2, "outliers": 2}
    return kind, values | rng.choice([{}, {}, {"sample_share": 0.6}])


def some_steps(rng):
    """Sends to either partition, with pauses, records that are late, idle spells and restarts."""
    now = START
    for _ in range(30):
        now += rng.choice([0, 0, 0, 0, 70])
        records = []
        for _ in range(rng.randrange(1, 25)):
            now += rng.random()
            store = rng.choices(STORES, [10, 6, 3, 0.5])[0]
            items = rng.sample("xyz" if now % 100 < 50 else "uvwxy", rng.randrange(1, 3))
            ts = round(now - rng.choices([0, 1.5, 12], [30, 5, 1])[0], 3)
            records.append(
                {"store": store, "id": rng.randrange(6), "items": items, "ts": ts, "paid": "x" in items}
            )
        yield rng.choices(["send", "idle", "restart"], [8, 1, 1])[0], rng.randrange(2), records


def played(bench, steps):
    for action, partition, records in steps:
        bench.send(*records, partition=partition)
        if action == "idle":
            bench.go_idle()
        elif action == "restart":
            bench.restart()
    bench.go_idle()
    return bench


def comparable(reports):
    return [each | {"id": each["id"].rpartition("/")[2], "group": None} for each in reports]


def origins(rejections):
    return sorted((each.reason, each.partition, each.offset) for each in rejections)


@pytest.mark.parametrize("seed", range(24))
def test_a_group_has_the_reports_of_a_stream_with_where_in_any_shard(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(group_engine, "LARGE_WINDOW", rng.choice([5, 1000]))
    monkeypatch.setattr(sweeping, "_SPARE_TEXTS", 1)
    monkeypatch.setattr(groups, "_READY_ROWS_PER_GROUP", rng.choice([1, 256]))
    (kind, values), steps, shards = some_settings(rng), list(some_steps(rng)), rng.choice([1, 3])
    settings = settings_of(kind, group_by="store", shards=shards, **values)
    benches = [played(Bench(settings, 2, shard=shard), steps) for shard in range(shards)]
    reports, late = [each for bench in benches for each in bench.reports], []
    for store in STORES:
        alone = played(Bench(settings_of(kind, where=f"store == {store}", **values), 2), steps)
        assert comparable(each for each in reports if each["group"] == store) == comparable(alone.reports)
        late += alone.rejections
    assert len({each["id"] for each in reports}) == len(reports) > 20
    assert origins(each for bench in benches for each in bench.rejections) == origins(late)


def test_ids_do_not_depend_on_shards():
    steps = list(some_steps(random.Random(1)))
    ids = [
        sorted(
            report["id"]
            for shard in range(shards)
            for report in played(
                Bench(settings_of(group_by="store", shards=shards, window=8), 2, shard=shard), steps
            ).reports
        )
        for shards in (1, 4)
    ]
    assert ids[0] == ids[1] and any("/b/c/" in each for each in ids[0])


def test_a_group_that_has_emptied_makes_room_and_is_forgotten_in_time(monkeypatch):
    monkeypatch.setattr(groups, "_REMEMBERED_GROUPS", 10)
    bench = Bench(settings_of(group_by="store", max_groups=3, window="1s", slide="1s", lateness="0s"))
    for first in range(0, 300, 50):
        bench.send(*({"store": n, "items": ["x"], "ts": START + n} for n in range(first, first + 50)))
    driver = bench.stream.driver
    assert not bench.rejections and len(driver.groups) <= 2 and len(driver.ended) == 10
    assert [each["group"] for each in bench.finals if each["window"]["size"]] == list(map(str, range(299)))
    bench.restart()
    bench.send({"store": 5, "items": ["y"], "ts": START + 5})  # its window has been published
    assert [each.reason for each in bench.rejections] == [Reason.LATE]


def test_records_of_further_groups_are_dead_lettered_whole():
    bench = Bench(settings_of(group_by="store", max_groups=2, window=2, slide=2))
    bench.send(*({"store": store, "items": ["x"], "ts": START + n} for n, store in enumerate("zyxzyx")))
    bench.go_idle()
    assert [each["group"] for each in bench.finals] == ["y", "z"]
    assert [(each.reason, each.offset) for each in bench.rejections] == [
        (Reason.TOO_MANY_GROUPS, n) for n in (2, 5)
    ]
    assert b'"items":["x"],"group":"x"' in bench.rejections[0].value


def test_new_settings_keep_every_groups_window():
    bench = Bench(settings_of(group_by="store", window=4, slide=4))
    bench.send(*({"store": n % 2, "items": [f"i{n % 2}"], "ts": START + n} for n in range(10)))
    bench.go_idle()
    bench.reports.clear()
    bench.restart(settings_of(group_by="store", window=6, slide=2))
    assert [(each["group"], each["window"]["size"]) for each in bench.finals] == [("0", 4), ("1", 4)]
    assert [each["window"]["size"] for each in bench.reports if not each["final"]] == [5, 5]


def test_names_of_groups():
    values = [7, 7.0, "7", None, "", True, 1.5, "a, b"]
    records = [{"items": ["x"], "at": {"store": value}, "web": "w"} for value in values] + [{"items": ["x"]}]
    sizes = {name: each.window.size for name, each in mine_itemsets(records, group_by="at.store").items()}
    assert sizes == {"": 3, "1.5": 1, "7": 3, "a, b": 1, "true": 1}
    assert list(mine_itemsets(records, group_by=["at.store", "web"])) == [
        "", '"", w', '"a, b", w', "1.5, w", "7, w", "true, w"
    ]  # fmt: skip
    for bad in (["a"], {"a": 1}, "x" * 1001):
        with pytest.raises(InputError, match="group_by"):
            mine_itemsets([{"items": ["x"], "store": bad}], group_by="store")
    with pytest.raises(InputError, match="max_groups"):
        mine_itemsets(records, group_by="at.store", max_groups=4)
    with pytest.raises(SettingsError, match="set group_by"):
        ItemsetWindow(shards=2)


@pytest.mark.parametrize("mine", [mine_itemsets, sample_patterns])
def test_one_window_of_everything_by_group(mine):
    records = [record for _, _, part in some_steps(random.Random(3)) for record in part]
    reports = mine(records, group_by="store", id="id")
    assert list(reports) == sorted(STORES)
    for store, report in reports.items():
        with warnings.catch_warnings(action="ignore"):
            alone = mine(records, where=f"store == {store}", id="id")
        assert comparable([report.to_dict()]) == comparable([alone.to_dict()])
    frame = reports.to_frame("polars")
    assert frame.columns[0] == "group" and len(frame) == sum(
        len(each.to_frame()) for each in reports.values()
    )


def test_a_python_window_by_group():
    window = ItemsetWindow(group_by="store", window=2, slide=2, guarantee="none")
    reports = window.add([{"store": store, "items": [store]} for store in "abaab"])
    assert [(each.group, each.itemsets[0].count) for each in reports] == [("a", 2), ("b", 2)]
    assert {name: each.final for name, each in window.reports().items()} == {"a": False, "b": True}
    with pytest.raises(SettingsError, match=r"reports\(\)"):
        window.report()
