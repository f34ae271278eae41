"""Each list over time: a line for each of its leading rows, across several windows."""

from collections.abc import Iterator, Sequence
from typing import Any

from patternstream.display.sections import percent
from patternstream.display.times import end_text, span_text, zone_of
from patternstream.pictures.drawing import (
    LEGEND,
    PALETTE,
    Figure,
    Plotly,
    label,
    layout,
    risk_text,
    shortened,
    tooltips,
)
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.text import name_of

_TRENDS = ("changes", "contrasts", "watched", "associations", "top", "itemsets")
# A row's support is exact in any list that has it.
_SUPPORTS = ("patterns", "itemsets", "top", "associations", "watched", "changes")


def _rows(report: Report, *lists: str) -> dict[str, Any]:
    return {name_of(row): row for name in lists for row in getattr(report, name, None) or ()}


def trends_of(reports: Sequence[Report]) -> Iterator[Figure]:
    """`reports` are those of one stream or group, oldest first. A line has a gap where it is unlisted."""
    reports = [report for report in reports if report.final]
    if len(reports) < 2:
        return
    everything = [_rows(report, *_SUPPORTS) for report in reports]
    for name in _TRENDS:
        own = [_rows(report, name) for report in reports]
        if names := list(dict.fromkeys(key for rows in reversed(own) for key in rows))[: len(PALETTE)]:
            yield _trend(
                reports, name, names, own if name in ("associations", "contrasts", "itemsets") else everything
            )


def _value(row: Any, name: str) -> float | None:
    return None if row is None else float(row.lift if name == "associations" else row.support)


def _trend(reports: Sequence[Report], name: str, names: list[str], rows: list[dict[str, Any]]) -> Figure:
    ends = list(map(end_text, reports))
    # Ends repeat in windows under a second apart, and when the clocks go back.
    is_timed = all(report.window.end for report in reports) and ends == sorted(set(ends))
    x = ends if is_timed else list(range(1 - len(reports), 1))
    text = "{:.2f}×".format if name == "associations" else percent
    end_labels = list(map(label, ends))
    data: list[Plotly] = []
    for key, colour in zip(names, PALETTE, strict=False):
        found = [each.get(key) for each in rows]
        y = [_value(row, name) for row in found]
        details = [f"{text(value or 0)} at {end}" for value, end in zip(y, end_labels, strict=True)]
        line: Plotly = {"type": "scatter", "mode": "lines+markers", "x": x, "y": y, "name": label(key, 40, 1)}
        line |= {"line": {"color": colour}, "marker": {"size": 4}, "showlegend": True} | tooltips(
            [key] * len(x), details
        )
        if name == "changes":
            line["marker"] = {"size": [10 if key in _rows(report, name) else 4 for report in reports]}
        elif name == "itemsets":
            above = [row.high - row.support if row and row.high else 0 for row in found]
            below = [row.support - (row.low or 0) if row and row.high else 0 for row in found]
            line["error_y"] = {
                "array": above,
                "arrayminus": below,
                "width": 0,
                "thickness": 4,
                "color": f"{colour}40",
            }
        data.append(line)
    known = [value for value in data[0]["y"] if value is not None]
    measure = (
        "Lift" if name == "associations" else "Support among positives" if name == "contrasts" else "Support"
    )
    course = (
        f"went from {text(known[0])} to {text(known[-1])}"
        if len(known) > 1
        else f"was {text(known[0])}, in one window"
    )
    span = span_text(reports[0].window.end, reports[-1].window.end, zone_of(reports[-1]))
    note = " A large dot is a change." * (name == "changes") + " A gap: not listed." * any(
        None in each["y"] for each in data
    )
    return Figure(
        f"{name} over time",
        name,
        f"{measure} of {shortened(names[0])} {course}",
        f"{len(reports):,} windows{span and ', ending '}{span}.{note} "
        f"In each window: {risk_text(reports[-1], name).lower()}",
        data,
        layout(
            280 + 20 * len(names),
            xaxis={} if is_timed else {"title": {"text": "Windows before the newest"}},
            yaxis={
                "title": {"text": measure},
                "tickformat": "~%" * (name != "associations"),
                "rangemode": "tozero",
            },
            legend=LEGEND,
        ),
    )
