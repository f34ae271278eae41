"""The newest messages of a topic, read without joining a group."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from patternstream.agents.config import Config
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import failure
from patternstream.agents.kafka.options import consumer_options
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import ReportReader

_SILENCE_SECONDS = 20
_FIRST_LOOKBACK, _LOOKBACK_GROWTH = 8, 8


def stream_of(key: bytes | None) -> str:
    """The stream in a report's key."""
    return (key or b"").partition(b"/")[0].decode(errors="replace")


def is_of_group(key: bytes | None, group: str | None) -> bool:
    """With no group given, every key is."""
    return group is None or (key or b"").partition(b"/")[1:] == (b"/", group.encode(errors="replace"))


def similar_group(key: bytes | None, group: str) -> str | None:
    """The group in a report's key, if only case or spaces tell it from this one."""
    name = (key or b"").partition(b"/")[2].decode(errors="replace")
    return name if name != group and _loosely(name) == _loosely(group) else None


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())


def read_ranges(config: Config, ranges: Mapping[tuple[str, int], range]) -> Iterator[Message]:
    """The committed messages at these offsets of each topic and partition."""
    left = {place: offsets for place, offsets in ranges.items() if offsets}
    options = {"enable.partition.eof": True, "auto.offset.reset": "earliest", "fetch.max.bytes": 1 << 20}
    with closing(Consumer(consumer_options(config.kafka, config.worker.reader_group) | options)) as consumer:
        consumer.assign([TopicPartition(*place, offsets.start) for place, offsets in left.items()])
        while left:
            if (message := consumer.poll(_SILENCE_SECONDS)) is None:
                raise failure(KafkaError(KafkaError._TIMED_OUT), f"read {next(iter(left))[0]}")
            error, place = message.error(), (message.topic() or "", message.partition() or 0)
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise failure(error, f"read {place[0] or 'its topics'} in group {config.worker.reader_group}")
            if place in left:
                if not error and message.offset() in left[place]:
                    yield message
                if error or (message.offset() or 0) + 1 >= left[place].stop:
                    del left[place]


def newest_reports(
    config: Config, cluster: Cluster, names: Collection[str], most: float = math.inf, group: str | None = None
) -> dict[str, Report]:
    """Each stream's newest whole report. It looks further back only for those that it has not found.

    With `group`, only that group's count. It gives up after `most` messages of a partition.
    """
    found: dict[str, Report] = {}
    for topic in {
        each.output
        for name, each in config.streams.items()
        if name in names or not config.streams.keys() >= {*names}
    }:
        if not (info := cluster.describe(topic)):
            continue
        wanted = {
            name for name in names if name not in config.streams or config.streams[name].output == topic
        }
        partitions, lookback = list(range(info.partitions)), _FIRST_LOOKBACK
        spans = list(zip(cluster.starts(topic, partitions), cluster.ends(topic, partitions), strict=True))
        while wanted := wanted - found.keys():
            ranges = {
                (topic, number): range(max(start, end - lookback), end)
                for number, (start, end) in enumerate(spans)
            }
            found |= _last_of_each(read_ranges(config, ranges), wanted, group)
            if lookback >= most or all(end - lookback <= start for start, end in spans):
                break
            lookback *= _LOOKBACK_GROWTH
    return found


def _last_of_each(messages: Iterator[Message], names: set[str], group: str | None) -> dict[str, Report]:
    reader, found = ReportReader(), dict[str, Report]()
    for message in messages:
        with suppress(ValueError):
            if (
                stream_of(key := message.key()) in names
                and is_of_group(key, group)
                and (report := reader.add(message))
            ):
                found[report.stream] = report
    return found
