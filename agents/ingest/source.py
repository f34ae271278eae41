"""This worker's partitions of the source topics, read by librdkafka in the stream's ingest group."""

import threading
import time
from functools import cached_property
from itertools import compress
from operator import not_

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError, start_afresh
from patternstream.agents.ingest.fetch import Fetch, Polled
from patternstream.agents.ingest.offsets import IngestOffsets
from patternstream.agents.ingest.transactions import OpenTransactions
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import poll_until
from patternstream.agents.kafka.errors import UNREADABLE, PassingError, failure
from patternstream.agents.kafka.options import consumer_options
from patternstream.agents.kafka.sources import MissingTopic, SourceTopics, is_other_source
from patternstream.agents.registry import Stream, StreamRegistry
from patternstream.pipeline.state.formats import Span

_FETCH_MESSAGES, _FETCH_BYTES, _CHUNK_MESSAGES = 20_000, 8 << 20, 500
_WAIT_SECONDS = 0.2
# Each fetch has a fixed cost in each shard. A reader that has caught up would spend a core on tiny fetches,
# so it lingers: this long for each shard, up to the limit.
_LINGER_SECONDS, _LONGEST_LINGER_SECONDS = 0.04, 0.5
_DESCRIBE_SECONDS = 1


def linger_seconds(shards: int, backlog: int) -> float:
    """With a whole fetch of messages left, the client's queue is empty only for a moment."""
    return min(_LINGER_SECONDS * (shards if backlog < _FETCH_MESSAGES else 1), _LONGEST_LINGER_SECONDS)


