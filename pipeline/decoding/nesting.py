"""Items that lie deeper than a field: in a text that lists them, or in the steps of a session."""

import ast
import warnings
from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import Fields
from patternstream.pipeline.decoding.paths import follow_path
from patternstream.pipeline.decoding.times import MISSING, UNREADABLE
from patternstream.pipeline.jit import Floats
from patternstream.pipeline.limits import MAX_RECORD_BYTES

_BRACKETS = ("[]", "()", "{}")


def is_bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in _BRACKETS


def is_printed_list(text: str) -> bool:
    return is_bracketed(text) and (any(mark in text for mark in ",;|'\"") or text[1:-1].isdecimal())


def split_items(values: Sequence[Any], separator: str) -> list[Any]:
    split = cache(partial(_split, separator))
    return [split(value) if isinstance(value, str) else value for value in values]


def _split(separator: str, text: str) -> list[Any]:
    """A list as JSON or Python prints it keeps a separator that is inside quotes."""
    if is_bracketed(text := text.strip()) and len(text) <= MAX_RECORD_BYTES:
        if "'" in text or '"' in text:
            try:
                with warnings.catch_warnings(action="ignore"):
                    return list(ast.literal_eval(f"[{text[1:-1]}]"))
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                pass
        text = text[1:-1]
    return list(filter(None, map(str.strip, text.split(separator))))


def step_fields(sessions: Sequence[Any], plain: str) -> Fields:
    """The fields of all the sessions' steps, in a row. A step that is no object is the field `plain`."""
    steps = [
        step if isinstance(step, dict) else {plain: step}
        for session in sessions
        if isinstance(session, list)
        for step in session
    ]
    return partial(follow_path, lambda key: [step.get(key) for step in steps])


def as_sequences(
    sessions: Sequence[Any], items: Sequence[Any], times: Floats, orders: Sequence[int] | None
) -> tuple[list[Any], Floats]:
    """Each session's events, and the time of its last. Steps sort by time and order, and join at a tie."""
    sequences, newest, first, moments = list(sessions), np.full(len(sessions), MISSING), 0, times.tolist()
    for row, session in enumerate(sessions):
        if not isinstance(session, list):
            continue
        events, own = items[first : first + len(session)], moments[first : first + len(session)]
        ranks = orders[first : first + len(session)] if orders else [0] * len(session)
        first += len(session)
        timed = sum(moment == moment for moment in own)
        if timed:
            newest[row] = max(own) if timed == len(own) else UNREADABLE
        if timed or orders:
            keys = list(zip(own if timed else [0.0] * len(own), ranks, strict=True))
            ordered = sorted(range(len(keys)), key=keys.__getitem__)
            ties = (map(events.__getitem__, steps) for _, steps in groupby(ordered, keys.__getitem__))
            events = [
                [item for event in tie for item in (event if isinstance(event, list) else [event])]
                for tie in ties
            ]
        sequences[row] = events
    return sequences, newest
