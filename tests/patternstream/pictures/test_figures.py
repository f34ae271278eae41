import random

import pytest
from msgspec.structs import replace

from patternstream import ItemsetWindow, mine_itemsets, plot, sample_patterns
from patternstream.display.tables import render
from patternstream.pictures import history
from patternstream.pictures.history import History
from patternstream.pipeline.settings import ItemsetSettings
from patternstream.pipeline.state.shards import shard_of_group


def test_figures_state_the_finding_the_window_and_the_risk():
    baskets = [["tea", "cake"]] * 300 + [["tea"]] * 200 + [["coffee"]] * 1500
    figures = mine_itemsets(baskets, support=0.1, risk=0.01).plot()
    lift, band = figures["lift"], figures["supports"].data[0]
    assert lift.layout.title.text == "cake, tea are together 4.0 times as often as by chance"
    assert lift.layout.title.subtitle.text == "2,000 baskets. Risk of a false row: 1%."
    assert lift.data[0].x == (4.0,) and set(figures["network"].data[-1].text) == {"tea", "cake"}
    assert band.base[0] < 0.75 < band.base[0] + band.x[0]


def test_the_flow_and_the_funnel_have_the_exact_counts():
    sequences = [["a", "b", "c"]] * 5 + [["a", "b"]] * 3 + [["a"]] * 2
    figures = sample_patterns(sequences, max_norm=3, max_skip=0, watch=[["a", "b", "c"]]).plot()
    (flow,) = figures["journeys"].data
    links = zip(flow.link.source, flow.link.target, flow.link.value, strict=True)
    assert sorted((flow.node.label[a], flow.node.label[b], n) for a, b, n in links) == [
        ("a", "b", 8), ("b", "c", 5), ("b", "c", 5)
    ]  # fmt: skip
    assert figures["funnel"].data[0].x == (10, 8, 5)
    assert figures["funnel"].layout.title.text == "50% of the 10 that reach a go on to c"


def test_several_windows_give_each_list_over_time():
    rng, window = (
        random.Random(1),
        ItemsetWindow(window=1000, slide=1000, baseline=1, watch=[["rain"]], label="n", positive=1),
    )
    shares = (0.1, 0.1, 0.5)
    baskets = [["bread", *["rain", "hat"] * (rng.random() < share)] for share in shares for _ in range(1000)]
    reports = window.add([{"items": each, "n": int("rain" in each)} for each in baskets])
    figures, supports = plot(reports), tuple(report.watched[0].support for report in reports)
    assert figures["watched over time"].data[0].y == figures["changes over time"].data[0].y == supports
    assert [each.x[0] for each in figures["changes"].data[1:3]] == list(supports[1:])
    assert {
        "contrasts",
        "contrasts over time",
        "associations over time",
        "itemsets over time",
    } < figures.keys()


def test_an_empty_report_has_no_figure_and_groups_do_not_mix():
    assert mine_itemsets([]).plot() == sample_patterns([]).plot() == {}
    with pytest.raises(ValueError, match="one stream or group"):
        plot(mine_itemsets([{"items": ["a", "b"], "n": n} for n in range(2)], group_by="n").values())


def test_history_keeps_the_newest_report_whole_and_is_bounded(monkeypatch):
    window, kept = ItemsetWindow(window=1, slide=1, guarantee="none"), History()
    for report in window.add([list("abcdefgh")] * 120):
        kept.add(report)
    sizes = [len(entry.report().itemsets) for entry in kept.of(("itemsets", None))]
    assert sizes == [history.ROWS] * (history.WINDOWS - 1) + [255]
    monkeypatch.setattr(history, "_MOST_BYTES", 50_000)
    for report in mine_itemsets([{"items": ["a", "b"], "n": n} for n in range(500)], group_by="n").values():
        kept.add(report)
    assert 10 < len(kept.newest()) < 100 and ("itemsets", "99") in kept.newest()


def report_of_run(run, group, number=1):
    made = mine_itemsets([["tea", "cake"]] * 3, guarantee="none")
    return replace(made, stream="s", group=group, id=f"s/{run}/{number}")


def ids_in(kept):
    return {key[1]: [entry.id for entry in kept.of(key)] for key in kept.newest()}


@pytest.mark.parametrize("shards", [1, 4])
@pytest.mark.parametrize("group", ["UK", None])
def test_a_new_run_begins_the_history_afresh(shards, group):
    kept = History({"s": ItemsetSettings(group_by="country", shards=shards)})
    for number, old in enumerate(["UK", "France", "UK"]):
        kept.add(report_of_run("old", old, number), 10)
    kept.add(report_of_run("new", group), 20)
    kept.add(report_of_run("old", group, 9), 11)  # read late, from another partition
    assert ids_in(kept) == {group: ["s/new/1"]}


@pytest.mark.parametrize("old_groups", [[None], [f"store {number}" for number in range(30)]])
def test_a_sharded_stream_that_is_reset_to_other_groups_loses_the_old_ones(old_groups):
    kept = History({"s": ItemsetSettings(group_by="country", shards=4)})
    for old in old_groups:
        kept.add(report_of_run("old", old), 10)
    kept.add(report_of_run("new", "UK"), 20)
    assert ids_in(kept) == {"UK": ["s/new/1"]}


def test_figures_and_tables_have_the_streams_own_times():
    days = [{"items": ["tea", "cake"], "ts": f"2024-03-{day} 12:00"} for day in (29, 30, 31)]
    window = ItemsetWindow(window="1d", slide="1d", timezone="Europe/Paris", guarantee="none")
    reports = window.add([*days, {"items": ["tea"], "ts": "2024-04-02 12:00"}])[:3]
    assert (reports[-1].window.end, reports[-1].timezone) == ("2024-03-31T22:00:00Z", "Europe/Paris")
    span, figures = "2024-03-31 00:00 to 2024-04-01 00:00 Europe/Paris", plot(reports)
    assert f"1 basket, {span}." in figures["supports"].layout.title.subtitle.text
    assert figures["itemsets over time"].data[0].x == (
        "2024-03-30 00:00",
        "2024-03-31 00:00",
        "2024-04-01 00:00",
    )
    assert span in map(str, render(reports[-1], 5, "").renderables)
    unknown = replace(reports[-1], timezone="Mars/Olympus")
    assert "2024-03-31 22:00 UTC" in plot(unknown)["supports"].layout.title.subtitle.text


def test_shards_keep_their_own_runs():
    assert shard_of_group("UK", 8) != shard_of_group("France", 8)
    kept = History({"s": ItemsetSettings(group_by="country", shards=8)})
    for number in (1, 2):
        kept.add(report_of_run("a", "UK", number), number)
        kept.add(report_of_run("b", "France", number), number)
    assert ids_in(kept) == {"UK": ["s/a/1", "s/a/2"], "France": ["s/b/1", "s/b/2"]}
