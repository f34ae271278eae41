"""The record rules: how items, ids, times and `where` are read. All formats and sources share them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from functools import partial, reduce
from itertools import chain
from numbers import Integral, Real
from operator import iadd
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import numpy as np

from patternstream.pipeline.decoding.dictionary_encoding import IGNORED, ITEMS, SCALAR, SEQUENCE, encode_rows
from patternstream.pipeline.decoding.fields import Fields, MissingColumn, by_value, is_too_deep, types_of
from patternstream.pipeline.decoding.filtering import evaluate
from patternstream.pipeline.decoding.group_names import group_codes
from patternstream.pipeline.decoding.hash_sampling import is_sampled
from patternstream.pipeline.decoding.nesting import as_sequences, split_items, step_fields
from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.decoding.tie_breaks import nanoseconds_of, order_of
from patternstream.pipeline.decoding.times import UNREADABLE, parse_times
from patternstream.pipeline.jit import Bools, Bytes, Floats, Ints, Longs
from patternstream.pipeline.limits import MAX_TEXT_BYTES
from patternstream.pipeline.records.columns import (
    ARRIVAL,
    NO_GROUP,
    NO_ID,
    POSITIVE,
    STATED_TIME,
    WHOLE_SEQUENCE,
    Records,
)
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.settings.conditions import as_text

SEQUENCE_FIELD = "sequence"
_to_json = msgspec.json.Encoder().encode

# Returns each row's message key. It is a function because most streams never need the keys.
Keys = Callable[[], Sequence[bytes | None]]


class ValidatedRows(NamedTuple):
    """A record for every input row, with whether it is filtered out or rejected. A missing time is 0."""

    records: Records
    wanted: Bools  # passes `where`
    faults: Bytes  # a Reason, or 0; in a row that fails `where`, only the time is checked
    tested: list[Sequence[Any]]  # the values of the fields that `where`, `group_by` and `label` name

    @classmethod
    def concatenate(cls, parts: Sequence[ValidatedRows]) -> ValidatedRows:
        records, wanted, faults, tested = zip(*parts, strict=True)
        columns: list[Sequence[Any]] = [reduce(iadd, pieces, []) for pieces in zip(*tested, strict=True)]
        return cls(Records.concatenate(records), np.concatenate(wanted), np.concatenate(faults), columns)

    def reject(self, mask: Bools, reason: Reason) -> None:
        """Reject the masked rows. A row that already has a fault keeps it."""
        self.faults[mask & (self.faults == 0)] = reason

    def skip_without_id(self) -> int:
        """Filter out the rows whose only fault is that they have no id, and return how many they are."""
        skipped = self.wanted & (self.faults == Reason.NO_ID)
        self.wanted[skipped], self.faults[skipped] = False, 0
        return int(skipped.sum())

    def sample(self, share: float, dictionary: Dictionary) -> int:
        """Filter out the good rows that `sample_share` drops, and return how many they are."""
        if share == 1:
            return 0
        dropped = self.wanted & (self.faults == 0) & ~is_sampled(self.records, dictionary.ids, share)
        self.wanted[dropped] = False
        return int(dropped.sum())

    def located(self, **columns: Any) -> ValidatedRows:
        """A copy with these columns of its records replaced."""
        return self._replace(records=replace(self.records, **columns))

    @property
    def stated(self) -> Bools:
        """Which rows give their own time."""
        return (self.records.flags & STATED_TIME).astype(np.bool_)

    @property
    def rejected_rows(self) -> list[int]:
        return list(np.flatnonzero(self.wanted & (self.faults != 0)).tolist())

    def accepted(self) -> Records:
        """The records that pass `where` and have no fault."""
        good = self.wanted & (self.faults == 0)
        return self.records if good.all() else self.records.take(np.flatnonzero(good))


def field_paths(settings: StreamSettings) -> list[str]:
    """Every field that `validate_rows` may ask for."""
    whole = [SEQUENCE_FIELD, *filter(None, [settings.steps])] if settings.is_sequential else []
    paths = [
        *settings.item_fields,
        *whole,
        *settings.id_fields,
        *settings.time_fields,
        *settings.order_fields,
        *settings.tested_fields,
    ]
    return list(dict.fromkeys(paths))


def validate_rows(
    fields: Fields,
    settings: StreamSettings,
    dictionary: Dictionary,
    keys: Keys | None = None,
    times: Floats | None = None,
    allow_missing_items: bool = False,
    plain: Mapping[str, Sequence[Any]] = {},
) -> ValidatedRows:
    """Build records from columns of field values, adding their items and ids to `dictionary`.

    A bad row gets a fault and never raises. `times`, if given, is used in place of the time fields, and
    `plain` in place of the fields that `where` tests.
    """
    values, whole = _items_or_sequences(fields, settings)
    stated_times = time_column(fields, settings.time_fields)
    if times is None:
        times = parse_times(stated_times, settings)
    if settings.steps:
        values, whole, times = _with_steps(fields(settings.steps), values, whole, times, settings)
    tested = [plain[path] if path in plain else fields(path) for path in settings.tested_fields]
    wanted, untested = evaluate(settings.conditions, tested, len(values), settings)
    shapes = np.where(wanted, np.where(whole, SEQUENCE, ITEMS), IGNORED).astype(np.uint8)
    starts, items, faults = encode_rows(values, shapes, dictionary.items, settings.excluded)
    for row in np.flatnonzero(faults == Reason.NESTED_ITEM).tolist():
        faults[row] = Reason.TOO_DEEP if is_too_deep(values[row]) else Reason.NESTED_ITEM
    if allow_missing_items:
        faults[faults == Reason.NO_ITEMS] = 0
    np.copyto(faults, untested, where=untested != 0)

    stated = np.isfinite(times)
    flags = stated * np.uint8(STATED_TIME) | whole * np.uint8(WHOLE_SEQUENCE)
    if settings.is_positive:
        positive, deep_label = evaluate([settings.is_positive], tested[-1:], len(values))
        flags |= positive * np.uint8(POSITIVE)
        faults[(deep_label != 0) & wanted] = Reason.TOO_DEEP
    order, has_no_order = _order(fields, stated_times, settings)
    records = Records.build(Ragged(starts, items), time=np.where(stated, times, 0), flags=flags, order=order)
    rows = ValidatedRows(records, wanted, faults, tested)
    rows.reject(has_no_order & wanted & ~whole, Reason.BAD_ORDER)
    rows.reject(times == UNREADABLE, Reason.BAD_TIME)
    if settings.group_fields:
        columns = list(map(fields, settings.group_fields))
        rows = rows.located(group_code=group_codes(columns, wanted, dictionary.groups))
        rows.reject(wanted & (rows.records.group_code == NO_GROUP), Reason.BAD_GROUP)
    if settings.id_fields:
        ids = _ids(fields, settings.id_fields, None if settings.id else keys)
        rows = rows.located(id_code=_id_codes(ids, rows, whole, dictionary))
    return rows


def _order(
    fields: Fields, times: Sequence[Any], settings: StreamSettings
) -> tuple[Longs | int, Bools | bool]:
    if settings.order_fields:
        return order_of(list(map(fields, settings.order_fields)))
    if settings.order_is_arrival:
        return ARRIVAL, False
    return by_value(nanoseconds_of, times) if settings.is_sequential else 0, False


def _with_steps(
    sessions: Sequence[Any], values: Sequence[Any], whole: Bools, times: Floats, settings: StreamSettings
) -> tuple[Sequence[Any], Bools, Floats]:
    """A record with no `steps` is read as any other."""
    inner, has_steps = (
        step_fields(sessions, settings.item_fields[0]),
        np.array([each is not None for each in sessions], np.bool_),
    )
    step_times = parse_times(time_column(inner, settings.time_fields), settings)
    orders = None
    if settings.order_fields:
        numbers, is_unreadable = order_of(list(map(inner, settings.order_fields)))
        orders, step_times = numbers.tolist(), np.where(is_unreadable, UNREADABLE, step_times)
    elif settings.order_is_arrival:
        orders = list(range(len(step_times)))
    sequences, newest = as_sequences(sessions, _items(inner, settings), step_times, orders)
    chosen = [
        value if sequence is None else sequence for sequence, value in zip(sequences, values, strict=True)
    ]
    return chosen, whole | has_steps, np.where(np.isnan(newest), times, newest)


def _items(fields: Fields, settings: StreamSettings) -> Sequence[Any]:
    paths, separator = settings.item_fields, settings.splits_at
    column = (
        (lambda path: by_value(partial(split_items, separator=separator), fields(path)))
        if separator
        else fields
    )
    return column(paths[0]) if len(paths) == 1 else _named_items(column, paths)


def _items_or_sequences(fields: Fields, settings: StreamSettings) -> tuple[Sequence[Any], Bools]:
    """Each row's items or else its `sequence`, and which it is. An event may have an unrelated `sequence`."""
    items = _items(fields, settings)
    if not settings.is_sequential or NoneType not in types_of(items):
        return items, np.zeros(len(items), np.bool_)
    sequences = fields(SEQUENCE_FIELD)
    if isinstance(items, MissingColumn):
        return sequences, np.ones(len(items), np.bool_)
    pairs = list(zip(items, sequences, strict=True))
    whole = np.array([event is None and sequence is not None for event, sequence in pairs], np.bool_)
    return [sequence if event is None else event for event, sequence in pairs], whole


