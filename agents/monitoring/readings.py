"""A report as gauges."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from patternstream.agents.monitoring import gauges
from patternstream.agents.monitoring.gauges import Readings
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.reports.text import escape, name_of
from patternstream.pipeline.settings import ItemsetSettings, StreamSettings
from patternstream.pipeline.windows.runs import digest

_LABEL_CHARACTERS = 100
_NORMS_TOLD_APART = 8


def readings_of(report: Report, settings: StreamSettings) -> Readings:
    assert isinstance(report, ItemsetReport | PatternReport)
    how_many = settings.metrics_top
    lists: list[Sequence[Any]]
    if isinstance(report, PatternReport):
        readings, lists = _of_patterns(report), [report.top, report.patterns]
    else:
        assert isinstance(settings, ItemsetSettings)
        readings, lists = _of_itemsets(report, settings), [report.associations, report.itemsets]
    leading: list[Sequence[Any]] = [report.changes or [], report.contrasts or [], *lists]
    supports = {label_of(row): row.support for rows in leading for row in rows[:how_many]}
    found: Readings = {
        gauges.WINDOW_SIZE: report.window.size,
        gauges.TOP_SUPPORT: dict(list(supports.items())[:how_many]),
        gauges.WATCHED_SUPPORT: {label_of(row): row.support for row in report.watched},
        gauges.WATCHED_MATCHES: {label_of(row): row.count for row in report.watched},
        gauges.FINDINGS: {
            name: len(rows)
            for name in ("associations", "contrasts")
            if (rows := getattr(report, name, None)) is not None
        },
    }
    return {
        **found,
        **readings,
        **(_of_changes(report.changes, how_many) if report.changes is not None else {}),
    }


def _of_changes(changes: Sequence[Any], how_many: int) -> Readings:
    """A provisional report has none, and leaves these as they are."""
    directions = Counter(row.direction for row in changes)
    return {
        gauges.CHANGES: {direction: directions[direction] for direction in ("up", "down")},
        gauges.CHANGE_SIZE: {label_of(row): row.support - row.other_support for row in changes[:how_many]},
    }


def _of_itemsets(report: ItemsetReport, settings: ItemsetSettings) -> Readings:
    size, listed, certain = report.window.size, report.thresholds.listed, report.thresholds.certain
    thresholds, width = {"asked": report.support}, {}
    if size:
        thresholds["listed"] = listed / size
        if certain is not None:
            thresholds["certain"], width = certain / size, {"": (certain - listed) / size}
    # Only what the settings ask for can be lost.
    asked = {"recall": ["precision", "recall"], "precision": ["precision"], "none": []}[settings.guarantee]
    sure = sum(1 for itemset in report.itemsets if itemset.certain)
    return {
        gauges.THRESHOLD: thresholds,
        gauges.WIDTH: width,
        gauges.GUARANTEE: {name: float(getattr(report.guarantee, name)) for name in asked},
        gauges.ITEMSETS: {"certain": sure, "possible": len(report.itemsets) - sure},
        gauges.LIFT: {label_of(row): row.lift for row in report.associations[: settings.metrics_top]},
    }


def _of_patterns(report: PatternReport) -> Readings:
    draws: Counter[str] = Counter()
    for each in report.patterns:
        draws[str(each.norm) if each.norm < _NORMS_TOLD_APART else f"{_NORMS_TOLD_APART}+"] += each.draws
    return {
        gauges.PATTERNS: len(report.patterns),
        gauges.DRAWS: draws,
        gauges.HEAVIEST: report.heaviest_share,
        gauges.LIMITED: {"cut": report.cut_sequences, "left_out": report.left_out_sequences},
        gauges.REACHED: {
            (label_of(row), str(step)): count
            for row in report.watched
            for step, count in enumerate(row.reached, 1)
        },
        gauges.STEP_TIME: {
            (label_of(row), str(step)): seconds
            for row in report.watched
            for step, seconds in enumerate(row.median_seconds or (), 2)
            if seconds is not None
        },
    }


def label_of(row: Any) -> str:
    """Long texts that begin alike stay apart, by a digest."""
    if len(shown := escape(text := name_of(row))) <= _LABEL_CHARACTERS:
        return shown
    ending = f"… {digest(text)}"
    return shown[: _LABEL_CHARACTERS - len(ending)] + ending
