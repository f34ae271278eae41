"""Shows reports as they arrive: on one redrawn screen in a terminal, and one after another elsewhere."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from patternstream.agents.clients.lag import Lag, LagMeter
from patternstream.agents.config import Config
from patternstream.display import tables
from patternstream.display.sections import Section, sections
from patternstream.pipeline.reports import Itemset, ItemsetReport, PatternReport, Report

_PRINTED_ROWS = 8
_HEADING_LINES = 3  # with a blank one
_LINES_A_TABLE = 3  # at least


class LiveView:
    """A screen with each stream's newest report, its lag, and the itemsets that last emerged and faded."""

    def __init__(self, console: Console, lags: Callable[[], Mapping[str, Lag]], banner: str = "") -> None:
        self._console, self._lags, self._banner = console, lags, banner
        self._reports: dict[str, tuple[Report, float]] = {}
        self._emergence: dict[str, dict[str, Text]] = {}
        self._note = "Following the reports. Ctrl-C stops."

    def add(self, update: Report | str) -> None:
        if isinstance(update, str):
            self._note = update
            return
        if isinstance(update, ItemsetReport):
            earlier = self._emergence.get(update.stream, {}) if update.group is None else {}
            self._emergence[update.stream] = earlier | tables.emergence(update)
        # Replace the dict and never change it, because rich draws from another thread.
        self._reports = self._reports | {update.stream: (update, time.monotonic())}

    def __rich__(self) -> RenderableType:
        shown = sorted(self._reports.values(), key=lambda r: (isinstance(r[0], PatternReport), r[0].stream))
        height = (self._console.height - 2) // max(1, len(shown))
        sections = (self._section(report, received_at, height) for report, received_at in shown)
        return Group(
            _one_line(tables.line(" · ".join(filter(None, [self._banner, self._note])), "cyan")), *sections
        )

    def _section(self, report: Report, received_at: float, height: int) -> RenderableType:
        notes = [*self._emergence.get(report.stream, {}).values(), *tables.warning_lines(report)]
        status = [f"came {time.monotonic() - received_at:.0f} s ago"]
        if lag := self._lags().get(report.stream):
            status = [f"{lag.messages_per_second:,.0f} messages/s", f"lag {lag.lag:,}", *status]
        if isinstance(report, ItemsetReport) and report.thresholds.certain is not None:
            certain = _count_certain(report.itemsets)
            status.insert(0, f"{certain:,} certain, {len(report.itemsets) - certain:,} possible")
        room = max(_LINES_A_TABLE, height - _HEADING_LINES - len(notes))
        shown = [each for each in sections(report) if each.rows][: room // _LINES_A_TABLE]
        grids = []
        for number, section in enumerate(shown):
            rows = _first_rows(section, -(-room // (len(shown) - number)) - 1)
            grids.append(tables.table(section, rows, compact=True))
            room -= len(rows) + 1
        heading = tables.heading(report), tables.line(" · ".join(status), "dim")
        return Group("", *map(_one_line, heading), *grids, *map(_one_line, notes))


def _count_certain(itemsets: Sequence[Itemset]) -> int:
    return bisect_left(itemsets, True, key=lambda itemset: itemset.certain is False)


def _first_rows(section: Section, rows: int) -> Sequence[Any]:
    """Of the itemsets, a third of the rows go to those that are only possible."""
    if section.name != "itemsets":
        return section.rows[:rows]
    certain = _count_certain(section.rows)
    possible = section.rows[certain : certain + max((rows + 1) // 3, rows - certain)]
    return [*section.rows[: min(certain, rows - len(possible))], *possible]


def _one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


Show = Callable[[Report | str], None]


@contextmanager
def report_view(console: Console, config: Config, banner: str = "") -> Iterator[Show]:
    """Yield a function that shows a report or a note. The `banner` stays in view."""

    def print_next(update: Report | str) -> None:
        if isinstance(update, str):
            console.print(tables.line(update, "cyan"), end="\n\n")
        else:
            console.print(tables.render(update, _PRINTED_ROWS, "`tail --json` has them all"))

    if not console.is_terminal or console.is_dumb_terminal:
        if banner:
            print_next(banner)
        yield print_next
        return
    with closing(LagMeter(config)) as meter:
        view = LiveView(console, lambda: meter.lags, banner)
        with Live(view, console=console, refresh_per_second=4):
            yield view.add
