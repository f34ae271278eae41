"""JSON files: a record a line, or one whole document."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched, chain, repeat
from typing import IO, Any

import msgspec
import numpy as np

from patternstream.pipeline.decoding.documents import DocumentDecoder, deserializer_for
from patternstream.pipeline.decoding.hints import fields_hint
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.limits import MAX_LINE_CHARACTERS, MAX_RECORD_BYTES
from patternstream.pipeline.sources.collector import Collector

_BLOCK_CHARACTERS, _BLOCK_RECORDS = 1 << 20, 10_000
_BARE_LIST = re.compile(rb'\s*\[\s*[\["\d]')
_LIST_OF_ITEMS = re.compile(r'\[\s*["\d]')
_SPACE = re.compile(r"\s*")


def read_json(stream: IO[bytes], name: str, collector: Collector, _: str | None) -> Iterator[None]:
    encoding = collector.encoding or json.detect_encoding(stream.peek(4))  # type: ignore[attr-defined]
    # Bytes that are not UTF-8 pass through, so that they spoil only their own line.
    text = io.TextIOWrapper(stream, encoding, "surrogateescape")
    deserializer = deserializer_for(collector.settings)
    decoder, field = (
        DocumentDecoder(collector.settings, deserializer),
        msgspec.json.encode(collector.bare_field),
    )
    for documents, numbers in _documents(text, name, collector):
        if any(map(bytes.startswith, documents, repeat(b"["))):
            documents = [
                b"{%b:%b}" % (field, each)
                if len(each) <= MAX_RECORD_BYTES and _BARE_LIST.match(each)
                else each
                for each in documents
            ]
        rows, line, sources, changes = decoder.decode(documents, collector.dictionary)
        collector.changes += changes
        if 2 * len(rejected := rows.rejected_rows) > len(line) and not collector.bad.hint:
            collector.bad.hint = fields_hint((bytes(sources[row]) for row in rejected), deserializer)
        if name == "-" and not collector.bad.hint and len(rejected) == len(line) > 0:
            collector.bad.hint = "Standard input is read as JSON, unless --format names another, such as csv."
        collector.add(rows, numbers[line])
        yield


def _documents(text: IO[str], name: str, collector: Collector) -> Iterator[tuple[list[bytes], Longs]]:
    """With their lines, or in a whole document their places in its list."""
    head = text.read(_BLOCK_CHARACTERS)
    head += text.readline(MAX_LINE_CHARACTERS)
    first, _, rest = head.strip().partition("\n")
    if first.rstrip().endswith(("[", "{", ",")) and rest:
        values = _whole(head + text.read(), name, collector)
    elif not rest and (more := text.read(_BLOCK_CHARACTERS)).strip():
        head, values = head + more + text.readline(MAX_LINE_CHARACTERS), None
    else:
        values = None if rest or _LIST_OF_ITEMS.match(first) else _whole_or_none(head, name, collector)
    if values is None:
        yield from _lines(head, text, name)
        return
    for number, block in enumerate(batched(values, _BLOCK_RECORDS, strict=False)):
        yield list(map(_encode, block)), 1 + number * _BLOCK_RECORDS + np.arange(len(block))


def _lines(head: str, text: IO[str], name: str) -> Iterator[tuple[list[bytes], Longs]]:
    first = 1
    for block in chain(
        [head], iter(lambda: text.read(_BLOCK_CHARACTERS) + text.readline(MAX_LINE_CHARACTERS), "")
    ):
        lines = block.removesuffix("\n").split("\n")
        if len(lines[-1]) >= MAX_LINE_CHARACTERS:
            raise InputError(f"{name}:{first + len(lines) - 1}: {Reason.TOO_LARGE.explanation}")
        filled = np.flatnonzero(np.fromiter(map(bool, map(str.strip, lines)), np.bool_, len(lines)))
        kept = lines if len(filled) == len(lines) else [lines[row] for row in filled]
        yield list(map(str.encode, kept, repeat("utf-8"), repeat("surrogateescape"))), filled + first
        first += len(lines)


def _whole_or_none(document: str, name: str, collector: Collector) -> list[Any] | None:
    """One line that is not JSON is a bad row, as any other line would be."""
    try:
        return _whole(document, name, collector)
    except InputError:
        return None


def _whole(document: str, name: str, collector: Collector) -> list[Any]:
    """The records of one or more JSON values. A list of records may lie inside an object."""
    values, decode, position = [], json.JSONDecoder().raw_decode, 0
    try:
        while (position := _SPACE.match(document, position).end()) < len(document):  # type: ignore[union-attr]
            value, position = decode(document, position)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    if len(values) != 1:
        return values
    (value,), settings = values, collector.settings
    own = {
        path.split(".")[0]
        for path in (*settings.item_fields, settings.steps or "", collector.bare_field, "after", "payload")
    }
    if isinstance(value, dict) and {"columns", "data"} <= value.keys() and own.isdisjoint(value):
        with suppress(TypeError, ValueError):  # as pandas writes with orient="split"
            return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    if isinstance(value, dict) and own.isdisjoint(value):
        lists = [
            key
            for key, inner in value.items()
            if isinstance(inner, list) and inner and isinstance(inner[0], dict | list)
        ]
        if len(lists) == 1:
            collector.notes.append(f"Read the records under {lists[0]} in {name}.")
            value = value[lists[0]]
    return (
        value if isinstance(value, list) and any(isinstance(each, dict | list) for each in value) else [value]
    )


def _encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError, RecursionError:
        return b"?"  # a bad row
