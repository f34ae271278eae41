"""Debezium's change events, read as the rows that they insert."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.deserializer import Deserializer, Rows
from patternstream.pipeline.decoding.paths import follow_path
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.decoding.schema_format import key_text

# A row's own columns hide these fields of its envelope.
_METADATA = ("source", "ts_ms")
ENVELOPE_PATHS = ("payload", "op", "after", *_METADATA)
_CREATE, _SNAPSHOT = "c", "r"


class DebeziumDeserializer:
    """`inner` must parse ENVELOPE_PATHS."""

    def __init__(self, inner: Deserializer) -> None:
        self._inner = inner

    def read_key(self, key: bytes) -> bytes:
        return key_text(key, key) if key.startswith(b"{") else self._inner.read_key(key)

    def deserialize(self, messages: Sequence[bytes]) -> Rows:
        rows = self._inner.deserialize(messages)
        records: list[dict[str, Any]] = []
        faults, kept = {}, np.ones(len(rows.message), np.bool_)
        for row, values in enumerate(zip(*map(rows.fields, ENVELOPE_PATHS), strict=True)):
            event = (
                values[0] if isinstance(values[0], dict) else dict(zip(ENVELOPE_PATHS, values, strict=True))
            )
            operation, after = event.get("op"), event.get("after")
            if isinstance(operation, str) and operation not in (_CREATE, _SNAPSHOT):
                kept[row] = False
            elif isinstance(operation, str) and isinstance(after, dict):
                records.append({key: event.get(key) for key in _METADATA} | after)
            else:
                faults[len(records)] = rows.faults.get(row, Reason.NOT_DEBEZIUM)
                records.append({})
        fields = partial(follow_path, lambda key: [record.get(key) for record in records])
        sources = list(compress(rows.sources, kept.tolist()))
        return Rows(
            fields, rows.message[kept], rows.array_index[kept], sources, faults, len(kept) - len(records)
        )

    def list_fields(self, source: bytes) -> Iterable[str]:
        paths = [path.removeprefix("payload.") for path in self._inner.list_fields(source)]
        return [path.removeprefix("after.") for path in paths if path.startswith("after.")] or paths
