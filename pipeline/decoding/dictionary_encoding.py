"""Dictionary encoding of items and ids, with no Python work for each value.

A kernel cannot read Python objects, so msgspec first serializes the column to MessagePack, which it can.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from patternstream.pipeline.decoding.fields import DictionaryColumn
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.jit import Bytes, Ints, Longs, hot_step, inlined, kernel, widen
from patternstream.pipeline.limits import MAX_ITEMS, MAX_TEXT_BYTES
from patternstream.pipeline.records.columns import EVENT_END
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.vocabulary import HashTable, Vocabulary, code_of, encode_texts, has_room

# The shape expected of a row: one id, a basket or event, a list of events, or anything.
SCALAR, ITEMS, SEQUENCE, IGNORED = range(4)

_TEXT, _UNSIGNED, _SIGNED, _LIST, _MAP, _NULL, _BOOLEAN, _FLOAT, _OTHER = range(9)
_EXCLUDED = 2**63 - 1  # as an item's `last_seen`, makes it look like a repeat in every event
_SMALL_INTEGERS, _FIRST_TEXTS = 1 << 15, 4000
_DIGITS_END = 21  # where digits end in their buffer; 8 spare bytes let the vocabulary read whole words


class EncodedRows(NamedTuple):
    starts: Longs  # row r has `codes[starts[r]:starts[r + 1]]`
    codes: Ints
    faults: Bytes  # a Reason, or 0; such a row has no codes


class _Scratch(NamedTuple):
    integer_codes: Ints  # one more than the code of a small integer, or 0
    digits: Bytes


def encode_rows(
    values: Sequence[Any], shapes: Bytes, vocabulary: Vocabulary, excluded: Sequence[str] = ()
) -> EncodedRows:
    """Replace each row's strings and integers by their codes, adding new ones to `vocabulary`.

    7, 7.0 and "7" get one code. Excluded items and repeats within an event are dropped.
    """
    if isinstance(values, DictionaryColumn) and SEQUENCE not in shapes:
        return _encode_by_value(values, shapes, vocabulary, excluded)
    encoded = _encode_rows(values, shapes, vocabulary, excluded)
    if not len(rows := np.flatnonzero(encoded.faults == Reason.FRACTION_ITEM)):
        return encoded
    values = list(values)
    for row in rows.tolist():
        values[row] = _without_points(values[row], 2)
    return _encode_rows(values, shapes, vocabulary, excluded)


def _encode_by_value(
    column: DictionaryColumn, shapes: Bytes, vocabulary: Vocabulary, excluded: Sequence[str]
) -> EncodedRows:
    """The rows that are not ignored have one shape. An extra last value, ignored, serves the others."""
    size, rows = len(column.distinct), column.indices.astype(np.int64, copy=False)
    if IGNORED in shapes:
        rows = np.where(shapes == IGNORED, size, rows)
    own_shapes = np.full(size + 1, IGNORED, np.uint8)
    own_shapes[rows] = shapes
    starts, codes, faults = encode_rows([*column.distinct, None], own_shapes, vocabulary, excluded)
    return EncodedRows(
        *Ragged(starts, codes).take(rows), faults[rows] if faults.any() else np.zeros_like(shapes)
    )


def _without_points(value: Any, depth: int) -> Any:
    """pandas writes a column of integers as floats once one is missing."""
    if isinstance(value, list) and depth:
        return [_without_points(inner, depth - 1) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


def _encode_rows(
    values: Sequence[Any], shapes: Bytes, vocabulary: Vocabulary, excluded: Sequence[str]
) -> EncodedRows:
    data = np.frombuffer(_to_msgpack(values), np.uint8)
    max_codes = len(data) * (2 if SEQUENCE in shapes else 1)
    rows = len(values)
    result = EncodedRows(
        np.zeros(rows + 1, np.int64), np.empty(max_codes, np.int32), np.zeros(rows, np.uint8)
    )
    if not vocabulary.code_limit:  # so that it need not grow in many small steps
        expected = min(rows, 1 << 18) if SCALAR in shapes else min(len(data) // 4, _FIRST_TEXTS)
        vocabulary.reserve(expected, 12 * expected + MAX_TEXT_BYTES)
    excluded_codes = vocabulary.add(encode_texts(excluded)).tolist() if excluded else []
    scratch = _Scratch(np.zeros(_SMALL_INTEGERS, np.int32), np.zeros(_DIGITS_END + 8, np.uint8))
    row, position = 0, 1 if rows < 16 else 3 if rows < 65_536 else 5  # past the list's header
    while True:
        # Reserve event numbers first: if an interrupt let a later call reuse one, it would drop items.
        event, table = vocabulary.events_numbered, vocabulary.table
        vocabulary.events_numbered += len(data)
        table.last_seen[excluded_codes] = _EXCLUDED
        row, position = _encode(data, (row, position, event), shapes, table, scratch, result)
        table.last_seen[excluded_codes] = 0
        if row == rows:
            return result._replace(codes=result.codes[: result.starts[-1]])
        vocabulary.reserve(len(vocabulary) + 1024, 8 * len(vocabulary) + 16 * MAX_TEXT_BYTES)


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return str.__str__(value)
    return list(value) if isinstance(value, Iterable) else {}


_encoder = msgspec.msgpack.Encoder(enc_hook=_as_builtin)


def _to_msgpack(values: Sequence[Any]) -> bytes:
    try:
        return _encoder.encode(values)
    except OverflowError, RecursionError, UnicodeEncodeError:
        return _encoder.encode(_encodable(values, 4))


def _encodable(value: Any, depth: int) -> Any:
    """The value with huge integers as text. Whatever else cannot encode becomes `{}`, an invalid item."""
    if isinstance(value, list | tuple | set | frozenset):
        return [_encodable(inner, depth - 1) for inner in value] if depth else {}
    try:
        _encoder.encode(value)
    except OverflowError:
        return str(value) if isinstance(value, int) else {}
    except RecursionError, UnicodeEncodeError:
        return {}
    return {} if isinstance(value, dict) else value


@inlined
def _token(data: Bytes, position: int) -> tuple[int, int, int]:
    """The kind of the value at `position`, its length or integer value, and where its content starts."""
    head = np.int64(data[position])
    position += 1
    if 0xA0 <= head < 0xC0:
        return _TEXT, int(head - 0xA0), position
    if head < 0x80:
        return _UNSIGNED, int(head), position
    if head < 0xA0:
        return _LIST if head >= 0x90 else _MAP, int(head & 15), position
    if head >= 0xE0:
        return _SIGNED, int(head - 256), position
    kind, width, length = _OTHER, 0, 0
    if 0xCC <= head <= 0xD3:
        kind, width = _UNSIGNED if head < 0xD0 else _SIGNED, 1 << int(head & 3)
    elif 0xD9 <= head <= 0xDB:
        kind, width = _TEXT, 1 << int(head - 0xD9)
    elif head >= 0xDC:
        kind, width = _LIST if head < 0xDE else _MAP, 2 << int(head & 1)
    elif head <= 0xC3:
        kind = _NULL if head == 0xC0 else _BOOLEAN
    elif head <= 0xC6:
        width = 1 << int(head - 0xC4)
    elif head <= 0xC9:
        width, length = 1 << int(head - 0xC7), 1
    elif head <= 0xCB:
        kind, length = _FLOAT, 4 << int(head - 0xCA)
    else:
        length = 1 + (1 << int(head - 0xD4))
    number = -1 if kind == _SIGNED and data[position] >= 0x80 else 0
    for index in range(width):
        number = (number << 8) | int(data[position + index])
    return kind, number + length, position + width


@hot_step
def _skip(data: Bytes, position: int) -> int:
    remaining = 1
    while remaining:
        kind, number, position = _token(data, position)
        remaining += (number if kind == _LIST else 2 * number if kind == _MAP else 0) - 1
        if kind in (_TEXT, _FLOAT, _OTHER):
            position += number
    return position


@inlined
def _write_decimal(number: int, signed: bool, digits: Bytes) -> int:
    """Write an integer in decimal up to _DIGITS_END, and return where it starts."""
    negative = signed and number < 0
    rest, start = np.uint64(-number if negative else number), _DIGITS_END
    while rest or start == _DIGITS_END:
        start -= 1
        digits[start] = np.uint64(48) + rest % np.uint64(10)
        rest //= np.uint64(10)
    if negative:
        start -= 1
        digits[start] = 45
    return start


@inlined
def _fault_of(kind: int) -> int:
    if kind == _NULL:
        return Reason.NULL_ITEM.value
    if kind == _BOOLEAN:
        return Reason.BOOLEAN_ITEM.value
    if kind == _FLOAT:
        return Reason.FRACTION_ITEM.value
    return Reason.LONG_ITEM.value if kind == _TEXT else Reason.NESTED_ITEM.value


@kernel
def _encode(
    data: Bytes,
    cursor: tuple[int, int, int],
    shapes: Bytes,
    table: HashTable,
    scratch: _Scratch,
    result: EncodedRows,
) -> tuple[int, int]:
    """Encode from `cursor` (row, byte, event number) until done or the table is full; return where it ended.

    `table.last_seen` holds the last event that had each item, which detects repeats without a set.
    """
    integer_codes, digits = scratch
    starts, codes, faults = result
    row, position, event = cursor
    while row < len(shapes):
        shape, row_position, filled, fault, events = shapes[row], position, starts[row], 0, 1
        kind, number, content = _token(data, position)
        if shape == IGNORED:
            events, position = 0, _skip(data, position)
        elif kind == _NULL:
            fault = Reason.NO_ITEMS.value
        elif shape == SEQUENCE:
            fault = 0 if kind == _LIST else Reason.BAD_SEQUENCE.value
            events, position = number, content
        while events and not fault:
            events, event, event_start, items = events - 1, event + 1, filled, 1
            kind, number, content = _token(data, position)
            if kind == _LIST and shape != SCALAR:
                items, position = number, content
            for _ in range(items):
                kind, number, position = _token(data, position)
                is_integer = kind in (_UNSIGNED, _SIGNED)
                is_small = is_integer and 0 <= number < _SMALL_INTEGERS
                code = integer_codes[number] - 1 if is_small else -1
                if code < 0:
                    if not (is_integer or (kind == _TEXT and number <= MAX_TEXT_BYTES)):
                        fault = _fault_of(kind)
                        break
                    if not has_room(table, 1, MAX_TEXT_BYTES):
                        return row, row_position
                    if is_integer:
                        first_digit = _write_decimal(number, kind == _SIGNED, digits)
                        code = code_of(table, digits, first_digit, widen(_DIGITS_END), True)
                    else:
                        code = code_of(table, data, position, position + number, True)
                        position += number
                    if is_small:
                        integer_codes[number] = code + 1
                if shape != SCALAR:
                    if table.last_seen[np.uint32(code)] >= event:
                        continue
                    table.last_seen[np.uint32(code)] = event
                codes[np.uint64(filled)] = code
                filled += 1
            if filled - event_start > MAX_ITEMS:
                fault = Reason.TOO_MANY_ITEMS.value
            elif shape == SEQUENCE and filled > event_start:
                codes[filled] = EVENT_END
                filled += 1
        if fault:
            faults[row], filled, position = fault, starts[row], _skip(data, row_position)
        row += 1
        starts[row] = filled
    return row, position
