"""Debezium's change events, read as the rows that they insert."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress, repeat
from typing import Any

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from patternstream.pipeline.decoding.deserializer import Deserializer, Rows
from patternstream.pipeline.decoding.fields import Fields, TypedColumn, types_of
from patternstream.pipeline.decoding.paths import follow_path, values_at
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.decoding.schema_format import key_text
from patternstream.pipeline.jit import Bools

# A row's own columns hide these fields of its envelope.
_METADATA = ("source", "ts_ms")
_INSERTS = ("c", "r")  # create, and read in a snapshot


def envelope_paths(paths: Sequence[str]) -> list[str]:
    """Everywhere in a change event that the values at these paths of its row may lie."""
    metadata = [path for path in paths if path.partition(".")[0] in _METADATA]
    inside = ["op", *(f"after.{path}" for path in paths), *metadata]
    return [*inside, *(f"payload.{path}" for path in inside)]


class DebeziumDeserializer:
    """`inner` must parse the `envelope_paths`. The objects on their way then come as Structs."""

    def __init__(self, inner: Deserializer) -> None:
        self._inner = inner

    def read_key(self, key: bytes) -> bytes:
        return key_text(key, key) if key.startswith(b"{") else self._inner.read_key(key)

    def deserialize(self, messages: Sequence[bytes]) -> Rows:
        rows = self._inner.deserialize(messages)
        event = _event_fields(rows.fields)
        operations, after = event("op"), event("after")
        is_insert = np.fromiter(map(_INSERTS.__contains__, operations), np.bool_, len(operations))
        kept = is_insert | ~_are(str, operations)
        is_faulty = kept & ~(is_insert & _are(Struct, after))
        inserted = _only(after, kept)

        def column(key: str) -> Sequence[Any]:
            if UnsetType not in types_of(own := values_at(inserted, key)):
                return own
            others = _only(event(key), kept) if key in _METADATA else repeat(None)
            return [other if value is UNSET else value for value, other in zip(own, others, strict=False)]

        places = zip(
            np.flatnonzero(is_faulty[kept]).tolist(), np.flatnonzero(is_faulty).tolist(), strict=True
        )
        return Rows(
            partial(follow_path, column),
            rows.message[kept],
            rows.array_index[kept],
            _only(rows.sources, kept),
            {place: rows.faults.get(row, Reason.NOT_DEBEZIUM) for place, row in places},
            len(kept) - len(inserted),
        )

    def list_fields(self, source: bytes) -> Iterable[str]:
        paths = [path.removeprefix("payload.") for path in self._inner.list_fields(source)]
        return [path.removeprefix("after.") for path in paths if path.startswith("after.")] or paths


def _event_fields(message: Fields) -> Fields:
    """The fields of each change event. Kafka Connect may wrap the event in `payload`."""
    if not (is_wrapped := _are(Struct, payloads := message("payload"))).any():
        return message

    def column(key: str) -> Sequence[Any]:
        wrapped = values_at(payloads, key)
        if is_wrapped.all() and UnsetType not in types_of(wrapped):
            return wrapped
        choices = zip(is_wrapped.tolist(), wrapped, message(key), strict=True)
        return [(None if own is UNSET else own) if is_own else outer for is_own, own, outer in choices]

    return column


def _are(kind: type, values: Sequence[Any]) -> Bools:
    if len(outcomes := {issubclass(each, kind) for each in types_of(values)}) == 1:
        return np.full(len(values), outcomes.pop())
    return np.fromiter(map(isinstance, values, repeat(kind)), np.bool_, len(values))


def _only(values: Sequence[Any], kept: Bools) -> Sequence[Any]:
    return values if kept.all() else TypedColumn(compress(values, kept.tolist()))
