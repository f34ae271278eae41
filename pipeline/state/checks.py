"""What stored records and positions must satisfy, given the settings of the window that takes them."""

import numpy as np

from patternstream.pipeline.errors import damaged, expect
from patternstream.pipeline.limits import EARLIEST_US, LATEST_US, MAX_TEXT_BYTES
from patternstream.pipeline.records.columns import NO_GROUP, NO_ID, WHOLE_SEQUENCE, Records
from patternstream.pipeline.settings import SettingsError, StreamSettings, parse_settings
from patternstream.pipeline.state.batch import Batch
from patternstream.pipeline.state.formats import Checkpoint, Groups, Snapshot
from patternstream.pipeline.windows.driver import WindowDriver
from patternstream.pipeline.windows.groups import Driver, GroupedDriver
from patternstream.pipeline.windows.watermarks import NEVER


def records_for(driver: Driver, batch: Batch) -> Records:
    records = batch.read(driver.dictionary)
    is_whole = (records.flags & WHOLE_SEQUENCE).astype(np.bool_)
    expect(driver.settings.is_sequential or not is_whole.any(), "a sequence among baskets")
    if driver.settings.id_fields:
        expect((is_whole | (records.id_code != NO_ID)).all(), "a record has no id")
    expect(((records.group_code != NO_GROUP) == bool(driver.settings.group_fields)).all(), "a group is amiss")
    return records


def check_baseline(driver: WindowDriver, records: Records) -> None:
    if driver.settings.extent.timed:
        times = np.concatenate([records.time, driver.window_buffer.rows().time[:1]])
        expect((times[:-1] <= times[1:]).all(), "the baseline is out of order")


def snapshot_of(stored: Checkpoint) -> Snapshot:
    if stored.snapshot is None:
        raise damaged("the snapshot is missing")
    offsets = [spilled.log_offset for spilled in stored.snapshot.spilled]
    expect(max(offsets, default=-1) < stored.next_offset, "records are spilled past the log's end")
    return stored.snapshot


def settings_of(snapshot: Snapshot, kind: type[StreamSettings]) -> StreamSettings:
    try:
        return parse_settings(kind, snapshot.settings)
    except SettingsError as error:
        raise damaged(error) from None


def check_groups(driver: GroupedDriver, stored: Groups) -> None:
    ends = (
        stored.forgotten_until,
        driver.position.next_end,
        *(each.next_end for each in stored.ended.values()),
    )
    expect(all(end is None or EARLIEST_US <= end < 2 * LATEST_US for end in ends), "a time is impossible")
    expect(all(len(name.encode()) <= MAX_TEXT_BYTES for name in stored.live), "a group's name is too long")


def check_position(driver: WindowDriver) -> None:
    """A position out of step with the records could ask for reports without end."""
    position, extent, times = driver.position, driver.settings.extent, driver.window_buffer.rows().time
    counts = position.entered, position.consumed, position.read, position.read_when_reported or 0
    expect(all(0 <= count < NEVER for count in counts), "a count of records is impossible")
    expect(position.newest == -NEVER or EARLIEST_US <= position.newest <= LATEST_US, "a time is impossible")
    end = position.next_end
    if end is None:
        fits = not (len(times) or position.entered)
    elif extent.timed:
        # An earlier release may have put the end elsewhere in the calendar.
        latest = max(position.newest + extent.slide, extent.end_after(position.newest))
        fits = EARLIEST_US <= end <= latest and int(times.max(initial=-NEVER)) < end
        expect((times[:-1] <= times[1:]).all(), "the window is out of order")
    else:
        fits = max(position.entered, 1) <= end <= position.entered + extent.slide
    expect(fits, "the window's end does not fit its records")
