"""The Faust app. A stream has an ingest agent on every worker, and each shard a mining agent on one."""

import asyncio
import logging
import uuid
from itertools import chain
from pathlib import Path
from typing import Any, cast

import faust
from faust.auth import OAuthCredentials
from faust.types import TP

from patternstream.agents.config import Config
from patternstream.agents.connections import KafkaSettings
from patternstream.agents.ingest.agent import IngestAgent
from patternstream.agents.kafka import groups
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.options import CLIENT_ID, IDLE_MS, tls_context
from patternstream.agents.kafka.tokens import AsyncTokens, tokens_for
from patternstream.agents.mining.agent import MiningAgent
from patternstream.agents.mining.assignor import StreamAssignor
from patternstream.agents.monitoring.health import MINING_GROUP, Health
from patternstream.agents.registry import Stream
from patternstream.agents.roster import Roster
from patternstream.agents.stream_agent import StreamAgent

log = logging.getLogger(__name__)

_YEAR_SECONDS = 365 * 86_400
_MEMBERSHIP_SECONDS = 5


class Agents:
    """Faust's consumer group assigns the log's partitions, and so says which worker mines each shard."""

    def __init__(
        self, config: Config, cluster: Cluster, roster: Roster, health: Health, folder: Path
    ) -> None:
        self.app = app = faust_app(config, folder)
        self.ingest = [IngestAgent(app, config, cluster, name, health) for name in roster.partitions]
        self.mining = [
            MiningAgent(app, config, cluster, name, health, shard)
            for name in roster.partitions
            for shard in range(config.streams[name].shards)
        ]
        self._partitions, self._health = roster.partitions, health
        self._streams: dict[str, Stream | str] = {}
        self._owned: set[int] = set()  # the partitions of the last assignment
        self._assigned: set[TP] | None = None
        self._cluster, self._is_member = cluster, True
        self._asking: asyncio.Future[list[str] | None] | None = None
        self._group_health = health.watch(MINING_GROUP)
        self._assignor = cast(StreamAssignor, app.assignor)
        self._assignor.topic = config.worker.log_topic
        app.topics.add(app.topic(config.worker.log_topic))
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

    def follow(self, streams: dict[str, Stream | str]) -> None:
        """Takes each stream to run, or why it does not run."""
        for name, stream in streams.items():
            if isinstance(stream, Stream):
                self._health.forget(f"stream {name}")
                if self._streams and stream != self._streams[name]:
                    log.info("stream %s starts afresh", name)
            elif stream != self._streams.get(name):
                log.error("stream %s cannot start: %s", name, stream)
                self._health.watch(f"stream {name}", name).error = stream
        self._streams = streams
        self._assignor.offered = sorted(
            chain(*(self._partitions[name] for name, each in streams.items() if isinstance(each, Stream)))
        )
        self._direct_agents()

    async def renew_offer(self) -> None:
        """Join the group again if this worker now runs other streams than it offered to mine."""
        if self._assigned is not None and self._assignor.offered != self._assignor.last_offered:
            self._assignor.last_offered = self._assignor.offered
            await self.app.consumer.subscribe([self._assignor.topic])

    def _direct_agents(self) -> None:
        streams = {name: each for name, each in self._streams.items() if isinstance(each, Stream)}
        for ingest in self.ingest:
            ingest.follow(streams.get(ingest.name))
        for mining in self.mining:
            is_ours = mining.name in streams and self._partitions[mining.name][mining.shard] in self._owned
            mining.follow(streams[mining.name] if is_ours else None)

    @property
    def all_have_failed(self) -> bool:
        """A shard that has failed leaves its stream's other shards to run."""
        running = {name for name, each in self._streams.items() if isinstance(each, Stream)}
        working = {each.name for each in self.ingest if not each.failed}
        return bool(running) and not running & working & {
            each.name for each in self.mining if not each.failed
        }

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        """Mining goes on: most streams stay where they are, and two workers would give the same reports."""
        self._assigned = None

    async def _on_assigned(self, app: faust.App, /, *arguments: Any, **_: Any) -> None:
        self._assigned, self._is_member = set(arguments[0]), True
        self._owned = {each.partition for each in self._assigned}
        self._direct_agents()

    def check_group(self) -> None:
        """Raises if this worker may no longer be in the group."""
        if self._asking is None or self._asking.done():
            members = self._asking and self._asking.result()
            self._is_member = (
                self._is_member if members is None else self.app.conf.broker_client_id in members
            )
            self._asking = asyncio.ensure_future(self._ask_for_members())
        if self._assigned is not None and self._is_member:
            self._group_health.progress()
        if self._assigned is not None:
            # Each mining agent reads its own partition, from its checkpoint and at its own pace.
            self.app.consumer.pause_partitions(self._assigned)

    async def _ask_for_members(self) -> list[str] | None:
        """After a fatal group error Faust stays alive and says nothing, so the broker is asked."""
        await asyncio.sleep(_MEMBERSHIP_SECONDS)
        return await asyncio.to_thread(groups.members, self._cluster, self.app.conf.id)

    async def stop(self) -> None:
        """Returns once every agent has finished the step that it was at, and saved its progress."""
        self.app.on_partitions_assigned.disconnect(self._on_assigned)
        agents: list[StreamAgent[Any]] = [*self.ingest, *self.mining]
        for agent in agents:
            agent.stop()
        while any(agent.running for agent in agents):
            await asyncio.sleep(0.02)


def faust_app(config: Config, folder: Path) -> faust.App:
    session = config.kafka.session_seconds
    return faust.App(
        config.worker.mining_group,
        broker=[f"kafka://{address}" for address in config.kafka.addresses],
        broker_credentials=_credentials(config.kafka),
        broker_client_id=f"{CLIENT_ID}-{uuid.uuid4().hex[:8]}",
        broker_session_timeout=session,
        broker_heartbeat_interval=min(1, session / 4),
        broker_rebalance_timeout=2 * session,
        broker_request_timeout=3 * session + 10,
        broker_max_poll_interval=_YEAR_SECONDS,  # its consumer is paused, and must stay in the group
        consumer_auto_offset_reset="latest",
        consumer_metadata_max_age_ms=10_000,
        consumer_connections_max_idle_ms=IDLE_MS,
        datadir=folder,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=1,
        PartitionAssignor=StreamAssignor,
        table_standby_replicas=1,  # with 0, Faust would ignore that assignor
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,  # it would serve more paths than ours, on every address
    )


def _credentials(kafka: KafkaSettings) -> Any:
    context = tls_context(kafka)
    if tokens := tokens_for(kafka):
        return OAuthCredentials(oauth_cb=AsyncTokens(tokens), ssl_context=context)
    if kafka.uses_sasl:
        return faust.SASLCredentials(
            username=kafka.username,
            password=kafka.password,
            mechanism=kafka.sasl_mechanism,
            ssl_context=context,
        )
    return context and faust.SSLCredentials(context)
