"""Records with their own dictionary, as they are stored in the batch log and in checkpoints."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pipeline.kernels import Ints, kernel
from pipeline.records.columns import SCALARS, Records
from pipeline.records.vocabulary import Dictionary, Texts, Vocabulary


class Column(Struct, array_like=True):
    """Integers as `base` plus unsigned little-endian values of `width` bytes. Width 0: all are `base`."""

    base: int
    width: Literal[0, 1, 2, 4, 8]
    data: bytes

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Column":
        low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
        if low == high:
            return cls(low, 0, b"")
        narrow = np.min_scalar_type(high - low).newbyteorder("<")
        width: Any = narrow.itemsize
        return cls(low, width, (values - low).astype(narrow).tobytes())

    def read(self, size: int, dtype: Any) -> NDArray[Any]:
        if not self.width:
            return np.full(size, self.base, dtype)
        values: NDArray[Any] = np.frombuffer(self.data, f"<u{self.width}", size).astype(dtype)
        values += self.base
        return values


class TextColumn(Struct, array_like=True):
    size: int
    lengths: Column
    data: bytes

    @classmethod
    def of(cls, texts: Texts) -> "TextColumn":
        return cls(len(texts.starts) - 1, Column.of(np.diff(texts.starts)), texts.data.tobytes())

    def read(self) -> Texts:
        return Texts(_starts(self.lengths, self.size), np.frombuffer(bytearray(self.data), np.uint8))


class Batch(Struct, array_like=True):
    size: int
    scalars: list[Column]
    lengths: Column
    items: Column
    item_texts: TextColumn
    id_texts: TextColumn

    @classmethod
    def of(cls, records: Records, dictionary: Dictionary) -> "Batch":
        items, used_items = _renumber(records.own_items, dictionary.items.code_limit)
        owners, used_ids = _renumber(records.owner, dictionary.ids.code_limit)
        return cls(
            size=len(records),
            scalars=[Column.of(column) for column in replace(records, owner=owners).scalars()],
            lengths=Column.of(np.diff(records.starts)),
            items=Column.of(items),
            item_texts=TextColumn.of(dictionary.items.texts(used_items)),
            id_texts=TextColumn.of(dictionary.ids.texts(used_ids)),
        )

    def read(self, dictionary: Dictionary) -> Records:
        """The records in the codes of `dictionary`, which learns their texts."""
        starts = _starts(self.lengths, self.size)
        scalars = [
            column.read(self.size, dtype)
            for column, dtype in zip(self.scalars, SCALARS.values(), strict=True)
        ]
        items = _recode(self.items.read(starts[-1], np.int32), self.item_texts, dictionary.items)
        records = Records.of(scalars, starts, items)
        return replace(records, owner=_recode(records.owner, self.id_texts, dictionary.ids))


def _starts(lengths: Column, size: int) -> NDArray[np.int64]:
    starts = np.zeros(size + 1, np.int64)
    np.cumsum(lengths.read(size, np.int64), out=starts[1:])
    return starts


def _recode(codes: Ints, texts: TextColumn, vocabulary: Vocabulary) -> Ints:
    if not texts.size:
        return codes
    # The last place answers for -1, which means no id or the end of an event.
    return np.append(vocabulary.add(texts.read()), np.int32(-1)).take(codes)


@kernel
def _renumber(codes: Ints, limit: int) -> tuple[Ints, Ints]:
    """The codes numbered from 0 as they first appear, and the old code for each new one. -1 stays."""
    successor = np.zeros(limit + 1, np.int32)  # of the new code; the last place is that of -1
    renumbered, old = np.empty(len(codes), np.int32), np.empty(min(limit, len(codes)), np.int32)
    used = 0
    for index, code in enumerate(codes):
        if code >= 0 and successor[code] == 0:
            old[used] = code
            used += 1
            successor[code] = used
        renumbered[index] = successor[code] - 1
    return renumbered, old[:used]
