"""A file's reports, from the windows and engines that the worker runs."""

from collections.abc import Iterator

from pipeline.files.reading import Loaded
from pipeline.records.columns import Records
from pipeline.reports import Report
from pipeline.settings import SettingsError, StreamSettings
from pipeline.windows.moving import MovingWindow
from pipeline.windows.whole import merge_all, report_whole


def merged_rows(loaded: Loaded, settings: StreamSettings, moving: bool) -> Records:
    """The rows in order, with baskets joined. Rows that would pass a limit join the bad ones."""
    gap_us = settings.basket_gap_us if moving else settings.gap_us
    rows, refused = merge_all(loaded.records, settings, gap_us, loaded.dictionary)
    loaded.bad.add_rejections(refused)
    return rows


def reports_of(rows: Records, loaded: Loaded, settings: StreamSettings, moving: bool) -> Iterator[Report]:
    if not loaded.is_timed and ((moving and settings.extent.timed) or settings.gap_us is not None):
        raise SettingsError(
            "the records have no times, which `gap` and a window of time need: name them with `time`"
        )
    if not moving:
        yield report_whole(rows, settings, settings.kind, loaded.dictionary)
        return
    window = MovingWindow(settings, settings.kind, loaded.dictionary)
    window.add(rows)
    yield from window.settle()
