"""A worker process: set up the topics, then run the agents until a signal comes."""

import asyncio
import gc
import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from confluent_kafka import KafkaException

from patternstream.agents.app import Agents
from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError
from patternstream.agents.kafka import groups
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import giving_up, remedy_for
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.kafka.topics import ensure_internal_topic, ensure_topic
from patternstream.agents.monitoring import metrics
from patternstream.agents.monitoring.health import Health
from patternstream.agents.monitoring.server import serving
from patternstream.agents.registry import Stream
from patternstream.agents.roster import Roster
from patternstream.agents.schemas.formats import MessageFormat
from patternstream.pipeline.garbage import release_memory
from patternstream.pipeline.warm_up import warm_up

log = logging.getLogger(__name__)

_STOP_SECONDS = 5  # for the agents, and again for Faust
_EXIT_SECONDS = 13  # within the 15 s that Compose gives
_RELEASE_MEMORY_SECONDS, _ROSTER_SECONDS, _BEAT_SECONDS = 5, 1, 0.25
_BUSY_SHARE = 0.1  # of a core
_EMBEDDED_SESSION = "6s"  # there, every rebalance lasts the whole session timeout


def run_worker(config: Config, host: str, port: int, health: Health, stop: threading.Event) -> None:
    """Returns once `stop` is set, which SIGINT and SIGTERM do too. The process must then end."""
    with serving(host, port, health), tempfile.TemporaryDirectory(prefix="patternstream-") as folder:
        cluster = Cluster(config.kafka)
        if cluster.embedded:
            config = config._replace(
                kafka=msgspec.structs.replace(config.kafka, session_timeout=_EMBEDDED_SESSION)
            )
        roster = prepare(config, cluster)
        # Not `asyncio.run`: after a crash, it would wait for ever for Faust's tasks that ignore cancellation.
        with closing(asyncio.new_event_loop()) as loop:
            try:
                loop.run_until_complete(_run(config, cluster, roster, health, stop, Path(folder)))
            finally:
                for task in (rest := asyncio.all_tasks(loop)):
                    task.cancel()
                loop.run_until_complete(_wait_for(rest, 1))


def prepare(config: Config, cluster: Cluster) -> Roster:
    """The streams, with their topics made and their kernels loaded."""
    for settings in config.streams.values():
        MessageFormat(config, settings)  # raises if a library or a schema's file is missing
    with closing(Sender(config.kafka)) as sender:  # one for all, as a new one takes half a second to write
        roster = _set_up(config, cluster, sender)
    for name in roster.partitions:
        warm_up(config.streams[name])
        metrics.start_at_zero(name, config.streams[name])
    gc.freeze()  # or each full collection would walk all that numba and Faust have loaded
    return roster


@giving_up("set up the topics")
def _set_up(config: Config, cluster: Cluster, sender: Sender) -> Roster:
    worker = config.worker
    groups.members(cluster, worker.mining_group)  # denied, Faust would wait for ever and say nothing
    groups.members(cluster, worker.reader_group)  # denied, reads would fail only now and then
    ensure_topic(cluster, worker.rejected, 1)
    ensure_internal_topic(cluster, worker.registry_topic, 1)
    roster = Roster(config, cluster, sender)
    if not (roster.waiting or any(isinstance(each, Stream) for each in roster.streams.values())):
        for name, problem in roster.streams.items():
            log.error("stream %s cannot start: %s", name, problem)
        raise FatalError("no stream can start")
    cluster.require("read", worker.checkpoint_topic)  # or the first to find out would be a recovery
    return roster


async def _follow_roster(roster: Roster, agents: Agents) -> None:
    """Ends once every stream has failed, and no reset has come to explain or mend it."""
    last_error = None
    while True:
        await asyncio.sleep(_ROSTER_SECONDS)
        had_failed = agents.all_have_failed
        try:
            await asyncio.to_thread(roster.refresh)
        except KafkaException:
            pass  # the agents meet the same, and tell of it
        except FatalError as error:
            if last_error != (last_error := str(error)):
                log.warning("resets and new topics go unnoticed: %s", error)
        agents.follow(roster.streams)
        await agents.renew_offer()
        if had_failed and agents.all_have_failed:
            return


async def _release_memory_after_work() -> None:
    """It takes tens of milliseconds, so it is left out once the worker has been quiet for a while."""
    busy_periods_ago = 0
    while True:
        used = time.process_time()
        await asyncio.sleep(_RELEASE_MEMORY_SECONDS)
        is_busy = time.process_time() - used > _BUSY_SHARE * _RELEASE_MEMORY_SECONDS
        busy_periods_ago = 0 if is_busy else busy_periods_ago + 1
        if busy_periods_ago < 3 or busy_periods_ago % 20 == 0:
            release_memory()


async def _run(
    config: Config,
    cluster: Cluster,
    roster: Roster,
    health: Health,
    stop: threading.Event,
    folder: Path,
) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    agents = Agents(config, cluster, roster, health, folder)
    agents.follow(roster.streams)
    following = asyncio.ensure_future(_follow_roster(roster, agents))
    starting = asyncio.ensure_future(agents.app.start())
    releasing = asyncio.ensure_future(_release_memory_after_work())
    streams = [each for each in roster.streams.values() if isinstance(each, Stream)]
    routes = (
        f"{each.name} ({', '.join(each.settings.topics)} to {each.settings.output})" for each in streams
    )
    log.info("running %s", ", ".join(routes) or "no stream yet")
    try:
        while not stop.is_set():
            if crash := agents.app.crash_reason or (starting.done() and starting.exception()):
                raise FatalError(f"the mining group failed ({crash!r}): {remedy_for(crash)}")
            if following.done():
                following.result()
                raise FatalError("every stream has stopped")
            health.beat()
            agents.check_group()
            await asyncio.sleep(_BEAT_SECONDS)
    finally:
        following.cancel()
        releasing.cancel()
        # At exit Python waits for each agent's thread, which may be waiting for a broker that is gone.
        watchdog = threading.Timer(_EXIT_SECONDS, os._exit, [int(sys.exception() is not None)])
        watchdog.daemon = True
        watchdog.start()
        for stopping in (agents.stop, agents.app.stop):
            await _wait_for([asyncio.ensure_future(stopping())], _STOP_SECONDS)


async def _wait_for(tasks: Collection[asyncio.Future[Any]], seconds: float) -> None:
    """Their errors are only logged, so that they do not hide the reason for stopping."""
    for task in (await asyncio.wait(tasks, timeout=seconds))[0] if tasks else ():
        if not task.cancelled() and task.exception():
            logging.getLogger("faust").error("while stopping: %r", task.exception())
