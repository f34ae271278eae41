"""Which of the file's streams a worker can run. It follows the registry, so a reset needs no restart."""

from contextlib import closing
from itertools import chain

from msgspec.structs import replace

from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError, start_afresh
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.sources import (
    DEFAULT_TOPICS,
    MissingTopic,
    SourceTopics,
    advice_on_missing,
    is_other_source,
)
from patternstream.agents.kafka.topics import SOURCE_PARTITIONS, ensure_stream_partitions, ensure_topic
from patternstream.agents.mining.recovery import has_accepted_records
from patternstream.agents.registry import Stream, StreamRegistry, changes_in
from patternstream.pipeline.state.formats import Registration


def starts_afresh(config: Config, cluster: Cluster, registry: StreamRegistry, wanted: Registration) -> bool:
    """Whether a starting worker registers this. A stream that never accepted a record may change."""
    name = wanted.stream
    if not (held := registry.newest(name)) or held.state == "removed":
        return True
    differs = changes_in(held, config.streams[name]) or is_other_source(held.source_id, wanted.source_id)
    if held.by_reset or not (differs or (held.start, held.format) != (wanted.start, wanted.format)):
        return False
    return not has_accepted_records(config, cluster, registry.partitions_of(name)[-1])


def refusal_of_changes(held: Registration, changes: str) -> str:
    afresh = start_afresh(held.stream)
    if held.by_reset:
        remedy = f"restart this worker with them, or if its file is the newer, {afresh}"
        return f"it was reset with other settings ({changes}): {remedy}"
    return f"it began with other settings ({changes}): restore them, or {afresh}"


class Roster:
    def __init__(self, config: Config, cluster: Cluster, sender: Sender) -> None:
        """Registers the streams that are new."""
        self._config, self._cluster, self._registry = config, cluster, StreamRegistry(config, cluster)
        # By name: a stream to run, or why it does not run.
        self.streams: dict[str, Stream | str] = {}
        # By name: the partitions of the log whose owners mine its shards. They are the first that the stream
        # had, which the group knows of, whereas a reset's may be a moment old.
        self.partitions: dict[str, list[int]] = {}
        self.waiting: set[str] = set()  # for a topic
        self._partitions_made, self._is_resolved = 0, False
        for name in config.streams:
            try:
                self._register(name, sender)
                self.partitions[name] = []
            except FatalError as error:
                self.streams[name] = str(error)
        self._resolve_all()

    def _register(self, name: str, sender: Sender) -> None:
        settings = self._config.streams[name]
        for topic in settings.outputs:
            ensure_topic(self._cluster, topic, 1)
        for topic in DEFAULT_TOPICS.intersection(settings.topics):
            ensure_topic(self._cluster, topic, SOURCE_PARTITIONS)
        if starts_afresh(self._config, self._cluster, self._registry, wanted := self._registry.wanted(name)):
            self._registry.add(wanted, sender)

    def refresh(self) -> None:
        read_to = self._registry.read_to
        self._registry.catch_up()
        if self.waiting or self._registry.read_to != read_to or not self._is_resolved:
            self._is_resolved = False
            self._resolve_all()

    def _resolve_all(self) -> None:
        found = {name: self._resolve(name) for name in self.partitions}
        if self.partitions and self._partitions_made < (count := self._registry.partition_count):
            ensure_stream_partitions(self._cluster, self._config.worker, count)
            self._partitions_made = count
        for name in self.partitions:
            self.partitions[name] = [*chain(*self._registry.partitions_of(name))][
                : self._config.streams[name].shards
            ]
        self.streams, self._is_resolved = self.streams | found, True

    def _resolve(self, name: str) -> Stream | str:
        held, settings = self._registry.newest(name), self._config.streams[name]
        assert held
        self.waiting.discard(name)
        if held.state == "removed":
            return f"it was removed: take it out of this worker's file, or {start_afresh(name)}"
        if changes := changes_in(held, settings):
            return refusal_of_changes(held, changes)
        if held.state == "running":
            return self._registry.stream_of(held)
        try:
            SourceTopics(self._cluster, settings).describe()
        except MissingTopic as missing:
            self.waiting.add(name)
            return f"it is waiting, as {advice_on_missing(self._cluster, missing.topic)}"
        found = self._registry.wanted(name)
        if (
            held.start == "latest"
        ):  # that was when it began to wait, and all that a new topic holds came later
            found.offsets = held.offsets
        with closing(Sender(self._config.kafka)) as sender:
            self._registry.add(replace(found, generation=held.generation), sender)
        return self._resolve(name)
