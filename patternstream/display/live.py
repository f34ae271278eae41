"""Reports as they come: one redrawn screen on a terminal, and one after another elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from patternstream.display import tables
from pipeline.reports import ItemsetReport, PatternReport, Report

_PRINTED_ROWS = 8
_LINES_ROUND_A_TABLE = 3


class Board:
    """Each stream's newest report, and what last emerged and faded."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._reports: dict[str, Report] = {}
        self._changes: dict[str, dict[str, Text]] = {}
        self.note = "Waiting for a report. Ctrl-C stops."

    def add(self, report: Report) -> None:
        if isinstance(report, ItemsetReport):
            self._changes[report.stream] = self._changes.get(report.stream, {}) | tables.changes(report)
        self._reports = self._reports | {report.stream: report}

    def __rich__(self) -> RenderableType:
        reports = sorted(
            self._reports.values(), key=lambda report: (isinstance(report, PatternReport), report.stream)
        )
        height = (self._console.height - 2) // max(1, len(reports))
        return Group(
            _one_line(tables.line(self.note, "cyan")), *(self._section(report, height) for report in reports)
        )

    def _section(self, report: Report, height: int) -> RenderableType:
        changes = self._changes.get(report.stream, {}).values()
        rows = max(1, height - _LINES_ROUND_A_TABLE - len(changes))
        if isinstance(report, ItemsetReport):
            grid = tables.itemset_table(report.itemsets[:rows], compact=True)
        else:
            assert isinstance(report, PatternReport)
            grid = tables.pattern_table(report, rows, compact=True)
        return Group("", _one_line(tables.heading(report)), grid, *map(_one_line, changes))


def _one_line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


Show = Callable[[Report | str], None]


@contextmanager
def showing(console: Console) -> Iterator[Show]:
    """Gives a function that shows a report or a note."""
    board = Board(console)

    def redraw(news: Report | str) -> None:
        if isinstance(news, str):
            board.note = news
        else:
            board.add(news)

    def print_next(news: Report | str) -> None:
        if isinstance(news, str):
            console.print(tables.line(news, "cyan"), end="\n\n")
        else:
            console.print(tables.render(news, _PRINTED_ROWS, "`tail --json` has them all"))

    if not console.is_terminal or console.is_dumb_terminal:
        yield print_next
        return
    with Live(board, console=console, refresh_per_second=4):
        yield redraw
