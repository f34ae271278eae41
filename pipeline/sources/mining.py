"""A file's reports, from the windows and engines that the worker runs."""

from collections.abc import Iterator

from patternstream.pipeline.records.columns import ROW_ORDER, Records
from patternstream.pipeline.reports import Report
from patternstream.pipeline.settings import SettingsError, StreamSettings
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.windows.global_window import merge_all, report_whole, within_max_groups
from patternstream.pipeline.windows.groups import start_driver
from patternstream.pipeline.windows.watermarks import NEVER, EventTime


def merged_rows(records: Records, collector: Collector, moving: bool) -> Records:
    """The rows in order, with baskets joined. Rows that would pass a limit join the bad ones."""
    settings = collector.settings
    gap_us = settings.basket_gap_us if moving else settings.gap_us
    rows, rejected = merge_all(records, settings, gap_us, collector.dictionary)
    collector.bad.add_rejections(rejected)
    if not moving:
        rows, rejected = within_max_groups(rows, settings, collector.dictionary)
        collector.bad.add_rejections(rejected)
    return rows


def is_untimed(records: Records) -> bool:
    return bool(len(records) and records.flags[0] & ROW_ORDER)


def require_times(records: Records, settings: StreamSettings) -> None:
    if is_untimed(records) and settings.needs_times:
        raise SettingsError(
            "the records have no times, which `gap`, `max_delay` and a window of time need: "
            "name them with `time`"
        )


def reports_of(rows: Records, collector: Collector, moving: bool) -> Iterator[Report]:
    settings = collector.settings
    require_times(rows, settings)
    if not moving:
        yield from report_whole(rows, settings, collector.dictionary)
        return
    driver = start_driver(settings, settings.kind, collector.dictionary)
    driver.add(rows)
    newest = int(rows.time.max(initial=collector.newest_filtered))
    for output in driver.advance(EventTime(NEVER, newest, idle=True)):
        if isinstance(output, Report):
            yield output
        else:  # a returning id would have overfilled its basket, or there are too many groups
            collector.bad.add_rejections([output])
