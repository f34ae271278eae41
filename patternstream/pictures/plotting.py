"""The figures as Plotly's own objects, with their titles, for `report.plot()`."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from patternstream.pictures.drawing import Figure, label
from patternstream.pictures.figures import figures_of
from patternstream.pictures.trends import trends_of
from patternstream.pipeline.reports import Report

INSTALL = "figures need Plotly: pip install 'patternstream[plot]'"
_TITLE_CHARACTERS, _LINE_PIXELS = 80, 20


def can_plot() -> bool:
    return all(map(find_spec, ("plotly", "networkx")))


class Figures(dict[str, Any]):
    """Plotly figures by name. In a notebook they show themselves."""

    def show(self) -> None:
        for figure in self.values():
            figure.show()

    _ipython_display_ = show


def plot(reports: Report | Sequence[Report]) -> Figures:
    """The figures of a report; or of the last of several windows' reports, with each list over time.

    >>> from patternstream import mine_itemsets
    >>> list(plot(mine_itemsets([["tea", "cake"]] * 30 + [["coffee"]] * 170)))
    ['network', 'lift', 'supports']
    """
    if not can_plot():
        raise ImportError(INSTALL)
    reports = [reports] if isinstance(reports, Report) else list(reports)
    if not all(isinstance(report, Report) for report in reports):
        raise ValueError('plot draws one group at a time: give it one report, such as reports["UK"]')
    if len({(report.stream, report.group) for report in reports}) != 1:
        raise ValueError("give the reports of one stream or group, and at least one")
    return Figures((each.name, _titled(each)) for each in (*figures_of(reports[-1]), *trends_of(reports)))


def _titled(figure: Figure) -> Any:
    from plotly import graph_objects

    finding, basis = (
        label(figure.finding, _TITLE_CHARACTERS, 3),
        label(figure.basis, _TITLE_CHARACTERS + 15, 4),
    )
    room = _LINE_PIXELS * (3 + (finding + basis).count("<br>"))
    title = {"text": finding, "subtitle": {"text": basis}, "font": {"size": 15}, "x": 0.01, "yanchor": "top"}
    height, layout = figure.layout["height"] + room, dict(figure.layout)
    if "legend" in layout:
        layout["legend"] = {}  # at the side, since the title is above
    layout |= {"title": title | {"y": 1 - 20 / height}, "height": height, "template": "none"}
    layout["margin"] = layout["margin"] | {"t": room}
    return graph_objects.Figure(list(figure.data), layout)
