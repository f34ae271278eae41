"""Paths such as `lines.sku`, which lead through objects and lists. They are followed a column at a time."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from operator import attrgetter, methodcaller
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from patternstream.pipeline.decoding.fields import Fields, TypedColumn, types_of
from patternstream.pipeline.limits import MAX_NESTING

# The keys that are needed of an object, each with those needed inside it; None for the whole value.
Projection = dict[str, "Projection | None"]


def projection_of(paths: Iterable[str]) -> Projection:
    """A dotted path is also a flat key, as log shippers write them."""
    by_first: dict[str, list[str | None]] = {}
    for path in paths:
        by_first.setdefault(path, []).append(None)
        first, dot, rest = path.partition(".")
        by_first.setdefault(first, []).append(rest if dot else None)
    return {
        key: None if None in inner else projection_of(map(str, inner))
        for key, inner in sorted(by_first.items())
    }


def follow_path(top_level: Fields, path: str) -> Sequence[Any]:
    """The column at a dotted path. It falls back on a flat key like "a.b"."""
    first, *rest = path.split(".")
    if not rest:
        return top_level(path)
    found = _descend(top_level(first), rest, 1)
    if UnsetType not in types_of(found):
        return found
    return [flat if value is UNSET else value for value, flat in zip(found, top_level(path), strict=True)]


def values_at(values: Sequence[Any], key: str) -> Sequence[Any]:
    """What each value has under one key, or UNSET."""
    return _descend(values, [key], 1)


def field_getter(shape: type[Struct], key: str) -> attrgetter[Any]:
    return attrgetter(shape.__struct_fields__[shape.__struct_encode_fields__.index(key)])


def _descend(values: Sequence[Any], keys: Sequence[str], depth: int) -> Sequence[Any]:
    """UNSET where the path leads nowhere."""
    if not keys or not values:
        return values
    if len(types := types_of(values)) > 1:
        found: list[Any] = [UNSET] * len(values)
        for kind in types:
            rows = [row for row, value in enumerate(values) if type(value) is kind]
            for row, value in zip(rows, _descend([values[row] for row in rows], keys, depth), strict=True):
                found[row] = value
        return TypedColumn(found)
    (kind,) = types
    if issubclass(kind, Struct) and keys[0] in kind.__struct_encode_fields__:
        return _descend(TypedColumn(map(field_getter(kind, keys[0]), values)), keys[1:], depth + 1)
    if issubclass(kind, Mapping):
        return _descend(TypedColumn(map(methodcaller("get", keys[0], UNSET), values)), keys[1:], depth + 1)
    if issubclass(kind, list | tuple):
        return _collect(values, keys, depth)
    return _descend(list(map(_parsed, values)), keys, depth) if kind is str else [UNSET] * len(values)


def _parsed(text: str) -> Any:
    """JSON inside a text, as from a database's column."""
    if text[:1] in ("{", "["):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            return msgspec.json.decode(text)
    return None


def _collect(lists: Sequence[Sequence[Any]], keys: Sequence[str], depth: int) -> Sequence[Any]:
    """The field's values in each list's elements, flattened. It is missing only if every element lacks it."""
    if depth >= MAX_NESTING:
        return [_nested_past_limit()] * len(lists)
    found = _descend(TypedColumn(chain.from_iterable(lists)), keys, depth + 1)
    ends = list(accumulate(map(len, lists)))
    rows = map(found.__getitem__, map(slice, chain([0], ends), ends, strict=False))
    if not any(issubclass(kind, list | UnsetType) for kind in types_of(found)):
        return TypedColumn(rows, {list} if lists else set())
    return TypedColumn(map(_flattened, rows))


def _flattened(values: Sequence[Any]) -> Any:
    present = [value for value in values if value is not UNSET]
    if values and not present:
        return UNSET
    return [each for value in present for each in (value if isinstance(value, list) else (value,))]


def _nested_past_limit() -> list[Any]:
    """A placeholder for a value too deep to follow, which `is_too_deep` rejects even after flattening."""
    nested: list[Any] = []
    for _ in range(2 * MAX_NESTING + 1):
        nested = [nested]
    return nested
