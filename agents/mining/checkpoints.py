"""A stream's checkpoints: when they are due, and how they lie in its partition of the checkpoint topic."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from confluent_kafka import KafkaException
from msgspec.structs import replace

from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError, Stopping
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import MissingOffset, PartitionReader
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.topics import delete_before
from patternstream.agents.mining.log import BatchLog
from patternstream.agents.monitoring import gauges
from patternstream.agents.monitoring.health import PartHealth
from patternstream.pipeline.errors import FormatError
from patternstream.pipeline.limits import MAX_MESSAGE_BYTES
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import Checkpoint, CheckpointPart, decode, encode
from patternstream.pipeline.state.stream import LoggedStream
from patternstream.pipeline.windows.watermarks import NEVER

# With many groups a checkpoint is long, and they are spaced to take no more than this share of the time.
_CHECKPOINT_SECONDS, _CHECKPOINT_SHARE = 1.0, 0.03
# A snapshot costs about a window, so one is made when the log has grown by a multiple of that.
_WINDOWS_BETWEEN_SNAPSHOTS = 2
_FEWEST_RECORDS_BETWEEN_SNAPSHOTS = 100_000
_FEWEST_SECONDS_BETWEEN_SNAPSHOTS = 3
# Replaying an entry costs about as much as this many records.
_RECORDS_PER_ENTRY = 200
# The same rule holds in bytes, of the log and the checkpoints together.
_FEWEST_BYTES_BETWEEN_SNAPSHOTS = 8 << 20


@dataclass
class _StoredCheckpoint:
    first_offset: int
    parts: list[CheckpointPart] = field(default_factory=list)

    @property
    def head(self) -> CheckpointPart:
        return self.parts[0]

    @property
    def is_complete(self) -> bool:
        return [part.part for part in self.parts] == list(range(self.head.parts))

    @property
    def nbytes(self) -> int:
        return sum(len(part.data) for part in self.parts)

    def read(self) -> Checkpoint:
        return decode(b"".join(part.data for part in self.parts), Checkpoint)


class Furthest(NamedTuple):
    snapshot: _StoredCheckpoint  # the furthest checkpoint that has one
    last: _StoredCheckpoint  # the furthest of all in its run
    bytes_after: int  # of the checkpoints that were written after that snapshot


def find_furthest(config: Config, cluster: Cluster, partition: int, stop: threading.Event) -> Furthest | None:
    """Only the best so far are kept, so memory does not grow with the number of checkpoints."""
    snapshot, bytes_after = None, 0
    last_of_run: dict[str, _StoredCheckpoint] = {}
    for stored in _scan(config, cluster, partition, stop):
        head, bytes_after = stored.head, bytes_after + stored.nbytes
        if head.next_offset >= last_of_run.get(head.run, stored).head.next_offset:
            last_of_run[head.run] = stored
        if head.has_snapshot and head.next_offset >= (snapshot or stored).head.next_offset:
            snapshot, bytes_after = stored, 0
    return Furthest(snapshot, last_of_run[snapshot.head.run], bytes_after) if snapshot else None


def _scan(
    config: Config, cluster: Cluster, partition: int, stop: threading.Event, keep_data: bool = True
) -> Iterator[_StoredCheckpoint]:
    """Each complete checkpoint, in the order that they were finished."""
    topic = config.worker.checkpoint_topic
    (start,), (end,) = cluster.starts(topic, [partition]), cluster.ends(topic, [partition])
    unfinished: dict[str, _StoredCheckpoint] = {}
    with closing(PartitionReader(config, topic, partition, stop)) as reader:
        for offset, value in reader.read(start, end):
            part = decode(value, CheckpointPart)
            part.data = part.data if keep_data else b""
            stored = unfinished.setdefault(part.writer, _StoredCheckpoint(offset))
            stored.parts.append(part)
            if len(stored.parts) == part.parts and stored.is_complete:
                yield unfinished.pop(part.writer)


class CheckpointStore:
    """A worker that froze and lost the stream (a zombie) may still write here. Nothing trusts the order."""

    def __init__(
        self,
        config: Config,
        cluster: Cluster,
        partition: int,
        batch_log: BatchLog,
        sender: Sender,
        stop: threading.Event,
        health: PartHealth,
    ) -> None:
        self._config, self._cluster, self._partition = config, cluster, partition
        self._sender, self._stop, self._topic = sender, stop, config.worker.checkpoint_topic
        self._log, self._health = batch_log, health
        self.has_news = False  # something was published after the last checkpoint
        self._background, self._closed = ThreadPoolExecutor(1, "snapshots"), threading.Event()
        self._background_sender: Sender | None = None
        self._writing: Future[None] | None = None
        self._written_at, self._snapshot_at = 0.0, time.monotonic()
        self._interval = _CHECKPOINT_SECONDS
        self._replay_cost_at_snapshot = self._log_bytes_at_snapshot = 0
        self._snapshot_bytes = self._bytes_after_snapshot = 0

    def load(self) -> tuple[Checkpoint, Checkpoint] | None:
        """The furthest checkpoint with a snapshot, and the furthest of all in its run."""
        if not (found := find_furthest(self._config, self._cluster, self._partition, self._stop)):
            return None
        first = found.snapshot.read()
        self._snapshot_bytes, self._bytes_after_snapshot = found.snapshot.nbytes, found.bytes_after
        if first.snapshot:
            self._replay_cost_at_snapshot = _replay_cost(first.snapshot.position.read, first.next_offset)
        return first, first if found.last is found.snapshot else found.last.read()

    def is_due(self, state: LoggedStream, at_stop: bool) -> bool:
        has_waited = at_stop or time.monotonic() - self._written_at >= self._interval
        return (self.has_news and has_waited) or self._is_snapshot_due(state)

    def _is_snapshot_due(self, state: LoggedStream) -> bool:
        if self._writing and not self._writing.done():
            return False
        if self._writing:
            self._writing.result()  # raises what went wrong there
        if time.monotonic() - self._snapshot_at < _FEWEST_SECONDS_BETWEEN_SNAPSHOTS:
            return False
        driver = state.driver
        growth = _replay_cost(driver.position.read, state.next_offset) - self._replay_cost_at_snapshot
        has_grown = growth > max(
            _WINDOWS_BETWEEN_SNAPSHOTS * driver.records_held, _FEWEST_RECORDS_BETWEEN_SNAPSHOTS
        )
        new_bytes = self._log.bytes_applied - self._log_bytes_at_snapshot + self._bytes_after_snapshot
        held_bytes = (
            max(self._snapshot_bytes, driver.nbytes) if new_bytes > _FEWEST_BYTES_BETWEEN_SNAPSHOTS else 0
        )
        has_grown |= new_bytes > max(_WINDOWS_BETWEEN_SNAPSHOTS * held_bytes, _FEWEST_BYTES_BETWEEN_SNAPSHOTS)
        return has_grown

    def write(self, state: LoggedStream, mid_entry: bool = False) -> None:
        """A checkpoint, and a snapshot if one is due. Another thread writes that, while mining goes on."""
        if not mid_entry and self._is_snapshot_due(state):
            self._writing = self._background.submit(self._snapshot_job(state), self._own_sender)
        if not self.has_news:
            return
        began = time.thread_time()
        data = encode(snapshots.checkpoint(state, False, mid_entry))
        self._interval = max(_CHECKPOINT_SECONDS, (time.thread_time() - began) / _CHECKPOINT_SHARE)
        self._append(self._sender, data, _header(state, has_snapshot=False))
        self._bytes_after_snapshot += len(data)
        self._written_at, self.has_news = time.monotonic(), False

    def write_snapshot(self, state: LoggedStream) -> None:
        """Returns once the broker has it, as a new run must before its first report."""
        self._snapshot_job(state)(lambda: self._sender)

    def _snapshot_job(self, state: LoggedStream) -> Callable[[Callable[[], Sender]], None]:
        build, header = snapshots.capture(state), _header(state, has_snapshot=True)
        needed_from, self._bytes_after_snapshot = state.oldest_needed, 0
        self._snapshot_at, self._log_bytes_at_snapshot = time.monotonic(), self._log.bytes_applied
        self._replay_cost_at_snapshot = _replay_cost(state.driver.position.read, state.next_offset)

        def job(sender: Callable[[], Sender]) -> None:
            self._snapshot_bytes = len(data := encode(build()))
            first_offset = self._append(sender(), data, header)
            self._background.submit(self._trim, first_offset, header.next_offset, needed_from)

        return job

    def _append(self, sender: Sender, data: bytes, header: CheckpointPart) -> int:
        """In parts that each fit a message. Returns the first one's offset."""
        starts = range(0, len(data), MAX_MESSAGE_BYTES)
        parts = (
            encode(
                replace(header, part=part, parts=len(starts), data=data[start : start + MAX_MESSAGE_BYTES])
            )
            for part, start in enumerate(starts)
        )
        first_offset, *_ = sender.append(self._topic, self._partition, parts)
        self._health.set_gauges({gauges.LAST_CHECKPOINT: time.time()})
        return first_offset

    def _own_sender(self) -> Sender:
        """A sender serves one thread. It is made only once a stream is busy enough to need it."""
        self._background_sender = self._background_sender or Sender(self._config.kafka, self._closed)
        return self._background_sender

    def close(self) -> None:
        """A snapshot that the broker does not take at once is given up. An earlier one then serves."""
        self._closed.set()
        self._background.shutdown(cancel_futures=True)
        if self._background_sender:
            self._background_sender.close()

    def _trim(self, first_offset: int, next_offset: int, log_needed_from: int) -> None:
        """This worker may be the zombie, so it keeps every checkpoint that is as far on as its own."""
        # After a failure, the next snapshot tries again.
        with suppress(Stopping, MissingOffset, KafkaException, FatalError, FormatError):
            stored = _scan(self._config, self._cluster, self._partition, self._closed, keep_data=False)
            kept = [each.first_offset for each in stored if each.head.next_offset >= next_offset]
            if first_offset in kept:
                offsets = {self._topic: min(kept), self._config.worker.log_topic: log_needed_from}
                delete_before(self._cluster, self._partition, offsets)


def _replay_cost(records: int, entries: int) -> int:
    return records + _RECORDS_PER_ENTRY * entries


def _header(state: LoggedStream, has_snapshot: bool) -> CheckpointPart:
    reached = state.time.newest if state.time.idle else state.time.watermark
    watermark = int(reached) if abs(reached) < NEVER else None
    return CheckpointPart(
        uuid.uuid4().hex, state.driver.run, state.next_offset, has_snapshot, 0, 1, b"", watermark
    )
