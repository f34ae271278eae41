"""A stream's newest messages as a worker would read them, with advice on the settings that do not fit."""

import difflib
import re
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from confluent_kafka import Message
from msgspec import Struct

from patternstream.agents.clients.newest import read_ranges
from patternstream.agents.config import Config
from patternstream.agents.ingest.fetch import Polled
from patternstream.agents.kafka.sources import SourceInfo, SourceTopics
from patternstream.pipeline.decoding.documents import DocumentDecoder
from patternstream.pipeline.decoding.group_names import absent_fields
from patternstream.pipeline.decoding.messages import Decoded, decode_messages
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.decoding.times import iso_time
from patternstream.pipeline.limits import MAX_ARRAY_BYTES
from patternstream.pipeline.records.rendering import contents_of, names_of
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.conditions import as_text

_MESSAGES, _MOST_BYTES, _EXAMPLES, _LISTED_MESSAGES, _MOST_FIELDS = 1000, 16 << 20, 3, 50, 100
_TIME_NAME = re.compile(r"(?i:time|date|stamp)|(^|[._])(ts|at)$|At$")


class Example(Struct):
    id: str | None
    time: str
    items: list[Any]
    group: str | None


class Sample(Struct):
    messages: int
    accepted: int  # this and the next four count records
    filtered: int  # by `where`
    skipped: int  # null messages, records with no id, and updates and deletes
    not_sampled: int
    rejected: dict[str, int]  # by reason
    examples: list[Example]
    fields: list[str]
    advice: list[str]


def sample_stream(
    config: Config,
    settings: StreamSettings,
    sources: SourceTopics,
    info: SourceInfo,
    decoder: DocumentDecoder,
) -> Sample:
    polled = _newest(config, settings, sources, info)
    has_header_ids = any("__value_schema_id" in dict(each.headers() or ()) for each in polled)
    columns_of_messages = Polled(settings.topics, bool(config.registry.url and not settings.schema))
    columns_of_messages.add(polled)
    messages, dictionary = columns_of_messages.messages()[0], Dictionary.empty()
    decoded = decode_messages(messages, decoder, dictionary, time.time_ns() // 1000)
    listed = (
        decoder.deserializer.list_fields(value)
        for value in messages.values[:: 1 + len(polled) // _LISTED_MESSAGES]
    )
    fields = list(dict.fromkeys(path for paths in listed for path in islice(paths, 10 * _MOST_FIELDS)))
    shown = decoded.records.take(np.argsort(decoded.records.time, kind="stable")[-_EXAMPLES:])
    columns = (
        names_of(shown.id_code, dictionary.ids),
        map(iso_time, shown.time.tolist()),
        contents_of(shown, dictionary),
        names_of(shown.group_code, dictionary.groups),
    )
    reasons = Counter(each.reason for each in decoded.rejections).most_common()
    advice = [f"{count:,} rejected: {reason.explanation}" for reason, count in reasons]
    if absent := absent_fields(settings.group_fields, dictionary.groups):
        advice.append(f"No record has {' or '.join(absent)}: check `group_by`")
    if fields:
        advice += _on_fields(settings, decoder, messages.values, decoded, fields)
    if settings.schema and not len(decoded.records) and messages.values and messages.values[0][:1] == b"\0":
        advice.append("They begin like a schema registry's prefix: drop `schema`, and set [registry] url")
    elif not fields and reasons and reasons[0][0] == Reason.NOT_JSON:
        advice.append(
            "They name their schema in a header: set [registry] url"
            if has_header_ids
            else "If they are Avro or Protobuf with no registry, set `schema` to their schema's file"
        )
    return Sample(
        messages=len(polled),
        accepted=len(decoded.records),
        filtered=decoded.filtered,
        skipped=len(polled) - len(messages.values) + decoded.without_id + decoded.changes,
        not_sampled=decoded.not_sampled,
        rejected={reason.label: count for reason, count in reasons},
        examples=list(map(Example, *columns, strict=True)),
        fields=fields[:_MOST_FIELDS],
        advice=advice,
    )


def _newest(
    config: Config, settings: StreamSettings, sources: SourceTopics, info: SourceInfo
) -> list[Message]:
    """It looks further back where compaction or an aborted transaction has left few messages."""
    spans = zip(
        info.partitions, sources.starts(info.partitions), sources.stable_ends(info.partitions), strict=True
    )
    by_length = sorted(spans, key=lambda span: span[2] - span[1])
    for offsets in (_MESSAGES, 10 * _MESSAGES, 1000 * _MESSAGES):
        # The partitions share the number evenly, and the long ones take what the short ones leave.
        ranges, left = {}, offsets
        for rank, (source, start, end) in enumerate(by_length):
            taken = min(end - start, -(-left // (len(by_length) - rank)))
            ranges[settings.locate(source)], left = range(end - taken, end), left - taken
        polled, size = deque[Message](), 0
        for message in read_ranges(config, ranges):
            if len(message) > MAX_ARRAY_BYTES:
                message.set_value((message.value() or b"")[: MAX_ARRAY_BYTES + 1])
            polled.append(message)
            size += len(message)
            while len(polled) > _MESSAGES or size > _MOST_BYTES:
                size -= len(polled.popleft())
        if left or 2 * len(polled) >= _MESSAGES or 2 * size >= _MOST_BYTES:
            break
    return list(polled)


def _on_fields(
    settings: StreamSettings,
    decoder: DocumentDecoder,
    values: Sequence[bytes],
    decoded: Decoded,
    fields: list[str],
) -> Iterator[str]:
    if not settings.envelope and {"op", "payload.op"} & {*fields} and not len(decoded.records):
        yield 'These are Debezium\'s change events: set envelope = "debezium"'
        return
    rows = decoder.deserializer.deserialize(values)
    if not len(rows.message):
        yield "They are all updates and deletes, and only inserted and snapshotted rows are read"
        return
    column = rows.fields
    named = {
        "items": () if len(decoded.records) and len(settings.item_fields) == 1 else settings.item_fields,
        "id": settings.id_fields if settings.id or decoded.without_id else (),
        "time": settings.time_fields,
        "where": [each.field for each in settings.conditions],
        "label": [settings.label] if settings.label else [],
    }
    for key, paths in named.items():
        for path in paths:
            present = [value for value in column(path) if value is not None and value != []]
            if not present:
                yield _on_missing(key, path, fields)
            elif key == "items" and (inner := [each for each in fields if each.startswith(f"{path}.")]):
                yield f"{path} holds objects: set `items` to one of {', '.join(inner[:10])}"
            elif key == "where" and not len(decoded.records):
                commonest = Counter(as_text(value)[:40] for value in present).most_common(8)
                yield f"`where` tests {path}, whose commonest values are {', '.join(dict(commonest))}"


def _on_missing(key: str, path: str, fields: list[str]) -> str:
    by_lower = {each.lower(): each for each in fields}
    nearest = [each for each in fields if each.lower().rpartition(".")[2] == path.lower().rpartition(".")[2]]
    nearest += [by_lower[each] for each in difflib.get_close_matches(path.lower(), by_lower)]
    nearest += [each for each in fields if key == "time" and _TIME_NAME.search(each)]
    result = ", so each takes its message's timestamp" if key == "time" else ""
    remedy = " or ".join(islice(dict.fromkeys(nearest), 3)) or (
        "" if key == "time" else "one of their fields"
    )
    return f"No record has the field {path} that `{key}` names{result}" + (
        f": try {remedy}" if remedy else ""
    )
