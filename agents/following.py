"""Following the report topics."""

import logging
from collections.abc import Iterator

from kafka import KafkaConsumer, TopicPartition

from agents.config import Config
from agents.kafka.cluster import Cluster
from agents.kafka.errors import giving_up
from agents.kafka.options import kafka_python_options
from agents.trouble import Trouble
from pipeline.reports import Report
from pipeline.reports.parts import ReportReader

log = logging.getLogger(__name__)

_EMBEDDED_API_VERSION = (2, 3)  # kafka-python cannot work it out there


class Follower:
    @giving_up("follow the reports")
    def __init__(self, config: Config, stream: str | None, from_start: bool) -> None:
        cluster = Cluster(config.kafka)
        streams = [config.streams[stream]] if stream in config.streams else config.streams.values()
        topics = sorted({settings.output for settings in streams})
        found = {topic: info for topic in topics if (info := cluster.describe(topic))}
        if not found:
            raise Trouble(f"there is no topic {' or '.join(topics)} yet: start `patternstream worker` first")
        self._stream, self._reader = stream, ReportReader()
        self._consumer = KafkaConsumer(
            **kafka_python_options(config.kafka),
            api_version=_EMBEDDED_API_VERSION if cluster.embedded else None,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=100,
            check_crcs=False,  # in pure Python it would take most of the time
        )
        starts: dict[TopicPartition, int] = {}
        for topic, info in found.items():
            offsets = (cluster.starts if from_start else cluster.ends)(topic, list(range(info.partitions)))
            starts |= {TopicPartition(topic, number): offset for number, offset in enumerate(offsets)}
        self._consumer.assign(list(starts))
        for partition, offset in starts.items():
            self._consumer.seek(partition, offset)

    def poll(self) -> Iterator[Report]:
        """The reports that come within a moment, whole and each once."""
        with giving_up("read the reports"):
            fetched = self._consumer.poll(timeout_ms=200)
        for messages in fetched.values():
            for message in messages:
                if message.value is None or (self._stream and message.key != self._stream.encode()):
                    continue
                try:
                    report = self._reader.add(message)
                except ValueError as error:
                    log.warning("skipping offset %d of %s: %s", message.offset, message.topic, error)
                    continue
                if report:
                    yield report

    def close(self) -> None:
        self._consumer.close()
