"""Plain rows for the engine, and the sequences that they ought to form."""

from typing import NamedTuple

import numpy as np

from patternstream.pipeline.engine import Change, WindowMetadata
from patternstream.pipeline.records.columns import (
    EVENT_END,
    NO_ID,
    ROW_ORDER,
    STATED_TIME,
    WHOLE_SEQUENCE,
    Records,
)
from patternstream.pipeline.records.ragged import Ragged
from patternstream.pipeline.records.vocabulary import Dictionary, encode_texts
from patternstream.pipeline.sequences.engine import SequenceEngine
from patternstream.pipeline.settings import SequenceSettings


class Row(NamedTuple):
    """`items` is an event, or a list of events if the row is a whole sequence."""

    id: str | None
    items: list
    time: int = 0
    flags: int = 0


def whole(sequences):
    return [Row(None, sequence, flags=WHOLE_SEQUENCE) for sequence in sequences]


def encode(rows, dictionary):
    names, starts = [], [0]
    for row in rows:
        is_whole = row.flags & WHOLE_SEQUENCE
        names += [name for event in row.items for name in (*event, None)] if is_whole else row.items
        starts.append(len(names))
    return Records.build(
        Ragged(np.array(starts, np.int64), _codes(names, dictionary.items, EVENT_END)),
        id_code=_codes([row.id for row in rows], dictionary.ids, NO_ID),
        time=[row.time for row in rows],
        flags=[row.flags for row in rows],
    )


def _codes(names, vocabulary, missing):
    codes = np.full(len(names), missing, np.int32)
    given = np.array([name is not None for name in names], bool)
    codes[given] = vocabulary.add(encode_texts([name for name in names if name is not None]))
    return codes


def metadata(position=0):
    return WindowMetadata("id", "stream", True, None, None, 0, position)


def run(rows, position=0, dictionary=None, **settings):
    """A new engine and its first report."""
    dictionary = dictionary or Dictionary.empty()
    engine = SequenceEngine(SequenceSettings(**settings), dictionary)
    return engine, engine.report(encode(rows, dictionary), None, metadata(position))


class MovingWindow:
    """Drives one engine, and frees each code as soon as no record holds it."""

    def __init__(self, **settings):
        self.dictionary = Dictionary.empty()
        self.engine = SequenceEngine(SequenceSettings(**settings), self.dictionary)
        self.rows = []

    def move(self, entered=(), expired=0, retracted=0, position=0):
        kept = len(self.rows) - retracted
        records = encode(
            [*self.rows[:expired], *self.rows[kept:], *self.rows[expired:kept], *entered], self.dictionary
        )
        change = Change(records[:expired], records[expired : expired + retracted], len(entered))
        window = records[expired + retracted :]
        self.rows = [*self.rows[expired:kept], *entered]
        report = self.engine.report(window, change, metadata(position))
        for vocabulary, codes in zip(self.dictionary[:2], (window.items.flat, window.id_code), strict=True):
            vocabulary.keep_only(np.isin(np.arange(vocabulary.code_limit), codes))
        return report


def sample(sequences, **settings):
    return run(whole(sequences), **settings)[1]


def key(listed):
    return tuple(map(tuple, listed.pattern))


def engine_counts(engine):
    """Each sequence's subsequences by norm, in no particular order of sequences."""
    counts = engine.sampling.counts
    totals = counts.totals[:, engine.store.sequences["size"] > 0].T
    return sorted((totals / counts.scale.ratio ** np.arange(1, counts.scale.limit + 1)).tolist())


def group(rows, gap_us=None):
    """(id, sequence) for each sequence that the rows form."""
    sequences, open_ones = [], {}
    for row in rows:
        if row.flags & WHOLE_SEQUENCE:
            sequences.append((row.id, row.items))
            continue
        previous, events = open_ones.get(row.id, (None, None))
        timed = previous and gap_us is not None and not (previous.flags | row.flags) & ROW_ORDER
        if not previous or (timed and row.time - previous.time > gap_us):
            events = []
            sequences.append((row.id, events))
        if events and previous.time == row.time and previous.flags & row.flags & STATED_TIME:
            events[-1] |= set(row.items)
        else:
            events.append(set(row.items))
        open_ones[row.id] = row, events
    return [(name, [event for event in events if event]) for name, events in sequences]


def random_sequence(random, length, alphabet, widest):
    names = [f"i{number}" for number in range(alphabet)]
    return [random.sample(names, random.randint(1, widest)) for _ in range(length)]


def read_spmf(path):
    lines = path.read_text().split("-2")
    return [[event.split() for event in line.split("-1") if event.strip()] for line in lines if line.strip()]
