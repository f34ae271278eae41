"""One stream, driven by its log: entries go in, and reports and dead letters come out."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress
from operator import not_

import numpy as np

from patternstream.pipeline.decoding.reasons import Rejection
from patternstream.pipeline.errors import expect
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.state.checks import records_for
from patternstream.pipeline.state.formats import (
    BatchEntry,
    Entry,
    IdleEntry,
    RecordOffset,
    Rejected,
    SourceState,
    Spilled,
    decode_keys,
)
from patternstream.pipeline.state.offsets import SourceOffsets
from patternstream.pipeline.windows.driver import Output
from patternstream.pipeline.windows.groups import Driver
from patternstream.pipeline.windows.watermarks import EventTime, compute_watermark

# Reads the log entry at an offset again.
Load = Callable[[int], BatchEntry]

# Once records that the next window does not need take this much memory, more are spilled: left in the log.
WAITING_BYTES = 32 << 20


class LoggedStream:
    """Its outputs are a function of the log and the settings alone, so every replay repeats them."""

    def __init__(
        self,
        driver: Driver,
        load: Load,
        next_offset: int,
        sources: list[SourceState],
        spilled: list[Spilled],
    ) -> None:
        self.driver = driver
        self.next_offset = next_offset  # in the log
        self.offsets = SourceOffsets(sources)
        self.spilled = spilled  # a heap, earliest first
        self.rejected = Rejected()  # since the last record that was accepted
        self._spilled_records = sum(each.size for each in spilled)
        self._load = load

    @property
    def oldest_needed(self) -> int:
        """With a snapshot of this moment, the log before this offset can go."""
        return min((spilled.log_offset for spilled in self.spilled), default=self.next_offset)

    @property
    def time(self) -> EventTime:
        return compute_watermark(self.offsets.statuses(), self.driver.settings.lateness_us)

    @property
    def waiting(self) -> int:
        """How many records are in no final window yet, in memory or spilled."""
        return self.driver.waiting + self._spilled_records

    def apply(self, entry: Entry) -> Iterator[Output]:
        """Apply the entry at `next_offset`. The stream moves as the outputs are read, so read them all."""
        self.offsets.update_ends(entry.ends)
        if isinstance(entry, IdleEntry):
            self.offsets.mark_idle(entry)
        else:
            yield from self._take(entry)
        yield from self.advance()
        self.next_offset += 1

    def advance(self) -> Iterator[Output]:
        """All that is due at the present watermark."""
        time, previous = self.time, None
        while self.spilled and (earliest := self.spilled[0].earliest) < time.watermark:
            # If more records share one time than fit in memory, a count window takes them as they are read.
            passes_ties = earliest == previous and not self.driver.settings.extent.timed
            yield from self.driver.advance(EventTime(earliest + passes_ties, time.newest))
            yield from self._unspill(time.watermark)
            previous = earliest
        yield from self.driver.advance(time)

    def _unspill(self, watermark: int) -> Iterator[Rejection]:
        """Read back some of the earliest spilled records, in the log's order, since a seek is slow."""
        by_offset: defaultdict[int, list[Spilled]] = defaultdict(list)
        nbytes = latest = 0
        while self.spilled and self.spilled[0].earliest < watermark and 4 * nbytes <= WAITING_BYTES:
            spilled = heapq.heappop(self.spilled)
            by_offset[spilled.log_offset].append(spilled)
            nbytes, latest = nbytes + spilled.nbytes, spilled.earliest
            self._spilled_records -= spilled.size
        for log_offset, parts in sorted(by_offset.items()):
            entry = self._load(log_offset)
            records = records_for(self.driver, entry.batch)
            groups = [rows for part in parts for rows in _rows_of(part, records)]
            if (surplus_from := self._surplus_from(entry, records, latest + 1)) is not None:
                # A partition's rows come back together, or an entry would be read again for every few rows.
                is_ahead = [records.time[rows].min() >= surplus_from for rows in groups]
                self._spill(entry, log_offset, records, list(compress(groups, is_ahead)))
                groups = list(compress(groups, map(not_, is_ahead)))
            yield from self._add(entry, records, groups)

    def _take(self, entry: BatchEntry) -> list[Rejection]:
        records = records_for(self.driver, entry.batch)
        fresh, first = [], 0
        for span in entry.spans:
            end = first + span.rows
            if (new_from := self.offsets.accept(span)) is not None:
                repeated = _count_before(records[first:end], new_from) if new_from > span.start else 0
                fresh.append(np.arange(first + repeated, end))
            first = end
        kept = fresh
        if (
            len(records)
            and (surplus_from := self._surplus_from(entry, records, self.time.watermark)) is not None
        ):
            # Rows must not overtake spilled ones that have the same time.
            is_ahead = records.time >= min([surplus_from, *(each.earliest for each in self.spilled[:1])])
            self._spill(entry, self.next_offset, records, [rows[is_ahead[rows]] for rows in fresh])
            kept = [rows[~is_ahead[rows]] for rows in fresh]
        late = self._add(entry, records, kept)
        if sum(map(len, fresh)) > len(late) or entry.passed:
            self.rejected = Rejected()
        elif fresh and (count := len(late) + entry.rejected.count):
            self.rejected = Rejected(
                self.rejected.count + count, late[0].reason if late else entry.rejected.reason
            )
        return late

    def _surplus_from(self, entry: BatchEntry, records: Records, watermark: int) -> int | None:
        """The time from which the next window needs no records, if there is no room for more of those."""
        room = WAITING_BYTES // _record_bytes(entry, records)
        if len(self.driver.reorder_buffer) <= room:
            return None
        needed_until, surplus = self.driver.surplus(watermark)
        return needed_until if surplus > room else None

    def _spill(self, entry: BatchEntry, log_offset: int, records: Records, groups: list[Longs]) -> None:
        if groups := [rows for rows in groups if len(rows)]:
            earliest, size = min(int(records.time[rows].min()) for rows in groups), sum(map(len, groups))
            ranges = [(int(rows[0]), int(rows[-1]) + 1) for rows in groups]
            heapq.heappush(
                self.spilled,
                Spilled(earliest, log_offset, ranges, size, size * _record_bytes(entry, records)),
            )
            self._spilled_records += size

    def _add(self, entry: BatchEntry, records: Records, groups: list[Longs]) -> list[Rejection]:
        chosen = records
        if sum(map(len, groups)) < len(records):
            chosen = records.take(np.concatenate([np.empty(0, np.int64), *groups]))
        if not (late := self.driver.add(chosen)):
            return late
        origins = zip(records.partition.tolist(), records.offset.tolist(), strict=True)
        keys = dict(zip(origins, decode_keys(entry), strict=True))
        return [each._replace(key=keys.get((each.partition, each.offset))) for each in late]


def _record_bytes(entry: BatchEntry, records: Records) -> int:
    texts = len(entry.batch.item_texts.data) + len(entry.batch.id_texts.data)
    return (records.nbytes + texts) // max(1, len(records))


def _rows_of(spilled: Spilled, records: Records) -> Iterator[Longs]:
    for first, end in spilled.ranges:
        rows = first + np.flatnonzero(records.time[first:end] >= spilled.earliest)
        expect(len(rows) and end <= len(records), "spilled rows are not in the log")
        yield rows


def _count_before(records: Records, position: RecordOffset) -> int:
    offset, array_index = position
    is_before = (records.offset < offset) | (records.offset == offset) & (records.array_index < array_index)
    return int(np.count_nonzero(is_before))
