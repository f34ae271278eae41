"""Records with their own dictionary, as they are stored in the batch log and in checkpoints."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from patternstream.pipeline.errors import damaged, expect
from patternstream.pipeline.jit import Bytes, Ints, Longs, kernel
from patternstream.pipeline.limits import MAX_ITEMS, MAX_TEXT_BYTES
from patternstream.pipeline.records.columns import COLUMNS, EVENT_END, WHOLE_SEQUENCE, Records
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.recoding import renumber
from patternstream.pipeline.records.vocabulary import Dictionary


class Column(Struct, array_like=True):
    """Integers as `base` plus unsigned little-endian values of `width` bytes. Width 0: all are `base`."""

    base: int
    width: Literal[0, 1, 2, 4, 8]
    data: bytes

    @classmethod
    def of(cls, values: NDArray[Any]) -> Column:
        low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
        if low == high:
            return cls(low, 0, b"")
        narrow = np.min_scalar_type(high - low).newbyteorder("<")
        width: Any = narrow.itemsize
        return cls(low, width, (values - low).astype(narrow).tobytes())

    def read(self, size: int, dtype: Any, lowest: int, highest: int) -> NDArray[Any]:
        expect(len(self.data) == size * self.width, "a column has the wrong length")
        if not size:
            return np.empty(0, dtype)
        stored = np.frombuffer(self.data, f"<u{self.width or 1}")
        expect(lowest <= self.base <= highest - int(stored.max(initial=0)), "a value is out of range")
        if not self.width:
            return np.full(size, self.base, dtype)
        values: NDArray[Any] = stored.astype(dtype)
        values += self.base
        return values


class TextColumn(Struct, array_like=True):
    size: int
    lengths: Column
    data: bytes

    @classmethod
    def of(cls, texts: Ragged) -> TextColumn:
        return cls(len(texts.starts) - 1, Column.of(np.diff(texts.starts)), texts.values.tobytes())

    def read(self) -> Ragged:
        # The texts are distinct, so all but the empty one take at least a byte.
        expect(0 <= self.size <= len(self.data) + 1, "there are more texts than bytes")
        starts = _starts(self.lengths, self.size, MAX_TEXT_BYTES)
        expect(starts[-1] == len(self.data), "the texts have the wrong length")
        data = np.frombuffer(bytearray(self.data), np.uint8)
        if not self.data.isascii():
            try:
                self.data.decode()
            except UnicodeDecodeError:
                raise damaged("a text is not UTF-8") from None
            expect((data[starts[starts < len(data)]] >> 6 != 0b10).all(), "a text starts inside a character")
        return Ragged(starts, data)


class Batch(Struct, array_like=True):
    """Items, ids and groups are numbered from 0 within the batch, which carries their texts."""

    size: int
    columns: dict[str, Column]  # by the names in COLUMNS; one that is absent reads as its default
    lengths: Column
    items: Column
    item_texts: TextColumn
    id_texts: TextColumn
    group_texts: TextColumn = field(default_factory=lambda: TextColumn(0, Column(0, 0, b""), b""))

    @classmethod
    def of(cls, records: Records, dictionary: Dictionary) -> Batch:
        items, item_texts = renumber(records.items.flat, dictionary.items)
        id_codes, id_texts = renumber(records.id_code, dictionary.ids)
        group_codes, group_texts = renumber(records.group_code, dictionary.groups)
        columns = replace(records, id_code=id_codes, group_code=group_codes).columns()
        return cls(
            size=len(records),
            columns=dict(zip(COLUMNS, map(Column.of, columns), strict=True)),
            lengths=Column.of(np.diff(records.items.starts)),
            items=Column.of(items),
            item_texts=TextColumn.of(item_texts),
            id_texts=TextColumn.of(id_texts),
            group_texts=TextColumn.of(group_texts),
        )

    def read(self, dictionary: Dictionary) -> Records:
        """The records in the codes of `dictionary`, which learns their texts. Raises FormatError."""
        item_texts, id_texts = self.item_texts.read(), self.id_texts.read()
        records = self._in_own_codes()
        item_codes = dictionary.items.add(item_texts)
        expect(np.diff(np.sort(item_codes)).all(), "two items have one text")
        return replace(
            records,
            items=Ragged(records.items.starts, _recode(records.items.values, item_codes)),
            id_code=_recode(records.id_code, dictionary.ids.add(id_texts)),
            group_code=_recode(records.group_code, dictionary.groups.add(self.group_texts.read())),
        )

    def _in_own_codes(self) -> Records:
        """Each size is checked against the bytes that it needs, before anything of that size is made."""
        # No two records share partition, offset and array index, so some column takes a byte for each.
        most_records = max((len(column.data) for column in self.columns.values()), default=0) or 1
        expect(0 <= self.size <= most_records, "there are more records than bytes")
        types = COLUMNS | {
            name: COLUMNS[name]._replace(highest=texts.size - 1)
            for name, texts in (("id_code", self.id_texts), ("group_code", self.group_texts))
        }
        columns = [
            self.columns.get(name, Column(default, 0, b"")).read(self.size, dtype, lowest, highest)
            for name, (dtype, default, lowest, highest) in types.items()
        ]
        # Items take no bytes only if all are the same, and a record then has one at most.
        starts = _starts(self.lengths, self.size, len(self.items.data) or 1)
        items = self.items.read(int(starts[-1]), np.int32, EVENT_END, self.item_texts.size - 1)
        records = Records(Ragged(starts, items), *columns)
        expect(_events_are_sets(records.flags, starts, items, self.item_texts.size), "an event is malformed")
        return records


def _starts(lengths: Column, size: int, longest: int) -> Longs:
    starts = np.zeros(size + 1, np.int64)
    np.cumsum(lengths.read(size, np.int64, 0, longest), out=starts[1:])
    return starts


def _recode(codes: Ints, new_codes: Ints) -> Ints:
    # -1 means no id or group, or the end of an event. As an index it picks the appended -1, and so stays.
    return np.append(new_codes, np.int32(-1)).take(codes) if len(new_codes) else codes


@kernel
def _events_are_sets(flags: Bytes, starts: Longs, items: Ints, limit: int) -> bool:
    """No event repeats an item or has too many. EVENT_END closes each of a whole sequence's, and no other."""
    last_held = np.zeros(limit, np.int64)  # one more than the item's latest position
    for row in range(len(flags)):
        first, end, is_whole = starts[row], starts[row + 1], flags[row] & WHOLE_SEQUENCE
        for position in range(first, end):
            code = items[np.uint64(position)]
            if code == EVENT_END:
                if not (is_whole and 0 < position - first <= MAX_ITEMS):
                    return False
                first = position + 1
            elif last_held[np.uint32(code)] > first:
                return False
            else:
                last_held[np.uint32(code)] = position + 1
        if end - first > (0 if is_whole else MAX_ITEMS):
            return False
    return True
