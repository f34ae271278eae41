"""Dates in the local formats that spreadsheets write. An ambiguous column is an error, never a guess."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from itertools import repeat
from operator import contains
from typing import Any, NoReturn

import numpy as np
from dateutil import parser, tz
from msgspec.structs import replace

from patternstream.pipeline.decoding.fields import types_of
from patternstream.pipeline.decoding.times import UNREADABLE, parse_times
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Floats
from patternstream.pipeline.settings import StreamSettings

_DATE_AND_TIME = re.compile(r"(.*?)(?:(?:T|,? +(?:at +)?)(\d{1,2}:\d\d.*))?", re.DOTALL)
_THREE_NUMBERS = re.compile(r"(?<!\d)(\d{1,2})([-/. ]+)(\d{1,2})[-/. ]+(\d{4}|\d{2})(?!\d)")
# dateutil fills what a text lacks from a default, so a date is complete if two defaults give one result.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_LONGEST_TEXT = 100


def parse_date_column(values: Sequence[Any], settings: StreamSettings) -> Floats:
    """As `parse_times`, plus local formats. Give the whole column, which shows if day or month is first."""
    times = parse_times(values, settings)
    texts = (
        values if types_of(values) == {str} else [str(each) for each in values if isinstance(each, int | str)]
    )
    digits = list(filter(str.isdecimal, texts))
    if len(digits) > 1 and 8 in map(len, digits) and not (settings.time_unit or settings.time_format):
        # Some numbers of eight digits look like dates. They are so only if most of the column's do.
        as_dates = parse_times([text if len(text) == 8 else "?" for text in digits], settings)
        if 2 * np.isfinite(as_dates).sum() <= len(digits):
            return parse_times(values, replace(settings, time_unit="s"))
    unread = np.flatnonzero(times == UNREADABLE).tolist()
    rows = [row for row in unread if isinstance(values[row], str) and len(values[row]) < _LONGEST_TEXT]
    if settings.time_format or not rows:
        return times
    parts = [_split(values[row]) for row in rows]
    date_of = cache(partial(_iso_date, _day_comes_first([date for date, _ in parts])))
    clock_of = cache(_iso_time_of_day)
    times[rows] = parse_times([f"{date_of(date)}T{clock_of(clock)}" for date, clock in parts], settings)
    return times


def are_iso_dates(values: Sequence[Any], settings: StreamSettings) -> bool:
    """Whether each can be read by itself, with no look at the rest of its column."""
    if types_of(values) != {str} or not all(map(contains, values, repeat("-"))):
        return False
    return bool(
        np.isfinite(parse_times(values[:1], settings)).all()
        and np.isfinite(parse_times(values, settings)).all()
    )


def _split(text: str) -> tuple[str, str]:
    match = _DATE_AND_TIME.fullmatch(" ".join(text.split()))
    assert match
    return match[1], match[2] or "00:00"


def _day_comes_first(dates: list[str]) -> bool:
    numeric = [match for date in dict.fromkeys(dates) if (match := _THREE_NUMBERS.search(date))]
    day_first = next((match for match in numeric if 12 < int(match[1]) <= 31 and int(match[3]) <= 12), None)
    month_first = next((match for match in numeric if 12 < int(match[3]) <= 31 and int(match[1]) <= 12), None)
    if day_first and month_first:
        _ask_for_format(day_first, f"{day_first[0]} has the day first and {month_first[0]} the month")
    unclear = next((match for match in numeric if int(match[1]) != int(match[3])), None)
    if unclear and not (day_first or month_first):
        _ask_for_format(unclear, f"{unclear[0]} may have the day or the month first, and no other date tells")
    if day_first and all(len(match[4]) == 2 and 1 <= int(match[4]) <= 31 for match in numeric):
        _ask_for_format(day_first, f"{day_first[0]} may have the day or the year first")
    return day_first is not None


def _ask_for_format(example: re.Match[str], ambiguity: str) -> NoReturn:
    pattern = example[2].join(["%d", "%m", "%Y" if len(example[4]) == 4 else "%y"])
    remedy = f'set `time_format`, such as "{pattern}", with " %H:%M" if times follow'
    raise InputError(f"the date {ambiguity}: {remedy}")


def _iso_date(day_first: bool, text: str) -> str:
    # dateutil would apply `dayfirst` to 2015/03/04 too.
    day_first = day_first and bool(_THREE_NUMBERS.search(text))
    try:
        one, other = (parser.parse(text, default=d, dayfirst=day_first, ignoretz=True) for d in _DEFAULTS)
    except ValueError, OverflowError:
        return "?"
    return one.date().isoformat() if one == other and one == datetime(*one.timetuple()[:3]) else "?"


def _iso_time_of_day(text: str) -> str:
    if len(text) <= len("23:59:59") and text.replace(":", "").isdigit():
        return text if text[2] == ":" else f"0{text}"
    try:
        # dateutil reads GMT+2 as POSIX does, as two hours west.
        moment = parser.parse(re.sub(r"(GMT|UTC)(?=[+-])", "", text), default=_DEFAULTS[0], tzinfos=_zone)
    except ValueError, OverflowError:
        return "?"
    return moment.timetz().isoformat() if moment.date() == _DEFAULTS[0].date() else "?"


def _zone(name: str | None, offset: int | None) -> Any:
    if offset is None and name:
        raise ValueError("an abbreviation such as CST names several zones")
    return None if offset is None else tz.tzoffset(None, offset)
