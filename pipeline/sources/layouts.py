"""The shape of a table, from its first rows. It is taken only where it is plain, or else the user chooses."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from patternstream.pipeline.decoding.nesting import is_printed_list
from patternstream.pipeline.errors import AmbiguousTable
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.sources.collector import DEFAULT_TIME
from patternstream.pipeline.sources.headers import (
    BASKET,
    ITEM,
    PERSON,
    TIME,
    count_required,
    is_key_name,
    is_usual_name,
    names_by_number,
    normalize,
    required_columns,
)
from patternstream.pipeline.sources.one_hot import QUANTITY, Row, column_of, is_one_hot, item_columns
from patternstream.pipeline.sources.readings import possible_readings

_NUMBERED = re.compile(r"(\D*)(\d+)")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")
_LIST_SEPARATORS = ",;|"


class Layout(NamedTuple):
    kind: Literal["rows", "one-hot", "lines"]
    settings: StreamSettings  # with any columns that were recognised
    has_header: bool = True
    first_item: int = 0  # in a line: the cells before it are the row's number, count or id
    words: str = ""  # how it is read, unless the settings said it all
    item_columns: tuple[int, ...] = ()  # of a one-hot table
    padding: frozenset[str] = frozenset()  # what fills up a short line
    is_by_number: bool = False  # the settings give the columns' numbers, and not their names


def choose_layout(
    top: Sequence[Row], settings: StreamSettings, asked: str | None, may_choose: bool, source: str
) -> Layout:
    """`top` begins with what may be the header. `asked` is a format that the user named, or "frame"."""
    header, body = top[0], top[1:]
    names_items = settings.items != "items" or "items" in map(normalize, header)
    if asked in ("baskets", "wide"):
        return _lines(top, settings, has_header=asked == "wide" or _heads_lines(top))
    wanted = required_columns(settings)
    if names_by_number(settings) and not (
        _is_numbered(header) and count_required(header, settings) == len(wanted)
    ):
        has_header = asked == "frame" or _heads_numbered_columns(header, body)
        words = f"columns by their numbers, {'under a' if has_header else 'with no'} header"
        return Layout("rows", settings, has_header, words=words, is_by_number=True)
    may_be_one_hot = asked == "one-hot" or not (names_items or settings.is_sequential)
    if may_be_one_hot and (one_hot := _one_hot(header, body, settings, asked == "one-hot")):
        return one_hot
    if not (names_items or settings.id or settings.tested_fields or settings.time_fields != DEFAULT_TIME):
        is_header = asked == "frame" or any(ITEM.fullmatch(normalize(name)) for name in header)
        if asked == "frame" and list(header) == ["0"]:
            return _lines(top, settings, has_header=True)
        if asked == "frame" and header[0] == "0" and _is_numbered(header):
            if all(map(all, body)):  # with no padding, it may as well have an item a row
                readings = possible_readings(header, body, {"items": [], "id": []}, {}, settings)
                raise AmbiguousTable(source, "the shape of", top, readings)
            return _lines(top, settings, has_header=True)
        if _heads_lines(top) or (not is_header and _is_lines(top)):
            return _lines(top, settings, has_header=_heads_lines(top))
        if asked != "frame" and len(header) == 1 < max(map(len, top)) and is_header:
            return _lines(top, settings, has_header=True)
    return _rows(header, body, settings, names_items, may_choose, source)


def _heads_numbered_columns(header: Row, body: Sequence[Row]) -> bool:
    """A first row like `1, page, 9` is a record, though `page` is a usual name."""
    if any(map(QUANTITY.fullmatch, header)) or not {*filter(None, header)}.isdisjoint(chain(*body)):
        return False
    return any(map(is_usual_name, header)) or any(
        name
        and body
        and all(cell[:1].isdecimal() for cell in column_of(body, index))
        and not any(map(str.isdecimal, name))
        for index, name in enumerate(header)
    )


def _heads_lines(top: Sequence[Row]) -> bool:
    """Items too may be called `p1, p2`, but then they come again."""
    if not _is_numbered(top[0]):
        return False
    names = {name for name in top[0] if name}
    return names.isdisjoint(chain(*top[1:])) and not (
        top[0][0] == "0" and all(map(str.isdecimal, filter(None, chain(*top))))
    )


def _is_numbered(header: Row) -> bool:
    """As in `Item 1, Item 2`, or the 0, 1, 2 that pandas gives. A first column may have any name."""
    matches = [_NUMBERED.fullmatch(name) for name in header]
    found = [match for match in matches[bool(matches and not matches[0]) :] if match]
    if len(found) < max(2, len(header) - 1) or len({match[1] for match in found}) > 1:
        return False
    numbers = [int(match[2]) for match in found]
    is_named = ITEM.fullmatch(stem := normalize(found[0][1]).strip("-.#")) or stem in (
        "v",
        "x",
        "col",
        "column",
        "step",
    )
    return bool(is_named or (not stem and numbers[0] == 0)) and numbers == list(
        range(numbers[0], numbers[0] + len(numbers))
    )


def _one_hot(header: Row, body: Sequence[Row], settings: StreamSettings, is_asked: bool) -> Layout | None:
    other = set(map(normalize, [*required_columns(settings), *DEFAULT_TIME]))
    unnamed = [index for index, name in enumerate(header) if normalize(name) not in other]
    items = item_columns(header, body, unnamed, bool(settings.id))
    if not (is_asked or is_one_hot(header, body, items, _is_numbered(header))):
        return None
    left_out = ", ".join(header[index] or "the first" for index in unnamed if index not in items)
    words = "a basket a row, and a column for each item" + f", but for {left_out}" * bool(left_out)
    return Layout(
        "one-hot", settings, words=words, item_columns=tuple(index for index in items if header[index])
    )


def _is_lines(top: Sequence[Row]) -> bool:
    """Whether the first row is one of the baskets, like the rest."""
    rows = [list(filter(None, row)) for row in top]
    if max(map(len, rows)) == 1:
        return len(top[0]) == 1 and any(mark in top[0][0] for mark in _LIST_SEPARATORS)
    if len(set(map(len, top))) > 1 and (
        len(top[0]) < max(map(len, top)) or not {*rows[0]}.isdisjoint(chain(*rows[1:]))
    ):
        return True
    places = Counter(
        cell for cell, _ in {(cell, index) for row in top for index, cell in enumerate(row) if cell}
    )
    is_padded = len(set(map(len, rows))) > 1 and all(
        all(row[: len(kept)]) for row, kept in zip(top, rows, strict=True)
    )
    is_data = len(rows[0]) < len(top[0]) or not {*rows[0]}.isdisjoint(chain(*rows[1:]))
    return (
        is_padded and is_data and (max(places.values()) > 1 or max(map(len, rows)) > 2 > min(map(len, rows)))
    )


def _lines(top: Sequence[Row], settings: StreamSettings, has_header: bool) -> Layout:
    rows = [kept for row in top[has_header:] if (kept := list(filter(None, row)))]
    leading, others = column_of(rows, 0), {cell for row in rows for cell in row[1:]}
    # Among numbered items, a few rows may begin like this by chance.
    is_telling = len(rows) > 1 and bool(others) and (len(rows) >= 10 or not any(map(str.isdecimal, others)))
    skipped = ""
    if (has_header and not _NUMBERED.fullmatch(top[0][0]) and _is_numbered(top[0])) or (
        has_header and len(top[0]) > 1 and is_key_name(top[0][0])
    ):
        skipped = top[0][0] or "the row's number"
    elif is_telling and all(map(str.isdecimal, leading)):
        if all(int(row[0]) == len(row) - 1 for row in rows):
            skipped = "the count"
        elif all(int(one) < int(other) for one, other in pairwise(leading)) and (
            others.isdisjoint(leading)
            or (len(rows) >= 10 and int(leading[-1]) - int(leading[0]) == len(rows) - 1)
        ):
            skipped = "the row's number"
    elif is_telling and all(map(_DATE.fullmatch, leading)) and not any(map(_DATE.fullmatch, others)):
        skipped = "the date"
    if settings.item_separator is None and max(map(len, top)) == 1 and (mark := _commonest_mark(leading)):
        settings = replace(settings, item_separator=mark)
    words = f"a {'sequence' if settings.is_sequential else 'basket'} a line" + ", under a header" * has_header
    words += f", after {skipped}" * bool(skipped) + f', split at "{settings.item_separator}"' * bool(
        settings.splits_at
    )
    # R and pandas pad with these, to one width. Before another item, NA is an item itself.
    padding = {"NA", "NaN", "nan"} if len(set(map(len, top[has_header:]))) == 1 else set()
    padding -= {one for row in rows for one, other in pairwise(row) if other not in padding}
    return Layout("lines", settings, has_header, int(bool(skipped)), words, padding=frozenset({"", *padding}))


def _commonest_mark(cells: Sequence[str]) -> str | None:
    counts = {mark: sum(mark in cell for cell in cells) for mark in _LIST_SEPARATORS}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] >= 0.3 * len(cells) > 0 else None


def _rows(
    header: Row,
    body: Sequence[Row],
    settings: StreamSettings,
    names_items: bool,
    may_choose: bool,
    source: str,
) -> Layout:
    def named(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in header if pattern.fullmatch(normalize(name))]

    choices: dict[str, list[str]] = {}
    if not names_items:
        choices["items"] = named(ITEM) or _list_columns(header, body)
    if not (
        settings.id
        or len(settings.item_fields) > 1
        or (settings.is_sequential and "id" in map(normalize, header))
    ):
        choices["id"] = named(PERSON if settings.is_sequential else BASKET)
    if (
        ((settings.is_sequential and not settings.order) or (settings.needs_times and named(TIME)))
        and settings.time_fields == DEFAULT_TIME
        and "ts" not in map(normalize, header)
    ):
        choices["time"] = named(TIME)
    chosen: dict[str, Any] = {key: names[0] for key, names in choices.items() if len(names) == 1}
    by_name = {normalize(name): column_of(body, index) for index, name in enumerate(header)}
    taken = replace(settings, **chosen)
    cells = by_name.get(normalize(taken.item_fields[0])) if len(taken.item_fields) == 1 else None
    ids = list(zip(*(by_name.get(normalize(name), []) for name in taken.id_fields), strict=False))
    if (
        cells
        and taken.item_separator is None
        and (mark := _list_mark(list(filter(None, cells)), ids, [header, *body], source))
    ):
        chosen["item_separator"] = mark
    is_list = chosen.get("item_separator") or taken.splits_at
    if is_list and not settings.is_sequential and choices.get("id") == []:
        del choices["id"]  # each row is a basket
    given = {*required_columns(settings)} - {"items"} - (set() if settings.id else {"id"})
    is_missing = not {*map(normalize, given)} <= {*map(normalize, header)}
    if (choices.keys() - chosen.keys() or (chosen and not may_choose)) and not is_missing:
        raise AmbiguousTable(
            source,
            "the shape of",
            [header, *body],
            possible_readings(header, body, choices, chosen, settings),
        )
    words = ", ".join(f'{key} = "{value}"' for key, value in chosen.items())
    return Layout("rows", replace(settings, **chosen), words=words and f"records, with {words}")


def _list_columns(header: Row, body: Sequence[Row]) -> list[str]:
    columns = {name: list(filter(None, column_of(body, index))) for index, name in enumerate(header)}
    return [name for name, cells in columns.items() if _are_lists(cells)]


def _are_lists(cells: Sequence[str]) -> bool:
    """A name like [promo] is no list."""
    return all(cell[0] + cell[-1] == "[]" for cell in cells) and any(map(is_printed_list, cells))


def _list_mark(cells: list[str], ids: list[tuple[str, ...]], top: Sequence[Row], source: str) -> str | None:
    """The separator, if the cells are plainly lists. A product's own name may hold one too."""
    if _are_lists(cells):
        return ","
    if not (mark := _commonest_mark(cells)):
        return None
    parts = Counter(part.strip() for cell in set(cells) for part in cell.split(mark))
    recurs = sum(count for count in parts.values() if count > 1) / parts.total()
    is_row_each = len(set(ids)) == len(ids)
    if is_row_each and recurs >= 0.5:
        return mark
    if recurs >= 0.8 or (is_row_each and not all(f"{mark} " in cell for cell in cells if mark in cell)):
        readings = [
            ("a list in a cell", {"item_separator": mark}),
            ("one item in a cell", {"item_separator": "none"}),
        ]
        raise AmbiguousTable(source, f'the meaning of "{mark}" in', top, readings)
    return None
