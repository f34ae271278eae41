"""The column `order`, which tells apart the events that have one time."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import map_catching, types_of
from patternstream.pipeline.jit import Bools, Longs

_NANOSECOND_DIGITS = re.compile(r"[.,]\d{6}(\d{1,3})|^\d{15,16}(\d{3})$", re.ASCII)
_SHORTEST_ISO, _FIRST_EPOCH = len("2000-01-01T00:00:00.0000000"), 10**17


def order_of(columns: list[Sequence[Any]]) -> tuple[Longs, Bools]:
    """A number for each row that sorts as its fields do, and which rows have none.

    One field may be any number. Several share 62 bits, as whole numbers from 0.
    """
    errors = (TypeError, ValueError, OverflowError)
    numbers = np.array([map_catching(float, column, errors, np.nan)[0] for column in columns]).reshape(
        len(columns), -1
    )
    if len(columns) == 1:
        bits = (numbers[0] + 0.0).view(np.int64)
        return (np.where(bits < 0, bits ^ (2**63 - 1), bits) >> 1) + 2**62, np.isnan(numbers[0])
    width = min(62 // len(columns), 53)
    fits = (numbers >= 0) & (numbers < 2**width) & (numbers == numbers.round())
    shifts = width * np.arange(len(columns))[::-1, None]
    return (np.where(fits, numbers, 0).astype(np.int64) << shifts).sum(axis=0), ~fits.all(axis=0)


def nanoseconds_of(times: Sequence[Any]) -> Longs:
    """What each time has beyond its microseconds."""
    types = types_of(times)
    if not types & {int, str} or (types == {int} and max(times) < _FIRST_EPOCH):
        return np.zeros(len(times), np.int64)
    if types == {str} and max(map(len, times)) < _SHORTEST_ISO and not any(map(str.isdigit, times)):
        return np.zeros(len(times), np.int64)
    found = (_NANOSECOND_DIGITS.search(str(time)) if isinstance(time, int | str) else None for time in times)
    return np.array([int((match[1] or match[2]).ljust(3, "0")) if match else 0 for match in found], np.int64)
