"""The commands that read files: itemsets, sample and send."""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from patternstream.cli.failures import Failure
from patternstream.cli.options import (
    Command,
    brokers_option,
    config_option,
    given_settings,
    json_option,
    setting_options,
)
from patternstream.cli.output import announce_compiling, note, print_json, progress_bar, start_logging
from pipeline.files.sources import FORMATS
from pipeline.settings import ItemsetSettings, SequenceSettings, StreamSettings, parse_settings
from pipeline.settings.streams import FIELD_KEYS, WORKER_KEYS

if TYPE_CHECKING:
    from pipeline.files.reading import Loaded
    from pipeline.records.columns import Records


def _file_options(command: Command) -> Command:
    skip_bad = click.option(
        "--skip-bad", is_flag=True, help="Leave out bad rows, where they would fail the command."
    )
    file_format = click.option(
        "--format",
        "file_format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="Overrides the extension.",
    )
    return click.argument("files", nargs=-1, required=True)(file_format(skip_bad(command)))


def _read(
    files: Sequence[str], file_format: str | None, skip_bad: bool, settings: StreamSettings, moving: bool
) -> tuple["Loaded", "Records"]:
    from pipeline.files.mining import merged_rows
    from pipeline.files.reading import load

    announce_compiling()
    gc.set_threshold(200_000, 10, 10)  # reading makes many lists and no cycles
    with progress_bar("Reading", "rows") as progress:
        loaded = load(files, file_format, settings, progress)
    rows = merged_rows(loaded, settings, moving)
    for line in loaded.bad.lines():
        note(line)
    if loaded.bad.totals and not skip_bad:
        raise Failure("some rows are bad: mend them, or add --skip-bad")
    if loaded.filtered and not len(rows):
        note(f"None of the {loaded.filtered:,} rows passes `where`.")
    return loaded, rows


def _mining_command(name: str, kind: type[StreamSettings], summary: str) -> click.Command:
    @click.command(
        name, help=f"{summary}\n\nWithout --window the files are one window. Use - for standard input."
    )
    @_file_options
    @setting_options(kind, set(kind.__struct_fields__) - set(WORKER_KEYS))
    @click.option(
        "--top", type=click.IntRange(1), default=20, show_default=True, help="Rows shown in a table."
    )
    @json_option
    def command(
        files: Sequence[str], file_format: str | None, skip_bad: bool, top: int, as_json: bool, **flags: Any
    ) -> None:
        given = given_settings(kind, flags)
        settings, moving = parse_settings(kind, given), "window" in given or "slide" in given
        from pipeline.files.mining import reports_of

        loaded, rows = _read(files, file_format, skip_bad, settings, moving)
        reports = reports_of(rows, loaded, settings, moving)
        if as_json:
            for report in reports:
                print_json(report)
            return
        from rich.console import Console

        from patternstream.display.tables import render

        console = Console()
        while True:
            with progress_bar("Mining", "reports"):
                shown = next(reports, None)
            if shown is None:
                return
            console.print(render(shown, top, "raise --top, or add --json"))

    return command


itemsets = _mining_command(
    "itemsets", ItemsetSettings, "Mine the frequent itemsets of FILES, with no broker."
)
sample = _mining_command(
    "sample", SequenceSettings, "Sample the sequential patterns of FILES, with no broker."
)


@click.command()
@_file_options
@click.option("--stream", "name", required=True, help="The stream whose topic gets the records.")
@config_option
@brokers_option
@setting_options(StreamSettings, FIELD_KEYS)
def send(
    files: Sequence[str],
    file_format: str | None,
    skip_bad: bool,
    name: str,
    config: Path | None,
    brokers: str | None,
    **flags: Any,
) -> None:
    """Write the records of FILES to a stream's topic, in time order.

    The field settings say how to read the files. Those not given are the stream's own.
    """
    from agents.config import load_config

    configured = load_config(config, brokers)
    stream = configured.stream(name)
    source = parse_settings(
        type(stream), msgspec.structs.asdict(stream) | given_settings(type(stream), flags)
    )
    from agents.feeding import feed
    from pipeline.files.shaping import shape
    from pipeline.records.ordering import in_order

    start_logging(logging.WARNING)
    loaded, rows = _read(files, file_format, skip_bad, source, moving=True)
    if stream.basket_gap_us is not None and not loaded.bad.totals:
        rows = in_order(loaded.records)  # the worker merges them
    with progress_bar("Sending", "records", len(rows)) as progress:
        feed(configured.kafka, stream.topic, shape(rows, loaded.dictionary, source, stream), progress)
    note(f"Sent {len(rows):,} records to {stream.topic}.")
