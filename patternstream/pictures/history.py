"""The recent reports of each stream and group, compressed, in bounded memory."""

import threading
import zlib
from collections.abc import Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from patternstream.pipeline.reports import Report
from patternstream.pipeline.reports.parts import decode_report
from patternstream.pipeline.reports.text import run_of
from patternstream.pipeline.settings import StreamSettings

WINDOWS, ROWS = 100, 100  # for each group; and of each list, in reports before its newest final one
_MOST_BYTES, _BYTES_AN_ENTRY = 200_000_000, 500

Key = tuple[str, str | None]  # stream and group


class Entry(NamedTuple):
    id: str
    final: bool
    end: str | None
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
        self._last: dict[str, Entry] = {}  # by stream
        self._entries: dict[Key, list[Entry]] = {}  # the most recently changed last
        self._cut: dict[Key, bytes] = {}  # what each newest final report becomes once another follows it
        self._lock, self._bytes, self._windows = threading.Lock(), 0, WINDOWS

    def add(self, report: Report, published: float = 0.0) -> None:
        key = report.stream, report.group
        entry = Entry(report.id, report.final, report.window.end, published, _packed(report))
        is_long = any(len(getattr(report, name) or ()) > ROWS for name in report.lists())
        cut = _packed(_cut_lists(report)) if is_long and report.final else b""
        with self._lock:
            if (other := self._last_of_shard(key)) and run_of(other.id) != run_of(report.id):
                if published < other.published:  # partitions are read in no order
                    return
                self._forget_run(report.stream, run_of(other.id))
            self._last[report.stream] = entry._replace(data=b"")
            entries, last_cut = self._remove(key)
            # A provisional report is outdated by whatever follows it.
            entries = [each for each in entries if each.final]
            if entries and last_cut and report.final:
                entries = [*entries[:-1], entries[-1]._replace(data=last_cut)]
            self._put(key, [*entries, entry][-self._windows :], cut if report.final else last_cut)
            while self._bytes > _MOST_BYTES and len(self._entries) > 1:
                self._shrink()

    def _last_of_shard(self, key: Key) -> Entry | None:
        """Each shard may have a run of its own, and only a group's own reports are surely of its shard."""
        stream, group = key
        if group is not None and stream in self._streams and self._streams[stream].shards > 1:
            return self._entries[key][-1] if key in self._entries else None
        return self._last.get(stream)

    def _forget_run(self, stream: str, run: str) -> None:
        """After a reset or a change of settings, its windows and groups do not compare with the new ones."""
        for key, entries in list(self._entries.items()):
            if key[0] == stream and run_of(entries[-1].id) == run:
                self._remove(key)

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

    def zone_of(self, stream: str) -> ZoneInfo | None:
        return self._streams[stream].zone if stream in self._streams else None

    def newest(self) -> dict[Key, Entry]:
        """The most recently changed last."""
        with self._lock:
            return {key: entries[-1] for key, entries in self._entries.items()}

    def of(self, key: Key) -> list[Entry]:
        """Oldest first."""
        with self._lock:
            return self._entries.get(key, [])
