"""The commands that read files: itemsets, sample and send."""

import atexit
import gc
import logging
import shlex
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from patternstream.cli import options
from patternstream.cli.logs import start_logging
from patternstream.cli.output import Failure, announce_compiling, note, print_json, progress_bar
from patternstream.display import csv_export
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import AmbiguousTable, SettingsError, require
from patternstream.pipeline.reports import ItemsetReport, PatternReport, Report
from patternstream.pipeline.settings import ItemsetSettings, SequenceSettings, StreamSettings, parse_settings
from patternstream.pipeline.settings.records import FIELD_KEYS
from patternstream.pipeline.settings.streams import WORKER_KEYS
from patternstream.pipeline.sources.files import expand_folders, read_files

if TYPE_CHECKING:
    from patternstream.pipeline.records.columns import Records
    from patternstream.pipeline.sources.collector import Collector


def _read(
    files: Sequence[str],
    file_format: str | None,
    encoding: str | None,
    settings: StreamSettings,
    moving: bool,
    tests: bool = False,
) -> tuple[Collector, Records, Records]:
    """The records as read, and the same records sorted and merged by id. `tests` keeps `where`'s values."""
    from patternstream.pipeline.garbage import collector_paused
    from patternstream.pipeline.sources.collector import Collector
    from patternstream.pipeline.sources.doubts import doubts
    from patternstream.pipeline.sources.mining import merged_rows

    announce_compiling()
    collector = Collector(settings, files := expand_folders(files, file_format), may_choose=True)
    collector.encoding, collector.tested = encoding, {} if tests else None
    try:
        with progress_bar("Reading", "rows") as progress, collector_paused():
            records = read_files(files, file_format, collector, progress)
    except AmbiguousTable as table:
        raise _with_commands(table) from None
    rows = merged_rows(records, collector, moving)
    for line in [*collector.notes, *doubts(records, rows, collector)]:
        note(line)
    return collector, records, rows


def _with_commands(table: AmbiguousTable) -> Failure:
    typed = click.get_current_context().meta["arguments"]
    details = [*(f"  {row}" for row in table.rows), "Choose one:"]
    for words, given in table.readings:
        flags = [each for key, value in given.items() for each in (f"--{key.replace('_', '-')}", value)]
        details += [f"  # {words}", f"  {shlex.join(['patternstream', *typed, *flags])}"]
    return Failure(f"{table.heading}. It begins:", 2, details)


def _report_skipped_rows(collector: Collector, skip_bad: bool) -> None:
    for line in collector.bad.lines():
        note(line)
    if collector.bad.totals and not skip_bad:
        raise Failure("some rows are bad: fix them, or add --skip-bad")
    if collector.without_id:
        note(f"Skipped {collector.without_id:,} rows that have no id.")
    if collector.changes:
        note(f"Skipped {collector.changes:,} updates and deletes.")
    if 0 < collector.rows == collector.filtered:
        note(f"None of the {collector.filtered:,} rows passes `where`.")


def _print_tables(reports: Iterator[Report], top: int, moving: bool) -> None:
    from rich.console import Console

    from patternstream.display.tables import render

    console = Console()
    while True:
        with progress_bar("Mining", "reports"):
            report = next(reports, None)
        if report is None:
            return
        console.print(render(report, top, "raise --top, or add --csv or --json", moving))


def _checking_baseline(reports: Iterator[Report], settings: StreamSettings) -> Iterator[Report]:
    was_full = False
    for report in reports:
        was_full |= report.baseline_size is not None
        yield report
    if settings.baseline and not was_full:
        note(
            f"No changes were looked for: that takes {settings.baseline + 1} whole windows. Shorten --window."
        )


def _only_final(reports: Iterator[Report]) -> Iterator[Report]:
    is_complete = True
    for report in reports:
        is_complete &= report.final
        if report.final:
            yield report
    if not is_complete:
        note("The last window is not complete, and is left out.")


def _check_page(page: Path) -> None:
    from patternstream.pictures.plotting import INSTALL, can_plot

    require(can_plot(), INSTALL)
    require(page.parent.is_dir(), f"--html {page}: there is no folder {page.parent}")
    # `--html *.csv` would otherwise write over the first of the user's files.
    is_page = page.suffix.lower() in (".html", ".htm") or not page.is_file() or not page.stat().st_size
    require(is_page, f"--html would write over {page}: give a name that ends in .html")


def _saving_page(reports: Iterator[Report], page: Path) -> Iterator[Report]:
    from patternstream.pictures.history import History
    from patternstream.pictures.page import saved_page

    history = History()
    for report in reports:
        history.add(report)
        yield report
    try:
        page.write_text(saved_page(history), "utf-8")
    except OSError as error:
        raise Failure(f"cannot write {page}: {error.strerror}") from None
    note(f"Wrote {page}.")


