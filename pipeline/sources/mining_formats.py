"""The text formats of pattern mining programs: FIMI, SPMF and cSPADE, with items between spaces."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from patternstream.pipeline.decoding.reasons import Reason
from patternstream.pipeline.jit import Bytes, Longs
from patternstream.pipeline.limits import MAX_LINE_CHARACTERS, MAX_RECORD_BYTES
from patternstream.pipeline.sources.collector import Collector
from patternstream.pipeline.sources.delimited import read_delimited
from patternstream.pipeline.sources.headers import is_usual_name, required_columns
from patternstream.pipeline.sources.text import Text

_LINES_SAMPLED = 1000
_NOT_FIMI = re.compile(r"[,;\0]|(?<!\S)-2\s*$|^\s*[\[{]")
_NAME = re.compile(r"@ITEM=([^=]+)=(.*)")
_UTILITIES = re.compile(r"([^:]*):[\d.]+:[\d. ]*")
_ITEM_UTILITY, _TIME_STAMP = re.compile(r"\[[\d.]+\]| SUtility:.*|(?<=\d)\|[\d.]+"), re.compile(r"<(\d+)>")


def read_spaced(text: Text, collector: Collector, asked: str | None) -> Iterator[None]:
    """The stream decides between baskets and sequences, as both use .dat and .txt."""
    top = [
        line.strip()
        for line in islice(next(text.blocks(MAX_LINE_CHARACTERS), []), _LINES_SAMPLED)
        if line.strip()
    ]
    data = [line for line in top if line[0] not in "@#%"]
    # Among words, one that begins with # may be a tag.
    is_numeric = all(re.fullmatch(r"[-\d\s:<>.]*", line) for line in data) and bool(data)
    comments = ("@", "#", "%") if is_numeric or collector.settings.is_sequential else ("@", "# ", "% ")
    has_ends = any(line.split()[-1] in ("-1", "-2") for line in data)
    is_table = required_columns(collector.settings) not in (["items"], ["id", "items"])
    is_table = is_table or (bool(data) and "\t" in data[0] and any(map(is_usual_name, data[0].split("\t"))))
    has_cells = (
        2
        * sum(
            any(mark in line for mark in ",;") or ("\t" in line and " " in line and not is_numeric)
            for line in data
        )
        >= len(data)
        > 0
    )
    if asked not in ("fimi", "spmf") and not has_ends and (is_table or has_cells or asked):
        yield from read_delimited(text, collector, asked)
        return
    rows = [line.split() for line in data]
    is_cspade = bool(rows) and all(
        len(row) > 3 and all(map(str.isdecimal, row[:3])) and int(row[2]) == len(row) - 3 for row in rows
    )
    is_cspade = (
        is_cspade and asked != "fimi" and (len(rows) >= 10 or not is_numeric or len(set(map(len, rows))) > 1)
    )
    if is_cspade:
        collector.notes.append(f"Read {text.name} as cSPADE's format: an id, a time, a count and the items.")
    names, first = dict[str, str](), 1
    for block in text.blocks(MAX_LINE_CHARACTERS):
        names |= {
            match[1]: match[2].strip() for line in block if line[0] == "@" and (match := _NAME.match(line))
        }
        kept = [row for row, line in enumerate(block) if not (line.isspace() or line.startswith(comments))]
        lines, numbers, first = (
            [block[row] for row in kept],
            first + np.array(kept, np.int64),
            first + len(block),
        )
        too_large = np.fromiter(map(len, lines), np.int64, len(lines)) > MAX_RECORD_BYTES
        lines = ["" if is_large else line for line, is_large in zip(lines, too_large.tolist(), strict=True)]
        faults = (too_large * Reason.TOO_LARGE).astype(np.uint8)
        if is_cspade:
            _add_cspade(lines, numbers, faults, collector)
        elif collector.settings.is_sequential and (has_ends or asked == "spmf"):
            _add_spmf(lines, numbers, faults, names, collector)
        else:
            baskets = (
                [basket and [names.get(item, item) for item in basket] for basket in _baskets(lines)]
                if names
                else _baskets(lines)
            )
            faults[[basket is None for basket in baskets]] = Reason.NOT_FIMI
            collector.add_bare(baskets, numbers, faults)
        yield


def _baskets(lines: list[str]) -> list[list[str] | None]:
    block = "".join(lines)  # one scan of the block usually saves running a regex on each line
    if ":" in block:
        lines = [
            match[1]
            if (match := _UTILITIES.fullmatch(line.strip()))
            and len(match[1].split()) == len(line.rpartition(":")[2].split())
            else line
            for line in lines
        ]
    suspect = any(text in block for text in (",", ";", "\0", "-2", "[", "{"))
    return [None if suspect and _NOT_FIMI.search(line) else line.split() for line in lines]


def _add_cspade(lines: list[str], numbers: Longs, faults: Bytes, collector: Collector) -> None:
    rows = [line.split() for line in lines]
    faults[[len(row) < 3 or row[2] != str(len(row) - 3) for row in rows]] = Reason.NOT_CSPADE
    rows = [row if len(row) > 2 else ["0"] * 3 for row in rows]
    if collector.settings.is_sequential:
        collector.add_events(
            [row[0] for row in rows], [row[1] for row in rows], [row[3:] for row in rows], numbers, faults
        )
    else:
        collector.add_bare([row[3:] for row in rows], numbers, faults)


def _add_spmf(
    lines: list[str], numbers: Longs, faults: Bytes, names: dict[str, str], collector: Collector
) -> None:
    sequences = [_spmf_events(line, names) for line in lines]
    faults[(faults == 0) & np.array([each is None for each in sequences], np.bool_)] = Reason.NOT_SPMF
    if not any(line.startswith("<") for line in lines):
        collector.add_bare(sequences, numbers, faults)
        return
    # A sequence with time stamps becomes a record for each event.
    events: list[tuple[int, Any, list[str]]] = []
    for row, sequence in enumerate(sequences):
        for event in filter(None, sequence or [["?"]]):
            stamp = _TIME_STAMP.fullmatch(event[0])
            events.append((row, stamp and stamp[1], event[bool(stamp) :]))
    rows, times, items = map(list, zip(*events, strict=True)) if events else ([], [], [])
    collector.add_events(collector.line_ids(numbers[rows]), times, items, numbers[rows], faults[rows])


def _spmf_events(line: str, names: dict[str, str]) -> list[list[str]] | None:
    tokens = (_ITEM_UTILITY.sub("", line) if "SUtility" in line or "|" in line else line).split()
    if tokens[-1:] not in (["-1"], ["-2"]) or "-2" in tokens[:-1]:
        return None
    events: list[list[str]] = [[]]
    for token in tokens[:-1]:
        if token == "-1":
            events.append([])
        else:
            events[-1].append(names.get(token, token))
    return events
