"""A stream as a checkpoint, and back again."""

from collections.abc import Callable, Sequence
from copy import copy
from importlib.metadata import version
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from patternstream.pipeline.errors import damaged, expect
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.state import checks
from patternstream.pipeline.state.batch import Batch
from patternstream.pipeline.state.formats import Checkpoint, Groups, Snapshot
from patternstream.pipeline.state.stream import Load, LoggedStream
from patternstream.pipeline.windows.driver import WindowDriver
from patternstream.pipeline.windows.groups import Driver, GroupedDriver, by_group, start_driver
from patternstream.pipeline.windows.runs import digest
from patternstream.pipeline.windows.watermarks import NEVER

RELEASE = version("patternstream")


def start(settings: StreamSettings, name: str, load: Load, deployment: str = "") -> LoggedStream:
    """`deployment` keeps the report ids apart from those of another stream with this name."""
    driver = start_driver(settings, name)
    driver.run = digest(driver.run, deployment) if deployment else driver.run
    return LoggedStream(driver, load, 0, [], [])


def checkpoint(stream: LoggedStream, with_snapshot: bool, mid_entry: bool = False) -> Checkpoint:
    """A snapshot, and any checkpoint of a grouped stream, can be made only between entries."""
    if with_snapshot:
        return capture(stream)()
    if isinstance(driver := stream.driver, GroupedDriver):
        engines = {each.group or "": each.engine.state.snapshot() for each in driver.groups.values()}
        return Checkpoint(driver.run, stream.next_offset, engines)
    next_end = max(driver.muted_before, driver.position.next_end or -NEVER)
    is_partial = mid_entry or driver.muted_before > (driver.position.next_end or -NEVER)
    engine = driver.engine.state.snapshot()
    return Checkpoint(driver.run, stream.next_offset, engine, None, next_end if is_partial else None)


def capture(stream: LoggedStream) -> Callable[[], Checkpoint]:
    """A checkpoint with a snapshot of this moment. Any thread may call the result, which does the work."""
    driver, plain = stream.driver, checkpoint(stream, with_snapshot=False)
    dictionary = Dictionary(*(vocabulary.reader() for vocabulary in driver.dictionary))
    windows = [driver] if isinstance(driver, WindowDriver) else [*driver.groups.values()]
    window = [each.window_buffer.lend() for each in windows]
    waiting = [chunk for each in windows for chunk in each.reorder_buffer.chunks]
    baseline = [part for each in windows for part in each.baseline.lend()]
    state = (
        RELEASE,
        asdict(driver.settings),
        copy(driver.position),
        [*map(copy, stream.offsets.sources)],
        [*stream.spilled],
    )
    rejected, groups = stream.rejected, None
    if isinstance(driver, GroupedDriver):
        live = {each.group or "": copy(each.position) for each in windows}
        ended = {name: copy(position) for name, position in driver.ended.items()}
        groups = live, ended, driver.forgotten_until, driver.not_handed_over()

    def batch(parts: Sequence[Records]) -> Batch:
        return Batch.of(Records.concatenate(parts), dictionary)

    def build() -> Checkpoint:
        snapshot = Snapshot(*state, batch(window), batch(waiting), batch(baseline), rejected)
        snapshot.groups = Groups(*groups[:3], batch(groups[3])) if groups else None
        return replace(plain, snapshot=snapshot)

    return build


def restore(stored: Checkpoint, kind: type[StreamSettings], name: str, load: Load) -> LoggedStream:
    """The stream as it was, with the settings that it had. Raises FormatError."""
    snapshot = checks.snapshot_of(stored)
    settings, position = checks.settings_of(snapshot, kind), copy(snapshot.position)
    driver = (
        GroupedDriver(settings, name)
        if settings.group_fields
        else WindowDriver(settings, name, None, position)
    )
    driver.run = stored.run
    batches = snapshot.window, snapshot.waiting, snapshot.baseline
    held = [checks.records_for(driver, batch) if batch else Records.empty() for batch in batches]
    if isinstance(driver, GroupedDriver):
        driver.position = position
        _fill_groups(driver, snapshot.groups, held)
    else:
        _fill(driver, *held)
    restore_engines(driver, stored)
    stream = LoggedStream(driver, load, stored.next_offset, snapshot.sources, snapshot.spilled)
    stream.rejected = snapshot.rejected
    return stream


def restore_engines(driver: Driver, stored: Checkpoint) -> None:
    """The windows must have got as far as that checkpoint."""
    if isinstance(driver, WindowDriver):
        driver.engine.state.restore(stored.engine)
        return
    try:
        engines = msgspec.convert(stored.engine, dict[str, dict[str, Any]])
    except msgspec.ValidationError as error:
        raise damaged(error) from None
    for each in driver.groups.values():
        each.engine.state.restore(engines.get(each.group or "", {}))


def _fill(driver: WindowDriver, window: Records, waiting: Records, baseline: Records) -> None:
    driver.window_buffer.append(window)
    driver.reorder_buffer.put(waiting)
    checks.check_position(driver)
    if len(baseline) and (next_end := driver.position.next_end) is not None:
        checks.check_baseline(driver, baseline)
        driver.baseline.move(baseline, driver.settings.extent.end_before(next_end))
        driver.baseline.forget_shown()


def _fill_groups(driver: GroupedDriver, stored: Groups | None, held: Sequence[Records]) -> None:
    if stored is None:
        raise damaged("the groups are missing")
    checks.check_groups(driver, stored)
    driver.ended, driver.forgotten_until = dict(stored.ended), stored.forgotten_until
    for name, position in stored.live.items():
        driver.begin(name, copy(position))
    parts, none = [dict(by_group(records)) for records in held], Records.empty()
    for code, group in driver.groups.items():
        _fill(group, *(part.pop(code, none) for part in parts))
    expect(not any(parts), "records belong to no group")
    driver.reorder_buffer.put(checks.records_for(driver, stored.waiting))
    driver.take_stock()
