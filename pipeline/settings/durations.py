"""Durations such as "15m" or "1h30m"."""

import re
from decimal import Decimal

from patternstream.pipeline.errors import require

SECOND_US = 1_000_000
MONTH_US = 30 * 86_400 * SECOND_US  # except as a window or a slide, which follow the calendar
_UNITS_US = {
    "ms": 1_000,
    "s": SECOND_US,
    "m": 60 * SECOND_US,
    "h": 3_600 * SECOND_US,
    "d": 86_400 * SECOND_US,
    "w": 604_800 * SECOND_US,
    "mo": MONTH_US,
}
_LONGEST_US = 36_525 * _UNITS_US["d"]
_TERM = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|mo|[smhdw])\s*")


def duration_us(key: str, text: str) -> int:
    """A duration in microseconds. If it is invalid, the SettingsError names the setting `key`."""
    if text == "0":
        return 0
    require(
        text and not _TERM.sub("", text),
        f"{key} = {text!r} is not a duration: write a number and a unit (ms, s, m, h, d, w or mo), "
        'like "15m"',
    )
    total = int(sum(Decimal(number) * _UNITS_US[unit] for number, unit in _TERM.findall(text)))
    require(total <= _LONGEST_US, f"{key} = {text!r} is over 100 years: shorten it")
    return total


def is_calendar(value: int | str | None) -> bool:
    """Whether it is a duration in whole days, weeks or months."""
    terms = _TERM.findall(value) if isinstance(value, str) else []
    return bool(terms) and all(
        unit in ("d", "w", "mo") and Decimal(number) % 1 == 0 for number, unit in terms
    )


def whole_months(key: str, value: int | str | None) -> int:
    """0 unless it is a duration in months. Months differ in length, so they do not mix with other units."""
    if not (isinstance(value, str) and "mo" in value):
        return 0
    months = duration_us(key, value) // MONTH_US
    require(
        is_calendar(value) and len(_TERM.findall(value)) == 1,
        f'{key} = {value!r} is not whole months: write it like "3mo", or in days',
    )
    return months
