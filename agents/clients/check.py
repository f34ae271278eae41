"""What a worker would meet with this file. It writes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from patternstream.agents.clients.sampling import Sample, sample_stream
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError, start_afresh
from patternstream.agents.kafka import groups
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import giving_up
from patternstream.agents.kafka.sources import (
    DEFAULT_TOPICS,
    MissingTopic,
    SourceTopics,
    advice_on_missing,
    is_other_source,
)
from patternstream.agents.kafka.topics import (
    INTERNAL_CONFIG,
    SOURCE_PARTITIONS,
    check_internal_topic,
    create_topic,
)
from patternstream.agents.mining.recovery import has_accepted_records
from patternstream.agents.registry import StreamRegistry, changes_in
from patternstream.agents.roster import refusal_of_changes, starts_afresh
from patternstream.agents.schemas.formats import MessageFormat
from patternstream.pipeline.errors import SettingsError


class StreamCheck(Struct):
    name: str
    topics: tuple[str, ...]
    problems: list[str] = []  # why it could not run, or accepts nothing
    plan: str | None = None  # what a worker would do
    sample: Sample | None = None


class Check(Struct):
    ok: bool = False
    problems: list[str] = []  # that stop every stream
    streams: list[StreamCheck] = []


@contextmanager
def _noting(problems: list[str], doing: str) -> Iterator[None]:
    try:
        with giving_up(doing):
            yield
    except (FatalError, SettingsError) as error:
        problems += [str(error)] * (str(error) not in problems)


def check(config: Config) -> Check:
    result, worker, cluster, registry = Check(), config.worker, None, None
    with _noting(result.problems, "connect"):
        cluster = Cluster(config.kafka)
    if cluster is None:
        return result
    for group in (worker.mining_group, worker.reader_group):
        with _noting(result.problems, f"join group {group}"):
            groups.members(cluster, group)
    for topic in (worker.rejected, *worker.internal_topics):
        with _noting(result.problems, f"check topic {topic}"):
            _check_written(cluster, topic, is_internal=topic != worker.rejected)
    with _noting(result.problems, "read the stream registry"):
        registry = StreamRegistry(config, cluster)
    result.streams = [_check_stream(config, cluster, registry, name) for name in config.streams]
    result.ok = not (result.problems or any(stream.problems for stream in result.streams))
    return result


def _check_written(cluster: Cluster, topic: str, is_internal: bool = False) -> None:
    if cluster.embedded:
        return
    if not cluster.describe(topic):
        create_topic(cluster, topic, 1, INTERNAL_CONFIG if is_internal else {}, only_ask=True)
        return
    cluster.require("write to", topic)
    if is_internal:
        cluster.require("read", topic)
        check_internal_topic(cluster, topic)


def _check_stream(
    config: Config, cluster: Cluster, registry: StreamRegistry | None, name: str
) -> StreamCheck:
    settings = config.streams[name]
    result, sources = StreamCheck(name, settings.topics), SourceTopics(cluster, settings)
    for topic in settings.outputs:
        with _noting(result.problems, f"check topic {topic}"):
            _check_written(cluster, topic)
    with _noting(result.problems, "join its group"):
        groups.members(cluster, config.worker.ingest_group(name))
    with _noting(result.problems, "read its stored state"):
        result.plan = None if registry is None else _plan(config, cluster, registry, name)
    with _noting(result.problems, "read its messages"):
        decoder = MessageFormat(config, settings).decoder
        try:
            info = sources.describe()
        except MissingTopic as missing:
            if missing.topic not in DEFAULT_TOPICS:
                result.plan = result.plan and "wait for its topic"
                raise FatalError(advice_on_missing(cluster, missing.topic)) from None
            create_topic(cluster, missing.topic, SOURCE_PARTITIONS, {}, only_ask=True)
            result.plan = f"create {missing.topic}, and read it"
            return result
        for topic in settings.topics:
            cluster.require("read", topic)
        result.sample = sample = sample_stream(config, settings, sources, info, decoder)
        if sample.messages and not (sample.accepted or sample.not_sampled):
            result.problems.append(f"none of its newest {sample.messages:,} messages is accepted")
    return result


def _plan(config: Config, cluster: Cluster, registry: StreamRegistry, name: str) -> str:
    held, wanted, settings = registry.newest(name), registry.wanted(name), config.streams[name]
    if starts_afresh(config, cluster, registry, wanted) or not held or held.state == "waiting":
        sources = SourceTopics(cluster, settings)
        partitions = sources.describe().partitions if wanted.state == "running" else []
        began, spans = (
            dict(enumerate(wanted.offsets)),
            (sources.starts(partitions), sources.stable_ends(partitions)),
        )
        backlog = sum(
            max(0, end - max(start, began.get(each, 0)))
            for each, start, end in zip(partitions, *spans, strict=True)
        )
        return f'start it afresh, with {backlog:,} messages to catch up on (start = "{settings.start}")'
    if changes := changes_in(held, settings):
        raise FatalError(refusal_of_changes(held, changes))
    if is_other_source(held.source_id, wanted.source_id):
        raise FatalError(f"its topic was recreated, so the stored offsets mean nothing: {start_afresh(name)}")
    if not has_accepted_records(config, cluster, registry.partitions_of(name)[-1]):
        return f"go on, having accepted nothing so far. If it passed over good messages, {start_afresh(name)}"
    return "go on from its stored state" + (
        "; `start` applies only at a reset" if held.start != settings.start else ""
    )
