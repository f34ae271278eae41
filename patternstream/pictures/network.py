"""Associations as a network of items."""

from collections.abc import Sequence
from itertools import combinations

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
from patternstream.pipeline.reports import ItemsetReport
from patternstream.pipeline.reports.findings import Association
from patternstream.pipeline.reports.text import name_of

_LINKS, _NODES = 30, 24


def _places(rows: Sequence[Association]) -> dict[str, tuple[float, int]]:
    """Each item's x, from 0 to 1, and a line of its own, so that no two labels overlap."""
    import networkx

    graph = networkx.Graph(pair for row in rows for pair in combinations(row.items, 2))
    places, line = {}, 0
    for items in sorted(map(sorted, networkx.connected_components(graph)), key=len, reverse=True):
        found = networkx.kamada_kawai_layout(networkx.Graph(sorted(graph.subgraph(items).edges)))
        across = sorted(items, key=lambda item: found[item][0])
        for item in sorted(items, key=lambda item: found[item][1]):
            spread = min(1, 0.2 * len(items))
            places[item] = 0.5 + spread * (across.index(item) / (len(items) - 1) - 0.5), line
            line += 2
        line += 1
    return places


def network_figure(report: ItemsetReport) -> Figure:
    rows = list(report.associations[:_LINKS])
    while len({item for row in rows for item in row.items}) > _NODES:
        rows.pop()
    places, strongest = _places(rows), max(row.leverage for row in rows)
    data: list[Plotly] = []
    drawn: set[tuple[str, str]] = set()
    for row in rows:  # a pair is drawn once, for the strongest association that has it
        pairs = sorted({*combinations(row.items, 2)} - drawn)
        drawn.update(pairs)
        ends = [(places[one], places[other]) for one, other in pairs]
        x, y = ([at for a, b in ends for at in (a[n], (a[n] + b[n]) / 2, b[n], None)] for n in (0, 1))
        line = {"color": "rgba(37, 99, 168, 0.35)", "width": 1 + 6 * row.leverage / strongest}
        hover = tooltips([name_of(row)] * len(x), [f"Lift {row.lift:.2f}, in {counted_text(row)}"] * len(x))
        data.append({"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line} | hover)
    links = {item: sum(item in row.items for row in rows) for item in places}
    nodes = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x for x, _ in places.values()],
        "y": [y for _, y in places.values()],
        "text": [label(item, 30, 1) for item in places],
        "textposition": [
            "top right" if x < 0.25 else "top left" if x > 0.75 else "top center" for x, _ in places.values()
        ],
        "textfont": {"shadow": "0 0 3px white, 0 0 3px white, 0 0 3px white"},
        "marker": {"color": BLUE, "opacity": 1, "size": [min(16, 8 + count) for count in links.values()]},
        "cliponaxis": False,
    } | tooltips(list(places), [f"In {count} of these associations" for count in links.values()])
    lines, hub = max(y for _, y in places.values()), max(links, key=links.__getitem__)
    partners = len({item for row in rows if hub in row.items for item in row.items}) - 1
    return Figure(
        "network",
        "associations",
        f"{shortened(hub)} goes with {partners} other items"
        if partners > 1
        else f"{shortened(name_of(rows[0]))} go together",
        basis_text(report, "associations", "A thicker line adds more baskets to what chance would give."),
        [*data, nodes],
        layout(
            80 + 13 * lines,
            xaxis={"visible": False, "range": [-0.04, 1.04]},
            yaxis={"visible": False, "range": [lines + 1.5, -2.5]},
        ),
    )
