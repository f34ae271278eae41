"""The messages of one poll, as columns."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from confluent_kafka import Message

from patternstream.agents.ingest.offsets import IngestOffsets
from patternstream.pipeline.decoding.messages import Messages, highest_by_partition
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.limits import MAX_ARRAY_BYTES, MAX_KEY_BYTES
from patternstream.pipeline.state.formats import Span


class Fetch(NamedTuple):
    messages: Messages
    sizes: Longs  # of their values
    spans: list[Span]  # the offsets that it accounts for, with null messages and transaction markers
    nulls: int
    ends: list[int]  # of every partition, whoever owns it, just after the fetch


class Polled:
    """Takes messages a few hundred at a time, and reads their columns while they are in the CPU's cache."""

    def __init__(self, topics: Sequence[str], has_registry: bool) -> None:
        self._topics, self._has_registry = topics, has_registry
        self.count = self.nbytes = 0
        self._values: list[Any] = []
        self._keys: list[Any] = []
        self._numbers = [np.empty((4, 0), np.int64)]  # sizes, partitions, offsets and timestamps

    def add(self, polled: list[Message]) -> None:
        size = len(polled)
        numbers = np.empty((4, size), np.int64)
        numbers[0] = np.fromiter(map(len, polled), np.int64, size)
        values: list[Any] = list(map(Message.value, polled))
        keys: list[Any] = list(map(Message.key, polled))
        # Compression can hide a gigabyte in a message. One byte past a limit is enough to reject or cut it.
        if numbers[0].max(initial=0) > MAX_ARRAY_BYTES:
            values = [value and value[: MAX_ARRAY_BYTES + 1] for value in values]
        if max(map(len, filter(None, keys)), default=0) > MAX_KEY_BYTES:
            keys = [key and key[: MAX_KEY_BYTES + 1] for key in keys]
        if self._has_registry and any(headers := list(map(Message.headers, polled))):
            _prefix_schema_ids(values, keys, headers)
        numbers[1] = np.fromiter(map(Message.partition, polled), np.int64, size)
        if len(self._topics) > 1:
            numbers[1] *= len(self._topics)
            numbers[1] += np.fromiter(map(self._topics.index, map(Message.topic, polled)), np.int64, size)
        numbers[2] = np.fromiter(map(Message.offset, polled), np.int64, size)
        numbers[3] = np.fromiter(map(itemgetter(1), map(Message.timestamp, polled)), np.int64, size)
        self._values += values
        self._keys += keys
        self._numbers.append(numbers)
        self.count, self.nbytes = self.count + size, self.nbytes + int(numbers[0].sum())

    def messages(self) -> tuple[Messages, Longs]:
        """Those that are not null, and their sizes."""
        values, keys, numbers = self._values, self._keys, np.concatenate(self._numbers, axis=1)
        if not numbers[0].all():
            kept = np.array([value is not None for value in values])
            values, keys, numbers = list(compress(values, kept)), list(compress(keys, kept)), numbers[:, kept]
        sizes, partitions, offsets, timestamps_ms = np.ascontiguousarray(numbers)
        return Messages(values, partitions.astype(np.int32), offsets, timestamps_ms, lambda: keys), sizes

    def fetch(self, reached: dict[int, int], offsets: IngestOffsets, ends: list[int]) -> Fetch:
        """`reached` has the end offsets that partitions were read to, which may lie past their messages."""
        _, partitions, numbers, _ = np.concatenate(self._numbers, axis=1)
        after_last, spans = highest_by_partition(partitions, numbers + 1), []
        for partition, start in offsets.positions.items():
            end = max(start, reached.get(partition, 0), after_last.get(partition, 0))
            if (from_earliest := partition in offsets.from_earliest) or end > start:
                spans.append(Span(partition, (start, 0), (end, 0), 0, from_earliest))
        messages, sizes = self.messages()
        return Fetch(messages, sizes, spans, self.count - len(sizes), ends)


def _prefix_schema_ids(values: list[Any], keys: list[Any], headers: list[Any]) -> None:
    """Put an id that came in a header before its key or value. It has the layout of a prefix."""
    for row, found in enumerate(dict(each or ()) for each in headers):
        for column, name in ((values, "__value_schema_id"), (keys, "__key_schema_id")):
            if (prefix := found.get(name)) and column[row] is not None:
                column[row] = prefix + column[row]
