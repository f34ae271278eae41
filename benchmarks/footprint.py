"""A deployment on a Kafka node of its own, and what it takes of memory and disk. Linux only."""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from deploy.kafka.node import KafkaNode
from tests.support.deployment import Deployment, Worker, eventually

MB = 1e6
# By default Kafka looks for segments to delete every five minutes, and then waits one more.
_PROMPT_DELETION = {
    "log.retention.check.interval.ms": "2000",
    "log.initial.task.delay.ms": "2000",
    "log.segment.delete.delay.ms": "1000",
}


class _Node(KafkaNode):
    real = True  # as a Deployment asks of its broker


@contextmanager
def own_deployment() -> Iterator[Deployment]:
    with (
        tempfile.TemporaryDirectory() as folder,
        _Node(Path(folder, "kafka"), properties=_PROMPT_DELETION) as node,
        closing(Deployment(node, Path(folder))) as deployment,
    ):
        yield deployment


def resident_bytes(worker: Worker, field: str = "VmRSS") -> int:
    """`VmHWM` is the peak. `RssAnon` leaves out mapped files, whose pages the system may drop at any time."""
    assert worker.process.poll() is None, worker.log[-3000:]
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def disk_bytes(deployment: Deployment, topic: str) -> int:
    total = 0
    for segment in deployment.broker.folder.glob(f"data/{topic}-*/*.log"):
        with suppress(FileNotFoundError):  # just deleted
            total += segment.stat().st_size
    return total


class Feeder:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._producer = Producer({"bootstrap.servers": deployment.broker.address, "acks": "all"})

    def send(self, stream: str, partition: int, messages: Sequence[Any]) -> None:
        for message in messages:
            value = message if isinstance(message, bytes) else json.dumps(message).encode()
            self._producer.produce(self._deployment.topic(stream), value, partition=partition)

    def flush(self) -> None:
        assert not self._producer.flush(60), "the broker takes no more messages"


class TopicSizes:
    """Follows a topic, to know the size of each value. Call `follow` more often than it is trimmed."""

    def __init__(self, deployment: Deployment, topic: str, partitions: int) -> None:
        options = {"bootstrap.servers": deployment.broker.address, "group.id": "sizes", "log_level": 3}
        self._reader = Consumer(options | {"auto.offset.reset": "earliest", "enable.auto.commit": False})
        self._asker = Consumer(options)  # on the reader's connection a question waits behind a fetch
        self._partitions = [TopicPartition(topic, partition) for partition in range(partitions)]
        self._reader.assign(self._partitions)
        self._sizes: list[dict[int, int]] = [{} for _ in self._partitions]

    def follow(self) -> None:
        while messages := self._reader.consume(100, 0):
            for message in messages:
                assert not message.error(), message.error()
                self._sizes[message.partition() or 0][message.offset() or 0] = len(message)

    def written(self) -> int:
        self._catch_up()
        return sum(sum(sizes.values()) for sizes in self._sizes)

    def retained(self) -> int:
        ranges = self._catch_up()
        return sum(
            sizes.get(offset, 0)  # or it was deleted meanwhile
            for offsets, sizes in zip(ranges, self._sizes, strict=True)
            for offset in offsets
        )

    def _catch_up(self) -> list[range]:
        """The offsets that each partition holds, once the last of them has been read."""
        ranges = [range(*self._asker.get_watermark_offsets(partition, 30)) for partition in self._partitions]

        def has_caught_up() -> bool:
            self.follow()
            pairs = zip(ranges, self._sizes, strict=True)
            return all(offsets.stop - 1 <= next(reversed(sizes), -1) for offsets, sizes in pairs if offsets)

        eventually(has_caught_up, "the topic's end")
        return ranges

    def close(self) -> None:
        self._reader.close()
        self._asker.close()
