"""Standard output is for results. Notes, logs and progress go to standard error."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from patternstream.display.text import harmless
from pipeline.reports import Report

_LIBRARIES = ("faust", "mode", "aiokafka", "kafka", "librdkafka", "asyncio")


def note(text: str) -> None:
    click.echo(harmless(text), err=True)


def print_json(report: Report) -> None:
    click.echo(report.to_json())


def announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                note("First run: compiling the kernels, which takes under a minute. Later runs reuse them.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@contextmanager
def progress_bar(label: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Gives a function that counts work done. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), "{task.completed:,.0f} " + unit, TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.advance(task, done)


def start_logging(level: int, verbose: bool = False) -> None:
    """The libraries log each retry as an error. The worker says itself what matters."""

    class ToCurrentStderr(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print("\n".join(map(harmless, self.format(record).split("\n"))), file=sys.stderr, flush=True)

    logging.basicConfig(
        level=level, format="%(asctime)s %(levelname)s %(message)s", handlers=[ToCurrentStderr()]
    )
    # Faust's consumer thread dies with a traceback if the broker goes while the worker stops.
    threading.excepthook = lambda death: logging.getLogger("faust").error(
        "a thread ended: %r", death.exc_value
    )
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.INFO if verbose else logging.CRITICAL)
