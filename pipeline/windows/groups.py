"""A moving window for each value of `group_by`, all under one watermark."""

from collections.abc import Iterable, Iterator

import numpy as np

from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.jit import Bools, Ints, Longs, kernel
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.sweeping import Sweeper
from patternstream.pipeline.records.vocabulary import Dictionary, encode_texts
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.windows.assigners import Position
from patternstream.pipeline.windows.driver import Output, WindowDriver
from patternstream.pipeline.windows.group_engine import GroupEngine, SharedEngine
from patternstream.pipeline.windows.rejections import rejections_of
from patternstream.pipeline.windows.reorder_buffer import ReorderBuffer
from patternstream.pipeline.windows.runs import first_run_name
from patternstream.pipeline.windows.watermarks import NEVER, EventTime

# Handing rows to a group costs as much as a few hundred rows do, so they are handed over in bulk.
_READY_ROWS_PER_GROUP, _MOST_READY_ROWS = 256, 500_000
_REMEMBERED_GROUPS = 20_000
_NOT_LIVE = np.iinfo(np.int64).max


def by_group(records: Records) -> Iterator[tuple[int, Records]]:
    """Each group's code, and a copy of its records in their order."""
    narrow = np.min_scalar_type(records.group_code.max(initial=0))  # numpy sorts 16 bits by radix
    order = np.argsort(records.group_code.astype(narrow), kind="stable")
    codes = records.group_code[order]
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    for code, rows in zip(codes[firsts].tolist(), np.split(order, firsts)[1:], strict=True):
        yield code, records.take(rows)


def beyond_limit(records: Records, is_new: Bools, room: int) -> Bools:
    """Which records are of a new group that has no room, as others came first."""
    codes, firsts = np.unique(records.group_code[is_new], return_index=True)
    return np.isin(records.group_code, codes[np.argsort(firsts)[max(0, room) :]])


@kernel
def _are_among_first(codes: Ints, wanted: Longs) -> Bools:
    found = np.empty(len(codes), np.bool_)
    for row, code in enumerate(codes):
        found[row] = wanted[code] > 0
        wanted[code] -= 1
    return found


