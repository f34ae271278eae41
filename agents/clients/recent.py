"""Follows the report topics from their newest reports on, whether the broker is there or not."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException, TopicPartition

from patternstream.agents.clients.newest import read_ranges, stream_of
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka.cluster import Cluster, is_other_topic
from patternstream.agents.kafka.errors import explain, failure
from patternstream.agents.kafka.options import consumer_options
from patternstream.pipeline.errors import SettingsError
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import ReportReader

log = logging.getLogger(__name__)

_CHECK_SECONDS = 2
# How far back it begins, in messages of a partition: at first, for a stream that is missing, and at most.
_FIRST_LOOKBACK, _STREAM_LOOKBACK, _MOST_LOOKBACK, _MOST_BYTES = 32, 4096, 65_536, 500_000_000


class RecentReports:
    """Calls `on_report` from a thread of its own, with each report and the time at which it was published."""

    def __init__(self, config: Config, on_report: Callable[[Report, float], None]) -> None:
        self.problem: str | None = "connecting to Kafka."  # why reports may be missing
        self._config, self._on_report, self._stop = config, on_report, threading.Event()
        self._positions: dict[tuple[str, int], int] = {}
        self._topic_ids: dict[str, str] = {}
        self._reader = ReportReader()
        self._thread = threading.Thread(target=self._run, name="reports", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow(Cluster(self._config.kafka))
            except (KafkaException, FatalError, SettingsError) as error:
                if not (self.problem or "").startswith("Kafka"):
                    log.warning(
                        "%s; trying again", explain(error) if isinstance(error, KafkaException) else error
                    )
                # The cause may name brokers and users, so only the log has it.
                self.problem = "Kafka cannot be read. The server's log says why."
                self._stop.wait(_CHECK_SECONDS)

    def _follow(self, cluster: Cluster) -> None:
        options = consumer_options(self._config.kafka, self._config.worker.reader_group)
        with closing(Consumer(options | {"auto.offset.reset": "earliest"})) as consumer:
            is_assigned, next_check = False, 0.0
            while not self._stop.is_set():
                if time.monotonic() >= next_check:
                    if self._find_partitions(cluster) or not is_assigned:
                        consumer.assign([TopicPartition(*place, at) for place, at in self._positions.items()])
                    is_assigned, next_check, self.problem = True, time.monotonic() + _CHECK_SECONDS, None
                if (message := consumer.poll(0.2)) is None:
                    continue
                if error := message.error():
                    raise failure(error, "read the reports")
                self._positions[message.topic() or "", message.partition() or 0] = (message.offset() or 0) + 1
                with suppress(ValueError):  # not a report
                    if report := self._reader.add(message):
                        self._on_report(report, max(0, message.timestamp()[1]) / 1000)

    def _find_partitions(self, cluster: Cluster) -> bool:
        """Whether any is new. Asking also shows that the broker is there."""
        has_new = False
        for topic in {settings.output for settings in self._config.streams.values()}:
            if not (info := cluster.describe(topic)):
                continue
            is_recreated = is_other_topic(self._topic_ids.get(topic, ""), info.id)
            numbers = list(range(info.partitions))
            for number, end in zip(numbers, cluster.ends(topic, numbers), strict=True):
                if is_recreated or (topic, number) not in self._positions:
                    self._positions[topic, number], has_new = self._start(cluster, topic, number, end), True
            self._topic_ids[topic] = info.id
        return has_new

    def _start(self, cluster: Cluster, topic: str, partition: int, end: int) -> int:
        """It looks further back for as long as that finds more groups, or a stream is missing."""
        (earliest,), start, size, keys = cluster.starts(topic, [partition]), end, 0, set[bytes | None]()
        missing = {name for name, each in self._config.streams.items() if each.output == topic}
        while start > earliest and end - start < _MOST_LOOKBACK and size < _MOST_BYTES:
            older, known = range(max(earliest, start - max(_FIRST_LOOKBACK, end - start)), start), len(keys)
            for message in read_ranges(self._config, {(topic, partition): older}):
                keys.add(message.key())
                size += len(message)
            start, missing = older.start, missing - set(map(stream_of, keys))
            if len(keys) == known and not (missing and end - start < _STREAM_LOOKBACK):
                break
        return start

    def close(self) -> None:
        self._stop.set()
        self._thread.join(_CHECK_SECONDS)
