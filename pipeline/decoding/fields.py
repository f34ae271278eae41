"""Columns of field values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from numbers import Real
from types import NoneType
from typing import Any

from numpy.typing import NDArray

from patternstream.pipeline.limits import MAX_NESTING

# Maps a field's path to its column: its value in each record, with None where it is missing.
Fields = Callable[[str], Sequence[Any]]


class TypedColumn(list[Any]):
    """A column that remembers what several rules ask of it: its values' types, and them as times."""

    def __init__(self, values: Iterable[Any], types: set[type] | None = None) -> None:
        super().__init__(values)
        self.types = types
        self.times: NDArray[Any] | None = None


class MissingColumn(TypedColumn):
    """The column of a field that no record has."""

    def __init__(self, size: int) -> None:
        super().__init__(repeat(None, size), {NoneType} if size else set())


class DictionaryColumn(Sequence[Any]):
    """A column as its distinct values and an index into them for each row, as in Arrow's dictionary arrays.

    A rule is applied to each distinct value once, with no Python object for a row.
    """

    def __init__(self, distinct: Sequence[Any], indices: NDArray[Any]) -> None:
        self.distinct = distinct if isinstance(distinct, TypedColumn) else TypedColumn(distinct)
        self.indices = indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return DictionaryColumn(self.distinct, self.indices[row])
        return self.distinct[self.indices[row]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.distinct.__getitem__, self.indices.tolist())


def by_value(convert: Callable[[Sequence[Any]], Any], values: Sequence[Any]) -> Any:
    """`convert(values)`, which must treat equal values alike. An array comes back as an array."""
    if not isinstance(values, DictionaryColumn):
        return convert(values)
    converted = convert(values.distinct)
    return (
        converted[values.indices]
        if hasattr(converted, "dtype")
        else DictionaryColumn(converted, values.indices)
    )


def types_of(values: Sequence[Any]) -> set[type]:
    """The distinct types in a column, so that callers can choose a fast path for all of it."""
    if not isinstance(values, TypedColumn):
        return set(map(type, values.distinct if isinstance(values, DictionaryColumn) else values))
    if values.types is None:
        values.types = set(map(type, values))
    return values.types


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT, without importing pandas."""
    is_nan = isinstance(value, Real) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def is_too_deep(value: Any) -> bool:
    """Whether lists and objects nest beyond MAX_NESTING. It does not recurse, so any depth is safe."""
    level = [value]
    for _ in range(MAX_NESTING):
        containers = [inner for inner in level if isinstance(inner, list | tuple | dict)]
        level = [x for inner in containers for x in (inner.values() if isinstance(inner, dict) else inner)]
        if not containers:
            return False
    return True


def map_catching(
    function: Callable[[Any], Any], values: Iterable[Any], errors: tuple[type[Exception], ...], default: Any
) -> tuple[list[Any], dict[int, Exception]]:
    """`map` at C speed, with `default` wherever `function` raised. Also returns those errors, by index."""
    results: list[Any] = []
    failures: dict[int, Exception] = {}
    remaining = map(function, values)
    while True:
        try:
            # `extend` keeps what it had appended, and `map` resumes after the value that failed.
            results.extend(remaining)
        except errors as error:
            failures[len(results)] = error.with_traceback(None)
            results.append(default)
        else:
            return results, failures
