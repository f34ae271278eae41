"""Conversions between instants and a zone's wall clock, both in microseconds since 1970.

Neither ever runs backwards, so windows keep their order when daylight saving time begins or ends.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo

DAY_US = 86_400_000_000
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


def _local(instant: int, zone: tzinfo) -> datetime:
    return (_EPOCH + instant * _MICROSECOND).replace(tzinfo=UTC).astimezone(zone)


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _MICROSECOND


def utc_offset(instant: int, zone: tzinfo) -> int:
    return _offset(_local(instant, zone))


def _transition(earliest: int, latest: int, zone: tzinfo) -> int:
    """The instant between these two at which the zone's offset changes."""
    after = utc_offset(latest, zone)
    return earliest + bisect_left(range(earliest, latest), True, key=lambda at: utc_offset(at, zone) == after)


def to_wall(instant: int, zone: tzinfo) -> int:
    """While an hour is repeated, the clock stands at that hour's end."""
    local = _local(instant, zone)
    if not local.fold:
        return instant + _offset(local)
    before = _offset(local.replace(fold=0))
    return _transition(instant - before + _offset(local), instant, zone) + before


def from_wall(wall: int, zone: tzinfo) -> int:
    """A time that comes twice is its first occurrence. One that is skipped is the moment of the skip."""
    local = (_EPOCH + wall * _MICROSECOND).replace(tzinfo=zone)
    first, second = wall - _offset(local), wall - _offset(local.replace(fold=1))
    return first if first <= second else _transition(second, first, zone)


def month_of(wall: int) -> int:
    """In months since January 1970."""
    moment = _EPOCH + wall * _MICROSECOND
    return 12 * (moment.year - 1970) + moment.month - 1


def start_of_month(month: int) -> int:
    year, month = divmod(month, 12)
    return (datetime(1970 + year, month + 1, 1) - _EPOCH) // _MICROSECOND


def months_earlier(wall: int, months: int) -> int:
    """A day that the earlier month lacks, such as 30 February, is the end of that month."""
    month = month_of(wall)
    same_day = start_of_month(month - months) + wall - start_of_month(month)
    return min(same_day, start_of_month(month - months + 1))
