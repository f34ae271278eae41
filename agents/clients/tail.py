"""Following the report topics."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from confluent_kafka import KafkaException
from kafka import KafkaConsumer, TopicPartition

from patternstream.agents.clients.newest import is_of_group, newest_reports, similar_group, stream_of
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import giving_up
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import ReportReader

log = logging.getLogger(__name__)

_SEARCH_SECONDS = 0.5


@giving_up("read the reports")
def last_reports(config: Config, stream: str | None, group: str | None) -> list[Report]:
    names = [stream] if stream else list(config.streams)
    cluster = Cluster(config.kafka)
    found = newest_reports(config, cluster, names, group=group)
    if not found:
        of, advice = " or ".join(names), "see `patternstream streams list`"
        if group is not None:
            of += f" for the group {group!r}"
            others = newest_reports(config, cluster, names).values()
            if example := next((each.group for each in others if each.group), None):
                advice = f"a group's name must be exact, like {example!r}"
        raise FatalError(f"there is no report of {of} yet: {advice}")
    if missing := [name for name in names if name not in found]:
        log.warning("there is no report of %s yet", " or ".join(missing))
    return [found[name] for name in names if name in found]


class ReportTail:
    @giving_up("follow the reports")
    def __init__(
        self, config: Config, stream: str | None, from_start: bool, group: str | None = None
    ) -> None:
        cluster = self._cluster = Cluster(config.kafka)
        streams = [config.streams[stream]] if stream in config.streams else config.streams.values()
        self._missing = {settings.output for settings in streams}
        self._next_search, self._has_suggested = 0.0, False
        if stream and stream not in config.streams:
            log.warning("no stream here is named %s: looking in %s", stream, ", ".join(sorted(self._missing)))
        self._stream, self._group, self._reader = stream, group, ReportReader()
        self._consumer = KafkaConsumer(
            **cluster.kafka_python_options(),
            auto_offset_reset="earliest",
            fetch_max_wait_ms=100,
        )
        self._find_topics(from_start)
        if self._missing and not self._consumer.assignment():
            log.warning(
                "waiting for %s: is `patternstream worker` running?", " or ".join(sorted(self._missing))
            )

    def _find_topics(self, from_start: bool) -> None:
        self._next_search = time.monotonic() + _SEARCH_SECONDS
        for topic in sorted(self._missing):
            if info := self._cluster.describe(topic):
                offsets = (self._cluster.starts if from_start else self._cluster.ends)(
                    topic, list(range(info.partitions))
                )
                starts = {each: self._consumer.position(each) for each in self._consumer.assignment()}
                starts |= {TopicPartition(topic, number): offset for number, offset in enumerate(offsets)}
                self._consumer.assign(list(starts))
                for partition, offset in starts.items():
                    self._consumer.seek(partition, offset)
                self._missing.remove(topic)

    def poll(self) -> Iterator[Report]:
        """The reports that come within a moment, whole and each once."""
        if self._missing and time.monotonic() >= self._next_search:
            with suppress(KafkaException):  # a new topic has no leader at first
                self._find_topics(from_start=True)
        if not self._consumer.assignment():
            time.sleep(_SEARCH_SECONDS)
            return
        with giving_up("read the reports"):
            fetched = self._consumer.poll(timeout_ms=200)
        for messages in fetched.values():
            for message in messages:
                if self._stream not in (None, stream_of(message.key)):
                    continue
                if not is_of_group(message.key, self._group):
                    self._suggest(similar_group(message.key, self._group or ""))
                    continue
                try:
                    report = self._reader.add(message)
                except ValueError as error:
                    log.warning("skipping offset %d of %s: %s", message.offset, message.topic, error)
                    continue
                if report:
                    yield report

    def _suggest(self, group: str | None) -> None:
        if group and not self._has_suggested:
            log.warning("following the group %r: did you mean %r?", self._group, group)
            self._has_suggested = True

    def close(self) -> None:
        self._consumer.close()
