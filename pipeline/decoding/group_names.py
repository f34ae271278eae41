"""The name of each record's group, from the fields of `group_by`."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from types import NoneType
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.dictionary_encoding import IGNORED, SCALAR, encode_rows
from patternstream.pipeline.decoding.fields import by_value, is_missing, types_of
from patternstream.pipeline.jit import Bools, Ints
from patternstream.pipeline.records.columns import NO_GROUP
from patternstream.pipeline.records.vocabulary import Vocabulary
from patternstream.pipeline.reports.text import itemset_text
from patternstream.pipeline.settings.conditions import as_text

_JOINED_PART = re.compile(r'((?:"[^"]*")+|[^,]+)(?:, |\Z)')
# Other numbers keep their text: "007" may be a code, and "1.10" is a later version than "1.1".
_SPELLED_MANY_WAYS = re.compile(
    r"(?P<whole>-?\d+)\.0+"
    r"|(?P<day>\d{4}-\d\d-\d\d)[T ](?P<time>\d\d:\d\d:\d\d)(?P<fraction>\.\d+)?(?P<zone>Z|[+-][\d:]+)?"
)


def group_codes(columns: Sequence[Sequence[Any]], wanted: Bools, groups: Vocabulary) -> Ints:
    """NO_GROUP where a row is not wanted, or has a list, an object or too long a text for a value."""
    texts = [by_value(_texts, column) for column in columns]
    names = texts[0] if len(texts) == 1 else list(map(cache(_joined), zip(*texts, strict=True)))
    starts, codes, _ = encode_rows(names, np.where(wanted, SCALAR, IGNORED).astype(np.uint8), groups)
    if len(codes) == len(wanted):
        return codes
    found = np.full(len(wanted), NO_GROUP, np.int32)
    found[np.diff(starts) > 0] = codes
    return found


def absent_fields(fields: Sequence[str], groups: Vocabulary) -> list[str]:
    """Those of `group_by` that have no value in any group, and so are probably misspelt."""
    if not fields:
        return []
    names = groups.names(np.arange(groups.code_limit, dtype=np.int32))
    values = [[name] if len(fields) == 1 else _JOINED_PART.findall(name) for name in names if name]
    empty = "" if len(fields) == 1 else '""'
    return [field for n, field in enumerate(fields) if names and all(each[n] == empty for each in values)]


def _joined(parts: tuple[str | None, ...]) -> str | None:
    return None if None in parts else itemset_text(map(str, parts)) if any(parts) else ""


def _texts(values: Sequence[Any]) -> Sequence[str | None]:
    types = types_of(values)
    if not types <= {str, int, NoneType}:
        return list(map(group_name, values))
    distinct = set(values)
    if types <= {str} and not any(map(_SPELLED_MANY_WAYS.fullmatch, distinct)):
        return values
    return list(map({value: group_name(value) for value in distinct}.__getitem__, values))


def group_name(value: Any) -> str | None:
    """7, 7.0 and "7.00" are one group, as they are one value to `where`. So are a time's spellings."""
    if not isinstance(value, str):
        if isinstance(value, Iterable):
            return None
        if is_missing(value):
            return ""
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        value = as_text(bool(value) if isinstance(value, np.bool_) else value)
    if not (parts := _SPELLED_MANY_WAYS.fullmatch(value)):
        return str(value)
    zone = (parts["zone"] or "").replace("+00:00", "Z")
    return parts["whole"] or f"{parts['day']} {parts['time']}{(parts['fraction'] or '').rstrip('.0')}{zone}"
