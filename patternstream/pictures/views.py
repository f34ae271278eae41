"""What the page shows of one window: a card for each list, with its figures and its table."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from patternstream.display.sections import Section, sections, warnings
from patternstream.pictures.drawing import Figure, window_text
from patternstream.pictures.figures import figures_of
from patternstream.pictures.history import ROWS, Entry
from patternstream.pictures.plotting import INSTALL, can_plot
from patternstream.pictures.rankings import differences_of
from patternstream.pictures.trends import trends_of
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.reports.text import escape, name_of

View = dict[str, Any]


def with_item(report: Report, text: str) -> Report:
    """With only the rows whose names hold this text, in any case."""
    lists = (name for name in report.lists() if name not in ("emerged", "faded") and getattr(report, name))
    wanted = text.casefold()
    return replace(
        report,
        **{
            name: [row for row in getattr(report, name) if wanted in name_of(row).casefold()]
            for name in lists
        },
    )


def window_choices(entries: Sequence[Entry]) -> list[dict[str, str]]:
    """Newest first."""
    return [
        {"id": each.id, "name": each.end + " (provisional)" * (not each.final)} for each in reversed(entries)
    ]


def view_of(reports: Sequence[Report], item: str = "", rows: int = ROWS, trends: bool = True) -> View:
    """Of the last of one stream's or group's reports."""
    whole = reports[-1]
    reports = [with_item(report, item) for report in reports] if item else reports
    report, shown, figures = reports[-1], sections(reports[-1]), list[Figure]()
    finals = [each for each in reports if each.final and isinstance(each, ItemsetReport | PatternReport)]
    # A provisional report looks for no changes, so the last that were found stay in view.
    if not report.final and finals and finals[-1].changes is not None:
        shown.insert(0, sections(finals[-1])[0])
        figures += [each for each in differences_of(finals[-1]) if each.name == "changes" and can_plot()]
    if can_plot():
        figures += [*figures_of(report), *(trends_of(reports) if trends else ())]
    notes = warnings(whole) + [f"The {INSTALL}"] * (not can_plot())
    if not whole.window.size:
        shown, notes = [each for each in shown if each.rows], ["The window is empty."]
    elif item and not (shown := [each for each in shown if each.rows]):
        notes = [f"No row of this report names {item}."]
    return {
        "id": report.id,
        "title": escape(whole.title),
        "window": window_text(whole),
        "notes": list(map(escape, notes)),
        "cards": [_card(section, figures, rows) for section in shown],
    }


def _card(section: Section, figures: Sequence[Figure], rows: int) -> dict[str, Any]:
    return {
        "title": section.title,
        "claim": section.claim,
        "empty": "" if section.rows else section.if_empty,
        "figures": [each._asdict() for each in figures if each.list == section.name],
        "columns": list(section.columns),
        "rows": [[escape(cell(row)) for cell in section.columns.values()] for row in section.rows[:rows]],
        "total": len(section.rows),
        "may_be_cut": len(section.rows) == ROWS,  # by the history
    }
