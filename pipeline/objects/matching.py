"""Which of some sequences contain which of some patterns."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from pipeline.engine import Change
from pipeline.files.collector import Collector
from pipeline.files.sources import InputError
from pipeline.kernels import Longs
from pipeline.objects.reading import collect, refuse_if_bad
from pipeline.records.columns import WHOLE_SEQUENCE, Records
from pipeline.records.vocabulary import Dictionary, Texts
from pipeline.sequences.containment import list_holders
from pipeline.sequences.draws import Patterns
from pipeline.sequences.store import SequenceStore
from pipeline.sequences.trie import Trie
from pipeline.settings import SequenceSettings
from pipeline.settings.errors import require


def as_sequences(given: Any) -> list[Any]:
    if hasattr(given, "columns"):
        require(len(given.columns) == 1, "give the one column that holds the sequences, not the whole frame")
        given = given[given.columns[0]]
    return list(given.to_list() if hasattr(given, "to_list") else given)


def whole_sequences(sequences: Any) -> tuple[Records, Dictionary]:
    collector = Collector(SequenceSettings(), ["sequences"])
    records = collect(sequences, collector)
    refuse_if_bad(collector)
    if not (records.flags & WHOLE_SEQUENCE).all():
        raise InputError("give a list of whole sequences, each a list of items and of lists of items")
    return records, collector.dictionary


def find_matches(sequences: Any, patterns: Sequence[Sequence[Sequence[str]]]) -> tuple[int, Longs, Longs]:
    """The number of sequences; then the sequence and the pattern of each match. The patterns are distinct."""
    records, dictionary = whole_sequences(sequences)
    store = SequenceStore(None)
    store.apply(records, Change(records[:0], records[:0], len(records)), dictionary.ids.code_limit)
    events = list(chain.from_iterable(patterns))
    codes = dictionary.items.add(Texts.of(list(chain.from_iterable(events))))
    opens = np.array([place == 0 for event in events for place in range(len(event))], np.int32)
    starts = np.cumsum([0, *(sum(map(len, pattern)) for pattern in patterns)], dtype=np.int64)
    slots, columns = list_holders(
        store, Trie.of(Patterns(starts, 2 * codes + opens), dictionary.items.code_limit)
    )
    return len(records), slots - 1, columns  # a new store gives out its slots in order, from 1
