"""The JSON deserializer. A message is one object, or an array of objects."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from patternstream.pipeline.decoding.deserializer import Rows
from patternstream.pipeline.decoding.fields import TypedColumn, map_catching
from patternstream.pipeline.decoding.paths import Projection, field_getter, follow_path, projection_of
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.limits import MAX_ARRAY_BYTES, MAX_ARRAY_RECORDS, MAX_RECORD_BYTES

_REGISTRY_PREFIX_BYTES = 5  # a zero byte and a schema id
_MAX_LISTED_DEPTH = 6
_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_ARRAY_START = re.compile(rb"(?:\0.{4}|\xef\xbb\xbf)?[ \t\r\n]*+\[", re.DOTALL)
_NAN = re.compile(rb"[:,\[]\s*-?(NaN|Infinity)\s*[,\]}]")
_Array = Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_ARRAY_RECORDS)]


def _struct_for(projection: Projection, missing: Any) -> Any:
    """Where an object is expected, any other value is let through, so that the record rules judge it."""
    fields = []
    for number, inner in enumerate(projection.values()):
        kind: Any = Any
        if inner is not None:
            element = _struct_for(inner, msgspec.UNSET) | str | int | float | bool | None
            kind = element | list[element | list[Any]]  # type: ignore[valid-type]
        fields.append((f"field{number}", kind, missing))
    names = {name: key for (name, _, _), key in zip(fields, projection, strict=True)}
    return msgspec.defstruct("Record", fields, rename=names, gc=False)


class JsonDeserializer:
    """A `Deserializer` that builds objects only for the fields on `paths`. msgspec skips the others."""

    def __init__(self, paths: Iterable[str]) -> None:
        record: Any = _struct_for(projection_of(paths), None)
        self._record = record
        self._empty_record = record()
        self._decode_record = msgspec.json.Decoder(record).decode
        self._decode_message = msgspec.json.Decoder(record | _Array).decode

    def deserialize(self, messages: Sequence[bytes]) -> Rows:
        rows, faults = self._parse(messages, allow_arrays=True)
        message, array_index, sources = np.arange(len(rows)), np.zeros(len(rows), np.int32), messages
        if list in set(map(type, rows)):
            lengths = np.array([len(row) if type(row) is list else 1 for row in rows])
            message, first_rows = np.repeat(message, lengths), np.cumsum(lengths) - lengths
            array_index = (np.arange(len(message)) - first_rows[message]).astype(np.int32)
            rows, faults, sources = self._flatten_arrays(rows, faults, messages)

        def top_level(key: str) -> list[Any]:
            return TypedColumn(map(field_getter(self._record, key), rows))

        return Rows(partial(follow_path, top_level), message, array_index, sources, faults)

    def list_fields(self, source: bytes) -> Iterable[str]:
        try:
            return _leaf_paths(msgspec.json.decode(_without_prefix(source[:MAX_RECORD_BYTES])), ())
        except _ERRORS:
            return ()

    def read_key(self, key: bytes) -> bytes:
        return key

    def _parse(self, sources: Sequence[Any], allow_arrays: bool) -> tuple[list[Any], dict[int, Reason]]:
        decode = self._decode_message if allow_arrays else self._decode_record
        too_large = {}
        if max(map(len, sources), default=0) > MAX_RECORD_BYTES:
            too_large = {
                row: reason
                for row, source in enumerate(sources)
                if len(source) > MAX_RECORD_BYTES and (reason := _size_fault(source, allow_arrays))
            }
            sources = [b"{}" if row in too_large else source for row, source in enumerate(sources)]
        payloads = sources
        if (
            allow_arrays
            and sources
            and sources[0][:1] == b"\0"
            and all(map(bytes.startswith, sources, repeat(b"\0")))
        ):
            payloads = list(map(itemgetter(slice(_REGISTRY_PREFIX_BYTES, None)), sources))
        rows, failures = map_catching(decode, payloads, _ERRORS, self._empty_record)
        faults = {}
        for row, error in failures.items():
            source = bytes(sources[row])
            if payloads is sources and len(payload := _without_prefix(source)) < len(source):
                try:
                    rows[row] = decode(payload)
                    continue
                except _ERRORS as payload_error:
                    error = payload_error.with_traceback(None)  # a traceback would make a reference cycle
            faults[row] = _reason(error, source)
        return rows, faults | too_large

    def _flatten_arrays(
        self, parsed: list[Any], message_faults: dict[int, Reason], messages: Sequence[bytes]
    ) -> tuple[list[Any], dict[int, Reason], list[Any]]:
        rows: list[Any] = []
        sources: list[Any] = []
        faults: dict[int, Reason] = {}
        for number, value in enumerate(parsed):
            if type(value) is list:
                elements, element_faults = self._parse(value, allow_arrays=False)
                faults |= {len(rows) + index: reason for index, reason in element_faults.items()}
                rows += elements
                sources += value
            else:
                if number in message_faults:
                    faults[len(rows)] = message_faults[number]
                rows.append(value)
                sources.append(messages[number])
        return rows, faults, sources


def _without_prefix(source: bytes) -> bytes:
    """Drop a schema registry's prefix, or the byte-order mark that .NET producers write."""
    return source[_REGISTRY_PREFIX_BYTES:] if source[:1] == b"\0" else source.removeprefix(codecs.BOM_UTF8)


def _size_fault(source: bytes, allow_arrays: bool) -> Reason | None:
    """The fault of a source that is too large for one record. An array has a higher limit."""
    if not (allow_arrays and _ARRAY_START.match(source)):
        return Reason.TOO_LARGE
    return Reason.LONG_ARRAY if len(source) > MAX_ARRAY_BYTES else None


def _reason(error: Exception, source: bytes) -> Reason:
    if isinstance(error, RecursionError):
        return Reason.TOO_DEEP
    mismatch = str(error) if isinstance(error, msgspec.ValidationError) else ""
    if mismatch.startswith("Expected `array` of length"):
        return Reason.LONG_ARRAY
    if source[:1] == b"\0":
        return Reason.NOT_JSON_AFTER_PREFIX
    if not mismatch and _NAN.search(source):
        return Reason.NAN_IN_JSON
    return Reason.NOT_A_RECORD if mismatch.startswith("Expected") else Reason.NOT_JSON


def _leaf_paths(value: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict) and value and len(path) < _MAX_LISTED_DEPTH:
        for key, inner in value.items():
            yield from _leaf_paths(inner, (*path, key))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _leaf_paths(value[0], path)
    elif path:
        yield ".".join(path)
