"""Which source partitions have had no new record for the setting `idle`."""

from patternstream.pipeline.state.formats import Span
from patternstream.pipeline.windows.watermarks import NEVER

# A longer pause between checks means that this worker or the broker was away, and so may producers have been.
_LONGEST_PAUSE_SECONDS = 2


class UntimedDetector:
    """Finds the partitions that get only messages which tell no time, such as bad and null ones."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._runs: dict[int, tuple[float, float]] = {}  # when the first and the last of such messages came
        self._last_end: dict[int, tuple[int, float]] = {}  # an end offset to reach, and when it was seen

    def check(self, span: Span, end: int, now: float) -> bool:
        """Whether the span's partition is idle. It is not while it has a backlog, which may hold anything."""
        partition, offset = span.partition, span.end[0]
        if span.time.newest > -NEVER or span.start == span.end:
            self._runs.pop(partition, None)
            return False
        # After a silence a bad message may be the first of a producer that resumes, so it begins a new run.
        first_at, last_at = self._runs.get(partition, (now, now))
        first_at = first_at if now - last_at <= 2 * self._idle_seconds else now
        self._runs[partition] = first_at, now
        last_end, seen_at = self._last_end.get(partition, (0, -float("inf")))
        if offset >= last_end:
            self._last_end[partition] = end, now
        # It has been read to its end, or to where its end was a moment ago.
        keeps_up = offset >= end or (offset >= last_end and now - seen_at < _LONGEST_PAUSE_SECONDS)
        return keeps_up and now - first_at > self._idle_seconds


class IdleDetector:
    """Finds the partitions that get no messages at all, from their end offsets."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._ends: list[int] = []
        self._changed_at: list[float] = []
        self._checked_at = self._logged_at = -float("inf")
        self._logged: tuple[list[int], list[int]] = ([], [])
        self._all_were_idle = True
        self.is_settled = False  # every partition is idle, so checks may be far apart

    def check(self, ends: list[int], now: float, tells_log: bool = True) -> list[int] | None:
        """The idle partitions, if that is news to the log and this worker is the one to tell it."""
        was_away = now - self._checked_at > _LONGEST_PAUSE_SECONDS and not self.is_settled
        if was_away or len(ends) != len(self._ends):
            self._changed_at, self._all_were_idle = [now] * len(ends), True
        elif ends != self._ends:
            # A producer that resumes reaches its partitions one by one, so each must prove idle again.
            moves = zip(ends, self._ends, self._changed_at, strict=True)
            self._changed_at = [now if self._all_were_idle or new != old else at for new, old, at in moves]
            self._all_were_idle = False
        self._ends, self._checked_at = ends, now
        idle = [partition for partition, at in enumerate(self._changed_at) if now - at >= self._idle_seconds]
        self.is_settled = len(idle) == len(ends)
        self._all_were_idle |= self.is_settled
        if not tells_log:
            self._logged = [], []
            return None

        logged_idle, logged_ends = self._logged
        has_moved = ends != logged_ends and (
            len(idle) == len(ends) or now - self._logged_at >= self._idle_seconds
        )
        if not idle or (idle == logged_idle and not has_moved):
            return None
        self._logged, self._logged_at = (idle, ends), now
        return idle
