"""A producer whose caller learns of every failure."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from patternstream.agents.connections import KafkaSettings
from patternstream.agents.errors import Stopping
from patternstream.agents.kafka.errors import failure
from patternstream.agents.kafka.options import librdkafka_options

_CAUSE_SECONDS = 5
_HEADER_BYTES = 1000  # Kafka's framing, and the headers of a dead letter


class Sender:
    def __init__(
        self,
        kafka: KafkaSettings,
        stop: threading.Event | None = None,
        bulk: bool = False,
        limits: Mapping[str, int] | None = None,
        on_wait: Callable[[str], None] = lambda _: None,
    ) -> None:
        """A `bulk` sender hears only of failures, which is quicker, and cannot `append`.

        `limits` has the max.message.bytes of topics. `on_wait` is told why a write is taking long.
        """
        self._limits, self._on_wait = limits or {}, on_wait
        self._unacknowledged: Counter[str] = Counter()  # by topic
        self._stop = stop or threading.Event()
        self._failure: Exception | None = None
        options = {
            "enable.idempotence": True,  # keeps order, and waits for every in-sync replica
            # A partition that is just beginning may refuse one request and take the next. The first would
            # then count as delivered too.
            "max.in.flight.requests.per.connection": 1,
            "message.max.bytes": 8 << 20,  # the topic's own limit decides
            "batch.size": min([900_000, *map(self.room_in, self._limits)]),
            "queue.buffering.max.kbytes": 32_768,
            "message.timeout.ms": 60_000,
            "partitioner": "murmur2_random",  # as Java's producer and kafka-python do
            "allow.auto.create.topics": False,  # a deleted topic must not come back with other settings
            "on_delivery": self._note_failure,
            "delivery.report.only.error": bulk,
        }
        self._producer = Producer(librdkafka_options(kafka) | options)
        self._offsets: list[int] = []
        self._last_topic = ""

    def room_in(self, topic: str) -> int:
        """The bytes that a message's key and value may take together."""
        return max(_HEADER_BYTES, self._limits[topic] - _HEADER_BYTES)

    def _note_failure(self, error: KafkaError | None, message: Message) -> None:
        self._unacknowledged[message.topic() or ""] -= 1
        if error and not self._failure:
            self._failure = failure(error, f"write to {message.topic()}")

    def _note_offset(self, error: KafkaError | None, message: Message) -> None:
        self._note_failure(error, message)
        self._offsets.append(message.offset() or 0)

    def send(self, topic: str, value: bytes, **options: Any) -> None:
        self._last_topic = topic
        self._unacknowledged[topic] += 1
        while True:
            try:
                return self._producer.produce(topic, value, **options)
            except BufferError:
                self._serve(self._producer.poll, 0.05)
                self._check()
            except KafkaException as error:
                if error.args[0].code() == KafkaError._FATAL:
                    self._await_cause()
                raise self._failure or failure(error.args[0], f"write to {topic}") from None

    def _await_cause(self) -> None:
        """librdkafka refuses messages as soon as an error is fatal, and only then queues the cause."""
        deadline = time.monotonic() + _CAUSE_SECONDS
        while not self._failure and time.monotonic() < deadline:
            self._serve(self._producer.poll, 0.05)

    def append(self, topic: str, partition: int, values: Iterable[bytes]) -> list[int]:
        """Write the values in order, and return their offsets."""
        self._offsets = []
        for value in values:
            self.send(topic, value, partition=partition, on_delivery=self._note_offset)
        self.flush()
        return self._offsets

    def flush(self) -> None:
        """Return only when the broker has acknowledged all that was sent."""
        while self._serve(self._producer.flush, 1):
            self._check()
        if self._failure:
            raise self._failure

    def _serve(self, wait: Callable[[float], int], seconds: float) -> int:
        """Run the callbacks, and note a fatal error, such as that of a user who may write to no topic."""
        try:
            return wait(seconds)
        except (KafkaException, SystemError) as error:
            # The binding goes on to the next callback with that error set, which buries it in SystemErrors.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if not isinstance(cause, KafkaException):
                raise
            self._failure = failure(cause.args[0], f"write to {self._last_topic}")
            return 0

    def _check(self) -> None:
        if self._failure:
            raise self._failure
        if self._stop.is_set():
            raise Stopping
        self._on_wait(
            f"the broker has not acknowledged writes to {' and '.join(+self._unacknowledged)}: "
            "see that the topic exists, and has a leader and enough in-sync replicas"
        )

    def close(self) -> None:
        """Drops what is not yet acknowledged: whoever goes on sends it again."""
        self._producer.purge()
        self._serve(self._producer.flush, 0)
        self._producer.close()
