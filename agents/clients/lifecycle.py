"""Listing, resetting and removing streams. Each is safe while workers run, as they follow the registry."""

import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import chain

from confluent_kafka import KafkaException
from kafka import errors
from msgspec import Struct
from msgspec.structs import replace

from patternstream.agents.clients.lag import lag_of
from patternstream.agents.clients.newest import newest_reports
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka import groups
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import MissingOffset, PartitionReader
from patternstream.agents.kafka.errors import giving_up
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.sources import MissingTopic, SourceTopics, advice_on_missing
from patternstream.agents.kafka.topics import delete_before, ensure_internal_topic, ensure_stream_partitions
from patternstream.agents.registry import StreamRegistry, changes_in
from patternstream.pipeline.decoding.times import iso_time
from patternstream.pipeline.errors import FormatError, require
from patternstream.pipeline.reports.text import run_of
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.state.formats import CheckpointPart, Registration, decode

# Workers look at the registry each second, and an agent then ends its step.
_WORKERS_FOLLOW_SECONDS = 3
_REPORTS_SEARCHED = 512  # in each partition, so that a stream with none does not make the list slow


class StreamStatus(Struct):
    """None where it is not known."""

    name: str
    state: str
    lag: int | None = None  # in messages
    watermark: str | None = None  # at the last checkpoint
    last_report: str | None = None  # its id
    is_of_earlier_run: bool = False  # that report came before a reset, or a change of settings
    stored_bytes: int | None = None  # of one replica


@giving_up("list the streams")
def list_streams(config: Config) -> list[StreamStatus]:
    """Those in the file, and any others that are stored."""
    cluster = Cluster(config.kafka)
    registry, reports, sizes = (
        StreamRegistry(config, cluster),
        newest_reports(config, cluster, list(config.streams), _REPORTS_SEARCHED),
        _sizes(config, cluster),
    )
    found = []
    for name in dict.fromkeys([*config.streams, *registry.names]):
        if not (held := registry.newest(name)):
            found.append(StreamStatus(name, "never run"))
        elif held.state != "removed" or name in config.streams:
            status, partitions = (
                StreamStatus(name, _state(config, cluster, held)),
                registry.partitions_of(name),
            )
            status.last_report = reports[name].id if name in reports else None
            status.stored_bytes = sum(sizes[each] for each in chain(*partitions)) if sizes else None
            if held.state == "running":
                status.lag = _lag(config, cluster, held)
                last = [*filter(None, (_last_checkpoint(config, cluster, each) for each in partitions[-1]))]
                watermarks = [each.watermark for each in last if each.watermark is not None]
                status.watermark = iso_time(min(watermarks)) if watermarks else None
                status.is_of_earlier_run = name in reports and run_of(reports[name].id) not in {
                    each.run for each in last
                }
            found.append(status)
    return found


def _state(config: Config, cluster: Cluster, held: Registration) -> str:
    if held.state != "running":
        return "removed" if held.state == "removed" else "waiting for its topic"
    members = groups.members(cluster, config.worker.ingest_group(held.stream))
    state = "started" if members is None else "running" if members else "no worker"
    if held.stream not in config.streams:
        return f"{state}, not in the file"
    return f"{state}, other settings" if changes_in(held, config.streams[held.stream]) else state


def _lag(config: Config, cluster: Cluster, held: Registration) -> int | None:
    topic = held.decoding["topic"]
    sources = SourceTopics(cluster, StreamSettings(topic=topic if isinstance(topic, str) else tuple(topic)))
    with suppress(MissingTopic, FatalError):
        return lag_of(sources, config.worker.ingest_group(held.stream), held)[0]
    return None


def _last_checkpoint(config: Config, cluster: Cluster, partition: int) -> CheckpointPart | None:
    topic = config.worker.checkpoint_topic
    with (
        suppress(KafkaException, MissingOffset, FormatError),
        closing(PartitionReader(config, topic, partition, threading.Event())) as reader,
    ):
        (end,) = cluster.ends(topic, [partition])
        for _, value in reader.read(max(0, end - 1), end):
            return decode(value, CheckpointPart)
    return None


def _sizes(config: Config, cluster: Cluster) -> Counter[int]:
    """By partition, the disk that the log and the checkpoints take. Empty if the brokers do not tell."""
    largest: dict[tuple[str, int], int] = {}
    if not cluster.embedded:
        with suppress(errors.KafkaError), closing(cluster.connect_kafka_python_admin()) as admin:
            brokers = admin.describe_log_dirs([config.worker.log_topic, config.worker.checkpoint_topic])
            for topic in (
                topic for broker in brokers for folder in broker["log_dirs"] for topic in folder["topics"]
            ):
                for each in topic["partitions"]:
                    key = topic["name"], each["partition_index"]
                    largest[key] = max(largest.get(key, 0), each["partition_size"])
    sizes: Counter[int] = Counter()
    for (_, partition), size in largest.items():
        sizes[partition] += size
    return sizes


@giving_up("reset the stream")
def reset_stream(config: Config, name: str, start: str | None) -> None:
    settings, cluster = config.stream(name), Cluster(config.kafka)
    try:
        SourceTopics(cluster, settings).describe()
    except MissingTopic as missing:
        raise FatalError(advice_on_missing(cluster, missing.topic)) from None
    ensure_internal_topic(cluster, config.worker.registry_topic, 1)
    registry = StreamRegistry(config, cluster)
    wanted = replace(registry.wanted(name, start), by_reset=True)
    ensure_stream_partitions(
        cluster, config.worker, registry.partition_count + settings.shards
    )  # first, as it may be refused
    with closing(Sender(config.kafka)) as sender:
        registry.add(wanted, sender)
    if registry.newest(name) != wanted:
        raise FatalError(f"stream {name} was reset by another at the same moment: run `patternstream check`")
    _free(config, cluster, registry.partitions_of(name)[:-1])


@giving_up("remove the stream")
def remove_stream(config: Config, name: str) -> None:
    registry = StreamRegistry(config, cluster := Cluster(config.kafka))
    held = registry.newest(name)
    require(held, f"no stream {name!r} is stored: `patternstream streams list` shows those that are")
    assert held
    with closing(Sender(config.kafka)) as sender:
        registry.add(replace(held, state="removed"), sender)
    _free(config, cluster, registry.partitions_of(name))


def _free(config: Config, cluster: Cluster, partitions: list[range]) -> None:
    if groups.members(cluster, config.worker.mining_group):
        time.sleep(_WORKERS_FOLLOW_SECONDS)
    topics = config.worker.log_topic, config.worker.checkpoint_topic
    for partition in chain(*partitions):
        delete_before(cluster, partition, {topic: cluster.ends(topic, [partition])[0] for topic in topics})
