"""What the ingest and mining agents share: each is a Faust agent for one stream."""

import asyncio
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any

import faust
from confluent_kafka import KafkaException

from patternstream.agents.config import Config
from patternstream.agents.errors import FatalError, Stopping
from patternstream.agents.kafka.cluster import Cluster
from patternstream.agents.kafka.errors import PassingError, explain
from patternstream.agents.kafka.producer import Sender
from patternstream.agents.monitoring.health import Health, PartHealth
from patternstream.agents.registry import Stream

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_RETRY_FOR_OPERATOR_SECONDS = 5  # each try may repeat what it had written to other topics
_WARN_EVERY_SECONDS = 15


class _PullChannel(faust.Channel[Any]):
    """Reads when its agent asks. Faust empties a channel's queue at each rebalance, so this fills none."""

    def __init__(self, app: faust.App, pull: Callable[[], Awaitable[Any]]) -> None:
        super().__init__(app)
        self._pull = pull

    def clone(self, **_: Any) -> _PullChannel:
        return self

    async def __anext__(self) -> Any:
        return await self._pull()


class StreamAgent[Value](ABC):
    """Faust runs `process`, and starts it again after any error but a FatalError.

    Blocking work goes through `call` to the agent's own thread, so a slow stream delays no other.
    """

    job: str

    def __init__(
        self,
        app: faust.App,
        config: Config,
        cluster: Cluster,
        name: str,
        health: Health,
        shard: int | None = None,
    ) -> None:
        self.config, self.cluster, self.name, self.shard = config, cluster, name, shard or 0
        self._shard_label = "" if shard is None or config.streams[name].shards == 1 else str(shard)
        self.part = f"{self.job} of {name}" + f" shard {shard}" * bool(self._shard_label)
        self.stream: Stream  # it stays the same for as long as `process` runs
        self._next_stream: Stream | None = None
        self.running = self.failed = False
        self.stopping = threading.Event()
        self.clients = ExitStack()  # closed whenever `process` ends
        self.health: PartHealth
        self._worker_health = health
        self._wanted = asyncio.Event()
        self._executor = ThreadPoolExecutor(1, self.part)
        self._next_warning = 0.0
        app.agent(_PullChannel(app, self._pull), name=self.part)(self._run)

    @abstractmethod
    def read(self) -> Value:
        """The next value for `process`. It waits only for a moment, so the value may be empty."""

    @abstractmethod
    async def process(self, values: AsyncIterator[Value]) -> None:
        """Start from what is stored in Kafka, and go on until `values` ends."""

    async def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self._executor.submit(function, *arguments))

    def open_sender(self, *topics: str) -> Sender:
        """A sender that keeps within these topics' limits, and tells `health` what it waits for."""
        limits = {topic: self.cluster.max_message_bytes(topic) for topic in topics}
        sender = Sender(self.config.kafka, self.stopping, limits=limits, on_wait=self.health.note_wait)
        return self.clients.enter_context(closing(sender))

    def follow(self, stream: Stream | None) -> None:
        """Run this stream, or none. One that was reset is another stream."""
        if stream != self._next_stream:
            self.stop()
            self._next_stream = stream
            if stream:
                self.health = self._worker_health.watch(self.part, self.name, self._shard_label)
                self._wanted.set()

    def stop(self) -> None:
        self._next_stream = None
        self._wanted.clear()
        self.stopping.set()
        self._worker_health.forget(self.part)
        self.failed = False

    async def _pull(self) -> Value:
        if self.stopping.is_set():
            raise StopAsyncIteration
        return await self.call(self.read)

    async def _run(self, values: Any) -> None:
        while not (self._wanted.is_set() and self._next_stream):
            await self._wanted.wait()
        self.stream = self._next_stream
        self.stopping.clear()
        self.running, pause = True, _RETRY_SECONDS
        try:
            await self.process(values)
        except Stopping:
            pass
        except Exception as error:
            self._note(error)
            if isinstance(error, PassingError) and error.remedy:
                pause = _RETRY_FOR_OPERATOR_SECONDS
        finally:
            with suppress(KafkaException):
                await self.call(self.clients.close)
            self.running = False
        await asyncio.sleep(pause)
        await self._wanted.wait()  # or a slow shutdown would restart it, and then wait for it
        raise Stopping  # Faust's supervisor restarts only an agent that has raised

    def _note(self, error: Exception) -> None:
        if self._next_stream not in (None, self.stream):
            return  # it was reset, and what it had stored may be gone
        if isinstance(error, KafkaException):
            self.health.note_wait(explain(error))
            if time.monotonic() >= self._next_warning:
                self._next_warning = time.monotonic() + _WARN_EVERY_SECONDS
                log.warning("%s: %s; trying again", self.part, explain(error))
            return
        expected = isinstance(error, FatalError)
        self.health.error = str(error) if expected else f"an internal error ({type(error).__name__})"
        log.error("%s has stopped: %s", self.part, self.health.error, exc_info=None if expected else error)
        self.failed = self._wanted.is_set()
        self._wanted.clear()
