"""The ingest agent: source messages become entries of the batch log."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import closing
from functools import cached_property

from patternstream.agents.dead_letters import DeadLetters
from patternstream.agents.ingest.fetch import Fetch
from patternstream.agents.ingest.idle import IdleDetector, UntimedDetector
from patternstream.agents.ingest.source import Source
from patternstream.agents.monitoring import gauges, metrics
from patternstream.agents.schemas.formats import MessageFormat
from patternstream.agents.stream_agent import StreamAgent
from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.messages import Decoded, Messages, decode_messages
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.state.formats import IdleEntry, Span, encode
from patternstream.pipeline.state.writing import entries_of, split_fetch
from patternstream.pipeline.windows.event_time import PartitionTimes

log = logging.getLogger(__name__)

_Entry = tuple[int, bytes]  # with its shard


class IngestAgent(StreamAgent[Fetch]):
    """It stores no state. After a crash the next owner repeats some entries, which mining drops by offset."""

    job = "ingest"
    _idle: IdleDetector
    _dictionary: Dictionary
    _lag: int

    async def process(self, fetches: AsyncIterator[Fetch]) -> None:
        await self.call(self._connect)
        async for fetch in fetches:
            await self.call(self._log, fetch)

    def _log(self, fetch: Fetch) -> None:
        for messages, spans in split_fetch(fetch.messages, fetch.sizes, fetch.spans):
            # 1. Decode the messages into columns.
            decoded, entries = self._decode(messages, spans, fetch.ends)
            # 2. Send the bad ones to the dead-letter topic.
            if decoded.rejections:
                self._dead_letters.send(decoded.rejections, accepted=len(decoded.seen.time))
            # 3. Write the good ones to the batch log. This waits until the broker has both.
            self._append_to_log(entries)
            self._count(decoded)
        # 4. Only now commit the source offsets.
        self._source.offsets.advance(fetch.spans, fetch.ends)
        # 5. Tell the log which partitions are idle, so that windows need not wait for them.
        if idle := self._idle.check(fetch.ends, time.monotonic(), 0 in self._source.offsets.positions):
            entry = encode(IdleEntry(self._identity, fetch.ends, idle))
            self._append_to_log([(shard, entry) for shard in range(self._shards)])
        self._show_progress(fetch)

    @cached_property
    def _decoder(self) -> DocumentDecoder:
        """It outlives a restart, so that known schemas need no registry."""
        return MessageFormat(self.config, self.stream.settings).decoder

    def read(self) -> Fetch:
        """A stream that is idle, and whose log says so, has only a new message to wait for."""
        rests = self._idle.is_settled and self._source.joined and not self._source.blocked and not self._lag
        if rests and self._dictionary.items.code_limit:
            self._dictionary = Dictionary.empty()
        return self._source.fetch(rests)

    def _connect(self) -> None:
        config, stream = self.config, self.stream
        self._source = self.clients.enter_context(
            closing(Source(config, self.cluster, stream, self.stopping))
        )
        self._sender = self.open_sender(config.worker.rejected)
        self._dead_letters = DeadLetters(
            stream, config.worker.rejected, self._sender, self._decoder.deserializer
        )
        self._dictionary = Dictionary.empty()
        self._identity, self._shards = stream.identity, len(stream.log_partitions)
        # A merged basket may grow for `gap` after its last record.
        idle_seconds = (stream.settings.idle_us + (stream.settings.basket_gap_us or 0)) / 1e6
        self._idle, self._untimed = IdleDetector(idle_seconds), UntimedDetector(idle_seconds)
        self._lag = 0
        self._times = PartitionTimes(stream.settings.lateness_us)

    def _decode(self, messages: Messages, spans: list[Span], ends: list[int]) -> tuple[Decoded, list[_Entry]]:
        for vocabulary in self._dictionary:
            vocabulary.clear()  # each entry carries its own texts, and a small table stays in the CPU's cache
        now_us = time.time_ns() // 1000
        decoded = decode_messages(messages, self._decoder, self._dictionary, now_us)
        times = self._times.add(decoded.seen, now_us)
        for span in spans:
            span.time = times.get(span.partition, span.time)
            span.idle = self._untimed.check(span, ends[span.partition], time.monotonic())
        keys = messages.keys() if self.stream.settings.extent.timed else None
        return decoded, list(
            entries_of(decoded, spans, keys, self._dictionary, self._identity, ends, self._shards)
        )

    def _append_to_log(self, entries: list[_Entry]) -> None:
        for shard, entry in entries:
            self._sender.send(
                self.config.worker.log_topic, entry, partition=self.stream.log_partitions[shard]
            )
        self._sender.flush()

    def _count(self, decoded: Decoded) -> None:
        metrics.RECORDS.labels(self.stream.name).inc(len(decoded.records))
        metrics.SKIPPED.labels(self.stream.name, "where").inc(decoded.filtered)
        metrics.SKIPPED.labels(self.stream.name, "no_id").inc(decoded.without_id)
        metrics.SKIPPED.labels(self.stream.name, "change").inc(decoded.changes)
        metrics.SKIPPED.labels(self.stream.name, "sample").inc(decoded.not_sampled)
        self._dead_letters.count_sent()
        self.health.progress()

    def _show_progress(self, fetch: Fetch) -> None:
        metrics.SKIPPED.labels(self.stream.name, "null").inc(fetch.nulls)
        lag, error = self._source.lag(fetch.ends), "; ".join(self._source.blocked.values()) or None
        self._lag = lag
        if error and error != self.health.error:
            log.error("%s is waiting: %s", self.part, error)
        self.health.error, self.health.stalled_by = error, self._source.transactions.complaint()
        self.health.set_gauges({gauges.SOURCE_LAG: lag})
        if self._source.joined and not lag:
            self.health.progress()
