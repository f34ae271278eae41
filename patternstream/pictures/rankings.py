"""The figures with a row for each itemset or pattern."""

from collections.abc import Iterator, Sequence
from typing import Any

from patternstream.display.sections import movement, percent
from patternstream.pictures.drawing import (
    BLUE,
    GREY,
    INK,
    LEGEND,
    ORANGE,
    Figure,
    Plotly,
    Ranking,
    basis_text,
    counted_text,
    shortened,
    tooltips,
)
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.reports.text import name_of

ROWS = 10


def _bars(ranking: Ranking, values: list[float], texts: list[str], hover: Plotly) -> Plotly:
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": ranking.rows,
        "width": 12,
        "marker": {"color": BLUE},
    }
    return (
        bars
        | hover
        | {"text": texts, "textposition": "outside", "constraintext": "none", "cliponaxis": False}
    )


def counts_figure(report: Report, name: str, rows: Sequence[Any], things: str) -> Figure:
    names, supports = list(map(name_of, rows)), [row.support for row in rows]
    ranking, hover = Ranking(names), tooltips(names, list(map(counted_text, rows)))
    return Figure(
        name,
        name,
        f"{shortened(names[0])} is in {percent(supports[0])} of {things}",
        basis_text(report, name, "The patterns are a random sample." * (name == "patterns")),
        [_bars(ranking, supports, list(map(percent, supports)), hover)],
        ranking.layout(f"Share of {things}", max(supports) or 1),
    )


def lift_figure(report: ItemsetReport) -> Figure:
    rows = sorted(report.associations, key=lambda row: -row.lift)[:ROWS]
    names, lifts = list(map(name_of, rows)), [row.lift for row in rows]
    ranking, hover = Ranking(names), tooltips(names, [f"Together in {counted_text(row)}" for row in rows])
    chance = {"type": "line", "x0": 1, "x1": 1, "line": {"color": ORANGE, "width": 2}}
    return Figure(
        "lift",
        "associations",
        f"{shortened(names[0])} are together {lifts[0]:.1f} times as often as by chance",
        basis_text(report, "associations"),
        [_bars(ranking, lifts, [f"{lift:.2f}×" for lift in lifts], hover)],
        ranking.layout(
            "Lift; the mark at 1 is chance",
            lifts[0],
            share=False,
            shapes=[chance | {"y0": row - 6, "y1": row + 8} for row in ranking.rows],
        ),
    )


def differences_of(report: ItemsetReport | PatternReport) -> Iterator[Figure]:
    """Changes as before and after, and contrasts as one class and the other."""
    against = {
        "changes": ("before", "now", f"Against {report.baseline_size or 0:,} earlier ones."),
        "contrasts": ("others", "positive", f"{report.positive_size or 0:,} are positive."),
    }
    for name, (there, here, note) in against.items():
        if not (rows := (getattr(report, name) or [])[:ROWS]):
            continue
        names, first = list(map(name_of, rows)), rows[0]
        ranking, shares = Ranking(names), [(row.other_support, row.support) for row in rows]
        hover = tooltips(names, [f"{there} {percent(a)}, {here} {percent(b)}" for a, b in shares])
        dots = {"type": "scatter", "mode": "markers", "y": ranking.rows, "cliponaxis": False} | hover
        plain = {"type": "scatter", "hoverinfo": "skip", "showlegend": False, "cliponaxis": False}
        x, y = (
            [x for pair in shares for x in (*pair, None)],
            [y for at in ranking.rows for y in (at, at, None)],
        )
        words = {"text": [f"\u2003{movement(row)}" for row in rows], "textposition": "middle right"}
        data = [
            plain | {"mode": "lines", "line": {"color": GREY}, "x": x, "y": y},
            dots | {"name": there, "x": [a for a, _ in shares], "marker": {"color": GREY, "size": 10}},
            dots | {"name": here, "x": [b for _, b in shares], "marker": {"color": ORANGE, "size": 11}},
            plain | {"mode": "text", "x": list(map(max, shares)), "y": ranking.rows} | words,
        ]
        finding = f"{shortened(names[0])} is {movement(first)}: {percent(first.support)} {here}"
        yield Figure(
            name,
            name,
            f"{finding}, {percent(first.other_support)} {there}",
            basis_text(report, name, note),
            data,
            ranking.layout("Support", 1.1 * max(map(max, shares)), legend=LEGEND),
        )


def supports_figure(report: ItemsetReport) -> Figure:
    rows, size, certain = report.itemsets[:ROWS], report.window.size, report.thresholds.certain
    names = list(map(name_of, rows))
    ranking, highs = Ranking(names), [row.high or row.support for row in rows]
    lows = [row.support if row.high is None else row.low or 0 for row in rows]
    details = [
        counted_text(row) + f"<br>True support {percent(low)} to {percent(high)}" * (row.high is not None)
        for row, low, high in zip(rows, lows, highs, strict=True)
    ]
    band: Plotly = {
        "type": "bar",
        "orientation": "h",
        "y": ranking.rows,
        "base": lows,
        "width": 10,
        "name": "true support",
    }
    band |= {"x": [high - low for low, high in zip(lows, highs, strict=True)], "marker": {"color": "#b5cdea"}}
    band |= {
        "text": [percent(row.support) for row in rows],
        "textposition": "outside",
        "constraintext": "none",
    }
    dots: Plotly = {
        "type": "scatter",
        "mode": "markers",
        "x": [row.support for row in rows],
        "y": ranking.rows,
    }
    dots |= {
        "name": "counted",
        "marker": {"color": [ORANGE if row.certain is False else INK for row in rows]},
    }
    shapes = []
    if certain is not None:
        doubt = {
            "type": "rect",
            "x0": report.thresholds.listed / size,
            "x1": certain / size,
            "layer": "below",
        }
        doubt |= {"yref": "paper", "y0": 0, "y1": 1, "fillcolor": "#fbe9d7", "line": {"width": 0}}
        shapes.append(doubt | {"name": "possible, not certain", "showlegend": True})
    return Figure(
        "supports",
        "itemsets",
        f"{shortened(names[0])} is in {percent(rows[0].support)} of baskets",
        basis_text(report, "itemsets"),
        [
            band | {"hoverinfo": "skip", "showlegend": rows[0].high is not None},
            dots | tooltips(names, details),
        ],
        ranking.layout("Share of baskets", max(highs), shapes=shapes, legend=LEGEND),
    )
