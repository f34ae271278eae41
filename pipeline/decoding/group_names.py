"""The name of each record's group, from the fields of `group_by`."""

from collections.abc import Sequence
from datetime import date, time
from functools import cache
from numbers import Number
from types import NoneType
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.dictionary_encoding import IGNORED, SCALAR, encode_rows
from patternstream.pipeline.decoding.fields import by_value, types_of
from patternstream.pipeline.jit import Bools, Ints
from patternstream.pipeline.records.columns import NO_GROUP
from patternstream.pipeline.records.vocabulary import Vocabulary
from patternstream.pipeline.reports.text import itemset_text
from patternstream.pipeline.settings.conditions import as_text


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


def _joined(parts: tuple[str | None, ...]) -> str | None:
    return None if None in parts else itemset_text(map(str, parts)) if any(parts) else ""


def _texts(values: Sequence[Any]) -> Sequence[str | None]:
    types = types_of(values)
    if types <= {str}:
        return values
    if types <= {str, int, NoneType}:
        return list(map({value: _text(value) for value in set(values)}.__getitem__, values))
    return list(map(_text, values))


def _text(value: Any) -> str | None:
    """7, 7.0 and "7" are one group, as they are one value to `where`."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, np.bool_):
        return as_text(bool(value))
    return as_text(value) if isinstance(value, str | Number | date | time) else None
