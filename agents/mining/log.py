"""Reading a shard's partition of the batch log."""

import threading
from collections.abc import Iterator

from patternstream.agents.config import Config
from patternstream.agents.errors import START_ALL_AFRESH, FatalError
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import MissingOffset, PartitionReader
from patternstream.agents.registry import Stream
from patternstream.pipeline.errors import damaged
from patternstream.pipeline.state.formats import BatchEntry, Entry, decode_entry


class BatchLog:
    def __init__(
        self, config: Config, cluster: Cluster, stream: Stream, shard: int, stop: threading.Event
    ) -> None:
        self._cluster, self._topic, self._partition = (
            cluster,
            config.worker.log_topic,
            stream.log_partitions[shard],
        )
        self._identity = stream.identity
        # Spilled records have their own reader, so that going back for them does not disturb the other.
        self._reader = PartitionReader(config, self._topic, self._partition, stop, follows=True)
        self._spill_reader = PartitionReader(config, self._topic, self._partition, stop)
        self.end = 0
        self.bytes_applied = 0

    def poll(self, offset: int, seconds: float) -> list[Entry]:
        """The entry at this offset, or nothing if it does not come in time."""
        if (value := self._reader.poll(offset, seconds)) is None:
            self._spill_reader.pause()
            self.check_end(offset)
            return []
        self.end = max(self.end, self._reader.known_end())
        self.bytes_applied += len(value)
        return [self._decode(value)]

    def read(self, start: int, end: int) -> Iterator[Entry]:
        for _, value in self._reader.read(start, end):
            self.bytes_applied += len(value)
            yield self._decode(value)

    def load(self, offset: int) -> BatchEntry:
        """An earlier entry, for the records that were spilled from it."""
        ((_, value),) = self._spill_reader.read(offset, offset + 1)
        if not isinstance(entry := self._decode(value), BatchEntry):
            raise damaged("spilled records are not in the log")
        return entry

    def check_end(self, offset: int) -> None:
        """Raises if the log has lost its end, or the broker does not answer."""
        (self.end,) = self._cluster.ends(self._topic, [self._partition])
        if self.end < offset:
            raise MissingOffset(f"partition {self._partition} of {self._topic} ends before offset {offset}")

    def _decode(self, value: bytes) -> Entry:
        entry = decode_entry(value)
        if entry.identity != self._identity:
            raise FatalError(
                f"its partition of the batch log holds another stream's records: {START_ALL_AFRESH}"
            )
        return entry

    def close(self) -> None:
        self._reader.close()
        self._spill_reader.close()
