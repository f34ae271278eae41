"""Changes and contrasts of itemsets. Each side has a miner of its own, which follows it as it slides."""

import math
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from patternstream.pipeline.comparison.changes import ChangeTracker
from patternstream.pipeline.comparison.differences import MAX_CANDIDATES, Candidates, Key, differences
from patternstream.pipeline.comparison.fisher import MAX_TESTED_SIZE
from patternstream.pipeline.engine import Change, Shown
from patternstream.pipeline.itemsets.incremental import IncrementalMiner
from patternstream.pipeline.itemsets.subsets import find_rows
from patternstream.pipeline.itemsets.table import ItemsetTable, Listing
from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.columns import POSITIVE, Records
from patternstream.pipeline.records.vocabulary import Vocabulary
from patternstream.pipeline.reports.findings import ItemsetChange, ItemsetContrast
from patternstream.pipeline.settings import ItemsetSettings

# Each side is mined this many standard deviations below the support, so that nearly every candidate of the
# other side is in its list and need not be counted.
_MARGIN = 5


class _Side:
    def __init__(
        self, miner: IncrementalMiner, settings: ItemsetSettings, listing: Listing | None = None
    ) -> None:
        self.size, self.miner, self._listing = miner.size, miner, listing
        self._least, self._settings = settings.least_count(miner.size), settings

    @cached_property
    def table(self) -> ItemsetTable:
        margin = min(self._least // 4, int(_MARGIN * math.sqrt(self._least)))
        listing = self.miner.frequent(self._least - margin) if self._listing is None else self._listing
        return listing.table[: self._settings.max_itemsets]

    def item_counts(self) -> Longs:
        return self.miner.item_counts().astype(np.int64)

    def candidates(self, other: _Side) -> Candidates:
        table = self.table.at_least(self._least)[:MAX_CANDIDATES]
        table = table.take(np.flatnonzero(table.items.sizes <= MAX_TESTED_SIZE))
        rows = find_rows(other.table, table)
        other_counts = np.append(other.table.counts, 0)[rows].astype(np.int64)
        unlisted = np.flatnonzero(rows < 0)
        other_counts[unlisted] = other.miner.count(list(map(tuple, table.take(unlisted).name_lists())))

        def keys(rows: Longs) -> list[Key]:
            return [(tuple(names),) for names in table.take(rows).name_lists()]

        return Candidates(table.items.sizes, table.counts.astype(np.int64), other_counts, keys)


class ItemsetComparer:
    def __init__(self, settings: ItemsetSettings, items: Vocabulary) -> None:
        self._settings = settings
        capped = replace(settings, max_itemsets=min(settings.max_itemsets, MAX_CANDIDATES))
        self._baseline, self._positive, self._negative = (IncrementalMiner(capped, items) for _ in range(3))

    def changes(
        self,
        window: IncrementalMiner,
        listing: Listing | None,
        baseline: Shown,
        tracker: ChangeTracker,
        end: int,
    ) -> list[ItemsetChange]:
        """`listing` is the window's own, if it reaches below the support."""
        with self._baseline.following(*baseline):
            sides = _Side(window, self._settings, listing), _Side(self._baseline, self._settings)
            return [ItemsetChange(list(key[0]), **fields) for key, fields in tracker.changes(*sides, end)]

    def contrasts(self, window: Records, change: Change | None) -> list[ItemsetContrast]:
        with (
            self._positive.following(*_of_class(window, change, POSITIVE)),
            self._negative.following(*_of_class(window, change, 0)),
        ):
            positive, rest = _Side(self._positive, self._settings), _Side(self._negative, self._settings)
            found = differences(positive, rest, self._settings, self._settings.risk)
        return [
            ItemsetContrast(list(each.key[0]), **each.figures(positive.size, rest.size)) for each in found
        ]


def _of_class(window: Records, change: Change | None, flag: int) -> Shown:
    def rows(records: Records) -> Longs:
        return np.flatnonzero(records.flags & POSITIVE == flag)

    if change is not None:
        gone = (each.take(rows(each)) for each in (change.expired, change.retracted))
        change = Change(next(gone), next(gone), len(rows(window[len(window) - change.entered :])))
    return Shown(window.take(rows(window)), change)
