"""A stream's moving window: records in any order go in, and reports come out in order."""

from collections.abc import Iterator, Sequence

import numpy as np

from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.engine import Engine, Shown, WindowMetadata
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.sweeping import Sweeper
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports import Report
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.windows.assigners import (
    CountAssigner,
    Position,
    TimeAssigner,
    WindowAssigner,
)
from patternstream.pipeline.windows.baseline import Baseline
from patternstream.pipeline.windows.merging import Merged, merge, rejoin
from patternstream.pipeline.windows.rejections import rejections_of
from patternstream.pipeline.windows.reorder_buffer import ReorderBuffer
from patternstream.pipeline.windows.runs import first_run_name, report_id
from patternstream.pipeline.windows.watermarks import NEVER, EventTime
from patternstream.pipeline.windows.window_buffer import WindowBuffer

Output = Report | Rejection
# For the window of one group: its name, its stream's run, and an engine.
Member = tuple[str, str, Engine]

_NO_ROWS, _NO_RECORDS = np.empty(0, np.int64), Records.empty()


class WindowDriver:
    """Moves the window of a Kafka stream, a file or a Python caller: `add` records, then `advance`.

    It has no clock. Records wait in the reorder buffer until the watermark makes their window final, and
    then move to the window buffer, which the engine mines.
    """

    def __init__(
        self,
        settings: StreamSettings,
        stream: str,
        dictionary: Dictionary | None = None,
        position: Position | None = None,
        member: Member | None = None,
    ) -> None:
        self.settings, self.stream = settings, stream
        self.dictionary = dictionary or Dictionary.empty()
        self.position = position or Position()
        self.group: str | None
        self.group, self.run, self.engine = member or (
            None,
            first_run_name(settings),
            KINDS[settings.kind].start_engine(settings, self.dictionary),
        )
        extent = settings.extent
        self.window_buffer = WindowBuffer(0 if extent.timed or member else extent.length)
        self.reorder_buffer, self.baseline = ReorderBuffer(), Baseline(settings)
        self.muted = False  # move, but mine nothing: these reports were published before
        self.muted_before = -NEVER  # the same, for the final windows that end before this
        self._sweeper = None if member else Sweeper(self.dictionary)
        self._assigner: WindowAssigner = (
            TimeAssigner(extent, self.position)
            if extent.timed
            else CountAssigner(extent, self.position, settings.stride, settings.rejoins)
        )

    def add(self, records: Records) -> list[Rejection]:
        """Take records in the codes of `dictionary`. Returns those that are too late."""
        is_late = records.time < self._assigner.late_before()
        late = []
        if is_late.any():
            late = rejections_of(records.take(np.flatnonzero(is_late)), Reason.LATE, self.dictionary)
            records = records.take(np.flatnonzero(~is_late))
        if len(records):
            self.position.read += int(records.merged.sum())
            self.reorder_buffer.put(records)
        if self._sweeper:
            self._sweeper.sweep_if_due(self.held)
        return late

    def advance(self, time: EventTime) -> Iterator[Output]:
        """The reports that are due, and the records that would overfill a basket or event. Read them all."""
        position = self.position
        self.see(time.newest)
        yield from self._close_windows(time.watermark)
        if not (time.idle and self.has_news):
            return
        if self._has_newer() or position.read_when_reported is None:
            position.read_when_reported = position.read
            if not self.muted:
                yield self.provisional()

    def see(self, newest: int) -> None:
        """The newest time goes back if it proves to be a stray, but never into a window that is final."""
        self.position.newest = max(newest, self._assigner.final_until())

    @property
    def has_news(self) -> bool:
        """Whether records have come since the last provisional report."""
        return self.position.read_when_reported != self.position.read

    def release_caches(self) -> None:
        """Free what is kept only for speed. The next report is mined from scratch."""
        self.engine.release_caches()
        self.window_buffer.forget_shown()
        self.baseline.forget_shown()

    def due_at(self) -> int:
        return self._assigner.due_at(self.reorder_buffer)

    def needed_until(self) -> int:
        """The window's end from which on no report can depend on what it holds; NEVER until it is empty."""
        extent, end = self.settings.extent, self.position.next_end
        if not extent.timed or end is None or len(self.window_buffer) or len(self.reorder_buffer):
            return NEVER
        if not self.position.was_empty:
            return NEVER
        spare = (self.settings.baseline + 1) * extent.length if len(self.baseline) else 0
        return extent.end_after(end + spare) if spare else extent.end_before(end)

    def is_due(self, watermark: int) -> bool:
        """Whether this watermark may make the next window final."""
        return self._assigner.is_due(self.reorder_buffer, watermark - (self.settings.basket_gap_us or 0))

    def surplus(self, watermark: int) -> tuple[int, int]:
        """The time from which records are not needed for the next window, and how many such records wait."""
        return self._assigner.surplus(self.reorder_buffer, watermark)

    def _has_newer(self) -> bool:
        return self.reorder_buffer.count_before(self._assigner.open_until()) > 0

    def _close_windows(self, watermark: int) -> Iterator[Output]:
        gap_us = self.settings.basket_gap_us
        horizon = watermark - (gap_us or 0)
        if not self.is_due(watermark):
            return
        rows, overflowing = merge(
            self.reorder_buffer.take_before(watermark), self.settings, gap_us, self.dictionary
        )
        yield from rejections_of(overflowing, Reason.TOO_MANY_ITEMS, self.dictionary)
        ready, used = int(np.searchsorted(rows.time, horizon)), 0
        while final := self._assigner.next_final(rows[used:ready], horizon):
            end, count = final
            yield from self._close(rows[used : used + count], end)
            used += count
        if used < len(rows):
            self.reorder_buffer.put(rows[used:].copy())

    def provisional(self) -> Report:
        """The window that holds the newest record, as it stands. Its records go on waiting."""
        waiting = merge(
            self.reorder_buffer.all(), self.settings, self.settings.basket_gap_us, self.dictionary
        ).records
        rows, entering = self._sampled(waiting[: np.searchsorted(waiting.time, self._assigner.open_until())])
        end = self._assigner.open_end(entering)
        returning, (rows, _) = self._rejoined(rows, end)
        untouched = min([self._assigner.first_moved(self.window_buffer, rows), *returning[:1].tolist()])
        moved = self.window_buffer.rows(untouched).copy()
        self.window_buffer.remove(returning)
        report = self._report(
            self._assigner.insert(self.window_buffer, rows, entering, end), end, final=False
        )
        self.window_buffer.retract(untouched)
        self.window_buffer.append(moved)
        return report

    def last_report(self, idle: bool) -> Report | None:
        """The window of the last report, mined again. It is not final, so it changes no later report."""
        if idle and self._has_newer():
            return self.provisional()
        if self.position.next_end is None or not len(self.window_buffer):
            return None
        return self._report(
            self.window_buffer.start, self.settings.extent.end_before(self.position.next_end), False
        )

    @property
    def nbytes(self) -> int:
        return sum(records.nbytes for records in self.held())

    @property
    def waiting(self) -> int:
        return len(self.reorder_buffer)

    @property
    def records_held(self) -> int:
        return len(self.window_buffer) + len(self.reorder_buffer) + len(self.baseline)

    def held(self) -> list[Records]:
        return [
            self.window_buffer.rows(),
            self.window_buffer.retracted,
            *self.reorder_buffer.chunks,
            *self.baseline.held(),
        ]

    def _sampled(self, rows: Records) -> tuple[Records, int]:
        """The rows that `sample_every` lets in, and how many places in a count window they take."""
        stride = self.settings.stride
        if stride == 1:
            return rows, len(rows)
        chosen = np.arange(-self.position.consumed % stride, len(rows), stride)
        if self.settings.rejoins:  # by id, so that all the parts of a basket are in or out together
            by_id = np.flatnonzero(self.dictionary.ids.hashes[rows.id_code] % np.uint64(stride) == 0)
            return rows.take(by_id), len(chosen)
        return rows.take(chosen), len(chosen)

    def _rejoined(self, rows: Records, end: int) -> tuple[Longs, Merged]:
        """The rows of the window buffer whose ids return in `rows`, and `rows` joined with them."""
        if not self.settings.rejoins:
            return _NO_ROWS, Merged(rows, _NO_RECORDS)
        first = self._assigner.first_joinable(self.window_buffer, end)
        returning, joined = rejoin(self.window_buffer.rows(first), rows, self.settings, self.dictionary)
        return first + returning, joined

    def _close(self, rows: Records, end: int) -> list[Output]:
        sampled, entering = self._sampled(rows)
        returning, (joined, overflowing) = self._rejoined(sampled, end)
        outputs: list[Output] = [*rejections_of(overflowing, Reason.TOO_MANY_ITEMS, self.dictionary)]
        self.window_buffer.remove(returning)
        first = self._assigner.insert(self.window_buffer, joined, entering, end)
        position, is_muted = self.position, self.muted or end < self.muted_before
        if position.since is None:
            position.since = self.settings.extent.end_before(end)
        baseline = []
        if self.settings.baseline:
            baseline = self.baseline.move(self.window_buffer.rows(self.window_buffer.start, first), end)
        if is_muted or not self.baseline.is_full(end, position.since):
            self.baseline.forget_shown()
            baseline = []
        if is_muted:
            self.window_buffer.forget_shown()
        else:
            outputs.append(self._report(first, end, True, baseline))
        self.window_buffer.expire(first)
        position.next_end, position.was_empty = (
            self.settings.extent.end_after(end),
            not len(self.window_buffer),
        )
        position.entered += entering
        position.read_when_reported = position.read_when_reported or 0
        position.consumed += len(rows)
        return outputs

    def _report(self, first: int, end: int, final: bool, baseline: Sequence[Shown] = ()) -> Report:
        window, change = self.window_buffer.show(first)
        name, start_time, end_time = self._assigner.describe(window, end)
        metadata = WindowMetadata(
            id=report_id(self.stream, self.run, self.group, name)
            + ("" if final else f"+{self.position.read}"),
            stream=self.stream,
            final=final,
            start=start_time,
            end=end_time,
            records=len(window) if self.settings.basket_gap_us is None else int(window.merged.sum()),
            position=end,
            group=self.group,
        )
        return self.engine.report(window, change, metadata, baseline)
