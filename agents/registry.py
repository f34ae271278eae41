"""The stream registry: which partitions of the log each stream owns, and how it decodes its records.

It is a topic that is only added to. A stream that starts afresh takes a new generation and new partitions,
so a worker that still runs the old one can spoil nothing.
"""

import threading
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from patternstream.agents.config import Config, WorkerSettings
from patternstream.agents.errors import START_ALL_AFRESH, FatalError
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.consumer import MissingOffset, PartitionReader
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.sources import SourceTopics
from patternstream.pipeline.errors import FormatError
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.state.formats import Registration, decode, encode
from patternstream.pipeline.windows.runs import decoding_settings, digest

# A generation only moves forwards through these.
_STATES = ("waiting", "running", "removed")


class Stream(NamedTuple):
    name: str
    settings: StreamSettings
    log_partitions: range  # one for each shard; also its partitions of the checkpoints
    source_id: str
    generation: int
    deployment: str  # tells its report ids from those of another stream with this name
    offsets: tuple[int, ...] = ()  # where it began, by source partition

    @property
    def identity(self) -> str:
        return digest(self.name, self.source_id)


class StreamRegistry:
    """Workers that start together agree, because the first message for a generation and state counts."""

    def __init__(self, config: Config, cluster: Cluster) -> None:
        self._config, self._cluster, self._topic = config, cluster, config.worker.registry_topic
        self._generations: dict[tuple[str, int], Registration] = {}
        self._skips: list[Registration] = []
        self.read_to = 0
        if cluster.describe(self._topic):
            self.catch_up()

    @property
    def partition_count(self) -> int:
        return sum(each.shards for each in self._generations.values())

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._generations))

    def newest(self, name: str) -> Registration | None:
        return next((each for each in reversed(self._generations.values()) if each.stream == name), None)

    def partitions_of(self, name: str) -> list[range]:
        """Of the log, for each of its generations in order."""
        held = self._generations.values()
        ends = accumulate(each.shards for each in held)
        return [
            range(end - each.shards, end) for each, end in zip(held, ends, strict=True) if each.stream == name
        ]

    def stream_of(self, held: Registration) -> Stream:
        """For the newest generation of a stream in the file."""
        name, deployment = held.stream, (self._config.worker.name, held.generation)
        distinction = "" if deployment == (WorkerSettings().name, 0) else digest(*deployment)
        stored = (
            self.partitions_of(name)[-1],
            held.source_id,
            held.generation,
            distinction,
            tuple(held.offsets),
        )
        return Stream(name, self._config.streams[name], *stored)

    def wanted(self, name: str, start: str | None = None) -> Registration:
        """The stream's next generation, as the file and the topics are now. `start` overrides the file's."""
        settings, held = self._config.streams[name], self.newest(name)
        generation, sources = held.generation + 1 if held else 0, SourceTopics(self._cluster, settings)
        wanted = Registration(
            name,
            settings.kind,
            decoding_settings(settings),
            "",
            generation,
            start=settings.start,
            shards=settings.shards,
        )
        info = sources.describe(skip_missing=True)
        offsets = sources.start_offsets(info, replace(settings, start=start or settings.start))
        wanted = replace(wanted, offsets=offsets, format=_format_of(self._config, settings))
        return replace(wanted, source_id=info.id) if info.is_whole else replace(wanted, state="waiting")

    def add(self, registration: Registration, sender: Sender) -> None:
        sender.append(self._topic, 0, [encode(registration)])
        self.catch_up()

    def skip_to(self, stream: Stream, partition: int, offset: int) -> int | None:
        """Where to go on, if an operator has let this offset be passed."""
        self.catch_up()
        skips = (
            each.skip
            for each in self._skips
            if (each.stream, each.generation) == (stream.name, stream.generation)
        )
        ends = [skip[2] for skip in skips if skip and skip[0] == partition and skip[1] <= offset < skip[2]]
        return max(ends, default=None)

    def catch_up(self) -> None:
        (end,) = self._cluster.ends(self._topic, [0])
        try:
            with closing(PartitionReader(self._config, self._topic, 0, threading.Event())) as reader:
                for offset, value in reader.read(self.read_to, end):
                    found = decode(value, Registration)
                    held = self._generations.setdefault(key := (found.stream, found.generation), found)
                    if _STATES.index(found.state) > _STATES.index(held.state):
                        self._generations[key] = found
                    self._skips += [found] if found.skip else []
                    self.read_to = offset + 1
        except MissingOffset as missing:
            raise FatalError(f"{missing}, so no stream's log can be found: {START_ALL_AFRESH}") from None
        except FormatError as error:
            raise FatalError(
                f"cannot read a message of {self._topic}, as {error.cause}: "
                f"{error.remedy or START_ALL_AFRESH}"
            ) from None


def _format_of(config: Config, settings: StreamSettings) -> str:
    schema = settings.schema and Path(settings.schema).is_file() and Path(settings.schema).read_bytes()
    return digest(config.registry.url, schema, settings.message) if config.registry.url or schema else ""


def changes_in(held: Registration, settings: StreamSettings) -> str:
    """How the settings differ from those that shaped the stored records; empty if they do not."""
    before = {"kind": held.kind, "shards": held.shards} | held.decoding
    now = {"kind": settings.kind, "shards": settings.shards} | decoding_settings(settings)
    return "; ".join(
        f"{key} was {'unset' if before.get(key) is None else repr(before[key])}"
        for key in now
        if before.get(key) != now[key]
    )
