"""Small integer codes for texts, in a hash table that kernels can use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.kernels import Bools, Bytes, Ints, Longs, Words, inlined, kernel

_FREE = -1
# Places in `Table.used`.
_CODES, _BYTES, _SPARE = range(3)


class Texts(NamedTuple):
    """Text t is the UTF-8 of `data[starts[t]:starts[t + 1]]`."""

    starts: Longs
    data: Bytes

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        encoded = [text.encode() for text in texts]
        starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(starts, np.frombuffer(bytearray().join(encoded), np.uint8))

    def decode(self) -> list[str]:
        data, starts = self.data.tobytes(), self.starts.tolist()
        return list(map(bytes.decode, map(data.__getitem__, map(slice, starts, starts[1:]))))


class Table(NamedTuple):
    slots: Ints  # open addressing, at most half full
    hashes: Words  # by code, as are the next two
    first_byte: Longs
    length: Ints  # _FREE for a code not in use
    data: Bytes
    spare: Ints  # codes to hand out again
    used: Longs


class Vocabulary:
    """A code keeps its text while any record holds it. After `keep_only` it may get another."""

    def __init__(self) -> None:
        self.table = _new_table(256, 4096)

    @property
    def code_limit(self) -> int:
        """Every code is below this. It never falls."""
        return int(self.table.used[_CODES])

    def __len__(self) -> int:
        return self.code_limit - int(self.table.used[_SPARE])

    @property
    def hashes(self) -> Words:
        """For each code, a hash of its text alone: an order that does not depend on history."""
        return self.table.hashes[: self.code_limit]

    def add(self, texts: Texts) -> Ints:
        self.reserve(len(texts.starts) - 1, len(texts.data))
        return _look_up(self.table, texts, True)

    def find(self, names: Sequence[str]) -> Ints:
        """The codes of these texts, with -1 for an unknown one."""
        return _look_up(self.table, Texts.of(names), False)

    def texts(self, codes: Ints) -> Texts:
        return Texts(*_extract(self.table, codes.astype(np.int32)))

    def names(self, codes: Ints) -> list[str]:
        return self.texts(codes).decode()

    def reserve(self, codes: int, size: int) -> None:
        """Make room for this many more texts, of this many bytes in all."""
        if not has_room.py_func(self.table, codes, size):  # type: ignore[attr-defined]
            self._rebuild(self.table.length[: self.code_limit] != _FREE, codes, size)

    def keep_only(self, live: Bools) -> None:
        self._rebuild(live & (self.table.length[: self.code_limit] != _FREE), 0, 0)

    def _rebuild(self, live: Bools, more_codes: int, more_bytes: int) -> None:
        codes = max(len(live), 3 * int(live.sum()) // 2 + more_codes, 256)
        size = 2 * int(self.table.length[: len(live)][live].sum()) + more_bytes
        table = _new_table(1 << (codes - 1).bit_length(), max(size, 4096))
        _move_texts(self.table, table, live)
        self.table = table


def _new_table(codes: int, size: int) -> Table:
    return Table(
        slots=np.full(2 * codes, _FREE, np.int32),
        hashes=np.zeros(codes, np.uint64),
        first_byte=np.empty(codes, np.int64),
        length=np.empty(codes, np.int32),
        data=np.empty(size, np.uint8),
        spare=np.empty(codes, np.int32),
        used=np.zeros(3, np.int64),
    )


@inlined
def has_room(table: Table, codes: int, size: int) -> bool:
    fits_codes = table.used[_CODES] - table.used[_SPARE] + codes <= len(table.hashes)
    return bool(fits_codes and table.used[_BYTES] + size <= len(table.data))


@inlined
def code_of(table: Table, source: Bytes, start: int, end: int, add: bool) -> int:
    """The code of `source[start:end]`; a new one if `add`, for which there must be room; else -1."""
    digest = np.uint64(0xCBF29CE484222325)
    for position in range(start, end):
        digest = (digest ^ np.uint64(source[position])) * np.uint64(0x100000001B3)
    digest = (digest ^ (digest >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    digest ^= digest >> np.uint64(29)
    mask = len(table.slots) - 1
    slot = np.int64(digest & np.uint64(mask))
    while table.slots[slot] != _FREE:
        code = table.slots[slot]
        if table.hashes[code] == digest and table.length[code] == end - start:
            shift, position = table.first_byte[code] - start, start
            while position < end and source[position] == table.data[position + shift]:
                position += 1
            if position == end:
                return int(code)
        slot = (slot + 1) & mask
    if not add:
        return _FREE
    if table.used[_SPARE]:
        table.used[_SPARE] -= 1
        code = table.spare[table.used[_SPARE]]
    else:
        code = table.used[_CODES]
        table.used[_CODES] += 1
    table.slots[slot] = code
    table.hashes[code] = digest
    _store_text(table, code, source, start, end)
    return int(code)


@inlined
def _store_text(table: Table, code: int, source: Bytes, start: int, end: int) -> None:
    first = table.used[_BYTES]
    table.first_byte[code], table.length[code] = first, end - start
    for index in range(end - start):
        table.data[first + index] = source[start + index]
    table.used[_BYTES] += end - start


@kernel
def _look_up(table: Table, texts: Texts, add: bool) -> Ints:
    codes = np.empty(len(texts.starts) - 1, np.int32)
    for index in range(len(codes)):
        codes[index] = code_of(table, texts.data, texts.starts[index], texts.starts[index + 1], add)
    return codes


@kernel
def _move_texts(old: Table, new: Table, live: Bools) -> None:
    mask = len(new.slots) - 1
    new.used[_CODES] = len(live)
    for code in range(len(live) - 1, -1, -1):
        if not live[code]:
            new.length[code] = _FREE
            new.spare[new.used[_SPARE]] = code
            new.used[_SPARE] += 1
            continue
        new.hashes[code] = old.hashes[code]
        slot = np.int64(old.hashes[code] & np.uint64(mask))
        while new.slots[slot] != _FREE:
            slot = (slot + 1) & mask
        new.slots[slot] = code
        _store_text(new, code, old.data, old.first_byte[code], old.first_byte[code] + old.length[code])


@kernel
def _extract(table: Table, codes: Ints) -> tuple[Longs, Bytes]:
    starts = np.zeros(len(codes) + 1, np.int64)
    for index, code in enumerate(codes):
        starts[index + 1] = starts[index] + max(table.length[code], 0)
    data = np.empty(starts[-1], np.uint8)
    for index, code in enumerate(codes):
        for byte in range(starts[index + 1] - starts[index]):
            data[starts[index] + byte] = table.data[table.first_byte[code] + byte]
    return starts, data


class Dictionary(NamedTuple):
    """The texts behind the codes of `Records`."""

    items: Vocabulary
    ids: Vocabulary

    @classmethod
    def empty(cls) -> "Dictionary":
        return cls(Vocabulary(), Vocabulary())
