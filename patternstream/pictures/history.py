"""The recent reports of each stream and group, compressed, in bounded memory."""

import threading
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from patternstream.display.times import end_text
from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import decode_report
from patternstream.pipeline.reports.text import run_of
from patternstream.pipeline.settings import StreamSettings
from patternstream.pipeline.state.shards import shard_of_group

WINDOWS, ROWS = 100, 100  # for each group; and of each list, in reports before its newest final one
_MOST_BYTES, _BYTES_AN_ENTRY = 200_000_000, 500

Key = tuple[str, str | None]  # stream and group
Shard = tuple[str, int | None]  # stream and number, which is None without `group_by`


class Entry(NamedTuple):
    id: str
    final: bool
    end: str  # as it is shown
    published: float  # in seconds since 1970
    data: bytes

    def to_json(self) -> bytes:
        return zlib.decompress(self.data)

    def report(self) -> Report:
        return decode_report(self.to_json())


def _packed(report: Report) -> bytes:
    return zlib.compress(report.to_json(), 1)


def _size(entries: list[Entry]) -> int:
    return sum(len(entry.data) + _BYTES_AN_ENTRY for entry in entries)


def _cut_lists(report: Report) -> Report:
    return replace(
        report, **{name: found[:ROWS] for name in report.lists() if (found := getattr(report, name))}
    )


class History:
    """One thread adds, and any may read. When it is full, older windows go first, then the stalest groups."""

    def __init__(self, streams: Mapping[str, StreamSettings] | None = None) -> None:
        self._streams = streams or {}
        self._last: dict[Shard, Entry] = {}
        self._entries: dict[Key, list[Entry]] = {}  # the most recently changed last
        self._cut: dict[Key, bytes] = {}  # what each newest final report becomes once another follows it
        self._lock, self._bytes, self._windows = threading.Lock(), 0, WINDOWS

    def add(self, report: Report, published: float = 0.0) -> None:
        key = report.stream, report.group
        entry = Entry(report.id, report.final, end_text(report), published, _packed(report))
        shard = self._shard_of(key)
        is_long = any(len(getattr(report, name) or ()) > ROWS for name in report.lists())
        cut = _packed(_cut_lists(report)) if is_long and report.final else b""
        with self._lock:
            others = [each for each in self._last_of(shard) if run_of(each.id) != run_of(report.id)]
            if any(published < other.published for other in others):  # partitions are read in no order
                return
            for other in others:
                self._forget_run(report.stream, run_of(other.id))
            self._last[shard] = entry._replace(data=b"")
            entries, last_cut = self._remove(key)
            # A provisional report is outdated by whatever follows it.
            entries = [each for each in entries if each.final]
            if entries and last_cut and report.final:
                entries = [*entries[:-1], entries[-1]._replace(data=last_cut)]
            self._put(key, [*entries, entry][-self._windows :], cut if report.final else last_cut)
            while self._bytes > _MOST_BYTES and len(self._entries) > 1:
                self._shrink()

    def _shard_of(self, key: Key) -> Shard:
        stream, group = key
        shards = self._streams[stream].shards if stream in self._streams else 1
        return stream, None if group is None else shard_of_group(group, shards) if shards > 1 else 0

    def _last_of(self, shard: Shard) -> list[Entry]:
        """The reports that a new one of this shard follows. Other shards may have runs of their own."""
        stream, number = shard
        return [
            entry
            for (name, other), entry in self._last.items()
            if name == stream and (other == number or None in (other, number))
        ]

    def _forget_run(self, stream: str, run: str) -> None:
        """After a reset or a change of settings, its windows and groups do not compare with the new ones."""
        for key, entries in list(self._entries.items()):
            if key[0] == stream and run_of(entries[-1].id) == run:
                self._remove(key)
        for shard, entry in list(self._last.items()):
            if shard[0] == stream and run_of(entry.id) == run:
                del self._last[shard]

    def _remove(self, key: Key) -> tuple[list[Entry], bytes]:
        entries, cut = self._entries.pop(key, []), self._cut.pop(key, b"")
        self._bytes -= _size(entries) + len(cut)
        return entries, cut

    def _put(self, key: Key, entries: list[Entry], cut: bytes) -> None:
        self._entries[key], self._cut[key] = entries, cut
        self._bytes += _size(entries) + len(cut)

    def _shrink(self) -> None:
        if self._windows == 1:
            self._remove(next(iter(self._entries)))
            return
        self._windows //= 2
        for key in list(self._entries):
            entries, cut = self._remove(key)
            self._put(key, entries[-self._windows :], cut)

    def newest(self) -> dict[Key, Entry]:
        """The most recently changed last."""
        with self._lock:
            return {key: entries[-1] for key, entries in self._entries.items()}

    def of(self, key: Key) -> list[Entry]:
        """Oldest first."""
        with self._lock:
            return self._entries.get(key, [])
