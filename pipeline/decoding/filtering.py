"""`where` and `label` over a column of values."""

from collections.abc import Sequence
from functools import partial
from types import NoneType
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import by_value, is_too_deep, types_of
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.decoding.times import UNREADABLE, iso_time, parse_times
from patternstream.pipeline.jit import Bools, Bytes
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.conditions import Condition

_FAILS = 255  # beside the Reasons


def evaluate(
    conditions: Sequence[Condition],
    tested: list[Sequence[Any]],
    size: int,
    settings: StreamSettings | None = None,
) -> tuple[Bools, Bytes]:
    """Which rows fail no condition; and for those, a Reason if a value could not be tested.

    With `settings`, a value beside a date is read as the setting `time` would read it.
    """
    wanted, faults = np.ones(size, np.bool_), np.zeros(size, np.uint8)
    for condition, values in zip(conditions, tested, strict=False):
        if settings and condition.is_temporal:
            outcomes = by_value(partial(_outcomes_of_times, condition, settings), values)
        else:
            outcomes = by_value(partial(_outcomes, condition), values)
        wanted &= outcomes != _FAILS
        faults = np.where(faults == 0, outcomes, faults)
    return wanted, faults * wanted


def _outcomes_of_times(condition: Condition, settings: StreamSettings, values: Sequence[Any]) -> Bytes:
    """Eight digits are a date."""
    texts = (
        [str(value) if type(value) is int else value for value in values]
        if int in types_of(values)
        else values
    )
    times = parse_times(texts, settings)
    # A number that falls on the first day of 1970 counts something else, such as a spreadsheet's days.
    is_time = (abs(times) > 86_400e6) & (times < UNREADABLE)
    if all(member.is_temporal for member in condition.members):
        outcomes = np.where(condition.holds_at(times), 0, _FAILS).astype(np.uint8)
        rest = np.flatnonzero(~is_time).tolist()
        outcomes[rest] = _outcomes(condition, [values[row] for row in rest])
        return outcomes
    rows = zip(values, times.tolist(), is_time.tolist(), strict=True)
    return _outcomes(condition, [iso_time(int(time)) if is_read else value for value, time, is_read in rows])


def _outcomes(condition: Condition, values: Sequence[Any]) -> Bytes:
    types, outcome = types_of(values), partial(_outcome, condition)
    if types <= {str, NoneType} or types <= {int, NoneType}:
        outcome = {value: outcome(value) for value in set(values)}.__getitem__  # type: ignore[assignment]
    return np.fromiter(map(outcome, values), np.uint8, len(values))


def _outcome(condition: Condition, value: Any) -> int:
    if isinstance(value, list | dict) and is_too_deep(value):
        return Reason.TOO_DEEP
    return {True: 0, False: _FAILS, None: Reason.BAD_COMPARISON}[condition.holds(value)]
