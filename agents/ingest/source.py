"""This worker's share of a source topic, read in large fetches."""

import time
from contextlib import suppress
from functools import cache
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from agents.claims import START_AFRESH, Stream
from agents.config import Config
from agents.kafka.cluster import Cluster
from agents.kafka.errors import failure
from agents.kafka.options import reader_options
from agents.trouble import Trouble
from pipeline.decoding.messages import Messages, highest_by_partition
from pipeline.log.writing import Covered

_FETCH_SECONDS = 0.05
_FETCH_BYTES = 4 << 20
_FETCH_MESSAGES = 10_000
_COMMIT_SECONDS = 0.5


class Fetch(NamedTuple):
    messages: Messages
    covered: list[Covered]
    nulls: int


class Source:
    """One consumer holds the place in the group and reads nothing. The other reads where it is told.

    A rebalance can then never fall inside a fetch, and every fetch is an unbroken range of offsets.
    """

    def __init__(self, config: Config, cluster: Cluster, stream: Stream) -> None:
        self._cluster, self._topic = cluster, stream.settings.topic
        self._group = config.worker.ingest_group(stream.name)
        self.positions: dict[int, int] = {}  # by partition: all before it is in the log
        self.joined = False
        self._unopened: set[int] = set()
        self._granted: list[int] | None = None
        self._committed: dict[int, int] = {}
        self._next_commit = 0.0
        self._fetch_size = 100
        options = reader_options(config.kafka, self._group)
        session_ms = int(config.kafka.session_seconds * 1000)
        membership = {
            "partition.assignment.strategy": "roundrobin",
            "session.timeout.ms": session_ms,
            "heartbeat.interval.ms": min(1000, session_ms // 4),
            "topic.metadata.refresh.interval.ms": 3000,
        }
        self._member = Consumer(options | membership)
        self._reader = Consumer(options | {"enable.partition.eof": True})
        self._member.subscribe([self._topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        member.assign([])
        self._granted = [partition.partition for partition in partitions]

    def _on_revoke(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        self._commit(asynchronous=False)
        self._reader.unassign()
        self.positions, self._committed, self._granted, self.joined = {}, {}, None, False

    def _take_up(self, partitions: list[int]) -> None:
        if partitions:
            asked = [TopicPartition(self._topic, partition) for partition in partitions]
            try:
                stored = self._member.committed(asked, timeout=5)
            except KafkaException as error:
                raise failure(error.args[0], f"read the offsets of group {self._group}") from None
            positions = {}
            for found, earliest in zip(stored, self._cluster.starts(self._topic, partitions), strict=True):
                if found.error:
                    raise failure(found.error, f"read the offsets of group {self._group}")
                positions[found.partition] = earliest if found.offset < 0 else found.offset
            self._unopened = {found.partition for found in stored if found.offset < 0}
            self._reader.assign([TopicPartition(self._topic, *position) for position in positions.items()])
            self.positions = positions
        self._granted, self.joined = None, True

    def fetch(self) -> Fetch | None:
        if (event := self._member.poll(0)) is not None and (error := event.error()):
            raise failure(error, f"join group {self._group} on {self._topic}")
        if self._granted is not None:
            self._take_up(self._granted)
        if time.monotonic() >= self._next_commit:
            self._commit(asynchronous=True)
        events = self._reader.consume(self._fetch_size, _FETCH_SECONDS)
        return self._unpack(events) if events else None

    def _unpack(self, events: list[Message]) -> Fetch | None:
        reached: dict[int, int] = {}
        if any(map(Message.error, events)):
            reached = dict(self._end_reached(event) for event in events if event.error())
            events = [event for event in events if not event.error()]
        partitions = np.fromiter(map(Message.partition, events), np.int32, len(events))
        offsets = np.fromiter(map(Message.offset, events), np.int64, len(events))
        stamps = np.fromiter(map(itemgetter(1), map(Message.timestamp, events)), np.int64, len(events))
        for partition, last in highest_by_partition(partitions, offsets).items():
            reached[partition] = max(reached.get(partition, 0), last + 1)
        newest = highest_by_partition(partitions, 1000 * stamps.clip(0, time.time_ns() // 1_000_000))
        covered = [
            Covered(
                partition, self.positions[partition], end, partition in self._unopened, newest.get(partition)
            )
            for partition, end in reached.items()
            if end > self.positions[partition] or partition in self._unopened
        ]
        if not covered:
            return None

        values: list[Any] = list(map(Message.value, events))
        if nulls := values.count(None):
            present = [value is not None for value in values]
            events, values = list(compress(events, present)), list(compress(values, present))
            partitions, offsets, stamps = partitions[present], offsets[present], stamps[present]
        self._adapt_fetch_size(values)
        keys: Any = cache(lambda: list(map(Message.key, events)))
        return Fetch(Messages(values, partitions, offsets, stamps, keys), covered, nulls)

    def _adapt_fetch_size(self, values: list[bytes]) -> None:
        """Large messages come in smaller fetches, which bounds the memory that decoding takes."""
        if sample := values[:: len(values) // 50 + 1]:
            fitting = _FETCH_BYTES * len(sample) // (sum(map(len, sample)) + 1)
            self._fetch_size = max(1, min(fitting, 4 * self._fetch_size, _FETCH_MESSAGES))

    def _end_reached(self, event: Message) -> tuple[int, int]:
        """The partition and its end, which passes transaction markers and compacted offsets too."""
        error, partition = event.error(), event.partition()
        assert error is not None
        if error.code() == KafkaError._PARTITION_EOF:
            return partition or 0, event.offset() or 0
        if error.code() == KafkaError._AUTO_OFFSET_RESET and partition is not None:
            raise Trouble(
                f"partition {partition} of {self._topic} has lost offset {self.positions[partition]}, "
                "the next to read. Retention has cut it, or the topic was recreated or truncated: "
                + START_AFRESH
            )
        raise failure(error, f"read {self._topic} in group {self._group}")

    def mark_logged(self, covered: list[Covered]) -> None:
        for partition, _, end, *_ in covered:
            self.positions[partition] = end
            self._unopened.discard(partition)

    def _commit(self, asynchronous: bool) -> None:
        """A lost commit only makes the next owner repeat entries, and the mining agent drops repeats."""
        logged = {key: offset for key, offset in self.positions.items() if key not in self._unopened}
        self._next_commit = time.monotonic() + _COMMIT_SECONDS
        if logged and logged != self._committed:
            offsets = [TopicPartition(self._topic, partition, offset) for partition, offset in logged.items()]
            commit: Any = self._member.commit
            with suppress(KafkaException):
                commit(offsets=offsets, asynchronous=asynchronous)
                self._committed = logged

    def close(self) -> None:
        self._member.close()
        self._reader.close()
