"""Records from the lists, dicts, frames and matrices that the Python API accepts."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from msgspec.structs import replace

from patternstream.pipeline.decoding.fields import is_missing
from patternstream.pipeline.decoding.packing import validate_rows
from patternstream.pipeline.decoding.paths import follow_path
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.matrices import add_matrix

_ODD_ITEMS = (Reason.NULL_ITEM, Reason.BOOLEAN_ITEM, Reason.FRACTION_ITEM, Reason.NESTED_ITEM)


def collect(given: Any, collector: Collector, first: int = 0) -> Records:
    """The valid records in `given`. Their row numbers start at `first`, and order any that have no time."""
    if isinstance(given, str | bytes):
        raise TypeError("give a list of records or a data frame, not text; the command line reads files")
    if hasattr(type(given), "columns") and not isinstance(given, Mapping):
        from patternstream.pipeline.sources.frames import add_frame  # narwhals is slow to import

        add_frame(given, collector, first)
    elif hasattr(given, "tocsr") or _is_one_hot(given, collector):
        add_matrix(given if hasattr(given, "tocsr") else np.asarray(given), None, collector, first)
    else:
        _add_rows(_as_list(given() if callable(given) else given), collector, first)
    records = collector.finish()
    if collector.without_id:
        warnings.warn(f"skipped {collector.without_id:,} rows that have no id", stacklevel=4)
    return records


def refuse_if_bad(collector: Collector) -> None:
    """Raise InputError if any row was rejected: in Python, one bad record fails the whole call."""
    if collector.bad.totals:
        raise InputError("\n".join(collector.bad.lines()))


def _is_one_hot(given: Any, collector: Collector) -> bool:
    if (
        isinstance(given, list)
        and given
        and isinstance(given[0], list)
        and given[0]
        and isinstance(given[0][0], bool)
    ):
        return all(
            isinstance(row, list) and len(row) == len(given[0]) and set(map(type, row)) == {bool}
            for row in given
        )
    if not (isinstance(given, np.ndarray) and given.ndim == 2 and given.dtype.kind in "biuf"):
        return False
    if given.dtype == np.bool_ or collector.settings.is_sequential:
        return bool(given.dtype == np.bool_)
    if np.isin(given, (0, 1)).all():
        return True
    if ((given == 0).sum(axis=1) > 1).any():
        raise InputError(
            "the array may hold quantities, or the items' numbers: give `array > 0`, or `array.tolist()`"
        )
    return False


def _add_bare(rows: list[Any], lines: Longs, collector: Collector) -> None:
    """Lists may be padded with None, NaN or "". Any other hashable value is an item, under its text."""
    settings = collector.settings
    collector.settings = replace(settings, exclude=(*settings.excluded, ""))
    try:
        block = collector.validate_bare(rows, lines)
        if len(odd := np.flatnonzero(np.isin(block.faults, _ODD_ITEMS))):
            rows = list(rows)
            for row in odd.tolist():
                rows[row] = _plain(rows[row], 2 if settings.is_sequential else 1)
            block = collector.validate_bare(rows, lines)
    finally:
        collector.settings = settings
    collector.add(block, lines)


def _plain(value: Any, depth: int) -> Any:
    if depth and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [each for inner in value if (each := _plain(inner, depth - 1)) is not None]
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating):
        return int(value) if value.is_integer() else str(value)
    is_plain = isinstance(value, str | Integral) and not isinstance(value, bool)
    is_named = (
        isinstance(value, Hashable) and type(value).__repr__ is not object.__repr__
    )  # else its text is an address
    return str(value) if is_named and not is_plain else value


def _as_list(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return [given]
    for method in ("to_list", "tolist"):  # a series, an array
        if hasattr(given, method):
            return list(getattr(given, method)())
    return given if isinstance(given, list) else list(given)


def _add_rows(rows: list[Any], collector: Collector, first: int) -> None:
    """Add rows that are dicts, shaped like Kafka messages, or bare baskets or sequences."""
    lines = first + np.arange(len(rows))
    if not any(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        _add_bare(rows, lines, collector)
        return
    records = [row if isinstance(row, Mapping) else {collector.bare_field: row} for row in rows]

    def top_level(key: str) -> Sequence[Any]:
        return [record.get(key) for record in records]

    fields = partial(follow_path, top_level)
    collector.add(validate_rows(fields, collector.settings, collector.dictionary), lines)
