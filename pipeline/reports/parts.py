"""Splits a report that is too long for one Kafka message into parts, and joins them again."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from patternstream.pipeline.limits import MAX_MESSAGE_BYTES
from patternstream.pipeline.reports import SCHEMA, ItemsetReport, PatternReport, Report

_SPARE_BYTES = 120  # for the part's numbers, and a reason


def _lists_of(report: Report) -> list[str]:
    return [key for key in report.lists() if getattr(report, key) is not None]


def encode_in_parts(report: Report, limit: int = MAX_MESSAGE_BYTES) -> list[bytes]:
    """The report as messages of at most `limit` bytes. Each is a valid report with a slice of each list."""
    if len(whole := report.to_json()) <= limit:
        return [whole]
    keys = _lists_of(report)
    empty = replace(report, **{key: [] for key in keys})
    budget = limit - len(empty.to_json()) - _SPARE_BYTES
    document = msgspec.json.decode(whole, type=dict[str, msgspec.Raw])
    slices: list[dict[str, list[msgspec.Raw]]] = [{}]
    used = left_out = 0
    for key in keys:
        for element in msgspec.json.decode(document[key], type=list[msgspec.Raw]):
            if len(element) >= budget:
                left_out += 1
                continue
            if used + len(element) + 1 > budget:
                slices.append({})
                used = 0
            slices[-1].setdefault(key, []).append(element)
            used += len(element) + 1
    if left_out:
        empty = empty.cut_short(
            f"{left_out:,} row(s) are left out, each too long for a message of {limit:,} bytes"
        )
    return [replace(empty, part=n, parts=len(slices), **lists).to_json() for n, lists in enumerate(slices, 1)]


class _Header(msgspec.Struct):
    schema: int
    itemsets: msgspec.Raw = msgspec.Raw()


def decode_report(data: bytes | str) -> Report:
    try:
        header = msgspec.json.decode(data, type=_Header)
        if header.schema > SCHEMA:
            raise ValueError(f"the report has schema {header.schema}: upgrade patternstream to read it")
        return msgspec.json.decode(data, type=ItemsetReport if len(header.itemsets) else PatternReport)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"the message is not a patternstream report: {error}") from None


class ReportReader:
    """Joins parts and drops the duplicates of at-least-once delivery, in bounded memory.

    >>> from patternstream import mine_itemsets
    >>> message, reader = mine_itemsets([["tea"]]).to_json(), ReportReader()
    >>> reader.add(message).window.size, reader.add(message)
    (1, None)
    """

    _REMEMBERED_IDS = 100_000
    _UNFINISHED_REPORTS = 100

    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, int], dict[int, Report]] = {}
        self._finished: dict[str, None] = {}

    def add(self, message: Any) -> Report | None:
        """The whole report, if this message completes it for the first time.

        A message is JSON as bytes, text or a dict; or a kafka-python, aiokafka or confluent-kafka message.
        """
        value = getattr(message, "value", message)
        value = value() if callable(value) else value
        if value is None:
            return None
        part = decode_report(msgspec.json.encode(value) if isinstance(value, dict) else value)
        if part.id in self._finished:
            return None
        parts = self._unfinished.setdefault((part.id, part.parts), {})
        parts[part.part] = part
        if len(parts) < part.parts:
            _evict_oldest(self._unfinished, self._UNFINISHED_REPORTS)
            return None
        del self._unfinished[part.id, part.parts]
        self._finished[part.id] = None
        _evict_oldest(self._finished, self._REMEMBERED_IDS)
        ordered = [parts[number] for number in sorted(parts)]
        lists = {key: [row for each in ordered for row in getattr(each, key)] for key in _lists_of(part)}
        return replace(part, part=1, parts=1, **lists)


def _evict_oldest(entries: dict[Any, Any], limit: int) -> None:
    if len(entries) > limit:
        del entries[next(iter(entries))]


def read_reports(messages: Iterable[Any]) -> Iterator[Report]:
    """Whole, typed reports from the messages of a report topic, each once.

    >>> from patternstream import mine_itemsets
    >>> len(list(read_reports([mine_itemsets([["tea"]]).to_json()] * 2)))
    1
    """
    return filter(None, map(ReportReader().add, messages))
