"""The k most frequent sequential patterns under a norm limit, exactly: the baseline that Diop et al. beat."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

Sequences = Sequence[Sequence[int]]


class TopK:
    """For events of one item, numbered from 0. Ties go to the shorter pattern, then the lower items.

    A pattern ranks below its prefix, so only the best k so far need extending, a norm at a time.
    """

    def __init__(self, k: int, max_norm: int) -> None:
        self.k, self.max_norm = k, max_norm

    def fit(self, sequences: Sequences, labels: Any = None) -> Self:
        self._items = 1 + max(map(max, sequences))
        starts, after = _jumps(sequences, self._items)
        ahead = (after > 0).astype(np.int32)
        best: list[tuple[int, int, tuple[int, ...]]] = []
        level: list[tuple[int, ...]] = [()]
        places = starts[None, :]
        for norm in range(1, self.max_norm + 1):
            held = places > 0
            ends = np.append(0, held.sum(axis=1).cumsum())
            reached = csr_matrix((np.ones(ends[-1], np.int32), places[held], ends), (len(level), len(after)))
            counts = (reached @ ahead).ravel()
            found = np.flatnonzero(counts >= (1 - best[-1][0] if len(best) == self.k else 1))
            found = found[np.argsort(-counts[found], kind="stable")[: self.k]]
            longer = {(*level[each // self._items], each % self._items): each for each in found.tolist()}
            best = sorted(best + [(-int(counts[each]), norm, new) for new, each in longer.items()])[: self.k]
            level = sorted(pattern for _, length, pattern in best if length == norm)
            parents, items = np.divmod(np.array([longer[pattern] for pattern in level], int), self._items)
            places = after[places[parents], items[:, None]]
        self.counts_ = {pattern: -negated for negated, _, pattern in best}
        return self

    def transform(self, sequences: Sequences) -> Any:
        """A column for each pattern: 1 where a sequence contains it."""
        starts, after = _jumps(sequences, max(self._items, 1 + max(map(max, sequences))))
        places: dict[tuple[int, ...], Any] = {(): starts}
        for pattern in self.counts_:
            places[pattern] = after[places[pattern[:-1]], pattern[-1]]
        return np.array([places[pattern] > 0 for pattern in self.counts_]).T


def _jumps(sequences: Sequences, items: int) -> tuple[Any, Any]:
    """Each sequence's first place; and from each place, the one just past each item. Place 0 is nowhere."""
    starts = np.cumsum([1, *(len(sequence) + 1 for sequence in sequences)], dtype=np.int32)
    after = np.zeros((starts[-1], items), np.int32)
    for start, sequence in zip(starts.tolist(), sequences, strict=False):
        for place, item in reversed(list(enumerate(sequence, start))):
            after[place] = after[place + 1]
            after[place, item] = place + 1
    return starts[:-1], after
