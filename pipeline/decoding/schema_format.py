"""The deserializer of messages that have a schema.

Each becomes JSON, with only the fields that are needed. So paths, rules and reports are those of the same
data in JSON, whatever the format.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, Protocol

import msgspec

from patternstream.pipeline.decoding.deserializer import Rows
from patternstream.pipeline.decoding.json_format import JsonDeserializer
from patternstream.pipeline.decoding.paths import Projection, projection_of
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.limits import MAX_RECORD_BYTES
from patternstream.pipeline.settings import StreamSettings

# By a message's first byte, the length of its prefix: that byte and a schema's id, or its GUID.
PREFIX_BYTES = {b"\0": 5, b"\1": 17}

_to_json = msgspec.json.Encoder(decimal_format="number").encode


class Writer(Protocol):
    def write(self, document: dict[str, Any], settings: StreamSettings) -> bytes:
        """A time is written so that these settings read it back. Raises `fitting.Unfit`."""


class Codec(Writer, Protocol):
    def read(self, payload: bytes, projection: Projection | None) -> Any:
        """Plain Python values. It may leave out what `projection` does not name. Raises on bad input."""


# For a prefix: its codec, None if what follows is JSON, or why it has neither.
FindCodec = Callable[[bytes], Codec | Reason | None]


def key_text(document: bytes, otherwise: bytes) -> bytes:
    """A JSON key as an id: its value, or its only field's. Kafka Connect may wrap it in `payload`."""
    try:
        value = msgspec.json.decode(document)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return otherwise
    if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
        value = value["payload"]
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return value.encode() if isinstance(value, str) else b"" if value is None else _to_json(value)


class SchemaDeserializer:
    """With a `fixed` codec, values have no prefix. Otherwise one that has none is JSON."""

    def __init__(self, paths: Sequence[str], find_codec: FindCodec | None, fixed: Codec | None) -> None:
        self._json, self._find_codec, self._fixed = JsonDeserializer(paths), find_codec, fixed
        self._projection = projection_of(paths)

    def deserialize(self, messages: Sequence[bytes]) -> Rows:
        documents = self._all_as_json(messages)
        if documents is messages:
            return self._json.deserialize(messages)
        reasons = (
            {} if set(map(type, documents)) == {bytes} else dict(filter(_is_fault, enumerate(documents)))
        )
        rows = self._json.deserialize([b"{}" if n in reasons else each for n, each in enumerate(documents)])
        numbers = rows.message.tolist()
        faults = {
            row: reasons[number] for row, number in enumerate(numbers if reasons else ()) if number in reasons
        }
        # A dead letter has the message as it came, unless that is a JSON array of records.
        sources = [
            messages[number] if isinstance(source, bytes) else source
            for number, source in zip(numbers, rows.sources, strict=True)
        ]
        return rows._replace(sources=sources, faults=rows.faults | faults)

    def _all_as_json(self, messages: Sequence[bytes]) -> Sequence[Any]:
        """A block mostly has one schema, which is then looked up once."""
        prefix = self._prefix_of(messages[0]) if messages and not self._fixed else b""
        if not (self._fixed or (prefix and all(map(bytes.startswith, messages, repeat(prefix))))):
            return [self._as_json(message, None, self._projection) for message in messages]
        codec = self._fixed or self._codec_for(prefix)
        if codec is None and len(prefix) == PREFIX_BYTES[b"\0"]:
            return messages  # the JSON deserializer takes such a prefix off
        return [_converted(message[len(prefix) :], codec, self._projection) for message in messages]

    def list_fields(self, source: bytes) -> Iterable[str]:
        document = self._as_json(source, self._fixed, None)
        return () if isinstance(document, Reason) else self._json.list_fields(document)

    def read_key(self, key: bytes) -> bytes:
        """A key that only begins like a prefix, such as a binary integer, is left as it is."""
        document = self._as_json(key, None, None) if self._prefix_of(key) else Reason.NOT_JSON
        return key if isinstance(document, Reason) else key_text(document, key)

    def _prefix_of(self, message: bytes) -> bytes:
        size = PREFIX_BYTES.get(message[:1], 0) if self._find_codec else 0
        return message[:size] if len(message) >= size else b""

    def _codec_for(self, prefix: bytes) -> Codec | Reason | None:
        return self._find_codec(prefix) if prefix and self._find_codec else None

    def _as_json(self, message: bytes, fixed: Codec | None, projection: Projection | None) -> bytes | Reason:
        prefix = b"" if fixed else self._prefix_of(message)
        return _converted(message[len(prefix) :], fixed or self._codec_for(prefix), projection)


def _is_fault(numbered: tuple[int, Any]) -> bool:
    return isinstance(numbered[1], Reason)


def _converted(payload: bytes, codec: Codec | Reason | None, projection: Projection | None) -> bytes | Reason:
    if codec is None or isinstance(codec, Reason):
        return codec or payload
    if len(payload) > MAX_RECORD_BYTES:
        return Reason.TOO_LARGE
    try:
        return _to_json(codec.read(payload, projection))
    except RecursionError:
        return Reason.TOO_DEEP
    except Exception:  # on damaged input, the libraries raise errors of every class
        return Reason.NOT_AS_SCHEMA