class GroupedDriver:
    """Each group's reports are those that a `WindowDriver` gives for that group's records alone.

    Records wait in one reorder buffer, and go to their group's driver only when it has a window to close.
    A group whose time window has emptied ends, and only its `Position` is remembered.
    """

    def __init__(self, settings: StreamSettings, stream: str, dictionary: Dictionary | None = None) -> None:
        self.settings, self.stream, self.run = settings, stream, first_run_name(settings)
        self.dictionary = dictionary or Dictionary.empty()
        # Of the whole stream. Its `next_end` is the furthest end of a time window that is final.
        self.position, self.reorder_buffer = Position(), ReorderBuffer()
        self.muted = False
        self.groups: dict[int, WindowDriver] = {}  # by code
        self.ended: dict[str, Position] = {}  # oldest first
        self.forgotten_until: int | None = None  # the furthest `next_end` that has dropped out of `ended`
        self._shared, self._sweeper = SharedEngine(settings, self.dictionary), Sweeper(self.dictionary)
        self._due_at = np.full(0, _NOT_LIVE)  # by code, as `WindowAssigner.due_at` gives it
        self._ready = ReorderBuffer()  # in count windows: rows before the watermark, and not yet handed over
        self._ready_rows = np.zeros(0, np.int64)  # by code
        self._in_groups = 0  # rows in the groups' own reorder buffers

    def add(self, records: Records) -> list[Rejection]:
        """Take records in the codes of `dictionary`. Returns those that are too late."""
        self.position.read += int(records.merged.sum())
        rejected = []
        if (end := self.position.next_end) is not None and (may_be_late := records.time < end).any():
            rejected = self._hand_over(records.take(np.flatnonzero(may_be_late)))
            records = records.take(np.flatnonzero(~may_be_late))
        self.reorder_buffer.put(records)
        self._sweeper.sweep_if_due(self._held, self.groups)
        return rejected

    def advance(self, time: EventTime) -> Iterator[Output]:
        """The reports that are due, and the records that cannot be counted. Read them all."""
        self.position.newest = time.newest
        yield from (self._close_by_time if self.settings.extent.timed else self._close_by_count)(time)
        if time.idle:
            yield from self.hand_over_all()
            yield from self._advance((code for code, each in self.groups.items() if each.has_news), time)

    def _close_by_time(self, time: EventTime) -> Iterator[Output]:
        """One end at a time, so that a group which ends makes room for one which begins later."""
        gap_us = self.settings.basket_gap_us or 0
        while (end := self._next_end()) <= min(time.watermark - gap_us, time.newest):
            yield from self._hand_over(self.reorder_buffer.take_before(end + gap_us))
            self.position.next_end = max(end, self.position.next_end or end)
            due = np.flatnonzero(self._due_at <= end).tolist()
            yield from self._advance(due, EventTime(end + gap_us, time.newest))
            for code in due:
                if self.groups[code].needed_until() <= end:
                    self._end(code)

    def _next_end(self) -> int:
        earliest = self.reorder_buffer.earliest
        first = NEVER if earliest is None else self.settings.extent.end_after(earliest)
        return min(first, int(self._due_at.min(initial=NEVER)))

    def _close_by_count(self, time: EventTime) -> Iterator[Output]:
        ready, rejected = self._admit(self.reorder_buffer.take_before(time.watermark))
        yield from rejected
        self._ready.put(ready)
        self._ready_rows += np.bincount(ready.group_code, minlength=len(self._due_at))
        if self.settings.basket_gap_us is None:
            # Exactly the rows that fill windows, so that the groups have none left over to copy.
            # It goes round again only if a group rejected some of them.
            while (due := np.flatnonzero(self._due_at <= self._ready_rows)).size:
                step = self.settings.extent.slide * self.settings.stride
                wanted = np.zeros_like(self._ready_rows)
                wanted[due] = self._ready_rows[due] - (self._ready_rows[due] - self._due_at[due]) % step
                yield from self._hand_over_ready(wanted := wanted.clip(0))
                yield from self._advance(due.tolist(), time._replace(idle=False))
                if not wanted.any():
                    break
        else:  # any row may join an earlier one's basket
            is_due = self._due_at <= self._ready_rows
            yield from self._hand_over_ready(self._ready_rows * is_due)
            yield from self._advance(np.flatnonzero(is_due).tolist(), time._replace(idle=False))
        if len(self._ready) > min(_READY_ROWS_PER_GROUP * len(self.groups), _MOST_READY_ROWS):
            yield from self._hand_over_ready(self._ready_rows.copy())

    def _hand_over_ready(self, wanted: Longs) -> list[Rejection]:
        """So many of each group's first rows."""
        if not wanted.any():
            return []
        rows = self._ready.take_before(NEVER)
        is_wanted = _are_among_first(rows.group_code, wanted.copy())
        self._ready_rows -= wanted
        self._ready.put(rows.take(np.flatnonzero(~is_wanted)))
        return self._hand_over(rows.take(np.flatnonzero(is_wanted)))

    def _advance(self, codes: Iterable[int], time: EventTime) -> Iterator[Output]:
        for code in sorted(codes, key=lambda code: self.groups[code].group or ""):
            driver = self.groups[code]
            driver.muted, before = self.muted, len(driver.reorder_buffer)
            yield from driver.advance(time)
            self._note_progress(code, before)

    def hand_over_all(self) -> list[Rejection]:
        rejected = self._hand_over_ready(self._ready_rows.copy())
        return rejected + self._hand_over(self.reorder_buffer.take_before(NEVER))

    def _hand_over(self, records: Records) -> list[Rejection]:
        records, rejected = self._admit(records)
        for code, rows in by_group(records):
            before = len(self.groups[code].reorder_buffer)
            rejected += self.groups[code].add(rows)
            self._note_progress(code, before)
        return rejected

    def _note_progress(self, code: int, waited_before: int) -> None:
        driver = self.groups[code]
        self._in_groups += len(driver.reorder_buffer) - waited_before
        self._due_at[code] = min(driver.due_at(), driver.needed_until())

    def _admit(self, records: Records) -> tuple[Records, list[Rejection]]:
        """The records whose groups are live or now begin, and the others."""
        self._make_room()
        if not (is_new := self._due_at[records.group_code] == _NOT_LIVE).any():
            return records, []
        is_refused = beyond_limit(records, is_new, self.settings.max_groups - len(self.groups))
        for name in self.dictionary.groups.names(np.unique(records.group_code[is_new & ~is_refused])):
            self.begin(name, self.ended.pop(name) if name in self.ended else self._first_position())
        if not is_refused.any():
            return records, []
        refused = rejections_of(
            records.take(np.flatnonzero(is_refused)), Reason.TOO_MANY_GROUPS, self.dictionary
        )
        return records.take(np.flatnonzero(~is_refused)), refused

    def _first_position(self) -> Position:
        """The group may have been forgotten, and must not publish a window a second time."""
        end = self.forgotten_until
        return Position() if end is None else Position(end, newest=self.settings.extent.end_before(end))

    def _make_room(self) -> None:
        if (missing := self.dictionary.groups.code_limit - len(self._due_at)) > 0:
            self._due_at = np.append(self._due_at, np.full(missing + len(self._due_at) // 4, _NOT_LIVE))
            self._ready_rows = np.pad(self._ready_rows, (0, len(self._due_at) - len(self._ready_rows)))

    def begin(self, name: str, position: Position) -> WindowDriver:
        """A live group. Whoever gives its driver records then calls `take_stock`."""
        code = int(self.dictionary.groups.add(encode_texts([name]))[0])
        self._make_room()
        member = name, self.run, GroupEngine(self._shared)
        self.groups[code] = driver = WindowDriver(
            self.settings, self.stream, self.dictionary, position, member
        )
        self._note_progress(code, 0)
        return driver

    def take_stock(self) -> None:
        self._in_groups = 0
        for code in self.groups:
            self._note_progress(code, 0)

    def _end(self, code: int) -> None:
        driver, self._due_at[code] = self.groups.pop(code), _NOT_LIVE
        self.ended[driver.group or ""] = driver.position
        if len(self.ended) > _REMEMBERED_GROUPS:
            ends = self.ended.pop(next(iter(self.ended))).next_end, self.forgotten_until
            self.forgotten_until = max((end for end in ends if end is not None), default=None)

    def is_due(self, watermark: int) -> bool:
        """Whether this watermark may make a group's next window final."""
        if self.settings.extent.timed:
            horizon = watermark - (self.settings.basket_gap_us or 0)
            return self._next_end() <= min(horizon, self.position.newest)
        fewest = (self._due_at - self._ready_rows).min(initial=self.settings.extent.slide)
        return self.reorder_buffer.count_before(watermark) >= max(1, int(fewest))

    def surplus(self, watermark: int) -> tuple[int, int]:
        """The time from which records are not needed for the next windows, and how many such records wait."""
        waiting, extent = self.reorder_buffer, self.settings.extent
        if extent.timed:
            watermark = extent.end_after(watermark if watermark > -NEVER else waiting.earliest or 0)
        return watermark, len(waiting) - waiting.count_before(watermark)

    def release_caches(self) -> None:
        for driver in self.groups.values():
            driver.release_caches()

    def not_handed_over(self) -> list[Records]:
        return [*self._ready.chunks, *self.reorder_buffer.chunks]

    @property
    def waiting(self) -> int:
        return len(self.reorder_buffer) + len(self._ready) + self._in_groups

    @property
    def records_held(self) -> int:
        return (
            len(self.reorder_buffer)
            + len(self._ready)
            + sum(each.records_held for each in self.groups.values())
        )

    @property
    def nbytes(self) -> int:
        return sum(records.nbytes for records in self._held())

    def _held(self) -> Iterator[Records]:
        yield from self.not_handed_over()
        for driver in self.groups.values():
            yield from driver.held()


Driver = WindowDriver | GroupedDriver


def start_driver(settings: StreamSettings, stream: str, dictionary: Dictionary | None = None) -> Driver:
    return (GroupedDriver if settings.group_fields else WindowDriver)(settings, stream, dictionary)