def _named_items(fields: Fields, paths: tuple[str, ...]) -> Sequence[Any]:
    """Each row's items, spelt `field=value`. A null field adds none, and a row of nulls gives None."""
    columns = [_named(path, fields(path)) for path in paths]
    rows: list[Any] = list(zip(*columns, strict=True))
    if all(types_of(column) <= {str} for column in columns):
        return rows
    for number, row in enumerate(rows):
        present = [value if type(value) is list else [value] for value in row if value is not None]
        rows[number] = list(chain.from_iterable(present)) if present else None
    return rows


def _named(path: str, values: Sequence[Any]) -> Sequence[Any]:
    def name(value: Any) -> Any:
        """What is no scalar is left as it is, to be rejected."""
        return f"{path}={as_text(value)}" if isinstance(value, str | Real) else value

    types = types_of(values)
    if types <= {str, NoneType} or types <= {int, NoneType}:
        return list(map({value: name(value) for value in set(values)}.__getitem__, values))
    return [
        list(map(name, value)) if isinstance(value, list | tuple | set) else name(value) for value in values
    ]


def _join_fields(
    columns: list[Sequence[Any]],
    allowed: Any,
    join: Callable[[Iterable[tuple[str, ...]]], Iterable[str]],
    missing_if: Callable[[Iterable[bool]], bool],
) -> Sequence[Any]:
    """Join each row's parts as text. `missing_if`, `any` or `all`, says how many nulls make it None."""
    if len(columns) == 1:
        return columns[0]
    bad_rows: set[int] = set()
    texts: list[Iterable[str]] = []
    for column in columns:
        types = types_of(column)
        if bad := {each for each in types if each is bool or not issubclass(each, allowed)}:
            bad_rows.update(row for row, part in enumerate(column) if type(part) in bad)
            column = ["" if type(part) in bad else part for part in column]
        texts.append(column if types == {str} else map(str, column))
    joined: list[Any] = list(join(zip(*texts, strict=True)))
    for row in bad_rows:  # () is neither a valid time nor a valid id, so the row is rejected later
        joined[row] = None if missing_if(column[row] is None for column in columns) else ()
    return joined


