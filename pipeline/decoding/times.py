"""Parsing of event times into microseconds since 1970."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import repeat
from operator import attrgetter, contains, sub
from types import NoneType
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import TypedColumn, map_catching, types_of
from patternstream.pipeline.jit import Floats
from patternstream.pipeline.limits import EARLIEST_US, LATEST_US
from patternstream.pipeline.settings import StreamSettings

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Epochs from each of these on are in the next unit: milliseconds, microseconds, nanoseconds.
_NEXT_UNIT_FROM, _UNITS_US = (1e11, 1e14, 1e17), np.array([1e6, 1e3, 1, 1e-3])
_EPOCH_TEXT = re.compile(r"(?!\d{8}$)-?\d+(\.\d*)?", re.ASCII)  # eight digits are a date
_NUMBER_TEXT = re.compile(r"-?\d+(\.\d*)?", re.ASCII)
_ZONE_NAME = re.compile(
    r"(?:(?<=Z)|(?<=[+-]\d\d:\d\d))\[[\w/+-]{1,40}\]$"
)  # as Java writes it, after the offset
_DATE_IN_UTC = re.compile(r"^(\d{4}-\d\d-\d\d)Z$")

MISSING = np.nan
UNREADABLE = np.inf


def iso_time(microseconds: int) -> str:
    """A time as ISO 8601 in UTC, as reports show it."""
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")


def parse_times(values: Sequence[Any], settings: StreamSettings) -> Floats:
    """Whole microseconds, MISSING or UNREADABLE for each value. A double holds them exactly until 2255."""
    if not isinstance(values, TypedColumn):
        return _parse_times(values, settings)
    if values.times is None:
        values.times = _parse_times(values, settings)
    return values.times.copy()


def _parse_times(values: Sequence[Any], settings: StreamSettings) -> Floats:
    types = types_of(values)
    if len(types) > 1:
        times = np.empty(len(values))
        for value_type in types:
            rows = [row for row, value in enumerate(values) if type(value) is value_type]
            times[rows] = parse_times([values[row] for row in rows], settings)
        return times
    value_type = next(iter(types), type(None))
    if value_type is type(None):
        return np.full(len(values), MISSING)
    if value_type is dict:  # as MongoDB exports a time
        return parse_times([_mongo_time(value) for value in values], settings)
    if issubclass(value_type, str) or (value_type is int and settings.time_format):
        times = _from_texts(list(map(str.strip, values if value_type is str else map(str, values))), settings)
    elif value_type is not bool and issubclass(value_type, int | float | np.integer | np.floating):
        times = _from_numbers(values, settings)
    elif issubclass(value_type, date | np.datetime64):
        times = _parse_with(list(map(str, values)), datetime.fromisoformat, settings)
    else:
        return np.full(len(values), UNREADABLE)
    times[~((times >= EARLIEST_US) & (times <= LATEST_US))] = UNREADABLE
    return times.round()


def _microseconds(moments: list[datetime], zone: tzinfo) -> Floats:
    """Since 1970. A moment with no offset is in `zone`."""
    zones = set(map(type, map(attrgetter("tzinfo"), moments)))
    if NoneType not in zones:
        elapsed = list(map(sub, moments, repeat(_EPOCH), strict=False))
    elif len(zones) == 1:
        on_the_wall = map(sub, moments, repeat(_EPOCH.replace(tzinfo=None)), strict=False)
        elapsed = list(map(sub, on_the_wall, map(zone.utcoffset, moments), strict=True))
    else:
        elapsed = [each.replace(tzinfo=each.tzinfo or zone) - _EPOCH for each in moments]
    # `total_seconds` would take twice as long as all the rest.
    days, seconds, rest = (
        np.fromiter(map(attrgetter(part), elapsed), np.int64, len(elapsed))
        for part in ("days", "seconds", "microseconds")
    )
    return ((days * 86_400 + seconds) * 10**6 + rest).astype(np.float64)


def _mongo_time(value: dict[str, Any]) -> Any:
    inner = value.get("$date", ())
    return str(inner.get("$numberLong")) if isinstance(inner, dict) else () if inner is None else inner


def _from_numbers(values: Sequence[Any], settings: StreamSettings) -> Floats:
    try:
        numbers: Floats = np.array(values, np.int64 if types_of(values) == {int} else np.float64).astype(
            np.float64
        )
    except OverflowError:
        numbers = np.array(map_catching(float, values, (OverflowError,), UNREADABLE)[0])
    numbers = numbers.clip(-1e30, 1e30)
    units = np.full(
        len(numbers), settings.time_unit_us or _UNITS_US[np.searchsorted(_NEXT_UNIT_FROM, numbers, "right")]
    )
    times: Floats = numbers * units
    # A double cannot hold nanoseconds, and rounding them could pass into the next microsecond.
    for row in np.flatnonzero((units < 1) & (abs(numbers) < 1e20)).tolist():
        with suppress(ValueError):
            times[row] = int(values[row]) // 1000
    # As milliseconds these would lie after the year 2500, so they spell a date and a time.
    if not settings.time_unit and len(rows := np.flatnonzero((numbers >= 1970e10) & (numbers < 2100e10))):
        texts = [f"{digits[:8]}T{digits[8:]}" for digits in map(str, numbers[rows].astype(np.int64).tolist())]
        dates = _parse_with(texts, datetime.fromisoformat, settings)
        times[rows] = np.where(np.isfinite(dates), dates, times[rows])
    return times


def _from_texts(texts: list[str], settings: StreamSettings) -> Floats:
    if not (time_format := settings.time_format):
        return _from_iso_or_epoch(texts, settings)
    distinct = list(set(texts))  # strptime is slow, and such times repeat
    parsed = _parse_with(distinct, lambda text: datetime.strptime(text, time_format), settings)
    times = np.fromiter(map(dict(zip(distinct, parsed.tolist(), strict=True)).get, texts), np.float64)
    if len(rows := np.flatnonzero(times == UNREADABLE)):
        times[rows] = _from_iso_or_epoch([texts[row] for row in rows], settings)
    return times


def _from_iso_or_epoch(texts: list[str], settings: StreamSettings) -> Floats:
    times = _parse_with(texts, datetime.fromisoformat, settings)
    if len(unread := np.flatnonzero(times == UNREADABLE)):
        plainer = [_DATE_IN_UTC.sub(r"\1T00Z", _ZONE_NAME.sub("", texts[row])) for row in unread.tolist()]
        times[unread] = _parse_with(plainer, datetime.fromisoformat, settings)
    # A number is an epoch time, although `fromisoformat` would read some runs of 13 digits as dates.
    number = _NUMBER_TEXT if settings.time_unit else _EPOCH_TEXT
    if not all(map(contains, texts, repeat(":"))) and any(map(number.fullmatch, texts)):
        rows = [row for row, text in enumerate(texts) if number.fullmatch(text)]
        times[rows] = _from_numbers([texts[row] for row in rows], settings)
    return times


def _parse_with(texts: list[str], parse: Callable[[str], datetime], settings: StreamSettings) -> Floats:
    parsed, failures = map_catching(parse, texts, (ValueError, re.error), _EPOCH)
    times = _microseconds(parsed, settings.zone)
    times[list(failures)] = UNREADABLE
    return times
