"""What the figures share. A figure is Plotly's plain dict, which is quick to build and needs no import."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from patternstream.display.sections import percent
from patternstream.display.times import span_text, zone_of
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.text import escape, plural

Plotly = dict[str, Any]

BLUE, ORANGE, GREY, INK = "#2563a8", "#d1600a", "#8a94a0", "#1d2530"
PALETTE = (BLUE, ORANGE, "#1b8a5a", "#9346a8", "#b8323f", "#7a6a1c")  # apart for most colour-blind eyes
LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemclick": False, "maxheight": 0.5}
_PHONE_CHARACTERS, _LINE_PIXELS = 44, 15


class Figure(NamedTuple):
    """`finding` and `basis` are plain text. A page sets them as text, which wraps, and not as the title."""

    name: str
    list: str  # the report's list that it shows
    finding: str
    basis: str  # the window and the risk
    data: Sequence[Plotly]
    layout: Plotly


def shortened(text: str, width: int = 60) -> str:
    """Names often differ only at their ends, so the middle goes."""
    text = escape(text)
    return text if len(text) <= width else f"{text[: width - width // 3 - 1]}…{text[-(width // 3) :]}"


def label(text: str, width: int = _PHONE_CHARACTERS, lines: int = 2) -> str:
    """Users' text for Plotly, which would obey tags, `%{x}` and, in a notebook, LaTeX between dollars."""
    # Capitals and ideographs are wider than the letters that `width` counts.
    wide = sum(0.3 * char.isupper() + 0.9 * (char >= "\u2e80") for char in text) / max(1, len(text))
    width = int(width / (1 + wide))
    room = max(3, width * lines)
    while len(wrapped := textwrap.wrap(shortened(text, room), max(3, width))) > lines:
        room -= 1
    marked = (
        html.escape(line, quote=False).replace("%{", "&#37;{").replace("$", "&#36;") for line in wrapped
    )
    return "<br>".join(marked)


def tooltips(names: Sequence[str], details: Sequence[str]) -> Plotly:
    texts = [f"{label(name, lines=8)}<br>{detail}" for name, detail in zip(names, details, strict=True)]
    return {"hovertext": texts, "hoverinfo": "text"}


def window_text(report: Report) -> str:
    things = plural(report.window.size, "basket" if hasattr(report, "itemsets") else "sequence")
    sample = f" (a {report.sample_share * 100:g}% sample)" * (report.sample_share < 1)
    span = span_text(report.window.start, report.window.end, zone_of(report))
    return ", ".join(filter(None, [things + sample, span, "provisional" * (not report.final)])) + "."


def risk_text(report: Any, name: str) -> str:
    """Of the report's list with this name."""
    risk = (report.risk or 0) * 100
    if name == "itemsets" and report.guarantee.precision:
        return f"Risk that a certain itemset is not truly frequent, or lies outside its band: {risk:g}%."
    what = {"changes": "a false alarm", "contrasts": "a false row", "associations": "a false row"}.get(name)
    return f"Risk of {what}: {risk:g}%." if what else "Exact counts, with no risk of error."


def basis_text(report: Report, name: str, note: str = "") -> str:
    return " ".join(filter(None, [window_text(report), note, risk_text(report, name)]))


def counted_text(row: Any) -> str:
    return f"{row.count:,} ({percent(row.support)})"


def layout(height: int, **more: Any) -> Plotly:
    """With no dragging or zooming, so that a finger scrolls the page."""
    axis = {"fixedrange": True, "automargin": True, "gridcolor": "#e6e9ed", "zeroline": False}
    return more | {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "font": {"family": "Arial, Liberation Sans, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "dragmode": False,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
        "showlegend": "legend" in more,
        "xaxis": axis | more.get("xaxis", {}),
        "yaxis": axis | more.get("yaxis", {}),
    }


class Ranking:
    """A row for each name, with the name above its mark, where it has a phone's whole width."""

    def __init__(self, names: Sequence[str]) -> None:
        self._labels = list(map(label, names))
        self.rows: list[int] = []  # where each row's mark lies, in pixels from the top
        for each in self._labels:
            self.rows.append((self.rows or [-4])[-1] + 38 + _LINE_PIXELS * each.count("<br>"))

    def layout(self, axis: str, highest: float, share: bool = True, **more: Any) -> Plotly:
        bottom = self.rows[-1] + 16
        place = {"xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "align": "left"}
        return layout(
            bottom + 64 + 24 * ("legend" in more),
            annotations=[
                place | {"y": row - 5, "text": text, "showarrow": False}
                for row, text in zip(self.rows, self._labels, strict=True)
            ],
            xaxis={
                "title": {"text": axis},
                "range": [-highest / 50, highest * 1.22],
                "tickformat": "~%" * share,
            },
            yaxis={"visible": False, "range": [bottom, 0]},
            **more,
        )
