"""The dictionary that encodes texts as small integers, in a hash table that kernels can use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from patternstream.pipeline.jit import Bools, Bytes, Ints, Longs, Words, inlined, kernel, widen
from patternstream.pipeline.jit.intrinsics import load_word, prefetch
from patternstream.pipeline.records.ragged import Ragged

_FREE = -1
# Indexes into `HashTable.used`: codes ever given out, bytes of `data` filled, and length of the free list.
_CODES, _BYTES, _FREED = range(3)
_PREFETCH_DISTANCE = 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


def encode_texts(texts: Sequence[str]) -> Ragged:
    """The texts in UTF-8, one a row."""
    encoded = [text.encode() for text in texts]
    starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return Ragged(starts, np.frombuffer(bytearray().join(encoded), np.uint8))


class HashTable(NamedTuple):
    """A vocabulary's arrays, in the form that kernels take."""

    slots: Ints  # open addressing, at most half full
    hashes: Words  # by code, as are the next four
    last_seen: Longs  # the number of the last event that had this text, for `encode_rows`; 0 in a new table
    head_tail: Words  # its first and last eight bytes, which settle most comparisons without reading `data`
    first_byte: Longs
    length: Ints  # _FREE for a code not in use
    data: Bytes  # the texts in UTF-8
    free_list: Ints  # a stack of released codes, to be reused
    used: Longs


