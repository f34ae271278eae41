"""The comparisons of `where`, parsed and never evaluated as code."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from patternstream.pipeline.errors import SettingsError

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_COMPARISON = re.compile(r"\s*([^=!<>]+?)\s*(==|!=|<=|>=|<|>|=)\s*(\"[^\"]*\"|'[^']*'|[^=!<>]+?)\s*")
_MEMBERSHIP = re.compile(r"\s*([^=!<>]+?)\s+(not\s+)?in\s+[\[(]?(.+?)[\])]?\s*", re.IGNORECASE)
_MEMBER = re.compile(r"\s*(\"[^\"]*\"|'[^']*'|[^,]*?)\s*(?:,|$)")
_LOCAL = re.compile(r"\d{1,2}([-/.])\d{1,2}\1\d{2,4}.*|-?[\d.]+,[\d,.]+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(value: object) -> str:
    """A value as JSON would write it, so that `true` and "true" compare equal."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _normalize_time(text: str) -> str:
    """Replace the T of an ISO 8601 time by a space, so that both forms compare equal."""
    return f"{text[:10]} {text[11:]}" if _ISO_TIME.match(text) else text


def _as_number(text: str) -> int | float | None:
    if not _NUMBER.fullmatch(text):
        return None
    # Long ids differ in digits that a float would drop.
    return int(text) if text.isdigit() and len(text) < 100 else float(text)


def _as_time(text: str, zone: tzinfo) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if _ISO_DATE.match(text) else None
    except ValueError:
        return None
    if moment and not 1 < moment.year < 9999:
        return moment.replace(
            year=moment.year + (1 if moment.year == 1 else -1), tzinfo=UTC
        )  # so that any zone can hold it
    return moment and moment.replace(tzinfo=moment.tzinfo or zone)


def _microseconds(moment: datetime) -> int:
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


class Condition(NamedTuple):
    """A comparison of one field with a constant. `number` is set if the constant is numeric and unquoted."""

    field: str
    compare: Callable[[Any, Any], bool]
    text: str
    number: int | float | None
    members: tuple[Condition, ...] = ()  # for `in` and `not in`, whose `compare` is == and !=
    zone: tzinfo = UTC  # of times that state none

    @property
    def is_temporal(self) -> bool:
        return _as_time(self.text, self.zone) is not None or any(each.is_temporal for each in self.members)

    def holds_at(self, times: Any) -> Any:
        """For a time in microseconds since 1970, or an array of them. Each constant must be a time."""
        if self.members:
            return self.compare(sum(member.holds_at(times) for member in self.members) > 0, True)
        constant = _as_time(self.text, self.zone)
        assert constant
        is_day = len(self.text) == len("2000-01-01")  # with all its moments
        first = _microseconds(constant)
        end = _microseconds(constant + timedelta(days=1)) if is_day else first + 1
        return self.compare(1 * (times >= end) - 1 * (times < first), 0)

    def holds(self, value: object) -> bool | None:
        """Numbers compare as numbers, times as times, and all else as text.

        A list passes if any element does. None if the constant is a number or a date, and the value cannot
        be put in order with it.
        """
        if isinstance(value, list):
            outcomes = set(map(self.holds, value))
            return True if True in outcomes else None if None in outcomes else False
        if self.members:
            return self.compare(any(member.holds(value) for member in self.members), True)
        if isinstance(value, bool) and self.number is None:
            return self.compare(as_text(value), self.text.lower())
        text = _normalize_time(as_text(value))
        if self.number is not None and (number := _as_number(text.strip())) is not None:
            return self.compare(number, self.number)
        if (constant := _as_time(self.text, self.zone)) and (moment := _as_time(text, self.zone)):
            return bool(self.holds_at(_microseconds(moment)))
        if self.compare not in (operator.eq, operator.ne):
            if value is None or value != value or (value == "" and self.number is not None):
                return False  # a missing value is in no order
            if self.number is not None or constant:
                return None
        return self.compare(text, self.text)


def parse_condition(text: str, zone: tzinfo = UTC) -> Condition:
    """Parse one comparison such as "Quantity > 0" or "type in view, cart", or raise SettingsError."""
    if match := _COMPARISON.fullmatch(text):
        return _condition(match[1], _OPERATORS[match[2]], match[3])._replace(zone=zone)
    match = _MEMBERSHIP.fullmatch(text)
    if not match or not (values := sorted(filter(None, set(_MEMBER.findall(match[3]))))):
        raise SettingsError(
            f'where = {text!r} is not one comparison: write it like "Quantity > 0", "type == purchase" or '
            '"type in view, cart", and list several to require them all'
        )
    members = tuple(_condition(match[1], operator.eq, value)._replace(zone=zone) for value in values)
    return Condition(match[1], operator.ne if match[2] else operator.eq, f"one of {values}", None, members)


def _condition(field: str, compare: Callable[[Any, Any], bool], value: str) -> Condition:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return Condition(field, compare, _normalize_time(value[1:-1]), None)
    if compare not in (operator.eq, operator.ne) and _LOCAL.fullmatch(value):
        raise SettingsError(
            f"where compares {field} with {value}: write a date like 2024-06-01, and a number like 1200.5"
        )
    return Condition(field, compare, _normalize_time(value), _as_number(value))


def equals(field: str, text: str) -> Condition:
    """The condition `field == text`."""
    return Condition(field, operator.eq, _normalize_time(text), _as_number(text))
