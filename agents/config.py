"""A worker's configuration: a TOML file, then the environment, then flags."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Struct

from patternstream.agents.connections import (
    ENVIRONMENT_PREFIX,
    REGISTRY_PREFIX,
    KafkaSettings,
    RegistrySettings,
)
from patternstream.pipeline.errors import require
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.settings import SettingsError, StreamSettings, parse_settings
from patternstream.pipeline.settings.durations import SECOND_US, duration_us
from patternstream.pipeline.settings.records import about

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_LONGEST_REST_SECONDS = 12


class WorkerSettings(Struct, kw_only=True, frozen=True):
    name: Annotated[str, about("Prefix of the consumer groups and internal topics.")] = "patternstream"
    rejected: Annotated[str, about("Topic for bad records.")] = "events.rejected"
    stall: Annotated[str, about("/healthz fails when reports are held back for this long.")] = "45s"

    def __post_init__(self) -> None:
        _require_name("name", self.name)
        _require_topic("rejected", self.rejected)
        require(self.stall_seconds >= 2, "stall must be at least 2s")

    @property
    def stall_seconds(self) -> float:
        return duration_us("stall", self.stall) / SECOND_US

    @property
    def rest_seconds(self) -> float:
        """How long an agent with nothing to do waits for a message, before it checks its topics again."""
        return min(_LONGEST_REST_SECONDS, self.stall_seconds / 4)

    @property
    def mining_group(self) -> str:
        return f"{self.name}-mining"

    @property
    def reader_group(self) -> str:
        """Never joined, but librdkafka asks the broker about it."""
        return f"{self.name}-reader"

    def ingest_group(self, stream: str) -> str:
        return f"{self.name}-ingest-{stream}"

    @property
    def log_topic(self) -> str:
        return f"{self.name}-log"

    @property
    def checkpoint_topic(self) -> str:
        return f"{self.name}-checkpoints"

    @property
    def registry_topic(self) -> str:
        return f"{self.name}-streams"

    @property
    def internal_topics(self) -> list[str]:
        return [self.log_topic, self.checkpoint_topic, self.registry_topic]


class Config(NamedTuple):
    worker: WorkerSettings
    kafka: KafkaSettings
    streams: dict[str, StreamSettings]
    registry: RegistrySettings = RegistrySettings()

    def stream(self, name: str) -> StreamSettings:
        require(
            name in self.streams,
            f"there is no stream {name!r}: choose {', '.join(self.streams)}, or name its file with --config",
        )
        return self.streams[name]


def _require_name(key: str, name: str) -> None:
    require(
        _NAME.fullmatch(name),
        f"{key} {name!r} must be at most 100 letters, digits, dots, dashes or underscores",
    )


def _require_topic(key: str, topic: str) -> None:
    require(
        _TOPIC.fullmatch(topic),
        f"{key} = {topic!r} is not a topic name: use letters, digits, dots and dashes",
    )


def load_config(path: Path | None = None, brokers: str | None = None) -> Config:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read {path} as TOML: {error}") from None
    return parse_config(document, brokers)


def parse_config(document: dict[str, Any], brokers: str | None = None) -> Config:
    kafka = _table(document, "kafka") | _from_environment(ENVIRONMENT_PREFIX)
    tables = _table(document, "streams") or {kind: {"kind": kind} for kind in KINDS}
    config = Config(
        parse_settings(
            WorkerSettings, {k: v for k, v in document.items() if k not in ("kafka", "registry", "streams")}
        ),
        parse_settings(KafkaSettings, kafka | ({"brokers": brokers} if brokers else {})),
        {name: _stream(name, _table(tables, name)) for name in tables},
        parse_settings(RegistrySettings, _table(document, "registry") | _from_environment(REGISTRY_PREFIX)),
    )
    own = {*config.worker.internal_topics, config.worker.rejected}
    for name, stream in config.streams.items():
        require(
            (own | {stream.output}).isdisjoint(stream.topics) and stream.output not in own,
            f"streams.{name}: topic and output must differ from each other and from {', '.join(sorted(own))}",
        )
        require(
            stream.rows
            not in own | {topic for each in config.streams.values() for topic in (*each.topics, each.output)},
            f"streams.{name}: rows must be a topic of its own, though streams may share one",
        )
    return config


def _from_environment(prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix).lower(): value
        for name, value in os.environ.items()
        if name.startswith(prefix) and value
    }


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    table = document.get(key, {})
    require(isinstance(table, dict), f"{key} must be a table, such as [kafka] or [streams.orders]")
    return dict(table)


def _stream(name: str, table: dict[str, Any]) -> StreamSettings:
    _require_name("the stream name", name)
    try:
        kind = str(table.pop("kind", None))
        require(kind in KINDS, 'set kind = "itemsets" or kind = "sequences"')
        settings = parse_settings(KINDS[kind].settings, table)
        _ = settings.basket_gap_us  # raises if no moving window can have this gap
        for topic in settings.topics:
            _require_topic("topic", topic)
        _require_topic("output", settings.output)
        if settings.rows is not None:
            _require_topic("rows", settings.rows)
    except SettingsError as error:
        raise SettingsError(f"streams.{name}: {error}") from None
    return settings
