"""Several files as one set of records."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.decoding.reasons import Reason, Rejection
from pipeline.files.lines import read_json_lines, read_spaced_lines
from pipeline.files.sources import InputError, format_of, opened
from pipeline.records.columns import ROW_ORDER, STATED_TIME, Records
from pipeline.records.vocabulary import Dictionary
from pipeline.settings import StreamSettings

_READERS = {"jsonl": read_json_lines, "fimi": read_spaced_lines, "spmf": read_spaced_lines}
_NAMED_ROWS = 10


@dataclass
class BadRows:
    """The first few by file and line, and totals by reason."""

    names: Sequence[str]
    first: list[tuple[int, int, Reason]] = field(default_factory=list)
    totals: Counter[Reason] = field(default_factory=Counter)

    def add(self, records: Records, rows: Sequence[int], reasons: Sequence[int]) -> None:
        self.totals.update({Reason(reason): count for reason, count in Counter(reasons).items()})
        for row, reason in zip(rows[:_NAMED_ROWS], reasons, strict=False):
            self._name(int(records.partition[row]), int(records.offset[row]), Reason(reason))

    def add_rejections(self, rejections: Sequence[Rejection]) -> None:
        for rejection in rejections:
            self.totals[rejection.reason] += 1
            self._name(rejection.partition, rejection.offset, rejection.reason)

    def _name(self, file: int, line: int, reason: Reason) -> None:
        self.first = sorted([*self.first, (file, line, reason)])[:_NAMED_ROWS]

    def lines(self) -> list[str]:
        named = [f"{self.names[file]}:{line}: {reason.explanation}" for file, line, reason in self.first]
        return named + [
            f"{count:,} bad in all: {reason.explanation}" for reason, count in self.totals.most_common()
        ]


@dataclass
class Loaded:
    records: Records
    dictionary: Dictionary
    bad: BadRows
    filtered: int

    @property
    def is_timed(self) -> bool:
        return not (len(self.records) and self.records.flags[0] & ROW_ORDER)


def load(
    names: Sequence[str], file_format: str | None, settings: StreamSettings, progress: Callable[[int], object]
) -> Loaded:
    """`progress` is told of each block's rows."""
    readers = [_READERS[file_format or format_of(name)] for name in names]
    dictionary, bad, chunks, filtered = Dictionary.empty(), BadRows(names), [], 0
    for number, (name, read) in enumerate(zip(names, readers, strict=True)):
        with opened(name) as stream:
            for block in read(stream, name, settings, dictionary):
                packed = block.located(partition=np.full(len(block.records), number, np.int32))
                rows = packed.rejected_rows
                bad.add(packed.records, rows, packed.faults[rows].tolist())
                chunks.append(packed.accepted())
                filtered += int((~packed.wanted).sum())
                progress(len(packed.records))
    records = with_one_kind_of_time(Records.concatenate(chunks), settings, bad)
    return Loaded(records, dictionary, bad, filtered)


def with_one_kind_of_time(records: Records, settings: StreamSettings, bad: BadRows) -> Records:
    """Rows go by their times, or all by row order. A row with no time has no place among timed ones."""
    stated = (records.flags & STATED_TIME).astype(np.bool_)
    if stated.all():
        return records
    if stated.any():
        untimed = np.flatnonzero(~stated).tolist()
        bad.add(records, untimed, [Reason.NO_TIME] * len(untimed))
        return records.take(np.flatnonzero(stated))
    if settings.time_fields not in (("ts",), ("row",)):
        raise InputError(
            f"no record has the time field {','.join(settings.time_fields)}: check the setting `time`"
        )
    return replace(records, flags=records.flags | np.uint8(ROW_ORDER))
