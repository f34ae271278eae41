"""A stream carried over to other settings or another release."""

from msgspec.structs import asdict

from patternstream.pipeline.errors import expect
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.state.stream import LoggedStream
from patternstream.pipeline.windows.assigners import Position
from patternstream.pipeline.windows.driver import WindowDriver
from patternstream.pipeline.windows.groups import Driver, GroupedDriver, start_driver
from patternstream.pipeline.windows.runs import digest
from patternstream.pipeline.windows.watermarks import NEVER


def begin_run(stream: LoggedStream, settings: StreamSettings, deployment: str = "") -> None:
    """Begin a new run, with new report ids, from the last final window on. A longer window fills in time."""
    old: Driver = stream.driver
    # The registry allows no change of `group_by` without a reset.
    expect(
        bool(old.settings.group_fields) == bool(settings.group_fields), "the snapshot is grouped otherwise"
    )
    stream.driver = new = start_driver(settings, old.stream, old.dictionary)
    # Going back to earlier settings must not bring back earlier report ids.
    new.run = digest(old.run, stream.next_offset, asdict(settings), deployment)
    if isinstance(old, WindowDriver):
        assert isinstance(new, WindowDriver)
        _carry_over(old, new)
        return
    assert isinstance(new, GroupedDriver)
    new.position.read, new.position.newest = old.position.read, old.position.newest
    new.reorder_buffer.put(Records.concatenate(old.not_handed_over()))
    for group in old.groups.values():
        _carry_over(group, new.begin(group.group or "", Position()))
    new.take_stock()


def _carry_over(old: WindowDriver, new: WindowDriver) -> None:
    was, position, before, extent = old.position, new.position, old.settings.extent, new.settings.extent
    position.read, position.read_when_reported, position.newest = (
        was.read,
        None if was.read else 0,
        was.newest,
    )
    new.reorder_buffer = old.reorder_buffer
    new.engine.state.restore(
        old.engine.state.snapshot(), new.settings != old.settings and was.next_end is not None
    )
    held = old.window_buffer.rows()
    if extent.timed == before.timed and old.muted_before > (was.next_end or -NEVER):
        new.muted_before = old.muted_before
    if was.next_end is None or extent.timed != before.timed:
        new.reorder_buffer.put(held.copy())
        return
    last_end = old_end = before.end_before(was.next_end)
    # If no window was final in the old run, that end may lie before the records that have entered.
    if not extent.timed:
        last_end = was.entered
    elif len(held):
        last_end = max(last_end, int(held.time[-1]) + 1)
    position.next_end = extent.end_after(last_end - 1)
    position.entered, position.was_empty = was.entered, was.was_empty
    # The old baseline goes in too, so that a longer window or baseline has less to wait for.
    held = Records.concatenate([*old.baseline.held(), held])
    new.window_buffer.append(held)
    if extent.timed:
        began = int(held.time[0]) if len(held) else last_end
        kept_from = before.start_of(old_end, old.settings.baseline + 1)
        position.since = max(kept_from, began if was.since is None else was.since)
