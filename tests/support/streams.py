"""A stream with no broker: messages go through the real decoder and log formats, by hand."""

import json

import numpy as np

from patternstream.agents.ingest.idle import UntimedDetector
from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.messages import Messages, decode_messages
from patternstream.pipeline.decoding.reasons import Rejection
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import parse_settings
from patternstream.pipeline.state import snapshots
from patternstream.pipeline.state.formats import Checkpoint, IdleEntry, Span, decode, decode_entry, encode
from patternstream.pipeline.state.new_runs import begin_run
from patternstream.pipeline.state.writing import entries_of
from patternstream.pipeline.windows.event_time import PartitionTimes
from patternstream.pipeline.windows.watermarks import PartitionTime

NOW_SECONDS = 1_800_000_000


def settings_of(kind="itemsets", **values):
    defaults = {"guarantee": "none", "support": 0.001} if kind == "itemsets" else {"max_norm": 3, "draws": 50}
    return parse_settings(KINDS[kind].settings, defaults | values)


def decode_values(
    values, settings, keys=None, partitions=0, offsets=None, stamps_ms=NOW_SECONDS * 1000, now=NOW_SECONDS
):
    size, dictionary = len(values), Dictionary.empty()
    messages = Messages(
        [value if isinstance(value, bytes) else json.dumps(value).encode() for value in values],
        np.broadcast_to(partitions, size).astype(np.int32),
        np.arange(size) if offsets is None else np.array(offsets, np.int64),
        np.broadcast_to(stamps_ms, size).astype(np.int64),
        lambda: keys or [None] * size,
    )
    return decode_messages(messages, DocumentDecoder(settings), dictionary, int(now * 10**6)), dictionary


class Bench:
    """`topic[p]` is a source partition's messages. Each step adds to `log` and applies what it added.

    Without `votes`, every time counts at once, so that a test of the window rules needs only a few records.
    """

    def __init__(self, settings, partitions=1, votes=False, shard=0):
        self.settings, self.now = settings, NOW_SECONDS  # the worker's clock
        self._votes, self._times = votes, PartitionTimes(settings.lateness_us)
        self._untimed = UntimedDetector(settings.idle_us / 1e6)
        self.loads, self._shard = 0, shard
        self.topic, self.read = [[] for _ in range(partitions)], [0] * partitions
        self.stamp_ms = NOW_SECONDS * 1000  # of the messages fetched next
        self.log, self.reports, self.rejections = [], [], []
        self.stream = snapshots.start(settings, settings.kind, self._load)

    def _load(self, offset):
        self.loads += 1
        assert offset >= getattr(self, "_trimmed_to", 0)
        return decode_entry(self.log[offset])

    @property
    def ends(self):
        return [len(messages) for messages in self.topic]

    @property
    def finals(self):
        return [report for report in self.reports if report["final"]]

    def collect(self, outputs):
        for output in outputs:
            if isinstance(output, Rejection):
                self.rejections.append(output)
            else:
                self.reports.append(output.to_dict())

    def append(self, entry):
        self.log.append(entry)
        self.collect(self.stream.apply(decode_entry(entry)))

    def fetch(self, ranges, key=None):
        """Log `{partition: (start, end)}`, as an ingest agent would, or a zombie."""
        origins = [(partition, offset) for partition, span in ranges.items() for offset in range(*span)]
        values = [self.topic[partition][offset] for partition, offset in origins]
        keys = [key] * len(values)
        decoded, dictionary = decode_values(
            values,
            self.settings,
            keys,
            [p for p, _ in origins],
            [offset for _, offset in origins],
            self.stamp_ms,
            self.now,
        )
        self.rejections += decoded.rejections
        times, spans = self._times.add(decoded.seen, int(self.now * 10**6)), []
        for partition, (start, end) in ranges.items():
            time = times.get(partition, PartitionTime())
            if partition in times and not self._votes:
                time = PartitionTime(time.newest)
            spans.append(span := Span(partition, (start, 0), (end, 0), 0, start == 0, time))
            span.idle = self._untimed.check(span, self.ends[partition], self.now)
        for shard, entry in entries_of(decoded, spans, keys, dictionary, "", self.ends, self.settings.shards):
            if shard == self._shard:
                self.append(entry)
        for partition, (_, end) in ranges.items():
            self.read[partition] = max(self.read[partition], end)

    def send(self, *records, partition=0, key=None):
        self.topic[partition] += records
        self.fetch({partition: (self.read[partition], len(self.topic[partition]))}, key)

    def go_idle(self, *partitions):
        partitions = partitions or range(len(self.topic))
        self.fetch(
            {partition: (self.read[partition], len(self.topic[partition])) for partition in partitions}
        )
        self.append(encode(IdleEntry("", self.ends, list(partitions))))

    def restart(self, settings=None):
        stored = decode(encode(snapshots.checkpoint(self.stream, with_snapshot=True)), Checkpoint)
        self._trimmed_to = self.stream.oldest_needed
        self.stream = snapshots.restore(stored, type(self.settings), self.settings.kind, self._load)
        assert self.stream.driver.settings == self.settings
        if settings:
            self.settings = settings
            begin_run(self.stream, settings)
        self.collect(self.stream.advance())
