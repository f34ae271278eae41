"""The gauges of a grouped stream: sums over its groups, so that no group's name becomes a label."""

from collections import Counter

from patternstream.agents.monitoring import gauges
from patternstream.agents.monitoring.gauges import Gauge, Readings
from patternstream.agents.monitoring.readings import label_of
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report

_Counts = Counter[tuple[Gauge, object]]


class GroupTotals:
    """Each group counts with its last report, until its window is empty."""

    def __init__(self) -> None:
        self._by_group: dict[str | None, _Counts] = {}
        self._totals: _Counts = Counter()

    def add(self, report: Report) -> None:
        assert isinstance(report, ItemsetReport | PatternReport)
        counts: _Counts = Counter({(gauges.WINDOW_SIZE, ""): report.window.size})
        for row in report.watched:
            counts[gauges.WATCHED_MATCHES, label := label_of(row)] = row.count
            for step, reached in enumerate(getattr(row, "reached", ()), 1):
                counts[gauges.REACHED, (label, str(step))] = reached
        self._totals.update(counts)
        self._totals.subtract(self._by_group.pop(report.group, ()))
        if report.window.size:
            self._by_group[report.group] = counts

    def readings(self) -> Readings:
        found: dict[Gauge, dict[object, float]] = {}
        for (gauge, label), total in self._totals.items():
            found.setdefault(gauge, {})[label] = total
        size, matches = self._totals[gauges.WINDOW_SIZE, ""], found.get(gauges.WATCHED_MATCHES, {})
        return found | {
            gauges.WATCHED_SUPPORT: {label: count / max(1, size) for label, count in matches.items()}
        }
