"""The mining agent: a stream's batch log becomes reports."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from functools import partial

from patternstream.agents.dead_letters import DeadLetters
from patternstream.agents.errors import FatalError, Stopping, start_afresh
from patternstream.agents.kafka.consumer import MissingOffset
from patternstream.agents.mining.checkpoints import CheckpointStore
from patternstream.agents.mining.log import BatchLog
from patternstream.agents.mining.monitor import MiningMonitor
from patternstream.agents.mining.publisher import Publisher
from patternstream.agents.mining.recovery import recover
from patternstream.agents.stream_agent import StreamAgent
from patternstream.pipeline.errors import FormatError
from patternstream.pipeline.state.formats import Entry
from patternstream.pipeline.windows.driver import Output

log = logging.getLogger(__name__)

# An offset can go missing because another owner has just made a snapshot, which the next recovery finds.
_RECOVERIES_AT_A_HOLE = 3
# By stream. Its shards on one worker take turns, as threads that contend for the GIL waste half their time.
_TURNS: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_WAIT_SECONDS = 0.5
_BUSY_SECONDS = 2  # after an entry or a recovery, before it rests


class MiningAgent(StreamAgent[list[Entry]]):
    """Reports are a function of the log, so after a crash the next owner repeats the last ones exactly."""

    job = "mining"
    _holes: tuple[str, ...] = ()
    # After a failed write the agent starts again, and getting back to where it was is not progress.
    _furthest = 0  # the highest offset of the log that it has tried to get to
    _furthest_report = (0, 0)  # the log offset, and how many reports of that entry
    _busy_until, _rests = 0.0, False

    async def process(self, reads: AsyncIterator[list[Entry]]) -> None:
        try:
            # 1. Load the furthest snapshot, and replay the log up to the last checkpoint.
            await self.call(self._recover)
            await self._publish(self._state.advance())
            async for entries in reads:
                for entry in entries:
                    # 2. Apply the next entry, and mine each window that it makes final.
                    self._furthest = max(self._furthest, self._state.next_offset + 1)
                    await self._publish(self._state.apply(entry))
                if not entries:
                    await self._checkpoint_if_due()
                await self.call(self._monitor.show_progress, self._log.end, not entries)
                if self._state.next_offset >= self._furthest:
                    self.health.progress()
            await self._checkpoint_if_due(at_stop=True)
        except FormatError as error:
            remedy = error.remedy or start_afresh(self.stream.name)
            raise FatalError(f"cannot read a stored batch or checkpoint: {error.cause}: {remedy}") from None
        except MissingOffset as missing:
            self._holes = (*self._holes[1 - _RECOVERIES_AT_A_HOLE :], str(missing))
            if self._holes.count(str(missing)) == _RECOVERIES_AT_A_HOLE:
                raise FatalError(
                    f"there is a hole in the batch log ({missing}): {start_afresh(self.stream.name)}"
                ) from None
        finally:
            self.health.readings = {}

    async def _publish(self, outputs: Iterator[Output]) -> None:
        finished, sent = False, 0
        while not finished:
            # 3. Send the reports, and the dead letters of late records.
            finished = await self.call(self._send, outputs)
            if self._publisher.has_sent:
                # 4. Wait until the broker has acknowledged them.
                sent += await self.call(self._publisher.flush)
                self._store.has_news = True
                reached = self._state.next_offset, 0 if finished else sent
                if reached > self._furthest_report:
                    self._furthest_report = reached
                    self.health.progress()
            stops_here = not finished and self.stopping.is_set()
            await self._checkpoint_if_due(at_stop=stops_here, mid_entry=not finished)
            if stops_here:
                raise Stopping

    def _send(self, outputs: Iterator[Output]) -> bool:
        with _TURNS[self.name]:
            return self._publisher.send(outputs)

    async def _checkpoint_if_due(self, at_stop: bool = False, mid_entry: bool = False) -> None:
        store = self._store
        # A grouped stream repeats the whole entry after a crash, as its groups are then at different ends.
        if store.is_due(self._state, at_stop) and not (mid_entry and self.stream.settings.group_fields):
            # 5. Only now write a checkpoint, which says that they need not be sent again.
            # 6. If a snapshot is due, another thread writes it, and then deletes the log before it.
            await self.call(partial(store.write, self._state, mid_entry=mid_entry))

    def read(self) -> list[Entry]:
        # Only an entry can end an idle spell, so until one comes there is no checkpoint or stall to look for.
        rests = self._state.time.idle and not self._store.has_news and time.monotonic() > self._busy_until
        if rests and not self._rests:
            self._state.driver.release_caches()
        seconds, self._rests = self.config.worker.rest_seconds if rests else _WAIT_SECONDS, rests
        if entries := self._log.poll(self._state.next_offset, seconds):
            self._busy_until = time.monotonic() + _BUSY_SECONDS
        return entries

    def _on_replay(self) -> None:
        if not self._furthest:
            self.health.progress()

    def stop(self) -> None:
        super().stop()
        self._furthest, self._furthest_report, self._holes = 0, (0, 0), ()

    def _recover(self) -> None:
        began, config, stream = time.monotonic(), self.config, self.stream
        sender = self.open_sender(*stream.settings.outputs, config.worker.rejected)
        self._log = self.clients.enter_context(
            closing(BatchLog(config, self.cluster, stream, self.shard, self.stopping))
        )
        self._store = CheckpointStore(
            config,
            self.cluster,
            stream.log_partitions[self.shard],
            self._log,
            sender,
            self.stopping,
            self.health,
        )
        self.clients.callback(self._store.close)
        self._state = recover(stream, self._store, self._log, self._on_replay)
        self._monitor = MiningMonitor(config, self.cluster, stream, self._state, self.health)
        self._publisher = Publisher(
            stream, sender, DeadLetters(stream, config.worker.rejected, sender), self._monitor
        )
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        self._monitor.show_recovery(time.monotonic() - began)
        log.info(
            "%s: mining here, from %d records",
            self.part.removeprefix("mining of "),
            self._state.driver.records_held,
        )
