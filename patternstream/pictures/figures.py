"""The figures of one report. Each states its finding, its window and its risk."""

from collections.abc import Iterator

from patternstream.pictures.drawing import (
    Figure,
)
from patternstream.pictures.journeys import flow_figure, funnel_figure
from patternstream.pictures.network import network_figure
from patternstream.pictures.rankings import ROWS, counts_figure, differences_of, lift_figure, supports_figure
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report

_JOURNEYS, _FUNNELS = 15, 6


def figures_of(report: Report) -> Iterator[Figure]:
    """An empty list has no figure."""
    assert isinstance(report, ItemsetReport | PatternReport)
    yield from differences_of(report)
    if isinstance(report, ItemsetReport):
        if report.watched:
            yield counts_figure(report, "watched", report.watched[: 2 * ROWS], "baskets")
        if report.associations:
            yield from (network_figure(report), lift_figure(report))
        if report.itemsets:
            yield supports_figure(report)
        return
    for number, row in enumerate(report.watched[:_FUNNELS], 1):
        yield funnel_figure(report, row, "funnel" if number == 1 else f"funnel {number}")
    if journeys := [row for row in report.top if len(row.pattern) > 1][:_JOURNEYS]:
        yield flow_figure(report, journeys)
    if rows := (report.top or report.patterns)[:ROWS]:
        yield counts_figure(report, "top" if report.top else "patterns", rows, "sequences")
