"""Rejected records, and the reasons for them."""

from enum import IntEnum
from typing import NamedTuple

from patternstream.pipeline import limits


class Reason(IntEnum):
    """Why a record is rejected. The set is small and fixed, so `label` can label a metric."""

    NOT_JSON = 1
    NOT_JSON_AFTER_PREFIX = 2
    NOT_A_RECORD = 3
    TOO_LARGE = 4
    TOO_DEEP = 5
    NO_ITEMS = 6
    NULL_ITEM = 7
    BOOLEAN_ITEM = 8
    FRACTION_ITEM = 9
    NESTED_ITEM = 10
    LONG_ITEM = 11
    TOO_MANY_ITEMS = 12
    BAD_SEQUENCE = 13
    NO_ID = 14
    BAD_ID = 15
    LONG_ID = 16
    NO_TIME = 17
    BAD_TIME = 18
    FUTURE_TIME = 19
    FUTURE_TIMESTAMP = 20
    LATE = 21
    NOT_FIMI = 22
    NOT_SPMF = 23
    LONG_ARRAY = 24
    TOO_MANY_CELLS = 25
    UNKNOWN_SCHEMA = 26
    BAD_SCHEMA = 27
    NOT_AS_SCHEMA = 28
    NOT_DEBEZIUM = 29
    BAD_COMPARISON = 30
    BAD_ORDER = 31
    NOT_CSPADE = 32
    NAN_IN_JSON = 33
    BAD_GROUP = 34
    TOO_MANY_GROUPS = 35

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_AN_ITEM_IS = "an item is a string or an integer"
_EXPLANATIONS = {
    Reason.NOT_JSON: "not valid JSON in UTF-8",
    Reason.NOT_JSON_AFTER_PREFIX: "not JSON after its prefix: for Avro or Protobuf, set [registry] url",
    Reason.UNKNOWN_SCHEMA: "the registry has no schema with its id: check [registry] url",
    Reason.BAD_SCHEMA: "its schema in the registry cannot be used: the worker's log says why",
    Reason.NOT_AS_SCHEMA: "it does not match its schema",
    Reason.NOT_DEBEZIUM: "not a Debezium event with `op` and `after`: if it is a plain row, unset `envelope`",
    Reason.BAD_COMPARISON: "`where` orders a field by a number or a date, and its value is not one",
    Reason.BAD_ORDER: "the field that `order` names is no number; or of several, no small whole number",
    Reason.NOT_CSPADE: "not an id, a time, a count and that many items, as the file's first lines are",
    Reason.NAN_IN_JSON: "it has NaN or Infinity, which JSON lacks: write null",
    Reason.NOT_A_RECORD: "not a JSON object",
    Reason.TOO_LARGE: f"the record is over the limit of {limits.MAX_RECORD_BYTES // 1000} kB",
    Reason.LONG_ARRAY: (
        f"the array is over the limit of {limits.MAX_ARRAY_RECORDS:,} records "
        f"or {limits.MAX_ARRAY_BYTES // 10**6} MB: split it"
    ),
    Reason.TOO_DEEP: f"JSON nesting is over the limit of {limits.MAX_NESTING} levels",
    Reason.NO_ITEMS: "the items field is missing or null: check the setting `items`",
    Reason.NULL_ITEM: f"an item is null: {_AN_ITEM_IS}",
    Reason.BOOLEAN_ITEM: f"an item is a boolean: {_AN_ITEM_IS}",
    Reason.FRACTION_ITEM: f"an item is a fraction: {_AN_ITEM_IS}",
    Reason.NESTED_ITEM: f"an item is an object or a list: {_AN_ITEM_IS}",
    Reason.LONG_ITEM: f"an item is over the limit of {limits.MAX_TEXT_BYTES:,} bytes",
    Reason.TOO_MANY_ITEMS: f"the basket or event would pass the limit of {limits.MAX_ITEMS:,} items",
    Reason.BAD_SEQUENCE: "the sequence is not a list",
    Reason.NO_ID: "the record has no id: check the setting `id`",
    Reason.BAD_ID: "the id is not a string or an integer",
    Reason.LONG_ID: f"the id is over the limit of {limits.MAX_TEXT_BYTES:,} bytes",
    Reason.BAD_GROUP: f"a field of `group_by` is a list, an object or over {limits.MAX_TEXT_BYTES:,} bytes",
    Reason.TOO_MANY_GROUPS: "its group would be one more than `max_groups`: raise that, or check `group_by`",
    Reason.NO_TIME: "the record has no time, though others have: check the setting `time`",
    Reason.BAD_TIME: "the time cannot be read: use ISO 8601 or epoch time, or set `time_format` to match it",
    Reason.FUTURE_TIME: "the time is over a minute past the message's timestamp, in the future",
    Reason.FUTURE_TIMESTAMP: "the message's timestamp is over a year past the clock, in the future",
    Reason.LATE: "late: every window that could hold it is final",
    Reason.TOO_MANY_CELLS: "more cells than the header has: put quotes round text that holds the separator",
    Reason.NOT_FIMI: "not one basket of items between spaces, as FIMI has: choose another --format",
    Reason.NOT_SPMF: "not one sequence with -1 after each event and -2 at its end, as SPMF has",
}


class Rejection(NamedTuple):
    """A rejected record: why, where it came from, and the bytes for its dead letter."""

    reason: Reason
    partition: int  # or the file's number
    offset: int  # or the line
    array_index: int
    value: bytes
    key: bytes | None = None