class Vocabulary:
    """A two-way map between texts and codes. A code is stable until `keep_only` or `clear` releases it."""

    def __init__(self) -> None:
        self.table = _new_table(256, 4096)
        self.events_numbered = 0
        self._scratch = np.zeros(0, np.int32)

    @property
    def code_limit(self) -> int:
        """Every code is below this. Only `clear` lowers it."""
        return int(self.table.used[_CODES])

    def __len__(self) -> int:
        return self.code_limit - int(self.table.used[_FREED])

    @property
    def hashes(self) -> Words:
        """Each code's hash of its text, for an order that does not depend on how codes were assigned."""
        return self.table.hashes[: self.code_limit]

    @property
    def longest(self) -> int:
        """The bytes of the longest text."""
        return int(self.table.length[: self.code_limit].max(initial=0))

    def reader(self) -> Vocabulary:
        """For another thread, to read the texts of the codes now in use. Only a new table frees a code."""
        reader = Vocabulary()
        reader.table = self.table
        return reader

    def scratch(self) -> Ints:
        """A zero for each code, and a last one for -1. Leave it so, as it is used again."""
        if len(self._scratch) <= self.code_limit:
            self._scratch = np.zeros(len(self.table.hashes) + 1, np.int32)
        return self._scratch

    def add(self, texts: Ragged) -> Ints:
        """The codes of these texts, with a new code for each unknown one."""
        self.reserve(texts.rows, len(texts.values))
        return _look_up(self.table, texts, True)

    def find(self, names: Sequence[str]) -> Ints:
        """The codes of these texts, with -1 for an unknown one."""
        return _look_up(self.table, encode_texts(names), False)

    def texts(self, codes: Ints) -> Ragged:
        return Ragged(*_extract(self.table, np.asarray(codes, np.int32)))

    def names(self, codes: Ints) -> list[str]:
        texts = self.texts(codes)
        data, starts = texts.values.tobytes(), texts.starts.tolist()
        return list(map(bytes.decode, map(data.__getitem__, map(slice, starts, starts[1:], strict=False))))

    def reserve(self, codes: int, size: int) -> None:
        """Make room for this many more texts, of this many bytes in all."""
        if not has_room.py_func(self.table, codes, size):  # type: ignore[attr-defined]
            self._rebuild(self.table.length[: self.code_limit] != _FREE, codes, size)

    def clear(self) -> None:
        """Forget every text, and keep the allocated memory."""
        self.table.slots[:], self.table.used[:] = _FREE, 0

    def keep_only(self, live: Bools) -> None:
        """Release every code that is not `live`, for reuse. The live ones keep their texts."""
        self._rebuild(live & (self.table.length[: self.code_limit] != _FREE), 0, 0)

    def _rebuild(self, live: Bools, more_codes: int, more_bytes: int) -> None:
        codes = max(len(live), 3 * int(live.sum()) // 2 + more_codes, 256)
        size = 2 * int(self.table.length[: len(live)][live].sum()) + more_bytes
        table = _new_table(1 << (codes - 1).bit_length(), max(size, 4096))
        _move_texts(self.table, table, live)
        self.table = table


def _new_table(codes: int, size: int) -> HashTable:
    return HashTable(
        slots=np.full(2 * codes, _FREE, np.int32),
        hashes=np.zeros(codes, np.uint64),
        last_seen=np.zeros(codes, np.int64),
        head_tail=np.empty((codes, 2), np.uint64),
        first_byte=np.empty(codes, np.int64),
        length=np.empty(codes, np.int32),
        data=np.empty(size, np.uint8),
        free_list=np.empty(codes, np.int32),
        used=np.zeros(3, np.int64),
    )


@inlined
def has_room(table: HashTable, codes: int, size: int) -> bool:
    fits_codes = table.used[_CODES] - table.used[_FREED] + codes <= len(table.hashes)
    return bool(fits_codes and table.used[_BYTES] + size <= len(table.data))


@inlined
def _word(source: Bytes, start: int, size: int) -> np.uint64:
    """Up to eight bytes as a number."""
    if size and start + 8 <= len(source):
        return load_word(source, start) & (~np.uint64(0) >> np.uint64(64 - 8 * size))
    word = np.uint64(0)
    for index in range(size):
        word |= np.uint64(source[start + index]) << np.uint64(8 * index)
    return word


@inlined
def _mix(digest: np.uint64, word: np.uint64) -> np.uint64:
    digest = (digest ^ word) * _MIX
    return digest ^ (digest >> np.uint64(32))


@inlined
def _home_slot(
    table: HashTable, source: Bytes, start: int, end: int
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The slot where probing for a text starts, and the text's first and last eight bytes."""
    size = min(end - start, 8)
    head, tail = _word(source, start, size), _word(source, end - size, size)
    digest = _mix(np.uint64(end - start), head)
    for position in range(start + 8, end - 8, 8):
        digest = _mix(digest, load_word(source, position))
    return (_mix(digest * _MIX, tail) * _MIX >> np.uint64(32)) & np.uint64(len(table.slots) - 1), head, tail


@inlined
def _probe(table: HashTable, source: Bytes, start: int, end: int) -> tuple[int, int]:
    """The text's code, or _FREE; and its slot."""
    slot, head, tail = _home_slot(table, source, start, end)
    mask = np.uint64(len(table.slots) - 1)
    while table.slots[slot] != _FREE:
        code = np.uint32(table.slots[slot])
        ends_match = (table.head_tail[code, 0] == head) & (table.head_tail[code, 1] == tail)
        if ends_match & (table.length[code] == end - start):
            position = start + 8
            while position < end - 8:
                stored = load_word(table.data, table.first_byte[code] + position - start)
                if load_word(source, position) != stored:
                    break
                position += 8
            if position >= end - 8:
                break
        slot = (slot + np.uint64(1)) & mask
    return widen(table.slots[slot]), widen(slot)


@inlined
def code_of(table: HashTable, source: Bytes, start: int, end: int, add: bool) -> int:
    """The code of `source[start:end]`. An unknown text gets -1, or a new code if `add`: check `has_room`."""
    code, slot = _probe(table, source, start, end)
    if code != _FREE or not add:
        return code
    if table.used[_FREED]:
        table.used[_FREED] -= 1
        code = table.free_list[table.used[_FREED]]
    else:
        code = table.used[_CODES]
        table.used[_CODES] += 1
    _store(table, slot, widen(code), source, start, end)
    return int(code)


@inlined
def _store(table: HashTable, slot: int, code: int, source: Bytes, start: int, end: int) -> None:
    first, size = table.used[_BYTES], min(end - start, 8)
    table.slots[slot], table.first_byte[code], table.length[code] = code, first, end - start
    table.head_tail[code, 0], table.head_tail[code, 1] = (
        _word(source, start, size),
        _word(source, end - size, size),
    )
    # FNV-1a. The sampler orders items by this hash, so changing it would change every sample.
    digest = np.uint64(0xCBF29CE484222325)
    for index in range(end - start):
        table.data[first + index] = byte = source[start + index]
        digest = (digest ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    digest = (digest ^ (digest >> np.uint64(32))) * _MIX
    table.hashes[code] = digest ^ (digest >> np.uint64(29))
    table.used[_BYTES] += end - start


@kernel
def _look_up(table: HashTable, texts: Ragged, add: bool) -> Ints:
    codes = np.empty(len(texts.starts) - 1, np.int32)
    # A large table misses the CPU cache, so find each text's likely code first, and prefetch its entry.
    for index in range(len(codes)):
        slot = _home_slot(table, texts.values, texts.starts[index], texts.starts[index + 1])[0]
        codes[index] = table.slots[slot]
    for index in range(len(codes)):
        likely = widen(max(codes[min(index + _PREFETCH_DISTANCE, len(codes) - 1)], 0))
        prefetch(table.head_tail, 2 * likely)
        prefetch(table.length, likely)
        codes[index] = code_of(table, texts.values, texts.starts[index], texts.starts[index + 1], add)
    return codes


@kernel
def _move_texts(old: HashTable, new: HashTable, live: Bools) -> None:
    new.used[_CODES] = len(live)
    for code in range(len(live) - 1, -1, -1):
        if not live[code]:
            new.length[code] = _FREE
            new.free_list[new.used[_FREED]] = code
            new.used[_FREED] += 1
            continue
        start, end = old.first_byte[code], old.first_byte[code] + old.length[code]
        _store(new, _probe(new, old.data, start, end)[1], code, old.data, start, end)


@kernel
def _extract(table: HashTable, codes: Ints) -> tuple[Longs, Bytes]:
    starts = np.zeros(len(codes) + 1, np.int64)
    for index, code in enumerate(codes):
        starts[index + 1] = starts[index] + max(table.length[code], 0)
    data = np.empty(starts[-1], np.uint8)
    for index, code in enumerate(codes):
        source, target = np.uint64(table.first_byte[code]), np.uint64(starts[index])
        for byte in range(np.uint64(starts[index + 1]) - target):
            data[target + byte] = table.data[source + byte]
    return starts, data


class Dictionary(NamedTuple):
    """The texts behind the codes of `Records`."""

    items: Vocabulary
    ids: Vocabulary
    groups: Vocabulary

    @classmethod
    def empty(cls) -> Dictionary:
        return cls(Vocabulary(), Vocabulary(), Vocabulary())
