from collections.abc import Callable, Iterable
from typing import Any


def map_catching(
    function: Callable[[Any], Any], values: Iterable[Any], errors: tuple[type[Exception], ...], instead: Any
) -> tuple[list[Any], dict[int, Exception]]:
    """`map` at C speed, with `instead` where it raised; and each such error, by index."""
    results: list[Any] = []
    failures: dict[int, Exception] = {}
    remaining = map(function, values)
    while True:
        try:
            # `extend` keeps what it had appended, and `map` resumes after the value that failed.
            results.extend(remaining)
        except errors as error:
            failures[len(results)] = error.with_traceback(None)
            results.append(instead)
        else:
            return results, failures
