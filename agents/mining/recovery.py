"""A stream's state, rebuilt from its checkpoints and its batch log."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from patternstream.agents.config import Config
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import MissingOffset, PartitionReader
from patternstream.agents.mining.checkpoints import CheckpointStore, find_furthest
from patternstream.agents.mining.log import BatchLog
from patternstream.agents.registry import Stream
from patternstream.pipeline.errors import FormatError
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import BatchEntry, decode_entry
from patternstream.pipeline.state.new_runs import begin_run
from patternstream.pipeline.state.stream import LoggedStream
from patternstream.pipeline.windows.driver import WindowDriver
from patternstream.pipeline.windows.watermarks import NEVER

log = logging.getLogger(__name__)


def recover(
    stream: Stream, store: CheckpointStore, batch_log: BatchLog, on_replay: Callable[[], None]
) -> LoggedStream:
    """The state at the last checkpoint. Other settings, or another release, begin a new run from there."""
    # A change to these begins no new run.
    settings = replace(stream.settings, metrics_top=0, rows=None, start="earliest", schema=None, message=None)
    if not (stored := store.load()):
        state = snapshots.start(settings, stream.name, batch_log.load, stream.deployment)
        store.write_snapshot(state)
        return state
    first, last = stored
    state = snapshots.restore(first, type(settings), stream.name, batch_log.load)
    if last is not first:
        # The reports up to there have been published, so the window only moves, and nothing is mined.
        state.driver.muted = True
        if last.next_offset > first.next_offset or last.next_end is None:
            list(state.advance())  # what was due when the snapshot began a new run
        for entry in batch_log.read(state.next_offset, last.next_offset):
            list(state.apply(entry))
            on_replay()
        state.driver.muted = False
        snapshots.restore_engines(state.driver, last)
    if isinstance(state.driver, WindowDriver):
        state.driver.muted_before = -NEVER if last.next_end is None else last.next_end
    batch_log.check_end(state.next_offset)
    is_upgrade = first.snapshot is not None and first.snapshot.release != snapshots.RELEASE
    if is_upgrade or state.driver.settings != settings:
        begin_run(state, settings, stream.deployment)
        store.write_snapshot(state)
        cause = "the release has" if is_upgrade else "the settings have"
        log.info("%s: %s changed, so run %s begins", stream.name, cause, state.driver.run)
    return state


def has_accepted_records(config: Config, cluster: Cluster, partitions: range) -> bool:
    """Whether the stream with these partitions of the log ever has. In doubt, it is taken to."""
    return any(_has_records(config, cluster, partition) for partition in partitions)


def _has_records(config: Config, cluster: Cluster, partition: int) -> bool:
    worker, stop, start = config.worker, threading.Event(), 0
    for topic in (worker.log_topic, worker.checkpoint_topic):
        if not (info := cluster.describe(topic)) or info.partitions <= partition:
            return False
    try:
        found = find_furthest(config, cluster, partition, stop)
        if found and (snapshot := found.snapshot.read().snapshot):
            if snapshot.position.read:
                return True
            start = found.snapshot.head.next_offset
        with closing(PartitionReader(config, worker.log_topic, partition, stop)) as reader:
            values = reader.read(start, cluster.ends(worker.log_topic, [partition])[0])
            entries = (decode_entry(value) for _, value in values)
            return any(isinstance(entry, BatchEntry) and entry.batch.size for entry in entries)
    except FormatError, MissingOffset:
        return True
