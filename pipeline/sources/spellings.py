"""A table's numbers and dates for `where`, each read by one rule for its whole column."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import types_of
from patternstream.pipeline.decoding.times import iso_time
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.sources.dates import parse_date_column

_PLAIN = re.compile(r"\d{4}-\d\d-\d\d.*|[+-]?(?!\d{1,3}\.\d{3}$)\d*\.?\d*([eE][+-]?\d+)?")
_ORNAMENTS = re.compile(r"[\s'’$€£¥₹]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF)(?![A-Za-z])")
_STYLES = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?"),
}


class TestedColumn:
    """`every_value` gives all the column's distinct values. It is called only if one needs a rule."""

    def __init__(
        self, field: str, settings: StreamSettings, every_value: Callable[[], Collection[Any]], separator: str
    ) -> None:
        conditions = [
            one for each in settings.conditions if each.field == field for one in each.members or (each,)
        ]
        self._numeric = [each for each in conditions if each.number is not None]
        self._is_temporal = any(each.is_temporal for each in conditions)
        self._field, self._settings, self._every_value, self._separator = (
            field,
            settings,
            every_value,
            separator,
        )

    def read(self, values: Sequence[Any]) -> Sequence[Any]:
        """The values, with numbers and dates as JSON would spell them."""
        if not (self._numeric or self._is_temporal):
            return values
        if self._numeric and bool in types_of(values):  # as pandas compares them
            values = [int(value) if isinstance(value, bool) else value for value in values]
        if all(map(_PLAIN.fullmatch, [value for value in values if isinstance(value, str)])):
            return values
        plain = self._plain
        return [plain.get(value, value) if isinstance(value, str) else value for value in values]

    @cached_property
    def _plain(self) -> dict[str, str]:
        texts = sorted(value for value in self._every_value() if isinstance(value, str) and value)
        if self._is_temporal:
            times = parse_date_column(texts, self._settings)
            return {
                text: iso_time(int(time))
                for text, time in zip(texts, times, strict=True)
                if np.isfinite(time)
            }
        point, comma = (
            {text: number for text in texts if (number := _as_plain(text, mark))} for mark in _STYLES
        )
        if len(point) != len(comma):
            return max(point, comma, key=len)
        # No value tells which mark is the decimal one. A file with commas between its cells uses the point.
        for text in () if self._separator != ";" else point.keys() & comma.keys():
            if any(each.holds(point[text]) != each.holds(comma[text]) for each in self._numeric):
                raise InputError(
                    f"{text} in {self._field} may be {point[text]} or {comma[text]}, and nothing tells: "
                    "save the column with two decimals, or with no mark between thousands"
                )
        return point


def _as_plain(text: str, decimal_mark: str) -> str | None:
    text = _ORNAMENTS.sub("", text).replace("−", "-")
    text = f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text  # as accounts write a negative number
    if not (_STYLES[decimal_mark].fullmatch(text) and any(map(str.isdigit, text))):
        return None
    return text.replace("," if decimal_mark == "." else ".", "").replace(",", ".")
