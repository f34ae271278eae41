"""Collects blocks of rows, from files or from Python, into one set of records."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from msgspec.structs import replace as with_settings

from patternstream.pipeline.decoding.fields import DictionaryColumn, MissingColumn, by_value
from patternstream.pipeline.decoding.packing import SEQUENCE_FIELD, ValidatedRows, time_column, validate_rows
from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.decoding.times import MISSING, parse_times
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Bools, Bytes, Floats, Longs
from patternstream.pipeline.limits import EARLIEST_US
from patternstream.pipeline.records.columns import ROW_ORDER, STATED_TIME, Records
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.sources.dates import are_iso_dates, parse_date_column

ROW_TIME = ("row",)
DEFAULT_TIME = StreamSettings().time_fields
_LISTED_ROWS = 10

Origin = tuple[int, int, int]  # file, line and array index


class BadRows:
    """A summary of rejected rows: the first few by file and line, and totals by reason."""

    def __init__(self, names: Sequence[str]) -> None:
        self.totals: Counter[Reason] = Counter()
        self.hint: str | None = None
        self._names = names
        self._first: list[tuple[int, int, Reason]] = []

    def add(self, records: Records, rows: Sequence[int], reasons: Sequence[int]) -> None:
        self.totals.update({Reason(reason): count for reason, count in Counter(reasons).items()})
        for row, reason in zip(rows[:_LISTED_ROWS], reasons, strict=False):
            self._list(int(records.partition[row]), int(records.offset[row]), Reason(reason))

    def add_rejections(self, rejections: Sequence[Rejection]) -> None:
        for rejection in rejections:
            self.totals[rejection.reason] += 1
            self._list(rejection.partition, rejection.offset, rejection.reason)

    def _list(self, file: int, line: int, reason: Reason) -> None:
        self._first = sorted([*self._first, (file, line, reason)])[:_LISTED_ROWS]

    def lines(self) -> list[str]:
        named = [f"{self._names[file]}:{line}: {reason.explanation}" for file, line, reason in self._first]
        totals = [f"{n:,} bad in all: {reason.explanation}" for reason, n in self.totals.most_common()]
        return named + totals + ([self.hint] if self.hint else [])


class Collector:
    """Validates blocks of rows as readers add them, counts what it drops, and returns all in `finish`."""

    def __init__(
        self,
        settings: StreamSettings,
        names: Sequence[str],
        dictionary: Dictionary | None = None,
        may_choose: bool = False,
    ) -> None:
        self.settings, self.dictionary, self.bad = settings, dictionary or Dictionary.empty(), BadRows(names)
        self._names = names
        self.may_choose = may_choose  # whether `settings` may gain the columns that a table plainly has
        self.encoding: str | None = None  # of text files, if the user named it
        self.notes: list[str] = []  # how the input was read, where the settings did not say
        self.file = 0  # the index in `names` of the file being read
        self.bare_field = (
            SEQUENCE_FIELD if settings.is_sequential else settings.item_fields[0]
        )  # see `add_bare`
        self.rows = self.filtered = self.without_id = 0
        self.changes = 0  # Debezium's updates and deletes
        self.newest_filtered = EARLIEST_US  # a row that fails `where` still advances the watermark
        # If set to a dict, it gets each row's values for `where` and `label`, which `send` must pass on.
        self.tested: dict[Origin, tuple[Any, ...]] | None = None
        self._chunks: list[Records] = []
        # Only a whole column tells day from month, so a table's times stay encoded until `finish`.
        self._time_codes: defaultdict[Any, int] = defaultdict(count().__next__)
        self._coded_chunks: list[Records] = []
        self._filtered_codes: set[int] = set()

    def take(self, settings: StreamSettings, words: str, source: str) -> None:
        """Go on with the settings of a table's layout."""
        self.settings = settings
        if words and not any(note.endswith(f" as {words}.") for note in self.notes):
            self.notes.append(f"Read {source} as {words}.")

    def validate(self, columns: Mapping[str, Sequence[Any]], size: int) -> ValidatedRows:
        """Apply the record rules to `size` rows, without adding them."""
        return validate_rows(partial(_column, columns, size), self.settings, self.dictionary)

    def add(self, block: ValidatedRows, lines: Longs) -> None:
        """Add rows, given the line of each in the current file."""
        if self.settings.id:  # otherwise a missing id more likely means that the setting is needed
            self._skip_without_id(block)
        self._chunks.append(self._accept(block, lines))
        self.newest_filtered = int(_filtered_times(block).max(initial=self.newest_filtered))

    def validate_bare(self, values: Sequence[Any], lines: Longs) -> ValidatedRows:
        """Baskets or sequences that have no other fields. If reports show ids, the line is the id."""
        columns = {self.bare_field: values}
        if self.settings.shows_ids:
            columns |= dict.fromkeys(self.settings.id_fields, self.line_ids(lines))
        return self.validate(columns, len(values))

    def add_bare(self, values: Sequence[Any], lines: Longs, faults: Bytes | None = None) -> None:
        self.add(_with_faults(self.validate_bare(values, lines), faults), lines)

    def add_events(
        self, ids: list[str], times: list[Any], items: list[list[str]], lines: Longs, faults: Bytes
    ) -> None:
        """Add the events of a format that has no field names. Its times count seconds, or `time_unit`."""
        plain: dict[str, Any] = {
            "items": "items",
            "id": "id",
            "time": "ts",
            "time_unit": self.settings.time_unit or "s",
        }
        fields = partial(_column, {"id": ids, "ts": times, "items": items}, len(lines))
        block = validate_rows(fields, with_settings(self.settings, **plain), self.dictionary)
        self.add(_with_faults(block, faults), lines)

    def line_ids(self, lines: Longs) -> list[str]:
        prefix = f"{self._names[self.file]}:" if len(self._names) > 1 else ""
        return [f"{prefix}{line}" for line in lines.tolist()]

    def add_table(
        self, columns: Mapping[str, Sequence[Any]], lines: Longs, plain: Mapping[str, Sequence[Any]]
    ) -> None:
        """Add a table's rows, with None for an empty cell. `plain` has the columns of `where`, respelt."""
        settings, size = self.settings, len(lines)
        fields = partial(_column, columns, size)
        timed = settings.time_fields != ROW_TIME and all(name in columns for name in settings.time_fields)
        times, is_coded = np.full(size, MISSING), False
        if timed:
            column = time_column(fields, settings.time_fields)
            is_coded = not (isinstance(column, DictionaryColumn) and are_iso_dates(column.distinct, settings))
            times = by_value(
                self._encode_times if is_coded else partial(parse_times, settings=settings), column
            )
        block = validate_rows(
            fields, settings, self.dictionary, times=times, allow_missing_items=True, plain=plain
        )
        self._skip_without_id(block)
        if not is_coded:
            self.add(block, lines)
            return
        block.reject(np.isnan(times), Reason.NO_TIME)
        self._coded_chunks.append(self._accept(block, lines))
        self._filtered_codes.update(np.unique(_filtered_times(block)).tolist())

    def _skip_without_id(self, block: ValidatedRows) -> None:
        skipped = block.skip_without_id()
        self.without_id += skipped
        self.filtered -= skipped

    def _encode_times(self, values: Sequence[Any]) -> Floats:
        codes = np.fromiter(map(self._time_codes.__getitem__, values), np.float64, len(values))
        codes[codes == self._time_codes.get(None, -1)] = MISSING
        return codes

    def _accept(self, block: ValidatedRows, lines: Longs) -> Records:
        block = block.located(partition=np.full(len(lines), self.file, np.int32), offset=lines)
        rejected = block.rejected_rows
        self.bad.add(block.records, rejected, block.faults[rejected].tolist())
        self.rows += len(lines)
        self.filtered += int((~block.wanted).sum())
        block.sample(self.settings.sample_share, self.dictionary)
        if self.tested is not None and block.tested:
            self.tested |= zip(origins(block.records), zip(*block.tested, strict=True), strict=True)
        return block.accepted()

    def finish(self) -> Records:
        """All accepted records. If any has a time, those without are rejected; else row order applies."""
        records = Records.concatenate([*self._chunks, self._decode_times()])
        self._chunks = self._coded_chunks = []
        if self.without_id > 1 and self.without_id == self.rows:
            raise InputError(f"none of the {self.rows:,} records has an id: check the setting `id`")
        stated = (records.flags & STATED_TIME).astype(np.bool_)
        if stated.any() or not len(records):
            records = self._reject(records, ~stated, Reason.NO_TIME)
            is_in_doubt = self.may_choose and len(records) and not self.settings.time_unit
            return self._with_small_times_read(records) if is_in_doubt else records
        if self.settings.time_fields not in (DEFAULT_TIME, ROW_TIME):
            asked = ",".join(self.settings.time_fields)
            raise InputError(f'no record has the time field {asked}: name another with `time`, or "row"')
        return replace(records, flags=records.flags | np.uint8(ROW_ORDER))

    def _with_small_times_read(self, records: Records) -> Records:
        """Times in 1970 came from small numbers. Only all of them together can tell what those count."""
        seconds = records.time / 1e6
        if 1970_00_00 <= seconds.min() <= seconds.max() < 2100_00_00:
            distinct, rows = np.unique(seconds, return_inverse=True)
            dates = parse_times(
                [f"{each:.0f}" if each.is_integer() else "?" for each in distinct], self.settings
            )
            return (
                replace(records, time=dates[rows].astype(np.int64)) if np.isfinite(dates).all() else records
            )
        if 10_000 <= seconds.min() <= seconds.max() < 60_000:
            question = 'the times may count days or seconds: set `time_unit` to "d" or "s"'
            if self.settings.needs_times:
                raise InputError(question)
            self.notes.append(f"Took the times for seconds, though {question}.")
        return records

    def _decode_times(self) -> Records:
        records = Records.concatenate(self._coded_chunks)
        if not self._time_codes:
            return records
        by_code = parse_date_column(list(self._time_codes), self.settings)
        filtered = by_code[list(self._filtered_codes)]
        self.newest_filtered = int(filtered[np.isfinite(filtered)].max(initial=self.newest_filtered))
        times = by_code[records.time]
        readable = np.isfinite(times)
        records = replace(records, time=np.where(readable, times, 0).astype(np.int64))
        return self._reject(records, ~readable, Reason.BAD_TIME)

    def _reject(self, records: Records, bad: Bools, reason: Reason) -> Records:
        if not (rows := np.flatnonzero(bad).tolist()):
            return records
        self.bad.add(records, rows, [reason] * len(rows))
        return records.take(np.flatnonzero(~bad))


def _column(columns: Mapping[str, Sequence[Any]], size: int, name: str) -> Sequence[Any]:
    return columns[name] if name in columns else MissingColumn(size)


def _with_faults(block: ValidatedRows, faults: Bytes | None) -> ValidatedRows:
    if faults is not None:
        np.copyto(block.faults, faults, where=faults != 0)
    return block


def _filtered_times(block: ValidatedRows) -> Longs:
    return block.records.time[~block.wanted & block.stated]


def origins(records: Records) -> list[Origin]:
    """Where each record came from."""
    columns = records.partition, records.offset, records.array_index
    return list(zip(*(column.tolist() for column in columns), strict=True))