def _mining_command(
    name: str, kind: type[StreamSettings], shape: type[Report], summary: str
) -> click.Command:
    lists = {key: row for key, row in shape.lists().items() if key not in ("emerged", "faded")}
    usage = "Without --window the files are one window. Use - for standard input."

    @click.command(name, help=f"{summary}, with no broker.\n\n{usage}")
    @options.file_options
    @options.setting_options(kind, set(kind.__struct_fields__) - set(WORKER_KEYS))
    @click.option("--csv", "as_csv", is_flag=True, help="Print one CSV table, safe in a spreadsheet.")
    @click.option("--list", "list_name", type=click.Choice(list(lists)), help="The list that --csv prints.")
    @options.json_option
    @click.option(
        "--html",
        "page",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Write a page of figures that needs no network.",
    )
    def command(
        files: Sequence[str],
        file_format: str | None,
        encoding: str | None,
        skip_bad: bool,
        as_csv: bool,
        list_name: str | None,
        as_json: bool,
        page: Path | None,
        **flags: Any,
    ) -> None:
        if as_csv and as_json:
            raise click.UsageError("choose one of --csv and --json")
        if list_name and not as_csv:
            raise click.UsageError("--list chooses what --csv prints: add --csv")
        if page:
            _check_page(page)
        given = options.given_settings(kind, flags)
        settings, moving = parse_settings(kind, given), "window" in given or "slide" in given
        require(
            moving or not settings.baseline, "a baseline lies before a window: add --window, like 7d or 10000"
        )
        needed = {
            "changes": "baseline",
            "contrasts": "label",
            "watched": "watch",
            "rules": "min_confidence",
            "outliers": "outliers",
        }
        if setting := needed.get(list_name or ""):
            require(setting in given, f"--list {list_name} needs --{setting.replace('_', '-')}")
        from patternstream.pipeline.sources.mining import reports_of

        atexit.register(gc.freeze)  # skips the collection at exit; unsafe in commands with a Kafka client
        collector, _, rows = _read(files, file_format, encoding, settings, moving)
        reports = reports_of(rows, collector, moving)
        reports = _checking_baseline(reports, settings)
        _report_skipped_rows(collector, skip_bad)
        bad_when_read = collector.bad.totals.total()
        if page:
            reports = _saving_page(reports, page)
        if as_json:
            for report in reports:
                print_json(report)
        elif list_name:
            click.echo(csv_export.list_as_csv(_only_final(reports), list_name, lists[list_name]), nl=False)
        elif as_csv:
            table = "patterns" if kind.is_sequential else "rules" if "min_confidence" in given else "itemsets"
            click.echo(csv_export.as_csv(reports, table, moving, bool(settings.group_fields)), nl=False)
        elif page:
            deque(reports, maxlen=0)
        else:
            _print_tables(reports, settings.top or kind().top, moving)
        if collector.bad.totals.total() > bad_when_read:
            _report_skipped_rows(collector, skip_bad)

    return command


itemsets = _mining_command("itemsets", ItemsetSettings, ItemsetReport, "Mine the frequent itemsets of FILES")
sample = _mining_command("sample", SequenceSettings, PatternReport, "Sample the sequential patterns of FILES")


@click.command()
@options.file_options
@click.option("--stream", "name", required=True, help="The stream whose topic gets the records.")
@options.config_option
@options.brokers_option
@options.setting_options(StreamSettings, FIELD_KEYS)
def send(
    files: Sequence[str],
    file_format: str | None,
    encoding: str | None,
    skip_bad: bool,
    name: str,
    config: Path | None,
    brokers: str | None,
    **flags: Any,
) -> None:
    """Write the records of FILES to a stream's topic, in time order.

    The field settings say how to read the files. Those not given are the stream's own.
    """
    from patternstream.agents.config import load_config

    configured = load_config(config, brokers)
    stream = configured.stream(name)
    given = options.given_settings(type(stream), flags)
    # The worker always applies the stream's `where`, so the flag adds to it and does not replace it.
    given["where"] = (*stream.comparisons, *given.get("where", ()))
    source = parse_settings(type(stream), msgspec.structs.asdict(stream) | given | {"sample_share": 1.0})
    require(
        len(source.group_fields) == len(stream.group_fields),
        f"stream {name} groups by {len(stream.group_fields)} field(s), so name as many with --group-by",
    )
    if stream.id_fields and not source.id_fields:
        raise SettingsError(f"stream {name} merges baskets by id, so the files need one: name it with --id")
    from patternstream.agents.clients.send import send_records
    from patternstream.agents.kafka.errors import giving_up
    from patternstream.agents.schemas.formats import MessageFormat
    from patternstream.pipeline.records.ordering import in_order
    from patternstream.pipeline.sources.shaping import to_messages

    start_logging(logging.WARNING)
    topic = stream.topic[0] if isinstance(stream.topic, tuple) else stream.topic
    message_format = MessageFormat(configured, stream)
    collector, records, rows = _read(
        files, file_format, encoding, source, moving=True, tests=bool(stream.tested_fields)
    )
    if stream.basket_gap_us is not None and Reason.TOO_MANY_ITEMS not in collector.bad.totals:
        rows = in_order(records)  # send the rows unmerged, since the worker merges them by id
    with giving_up("send the records"):
        encode = message_format.encoder(topic)
        blocks = to_messages(rows, collector, stream, time.time_ns() // 1000, message_format.decoder, encode)
    _report_skipped_rows(collector, skip_bad)
    total = sum(len(block.values) for block in blocks)
    with progress_bar("Sending", "records", total) as progress:
        send_records(configured.kafka, topic, blocks, progress)
    note(f"Sent {total:,} records to {topic}.")
