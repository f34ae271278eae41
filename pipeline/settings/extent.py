"""The settings `window` and `slide` as arithmetic: where windows end, and where each begins."""

from datetime import tzinfo
from typing import NamedTuple

from patternstream.pipeline.errors import require
from patternstream.pipeline.limits import EARLIEST_US, LATEST_US
from patternstream.pipeline.settings.durations import MONTH_US, duration_us, is_calendar, whole_months
from patternstream.pipeline.settings.wall_clock import (
    DAY_US,
    from_wall,
    month_of,
    months_earlier,
    start_of_month,
    to_wall,
    utc_offset,
)

_HOUR_US, _WEEK_US = DAY_US // 24, 7 * DAY_US
_FIRST_MONDAY_US = 4 * DAY_US
# Years that `datetime` can hold. No record lies near them, so a start that is cut there loses none.
_FIRST_DATE_US, _LAST_DATE_US = EARLIEST_US - 190 * 365 * DAY_US, LATEST_US + 190 * 365 * DAY_US


class Extent(NamedTuple):
    """A window's length and step: in microseconds if timed, else in records.

    With a `zone` they follow its calendar, and `length` and `slide` are only their usual sizes.

    >>> from zoneinfo import ZoneInfo
    >>> days = parse_extent("1d", "1d", ZoneInfo("Europe/Paris"))
    >>> end = days.end_after(1_774_785_600_000_000)  # noon on 29 March 2026, when the clocks went forward
    >>> (end - days.start_of(end)) / 3600e6
    23.0
    """

    timed: bool
    length: int
    slide: int
    zone: tzinfo | None = None
    length_months: int = 0
    slide_months: int = 0
    origin: int = 0  # a time on the wall clock at which a window ends

    def end_after(self, position: int) -> int:
        """The first end of a window that lies past this time or count."""
        if self.zone is None or not _FIRST_DATE_US < position < _LAST_DATE_US:
            return (position // self.slide + 1) * self.slide
        if _HOUR_US % self.slide == 0:  # so that an hour that is repeated has its windows too
            return position + self.slide - (position + utc_offset(position, self.zone)) % self.slide
        step = self._step_at(position)
        while (end := self._end_at(step)) <= position:
            step += 1
        return end

    def end_before(self, end: int) -> int:
        """The last end of a window that lies before this one."""
        if self.zone is None or not _FIRST_DATE_US < end < _LAST_DATE_US:
            return (end - 1) // self.slide * self.slide
        if _HOUR_US % self.slide == 0:
            return end - 1 - (end - 1 + utc_offset(end - 1, self.zone)) % self.slide
        step = self._step_at(end)
        while (earlier := self._end_at(step)) >= end:
            step -= 1
        return earlier

    def start_of(self, end: int, windows: int = 1) -> int:
        """Where so many windows begin, laid end to end, if the last of them ends here."""
        usual = end - windows * self.length
        if self.zone is None or not _FIRST_DATE_US + (end - usual) // 50 < usual < end < _LAST_DATE_US:
            return usual
        # Where the clock jumps at the end, as at midnight in some zones, the time before the jump counts.
        wall = min(to_wall(end, self.zone), to_wall(end - 1, self.zone) + 1)
        if self.length_months:
            return from_wall(months_earlier(wall, windows * self.length_months), self.zone)
        return from_wall(wall - windows * self.length, self.zone)

    def _step_at(self, time: int) -> int:
        assert self.zone
        wall = to_wall(time, self.zone)
        return (
            month_of(wall) // self.slide_months if self.slide_months else (wall - self.origin) // self.slide
        )

    def _end_at(self, step: int) -> int:
        assert self.zone
        wall = (
            start_of_month(step * self.slide_months) if self.slide_months else self.origin + step * self.slide
        )
        return from_wall(wall, self.zone)


def parse_extent(window: int | str, slide: int | str | None, zone: tzinfo) -> Extent:
    """Raises SettingsError."""
    timed = isinstance(window, str)
    require(
        slide is None or isinstance(slide, str) == timed,
        f"slide = {slide!r} and window = {window!r} differ in kind: make both counts or both durations",
    )
    length = duration_us("window", window) if isinstance(window, str) else window
    months, slide_months = whole_months("window", window), whole_months("slide", slide)
    usual_step = DAY_US if months else max(1, length // 10)
    step = duration_us("slide", slide) if isinstance(slide, str) else slide or usual_step
    require(length > 0, f"window = {window!r} is empty: make it longer")
    require(step > 0, f"slide = {slide!r} never moves: make it longer")
    # Beside days, a month is as short or as long as it can be, so that no time falls between two windows.
    shortest, longest = length, step
    if bool(months) != bool(slide_months):
        shortest, longest = length - 2 * months * DAY_US, step + slide_months * DAY_US
    remedy = "lower slide or raise window"
    require(longest <= shortest, f"slide = {slide!r} is above window = {window!r}: {remedy}")
    if not (is_calendar(window) or is_calendar(slide)):
        return Extent(timed, length, step)
    is_weekly = step % _WEEK_US == 0 or (
        length % _WEEK_US == 0 == length % step and length != months * MONTH_US
    )
    return Extent(timed, length, step, zone, months, slide_months, _FIRST_MONDAY_US * is_weekly)
