"""Reading one partition of an internal topic, where every offset holds a message."""

import threading
from collections.abc import Callable, Iterator

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from patternstream.agents.config import Config
from patternstream.agents.errors import Stopping
from patternstream.agents.kafka.errors import failure
from patternstream.agents.kafka.options import LONG_POLL, consumer_options

# Reading on past this many messages is quicker than a seek.
_SKIP_BY_READING = 32
_STOP_SECONDS = 1.5


class MissingOffset(Exception):
    """An offset that was asked for is not in the topic."""


def poll_until(consumer: Consumer, seconds: float, is_over: Callable[[], bool]) -> Message | None:
    """The next message, unless the time runs out or the wait is over."""
    while (message := consumer.poll(min(seconds, _STOP_SECONDS))) is None:
        if (seconds := seconds - _STOP_SECONDS) <= 0 or is_over():
            break
    return message


class PartitionReader:
    def __init__(
        self, config: Config, topic: str, partition: int, stop: threading.Event, follows: bool = False
    ) -> None:
        """One that `follows` the partition's end seldom seeks."""
        self._options = LONG_POLL if follows else {}
        self._config, self._topic, self._partition, self._stop = config, topic, partition, stop
        self._group = config.worker.reader_group
        self._consumer: Consumer | None = None
        self._position: int | None = None

    def read(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Each offset in [start, end), with its value."""
        for offset in range(start, end):
            while (value := self.poll(offset, 0.2)) is None:
                if self._stop.is_set():
                    raise Stopping
            yield offset, value

    def poll(self, offset: int, seconds: float) -> bytes | None:
        """The value at this offset, or None if the wait runs out."""
        if self._consumer is None:
            self._consumer = Consumer(consumer_options(self._config.kafka, self._group) | self._options)
        if self._position is None or not 0 <= offset - self._position <= _SKIP_BY_READING:
            self._consumer.assign([TopicPartition(self._topic, self._partition, offset)])
            self._position = offset
        while (message := poll_until(self._consumer, seconds, self._stop.is_set)) is not None:
            error, expected = message.error(), self._position
            if error and error.code() != KafkaError._AUTO_OFFSET_RESET:
                raise failure(error, f"read {self._topic} in group {self._group}")
            if error or message.offset() != expected:
                self.pause()
                raise MissingOffset(f"partition {self._partition} of {self._topic} has no offset {expected}")
            self._position += 1
            if expected == offset:
                return message.value() or b""
        return None

    def known_end(self) -> int:
        """The partition's end offset as of the last fetch. It costs no request."""
        assert self._consumer is not None
        partition = TopicPartition(self._topic, self._partition)
        return self._consumer.get_watermark_offsets(partition, cached=True)[1]

    def pause(self) -> None:
        """Stop fetching ahead."""
        if self._consumer is not None and self._position is not None:
            self._consumer.unassign()
            self._position = None

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()
