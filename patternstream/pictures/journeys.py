"""Sequential patterns as a funnel, and as a flow from step to step."""

from collections.abc import Sequence

from patternstream.display.sections import duration, percent
from patternstream.pictures.drawing import (
    BLUE,
    Figure,
    Plotly,
    basis_text,
    counted_text,
    label,
    layout,
    shortened,
    tooltips,
)
from patternstream.pipeline.reports import PatternReport
from patternstream.pipeline.reports.findings import TopPattern, WatchedPattern
from patternstream.pipeline.reports.text import itemset_text, name_of, pattern_text


def funnel_figure(report: PatternReport, row: WatchedPattern, name: str) -> Figure:
    steps, first, last = list(map(itemset_text, row.pattern)), row.reached[0], row.reached[-1]
    texts = [f"{first:,}"]
    for before, count, seconds in zip(
        row.reached, row.reached[1:], row.median_seconds or [None] * len(steps), strict=False
    ):
        share = f" ({count / before:.0%})" if before else ""
        texts.append(f"{count:,}{share}" + ("" if seconds is None else f"<br>after {duration(seconds)}"))
    places = list(range(len(steps)))
    funnel = {"type": "funnel", "orientation": "h", "x": row.reached, "y": places, "marker": {"color": BLUE}}
    funnel |= {
        "text": texts,
        "textinfo": "text",
        "textposition": "auto",
        "connector": {"fillcolor": "#dbe6f4"},
    }
    begin, goal = shortened(steps[0], 40), shortened(steps[-1], 40)
    finding = f"{last / max(1, first):.0%} of the {first:,} that reach {begin} go on to {goal}"
    if not first or len(steps) == 1:
        finding = f"{first:,} sequences reach {shortened(steps[0])}"
    note = "Times are medians, of those that finish." if row.median_seconds else ""
    ticks = {"tickvals": places, "ticktext": [label(step, 16, 3) for step in steps], "showgrid": False}
    return Figure(
        name,
        "watched",
        finding,
        basis_text(report, "watched", note),
        [funnel | tooltips(steps, texts) | {"constraintext": "none", "textangle": 0}],
        layout(20 + 62 * len(steps), xaxis={"visible": False}, yaxis=ticks | {"autorange": "reversed"}),
    )


def flow_figure(report: PatternReport, rows: Sequence[TopPattern]) -> Figure:
    """A link is a pattern, as wide as its count. Paths join only at their ends, so each can be followed."""
    counts: dict[tuple[str, ...], tuple[int, str]] = {}
    for row in rows:
        path = tuple(pattern_text([step]) for step in row.pattern)
        counts[path] = row.count, counted_text(row)
        for end in range(2, len(path)):  # a beginning is at least as common, though it may not be listed
            counts.setdefault(path[:end], (row.count, f"At least {row.count:,}"))
    inner = {path[:-1] for path in counts}
    nodes: dict[tuple[int, tuple[str, ...]], int] = {}

    def node(path: tuple[str, ...]) -> int:
        return nodes.setdefault((len(path), path if path in inner else path[-1:]), len(nodes))

    link: Plotly = {"source": [node(path[:-1]) for path in counts], "target": list(map(node, counts))}
    hover = tooltips([" → ".join(path) for path in counts], [text for _, text in counts.values()])
    link |= {"value": [count for count, _ in counts.values()], "customdata": hover["hovertext"]}
    link |= {"hovertemplate": "%{customdata}<extra></extra>", "color": "rgba(37, 99, 168, 0.22)"}
    width = 23 // (max(map(len, counts)) - 1)  # on a phone, the last two steps' names share one gap
    names: Plotly = {
        "label": [label(path[-1], max(width, 7), 2) for _, path in nodes],
        "color": BLUE,
        "line": {"width": 0},
    }
    names |= {"pad": 24, "thickness": 10, "hoverinfo": "skip", "align": "left"}
    return Figure(
        "journeys",
        "top",
        f"The commonest journey is {shortened(name_of(rows[0]))}, in {percent(rows[0].support)} of sequences",
        basis_text(report, "top", "A sequence may take several of these paths."),
        [{"type": "sankey", "node": names, "link": link, "arrangement": "fixed"}],
        layout(100 + 30 * len(counts)),
    )
