"""CSV and TSV, with whichever separator they were saved."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.limits import MAX_RECORD_BYTES
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.headers import count_required, names_by_number
from patternstream.pipeline.sources.tables import ROWS_SAMPLED, ROWS_SEARCHED, Rows, add_rows
from patternstream.pipeline.sources.text import Text

# In order of preference on a tie. The comma is last, as the likeliest to be part of an item.
SEPARATORS = "\t;|,"
_LINES_SEARCHED = 20_000
_BLOCK_ROWS = ROWS_SAMPLED  # few enough that their Python objects stay in the CPU cache


def read_delimited(text: Text, collector: Collector, asked: str | None) -> Iterator[None]:
    top = list(islice(text.lines(), _LINES_SEARCHED))
    skipped = int(bool(top) and top[0].strip().lower() in {f"sep={each}" for each in (*SEPARATORS, "")})
    present = [each for each in SEPARATORS if any(each in line for line in top)] or [","]

    def merit(separator: str) -> tuple[int, int]:
        """The named columns that it finds, and the lines that it splits."""
        rows = [_cells(line, separator) for line in top[skipped:ROWS_SAMPLED]]
        named = max((count_required(row, collector.settings) for row in rows[:ROWS_SEARCHED]), default=0)
        return named, sum(len(row) > 1 for row in rows)

    separator = max(present, key=merit) if len(present) > 1 else present[0]
    is_by_number = names_by_number(collector.settings)
    if merit(" ")[0] > max(1, merit(separator)[0]) or (is_by_number and not merit(separator)[1]):
        separator = " "
    return add_rows(
        partial(_blocks_of_rows, text, separator, skipped), text.name, collector, asked, separator
    )


def _blocks_of_rows(text: Text, separator: str, skipped: int) -> Iterator[tuple[Rows, Longs]]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    reader = csv.reader(
        islice(text.lines(), skipped, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        before, rows = reader.line_num, Rows()
        try:
            rows.extend(islice(reader, _BLOCK_ROWS))
        except csv.Error as error:
            line = skipped + before + 1 + sum(map(_line_count, rows))
            raise InputError(
                f"{text.name}:{line}: a quoted cell is not closed as CSV has it ({error})"
            ) from None
        if not rows:
            return
        one_line_each = reader.line_num - before == len(rows)
        counts = np.ones(len(rows), np.int64) if one_line_each else np.array(list(map(_line_count, rows)))
        yield rows, skipped + before + 1 + np.cumsum(counts) - counts


def _line_count(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")


def _cells(line: str, separator: str) -> list[str]:
    """None if a quote is out of place, as it is under the wrong separator."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
    return []
