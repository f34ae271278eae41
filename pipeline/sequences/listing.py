"""Turn counted patterns from codes into a report's rows."""

import numpy as np

from pipeline.garbage import collector_paused
from pipeline.kernels import Ints, Longs
from pipeline.records.columns import NO_ID
from pipeline.records.ragged import split
from pipeline.records.vocabulary import Dictionary, Vocabulary
from pipeline.reports import Pattern
from pipeline.sequences.containment import Occurrences
from pipeline.sequences.draws import Patterns
from pipeline.sequences.trie import Trie


@collector_paused()
def list_patterns(
    drawn: Patterns, trie: Trie, found: Occurrences, size: int, dictionary: Dictionary
) -> list[Pattern]:
    """Ordered by count, norm and name."""
    starts, steps = drawn.take(trie.first_draw)
    norms, starts = np.diff(starts), starts[:-1]
    opens = np.flatnonzero(steps & 1)
    patterns = split(_sorted_names(steps >> 1, opens, dictionary.items), opens.searchsorted(starts))

    known = found.examples != NO_ID
    shown = known.sum(axis=1)
    examples = _sorted_names(found.examples[known], np.cumsum(shown) - shown, dictionary.ids)

    numbers = (column.tolist() for column in (norms, trie.draws, found.counts, found.counts / size))
    rows = list(map(Pattern, patterns, *numbers, examples))
    by_name = np.array(sorted(range(len(rows)), key=patterns.__getitem__))
    order = by_name[np.lexsort((norms[by_name], -found.counts[by_name]))]
    return list(map(rows.__getitem__, order.tolist()))


def _sorted_names(codes: Ints, starts: Longs, vocabulary: Vocabulary) -> list[list[str]]:
    """The names of each group of codes. Each distinct code is decoded once."""
    distinct, indices = np.unique(codes, return_inverse=True)
    groups = split(np.array(vocabulary.names(distinct), object)[indices].tolist(), starts)
    for index in np.flatnonzero(np.diff(starts, append=len(codes)) > 1).tolist():
        groups[index].sort()
    return groups
