"""Changes and contrasts of patterns. Each window of the baseline has a store that follows it as it slides."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from patternstream.pipeline.comparison.changes import ChangeTracker
from patternstream.pipeline.comparison.differences import MAX_CANDIDATES, Candidates, Key, differences
from patternstream.pipeline.comparison.fisher import MAX_TESTED_SIZE
from patternstream.pipeline.engine import Shown
from patternstream.pipeline.jit import Bools, Longs
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports.findings import PatternChange, PatternContrast
from patternstream.pipeline.sequences.index import Index
from patternstream.pipeline.sequences.listing import decode_patterns
from patternstream.pipeline.sequences.search import Found, Wanted
from patternstream.pipeline.sequences.store import SequenceStore
from patternstream.pipeline.settings import SequenceSettings


class _Side:
    def __init__(self, index: Index, settings: SequenceSettings) -> None:
        self.size, self.finished = index.size, True
        self._index, self._settings = index, settings

    def item_counts(self) -> Longs:
        return self._index.database.item_counts

    @cached_property
    def _frequent(self) -> tuple[Found, list[Key]]:
        settings = self._settings
        max_norm = min(settings.norm_limit or MAX_TESTED_SIZE, MAX_TESTED_SIZE)
        found = self._index.most_frequent(
            Wanted(MAX_CANDIDATES, settings.least_count(self.size), settings.min_norm, max_norm)
        )
        self.finished = found.finished
        return found, [tuple(map(tuple, each)) for each in decode_patterns(found.patterns, self._index.items)]

    def count(self, keys: list[Key]) -> list[int]:
        found, listed = self._frequent
        counts = dict(zip(listed, found.counts.tolist(), strict=True))
        unlisted = [key for key in keys if key not in counts]
        counts |= zip(unlisted, self._index.count(unlisted), strict=True)
        return [counts[key] for key in keys]

    def candidates(self, other: _Side) -> Candidates:
        found, keys = self._frequent
        other_counts = np.array(other.count(keys), np.int64)
        return Candidates(
            found.patterns.sizes,
            found.counts,
            other_counts,
            lambda rows: [keys[row] for row in rows.tolist()],
        )


class PatternComparer:
    def __init__(self, settings: SequenceSettings, dictionary: Dictionary) -> None:
        self.finished = True  # false if a search met its work limit, since this was last set
        self._settings, self._dictionary = settings, dictionary
        self._baseline = [
            SequenceStore(settings.gap_us, settings.max_delay is not None) for _ in range(settings.baseline)
        ]

    def changes(
        self, window: Index, baseline: Sequence[Shown], tracker: ChangeTracker, end: int
    ) -> tuple[list[PatternChange], int]:
        """With the number of sequences in the baseline."""
        id_limit = self._dictionary.ids.code_limit
        self._baseline = [
            store.following(*part, id_limit) for store, part in zip(self._baseline, baseline, strict=True)
        ]
        for store in self._baseline:
            store.mark_counted()
        now, before = _Side(window, self._settings), self._side(self._baseline)
        rows = [
            PatternChange(list(map(list, key)), **fields) for key, fields in tracker.changes(now, before, end)
        ]
        self.finished &= now.finished and before.finished
        return rows, before.size

    def contrasts(self, window: SequenceStore, positive: Bools) -> list[PatternContrast]:
        inside, rest = self._side([window.only(positive)]), self._side([window.only(~positive)])
        found = differences(inside, rest, self._settings, self._settings.risk)
        self.finished &= inside.finished and rest.finished
        return [
            PatternContrast(list(map(list, each.key)), **each.figures(inside.size, rest.size))
            for each in found
        ]

    def _side(self, stores: Sequence[SequenceStore]) -> _Side:
        return _Side(Index(stores, self._settings, self._dictionary.items), self._settings)
