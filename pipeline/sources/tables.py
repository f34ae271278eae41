"""Rows of text cells as records, in any layout. CSV files and workbooks both come this way."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.fields import DictionaryColumn, by_value
from patternstream.pipeline.decoding.nesting import split_items
from patternstream.pipeline.decoding.reasons import Reason, Rejection
from patternstream.pipeline.errors import InputError
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.headers import count_required, is_usual_name, locate_columns
from patternstream.pipeline.sources.layouts import Layout, choose_layout
from patternstream.pipeline.sources.one_hot import is_present as is_cell_present
from patternstream.pipeline.sources.spellings import TestedColumn

ROWS_SEARCHED, ROWS_SAMPLED = 50, 1000
_BATCH_ROWS = 100_000

Rows = list[list[str]]
# Gives all of a table's rows afresh, in blocks, with the line on which each starts.
Blocks = Callable[[], Iterator[tuple[Rows, Longs]]]


def filled_cells(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def add_rows(
    blocks: Blocks, name: str, collector: Collector, asked: str | None, separator: str = ""
) -> Iterator[None]:
    rows, numbers = next(blocks(), ([], np.empty(0, np.int64)))
    filled = [
        (list(map(str.strip, row)), number)
        for row, number in islice(zip(rows, numbers.tolist(), strict=True), ROWS_SAMPLED)
        if filled_cells(row)
    ]
    if not filled:
        return
    top = [row for row, _ in filled]
    start = 0
    if asked != "baskets":
        start = _title_rows(filled)
        start += _header_index(top[start:], collector)
    top, first_line = top[start:], filled[start][1]
    layout = choose_layout(top, collector.settings, asked, collector.may_choose, name)
    has_title = layout.words and start
    collector.take(layout.settings, layout.words + f", from line {first_line}" * bool(has_title), name)

    def body() -> Iterator[tuple[Rows, Longs]]:
        for rows, numbers in blocks():
            if start := int(numbers.searchsorted(first_line + layout.has_header)):
                rows, numbers = rows[start:], numbers[start:]
            yield rows, numbers

    if layout.kind == "lines":
        yield from _add_lines(body, layout, collector)
    else:
        yield from _add_records(body, top, layout, name, collector, separator)


def _title_rows(rows: list[tuple[list[str], int]]) -> int:
    """Comments at the top, or a few lines set apart by the only blank one, with words found nowhere else."""
    comments = next((number for number, (row, _) in enumerate(rows) if not row[0].startswith("# ")), 0)
    breaks = [number for number in range(1, len(rows)) if rows[number][1] > rows[number - 1][1] + 1]
    if len(breaks) != 1 or not breaks[0] <= 5 <= len(rows) - 2 * breaks[0]:
        return comments
    title, rest = (
        {cell for row, _ in part for cell in row if cell} for part in (rows[: breaks[0]], rows[breaks[0] :])
    )
    is_short = max(filled_cells(row) for row, _ in rows[: breaks[0]]) == 1 < max(len(row) for row, _ in rows)
    return (
        breaks[0]
        if is_short and title.isdisjoint(rest) and not is_usual_name(rows[breaks[0] - 1][0][0])
        else comments
    )


def _header_index(top: Rows, collector: Collector) -> int:
    """Titles may come first. The header has the most of the columns named, or else is the first full row."""
    named = [count_required(row, collector.settings) for row in top[:ROWS_SEARCHED]]
    widths = list(map(filled_cells, top))
    if max(named) and not all(map(str.isdecimal, collector.settings.item_fields)):
        return max(range(len(named)), key=lambda row: (named[row], widths[row]))
    # Baskets differ in length, so a short first row is a title only if the rest are a table's.
    full = next(row for row, width in enumerate(widths) if width == max(widths))
    is_table = full < ROWS_SEARCHED and len(top) > full + 1 and len({len(row) for row in top[full:]}) == 1
    is_table = is_table and {*top[full]}.isdisjoint(filter(None, chain(*top[:full], *top[full + 1 :])))
    return full if is_table and max(widths[:full], default=0) <= min(2, widths[full] - 1) else 0


def _add_lines(body: Blocks, layout: Layout, collector: Collector) -> Iterator[None]:
    for rows, numbers in body():
        add_lines([list(map(str.strip, row)) for row in rows], numbers, layout, collector)
        yield


def add_lines(rows: Rows, numbers: Longs, layout: Layout, collector: Collector) -> None:
    kept = np.flatnonzero(list(map(any, rows)))
    baskets = [rows[row][layout.first_item :] for row in kept.tolist()]
    for basket in baskets:
        while basket and basket[-1] in layout.padding:
            basket.pop()
    if mark := layout.settings.splits_at:
        baskets = [list(chain.from_iterable(split_items(basket, mark))) for basket in baskets]
    collector.add_bare([list(filter(None, basket)) for basket in baskets], numbers[kept])


def _add_records(
    body: Blocks, top: Rows, layout: Layout, name: str, collector: Collector, separator: str
) -> Iterator[None]:
    settings, header = layout.settings, top[0]
    if layout.is_by_number:
        header = [str(number + 1) for number in range(max(map(len, top)))]
    is_one_hot = layout.kind == "one-hot"
    indexes = locate_columns(header, settings, name, with_items=not is_one_hot)

    def every_value(index: int) -> set[str]:
        return {row[index].strip() for rows, _ in body() for row in rows if index < len(row)} - {
            header[index]
        }

    tested = {
        key: TestedColumn(key, settings, partial(every_value, indexes[key]), separator)
        for key in {each.field for each in settings.conditions}
    }
    repeated = top[0] if layout.has_header else None
    batch = _Batch(indexes)

    def add_batch() -> None:
        columns, numbers = batch.take()
        read = {key: by_value(column.read, columns[key]) for key, column in tested.items()}
        collector.add_table(columns, numbers, read)

    for rows, numbers in body():
        if set(map(len, rows)) != {len(header)} or repeated in rows:
            rows, numbers = _fit_to_header(rows, numbers, len(header), repeated, collector)
        # A blank row has every column blank, so one column mostly shows that there is none.
        if is_one_hot or not any(all(map(str.strip, map(itemgetter(at), rows))) for at in indexes.values()):
            kept = [row for row, cells in enumerate(rows) if any(cells) and filled_cells(cells)]
            rows, numbers = [rows[row] for row in kept], numbers[kept]
        batch.add(rows, numbers)
        if is_one_hot:
            batch.baskets.setdefault(settings.item_fields[0], []).extend(
                _present(rows, numbers, header, layout.item_columns, name)
            )
        if batch.size >= _BATCH_ROWS:
            add_batch()
            yield
    if batch.size:
        add_batch()
    yield


class _Batch:
    """Some blocks of a table, dictionary encoded: cells repeat, and each distinct one is read only once."""

    def __init__(self, indexes: dict[str, int]) -> None:
        self._indexes = indexes
        self._clear()

    def _clear(self) -> None:
        self.size, self._numbers = 0, list[Longs]()
        self.baskets: dict[str, Rows] = {}  # of a one-hot table, under the name of the items' field
        self._codes = {key: defaultdict[str, int](count().__next__) for key in self._indexes}
        self._indices: dict[str, list[Longs]] = {key: [] for key in self._indexes}

    def add(self, rows: Rows, numbers: Longs) -> None:
        for key, index in self._indexes.items():
            codes = map(self._codes[key].__getitem__, map(itemgetter(index), rows))
            self._indices[key].append(np.fromiter(codes, np.int64, len(rows)))
        self._numbers.append(numbers)
        self.size += len(rows)

    def take(self) -> tuple[dict[str, Sequence[Any]], Longs]:
        """The columns, with None for an empty cell, and each row's line."""
        columns: dict[str, Sequence[Any]] = {
            key: DictionaryColumn(
                [cell.strip() or None for cell in codes], np.concatenate(self._indices[key])
            )
            for key, codes in self._codes.items()
        }
        taken = columns | self.baskets, np.concatenate(self._numbers)
        self._clear()
        return taken


def _present(rows: Rows, numbers: Longs, header: list[str], columns: Sequence[int], name: str) -> Rows:
    is_present = cache(is_cell_present)
    for row, number in zip(rows, numbers.tolist(), strict=True):
        if None in map(is_present, map(row.__getitem__, columns)):
            column = next(header[index] for index in columns if is_present(row[index]) is None)
            raise InputError(
                f"{name}:{number}: the cell under {column} is neither true, false nor a quantity"
            )
    return [[header[index] for index in columns if is_present(row[index])] for row in rows]


def _fit_to_header(
    rows: Rows, numbers: Longs, width: int, header: list[str] | None, collector: Collector
) -> tuple[Rows, Longs]:
    """Pad short rows, reject long ones, and drop the repeated headers of concatenated files."""
    long = np.array([len(row) > width and filled_cells(row[width:]) > 0 for row in rows], np.bool_)
    collector.bad.add_rejections(
        [Rejection(Reason.TOO_MANY_CELLS, collector.file, line, 0, b"") for line in numbers[long].tolist()]
    )
    kept = np.flatnonzero(~long & np.array([row != header for row in rows], np.bool_))
    return [rows[row] + [""] * (width - len(rows[row])) for row in kept.tolist()], numbers[kept]
