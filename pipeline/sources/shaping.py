"""Serializes records as the messages that a stream expects, for `send`."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.packing import SEQUENCE_FIELD
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.limits import MAX_TIMESTAMP_LEAD_US
from patternstream.pipeline.records.columns import STATED_TIME, WHOLE_SEQUENCE, Records
from patternstream.pipeline.records.rendering import contents_of, names_of
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import SettingsError, StreamSettings
from patternstream.pipeline.sources.collector import Collector, origins

_BLOCK_RECORDS = 5_000

Encode = Callable[[dict[str, Any]], bytes]


class Outgoing(NamedTuple):
    """A block of messages that are ready to produce."""

    values: list[bytes]
    keys: list[str | None]
    times: list[int] | None  # event times in microseconds, if the records have any


def to_messages(
    records: Records,
    collector: Collector,
    stream: StreamSettings,
    now_us: int,
    decoder: DocumentDecoder,
    encode: Encode,
) -> list[Outgoing]:
    """Serialize records for `stream`. One that its worker would reject goes to `collector.bad` instead."""
    blocks = []
    records = replace(
        records, order=np.unique(records.order, return_inverse=True)[1]
    )  # small enough for any field
    for first in range(0, len(records), _BLOCK_RECORDS):
        block = records[first : first + _BLOCK_RECORDS]
        values, keys, times = _serialize(block, collector, stream, encode)
        rows = decoder.decode(values, Dictionary.empty()).rows
        if not rows.wanted.all() or Reason.BAD_COMPARISON in rows.faults:
            raise SettingsError(
                "the stream's `where` tests a field that `send` rewrites (items, id or time), so its "
                "worker would drop these records: produce them to the topic as they are"
            )
        rows.reject(rows.stated & (rows.records.time > now_us + MAX_TIMESTAMP_LEAD_US), Reason.FUTURE_TIME)
        rejected = rows.rejected_rows
        collector.bad.add(block, rejected, rows.faults[rejected].tolist())
        good = (rows.faults == 0).tolist()
        times = times and list(compress(times, good))
        blocks.append(Outgoing(list(compress(values, good)), list(compress(keys, good)), times))
    return blocks


def _serialize(block: Records, collector: Collector, stream: StreamSettings, encode: Encode) -> Outgoing:
    dictionary, source = collector.dictionary, collector.settings
    documents: list[dict[str, Any]] = [{} for _ in range(len(block))]
    if (
        collector.tested
    ):  # the worker evaluates `where`, `group_by` and `label` again, so it needs their fields
        tested = [collector.tested[origin] for origin in origins(block)]
        renamed = dict(zip(stream.group_fields, source.group_fields, strict=True))
        for path in stream.tested_fields:
            number = source.tested_fields.index(renamed.get(path, path))
            _set_field(documents, path, [values[number] for values in tested])
    contents, whole = contents_of(block, dictionary), (block.flags & WHOLE_SEQUENCE).tolist()
    events = [None if w else c for c, w in zip(contents, whole, strict=True)]
    if len(stream.item_fields) == 1:
        _set_field(documents, stream.item_fields[0], events)
    else:
        _set_named_items(documents, events, source, stream)
    _set_field(documents, SEQUENCE_FIELD, [c if w else None for c, w in zip(contents, whole, strict=True)])
    ids = names_of(block.id_code, dictionary.ids)
    for number, path in enumerate(stream.id_fields):
        _set_field(documents, path, [_id_part(text, number, source, stream) for text in ids])
    if timed := bool(block.flags[0] & STATED_TIME):
        _set_times(documents, stream.time_fields, block)
    for number, path in enumerate(stream.order_fields):
        _set_field(documents, path, (block.order * (number == 0)).tolist())
    if stream.envelope:
        documents = [{"op": "c", "after": each} for each in documents]
    return Outgoing(list(map(encode, documents)), ids, block.time.tolist() if timed else None)


def _set_named_items(
    documents: list[dict[str, Any]], events: list[Any], source: StreamSettings, stream: StreamSettings
) -> None:
    """Put each item `field=value` back in its field. The files' fields match the stream's in order."""
    if len(source.item_fields) != len(stream.item_fields):
        raise SettingsError(
            f"the stream reads {len(stream.item_fields)} item fields, so name as many with --items"
        )
    for name, path in zip(source.item_fields, stream.item_fields, strict=True):
        prefix = f"{name}="
        values = [
            event and [item[len(prefix) :] for item in event if item.startswith(prefix)] for event in events
        ]
        _set_field(documents, path, [each[0] if each and len(each) == 1 else each for each in values])


def _set_field(documents: list[dict[str, Any]], path: str, values: list[Any]) -> None:
    *parents, leaf = path.split(".")
    for document, value in zip(documents, values, strict=True):
        if value is not None:
            for parent in parents:
                if not isinstance(document.get(parent), dict):
                    document[parent] = {}
                document = document[parent]
            document[leaf] = value


def _id_part(text: str | None, number: int, source: StreamSettings, stream: StreamSettings) -> str | None:
    if text is not None and len(source.id_fields) == len(stream.id_fields) > 1:
        return msgspec.json.decode(text, type=list[str])[number]
    return text if number == 0 or text is None else ""


def _set_times(documents: list[dict[str, Any]], paths: tuple[str, ...], block: Records) -> None:
    """Write ISO 8601, which any `time_format` accepts. With several time fields, the date goes first."""
    unit: Any = "us" if (block.time % 1_000_000).any() else "s"
    texts = np.datetime_as_string(block.time.astype("datetime64[us]"), unit, "UTC").tolist()
    if len(paths) == 1:
        _set_field(documents, paths[0], texts)
        return
    parts = [[*text.split("T"), *[""] * len(paths)] for text in texts]
    for number, path in enumerate(paths):
        _set_field(documents, path, [each[number] for each in parts])