def time_column(fields: Fields, paths: tuple[str, ...]) -> Sequence[Any]:
    """Each row's unparsed time. Several time fields are joined by a space."""
    return _join_fields(list(map(fields, paths)), str | Real | date | time, partial(map, " ".join), all)


def _ids(fields: Fields, paths: tuple[str, ...], keys: Keys | None) -> Sequence[Any]:
    """Each row's id, or else its message key. Several fields become a JSON array, which is unambiguous."""
    columns = list(map(fields, paths))
    ids = _join_fields(
        columns, str | Integral | date, lambda rows: map(bytes.decode, map(_to_json, rows)), any
    )
    if keys is None or NoneType not in types_of(ids):
        return ids
    return [
        # Each record of an array copies the key, so cut a long one to the shortest length that is rejected.
        key[: MAX_TEXT_BYTES + 1].decode(errors="backslashreplace") if value is None and key else value
        for value, key in zip(ids, keys(), strict=True)
    ]


def _id_codes(ids: Sequence[Any], rows: ValidatedRows, whole: Bools, dictionary: Dictionary) -> Ints:
    if isinstance(ids, MissingColumn) and whole.all():
        return rows.records.id_code
    shapes = np.where(rows.wanted, SCALAR, IGNORED).astype(np.uint8)
    starts, codes, faults = encode_rows(ids, shapes, dictionary.ids)
    if len(codes) == len(ids):
        return codes
    rows.reject((faults == Reason.NO_ITEMS) & ~whole, Reason.NO_ID)
    rows.reject(faults == Reason.LONG_ITEM, Reason.LONG_ID)
    rows.reject((faults != 0) & (faults != Reason.NO_ITEMS), Reason.BAD_ID)
    id_codes = np.full(len(ids), NO_ID, np.int32)
    id_codes[np.diff(starts) > 0] = codes
    return id_codes
