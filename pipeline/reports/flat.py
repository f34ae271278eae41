"""A report's lists as flat rows, for a database or a spreadsheet."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.text import name_of

# The lists that the setting `rows` publishes.
FINDINGS = ("associations", "top", "changes", "contrasts", "watched")

_CONTEXT = ("stream", "group", "window_start", "window_end", "list", "rank", "pattern")
_NOT_NUMBERS = {"items", "pattern", "if_", "then", "examples", "id"}
_FUNNEL = ("entered", "conversion")


def columns_of(shape: type[Struct]) -> list[str]:
    """The keys of the flat rows of a list with rows of this type."""
    numbers = [name for name in shape.__struct_fields__ if name not in _NOT_NUMBERS]
    return [*_CONTEXT, *numbers, *(_FUNNEL if "reached" in numbers else ())]


def flat_rows(report: Report, name: str) -> Iterator[dict[str, Any]]:
    """No value is a list or an object. A funnel's figures by step are text, with a space between them."""
    for rank, row in enumerate(getattr(report, name, None) or (), 1):
        context = (
            report.stream,
            report.group,
            report.window.start,
            report.window.end,
            name,
            rank,
            name_of(row),
        )
        values: dict[str, Any] = msgspec.structs.asdict(row) | dict(zip(_CONTEXT, context, strict=True))
        if reached := values.get("reached"):
            values |= zip(
                _FUNNEL, (reached[0], reached[-1] / reached[0] if reached[0] else None), strict=True
            )
            for key in ("reached", "median_seconds"):
                values[key] = " ".join(str(each) for each in values[key] or () if each is not None) or None
        yield {key: values[key] for key in columns_of(type(row))}


def row_messages(report: Report) -> Iterator[tuple[str, bytes]]:
    """The key and the value of each message for the topic `rows`. A repeat has the same key."""
    for name in FINDINGS if report.final else ():
        for row in flat_rows(report, name):
            yield f"{report.id}/{name}/{row['rank']}", msgspec.json.encode(row)