class Source:
    """Each fetch goes on from the last commit without a gap, whatever rebalances happen in between."""

    def __init__(self, config: Config, cluster: Cluster, stream: Stream, stop: threading.Event) -> None:
        self._stop = stop
        self._config, self._cluster, self._stream = config, cluster, stream
        self._sources, self._source_id = SourceTopics(cluster, stream.settings), stream.source_id
        self._topic, self._afresh = " or ".join(stream.settings.topics), start_afresh(stream.name)
        self._logged_gaps: set[int] = set()
        self._group = config.worker.ingest_group(stream.name)
        self._describe()
        self._drained_at = self._linger = 0.0
        self.joined = False
        self.blocked: dict[int, str] = {}  # by partition: why it waits for an operator, and what to do
        self._assigned: list[int] | None = None  # by the group, and not yet being read
        self._fault: Message | None = None  # dealt with once the messages before it are in the log
        self.transactions = OpenTransactions(stream.settings, config.worker.stall_seconds)
        session_ms = int(config.kafka.session_seconds * 1000)
        options = {
            "partition.assignment.strategy": "roundrobin",
            "session.timeout.ms": session_ms,
            "heartbeat.interval.ms": session_ms // 4,
            "topic.metadata.refresh.interval.ms": session_ms,
            "fetch.wait.max.ms": 500,  # any longer, and an empty partition could hold up one with a backlog
            "enable.partition.eof": True,  # the only news of the markers that end a transaction
            "fetch.max.bytes": 1 << 20,  # a whole fetch is expanded at once, by gzip up to a thousandfold
        }
        self._consumer = Consumer(consumer_options(config.kafka, self._group) | options)
        self.offsets = IngestOffsets(self._consumer, self._sources, stream, self._group)
        self._consumer.subscribe(
            list(self._sources.topics), on_assign=self._on_assign, on_revoke=self._on_revoke
        )

    def _describe(self) -> None:
        try:
            info = self._sources.describe()
        except MissingTopic as missing:
            remedy = f"if it was deleted, {self._afresh}"  # a broker that is starting says so too
            raise PassingError(
                KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART), f"find {missing.topic}", remedy
            ) from None
        if is_other_source(self._source_id, info.id):
            raise FatalError(
                f"topic {self._topic} was recreated, so the stored offsets mean nothing: {self._afresh}"
            )
        self._source_id = info.id if info.id.strip(",") else self._source_id
        self._info, self._described_at = info, time.monotonic()

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Reading begins outside this callback, where looking up the offsets is free to fail.
        consumer.assign([])
        self._assigned = [self._sources.number(each.topic, each.partition) for each in partitions]

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self.offsets.commit(asynchronous=False)
        self.offsets.load([])
        self.blocked, self._assigned, self._fault, self.joined = {}, None, None, False

    def _read_from_positions(self) -> None:
        positions = self.offsets.positions.items()
        self._consumer.assign([self._sources.at(*each) for each in positions if each[0] not in self.blocked])

    def fetch(self, rests: bool) -> Fetch:
        """The messages that have come. If there are none it waits a moment, or for longer if it `rests`."""
        if self._assigned is not None:
            self.offsets.load(self._assigned)
            self._read_from_positions()
            self._assigned, self.joined = None, True
        if self._fault is not None:
            self._deal_with(self._fault)
            self._fault = None
            self._read_from_positions()
        is_stale = time.monotonic() - self._described_at >= _DESCRIBE_SECONDS
        if is_stale and self.blocked:
            self._pass_skipped()
        polled, reached = self._poll(self._rest_seconds() if rests else _WAIT_SECONDS)
        if is_stale or not self.offsets.positions.keys() <= {*self._info.partitions}:
            self._describe()
        ends = self._sources.all_ends(self._info)
        if is_stale:
            behind = [each for each, position in self.offsets.positions.items() if position < ends[each]]
            stable_ends = self._sources.open_transactions(behind)
            self.transactions.update(stable_ends, ends, time.monotonic())
        fetch = polled.fetch(reached, self.offsets, ends)
        self._linger = linger_seconds(self._stream.settings.shards, self.lag(ends) - polled.count)
        if 0 in self.offsets.positions:
            # A number that no partition has is logged as an empty partition, so that it can be found idle.
            gaps = set(range(len(ends))) - {*self._info.partitions} - self._logged_gaps
            fetch.spans.extend(Span(gap, (0, 0), (0, 0)) for gap in gaps)
            self._logged_gaps |= gaps
        return fetch

    def _rest_seconds(self) -> float:
        """Whoever reads partition 0 tells the log what is idle, so it must see others' partitions wake."""
        own = self.offsets.positions.keys()
        return (
            _DESCRIBE_SECONDS
            if 0 in own and own != {*self._info.partitions}
            else self._config.worker.rest_seconds
        )

    def lag(self, ends: list[int]) -> int:
        """The unread messages, up to each partition's last stable offset."""
        positions = self.offsets.positions.items()
        return sum(
            max(0, self.transactions.stable_end(each, ends[each]) - position) for each, position in positions
        )

    def _poll(self, seconds: float) -> tuple[Polled, dict[int, int]]:
        """The messages up to the first fault, and the end offsets that partitions have been read to."""
        has_registry = bool(self._config.registry.url and not self._stream.settings.schema)
        polled, reached = Polled(self._sources.topics, has_registry), dict[int, int]()
        self._stop.wait(self._drained_at + self._linger - time.monotonic())
        # `consume` waits until it has as many as it was asked for, so `poll` does the waiting.
        first = poll_until(self._consumer, seconds, lambda: self._stop.is_set() or self._assigned is not None)
        chunk = [] if first is None else [first]
        while chunk:
            polled.add(self._without_events(chunk, reached))
            if self._fault is not None or polled.count >= _FETCH_MESSAGES or polled.nbytes >= _FETCH_BYTES:
                break
            if not (chunk := self._consumer.consume(_CHUNK_MESSAGES, 0)):
                self._drained_at = time.monotonic()
        # If a rebalance fell inside this poll, the next owner will read it again.
        return (polled, reached) if self.joined else (Polled(self._sources.topics, has_registry), {})

    def _without_events(self, chunk: list[Message], reached: dict[int, int]) -> list[Message]:
        if not any(errors := list(map(Message.error, chunk))):
            return chunk
        for index in compress(range(len(errors)), errors):
            event, error = chunk[index], errors[index]
            if error and error.code() != KafkaError._PARTITION_EOF:
                self._fault, chunk = event, chunk[:index]
                break
            reached[self._source_of(event)] = event.offset() or 0
        return list(compress(chunk, map(not_, errors)))

    def _source_of(self, event: Message) -> int:
        """-1 for an error that is of no partition."""
        topic, partition = event.topic(), event.partition()
        return (
            self._sources.number(topic, partition)
            if topic in self._sources.topics and partition is not None
            else -1
        )

    def _deal_with(self, fault: Message) -> None:
        error, partition = fault.error(), self._source_of(fault)
        assert error
        if (offset := self.offsets.positions.get(partition)) is None or error.code() not in (
            *UNREADABLE,
            KafkaError._AUTO_OFFSET_RESET,
        ):
            raise failure(error, f"read {self._topic} in group {self._group}")
        place = "partition {1} of {0}".format(*self._stream.settings.locate(partition))
        skip = f"run `patternstream streams skip {self._stream.name} {partition} {offset}`"
        if error.code() in UNREADABLE:
            self.blocked[partition] = (
                f"{place} has a batch that cannot be read ({error.str()}): to lose it, {skip}"
            )
            return
        # Asked again, since a broker that is no longer the leader also finds an offset out of range.
        (start,), (end,) = self._sources.starts([partition]), self._sources.ends([partition])
        self._describe()
        if offset > end:
            raise FatalError(
                f"{place} was truncated to before offset {offset}, the next to read: {self._afresh}"
            )
        if offset < start and partition in self.offsets.catching_up:
            self.offsets.jump(partition, start)
        elif offset < start:
            self.blocked[partition] = (
                f"{place} has lost offset {offset}, the next to read. Retention has cut it, so windows "
                f"would lack records: to go on without them, {skip}; or {self._afresh}"
            )

    @cached_property
    def _registry(self) -> StreamRegistry:
        return StreamRegistry(self._config, self._cluster)

    def _pass_skipped(self) -> None:
        for partition in list(self.blocked):
            if end := self._registry.skip_to(self._stream, partition, self.offsets.positions[partition]):
                self.offsets.jump(partition, end)
                del self.blocked[partition]
                self._read_from_positions()

    def close(self) -> None:
        self._consumer.close()
