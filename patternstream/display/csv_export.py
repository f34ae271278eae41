"""Reports as one CSV table that a spreadsheet cannot misread."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.reports.flat import columns_of, flat_rows
from patternstream.pipeline.reports.text import escape, itemset_text, pattern_text, window_name

_COLUMNS = {
    "itemsets": ["itemset", "size", "count", "support", "certain", "low", "high"],
    "rules": ["if", "then", "count", "confidence", "lift", "support", "certain"],
    "patterns": ["pattern", "norm", "draws", "count", "support", "examples"],
}


# What a spreadsheet would take for a formula, or turn into a date or another number.
_MISREAD = re.compile(r"[=+@-].*|0\d+|\d{16,}|\d+[eE]\d+|\d+\.\d*0|\d+[-/:][\d/:-]+")


def _cell(text: str) -> str:
    return f"'{text}" if _MISREAD.fullmatch(text := escape(text)) else text


def _set(items: Iterable[str]) -> str:
    """Inside brackets, no item is taken for a formula, a number or a date."""
    return escape(f"{{{itemset_text(items)}}}")


def _rows(report: Report, table: str) -> Iterator[list[Any]]:
    if isinstance(report, PatternReport):
        for p in report.patterns:
            pattern = escape(f"<{pattern_text(p.pattern)}>")
            yield [pattern, p.norm, p.draws, p.count, p.support, _set(p.examples)]
    elif isinstance(report, ItemsetReport) and table == "rules":
        for r in report.rules:
            yield [_set(r.if_), _set([r.then]), r.count, r.confidence, r.lift, r.support, r.certain]
    elif isinstance(report, ItemsetReport):
        for i in report.itemsets:
            yield [_set(i.items), len(i.items), i.count, i.support, i.certain, i.low, i.high]


def as_csv(reports: Iterable[Report], table: str, moving: bool, grouped: bool) -> bytes:
    """The reports' "itemsets", "rules" or "patterns". If `moving`, each row also names its window."""

    def rows() -> Iterator[list[Any]]:
        for report in reports:
            window = [window_name(report.id), report.final] * moving
            window += [_cell(report.group or "")] * grouped
            yield from (row + window for row in _rows(report, table))

    return _encode(_COLUMNS[table] + ["window", "final"] * moving + ["group"] * grouped, rows())


def list_as_csv(reports: Iterable[Report], name: str, shape: Any) -> bytes:
    """One list of the reports, in the columns of the topic `rows`."""

    rows = (
        row | {"pattern": _cell(row["pattern"]), "group": row["group"] and _cell(row["group"])}
        for report in reports
        for row in flat_rows(report, name)
    )
    return _encode(columns_of(shape), (list(row.values()) for row in rows))


def _encode(header: list[str], rows: Iterable[list[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(rows)
    content = text.getvalue()
    # Excel recognizes UTF-8 only by a byte-order mark.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")
