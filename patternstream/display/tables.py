"""One report as a heading and tables."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from patternstream.display.sections import Section, sections, warnings
from patternstream.display.times import span_text, zone_of
from patternstream.pipeline.reports import ItemsetReport, Report
from patternstream.pipeline.reports.text import escape, itemset_text

_CHANGES_SHOWN = 5


def line(text: str, style: str = "") -> Text:
    """Text that is safe to print: control characters are escaped, and rich reads no markup in it."""
    return Text(escape(text), style)


def table(section: Section, rows: Sequence[Any], compact: bool = False) -> Table:
    """The first column is text, and the rest are figures. A compact table has its title, and a line a row."""
    grid = Table(box=None if compact else box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=compact)
    columns = {name: cell for name, cell in section.columns.items() if not (compact and name == "examples")}
    first, *others = columns
    # A narrow terminal wraps the widest cells first, and loses none.
    fit: dict[str, Any] = {"no_wrap": True} if compact else {"overflow": "fold"}
    grid.add_column(section.title if compact else first, ratio=1, **fit)
    for name in others:
        grid.add_column(name, justify="right", **fit)
    for row in rows:
        grid.add_row(*(line(cell(row)) for cell in columns.values()))
    return grid


def heading(report: Report) -> Text:
    state = "" if report.final else " (provisional)"
    sample = f", a {report.sample_share * 100:g}% sample" * (report.sample_share < 1)
    return Text.assemble(line(report.title, "bold"), f": {report.summary()}{sample}{state}")


def emergence(report: ItemsetReport) -> dict[str, Text]:
    """A line for the itemsets that "emerged" and one for those that "faded", where there are any."""
    lines = {}
    for word, itemsets, style in (("emerged", report.emerged, "green"), ("faded", report.faded, "red")):
        if itemsets:
            shown = "; ".join(itemset_text(items) for items in itemsets[:_CHANGES_SHOWN])
            more = f" and {len(itemsets) - _CHANGES_SHOWN:,} more" if len(itemsets) > _CHANGES_SHOWN else ""
            lines[word] = line(f"{word}: {shown}{more}", style)
    return lines


def warning_lines(report: Report) -> list[Text]:
    return [line(text, "yellow") for text in warnings(report)]


def render(report: Report, top: int, more_hint: str, moving: bool = True) -> RenderableType:
    """A report with at most `top` rows in each table. `more_hint` tells the user how to see the rest."""
    if isinstance(report, ItemsetReport) and not moving:
        report = replace(report, emerged=[])  # in a first window everything emerges
    parts: list[RenderableType] = [heading(report)]
    if span := span_text(report.window.start, report.window.end, zone_of(report)):
        parts.append(line(span, "dim"))
    for section in sections(report):
        rows = section.rows if section.name == "watched" else section.rows[:top]
        parts += ["", line(section.title, "bold"), *[line(section.claim, "dim")] * bool(section.claim)]
        parts.append(table(section, rows) if rows else line(section.if_empty))
        if len(section.rows) > len(rows):
            parts.append(line(f"{len(section.rows) - top:,} more {section.name}: {more_hint}", "dim"))
    parts += warning_lines(report)
    if isinstance(report, ItemsetReport):
        parts += emergence(report).values()
    return Group(*parts, "")
