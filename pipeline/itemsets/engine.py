"""Builds each window's itemset report from the miner's counts and the statistical bounds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from patternstream.pipeline.comparison.changes import ChangeTracker
from patternstream.pipeline.engine import Change, Shown, WindowMetadata
from patternstream.pipeline.itemsets.associations import associations
from patternstream.pipeline.itemsets.bounds import (
    Bounds,
    Limits,
    binomial_bounds,
    hoeffding_bounds,
    too_many,
    too_wide,
)
from patternstream.pipeline.itemsets.comparing import ItemsetComparer
from patternstream.pipeline.itemsets.emergence import Emergence
from patternstream.pipeline.itemsets.incremental import IncrementalMiner
from patternstream.pipeline.itemsets.rules import association_rules
from patternstream.pipeline.itemsets.subsets import condense
from patternstream.pipeline.itemsets.table import QUOTING_BYTES, LazyList, Listing, Names
from patternstream.pipeline.records.columns import POSITIVE, Records
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports import Guarantee, Itemset, ItemsetReport, Rule, Thresholds
from patternstream.pipeline.reports.findings import WatchedItemset
from patternstream.pipeline.settings import ItemsetSettings

_WORK_LIMIT_REASON = "the search for {} itemsets reached its work limit, so better ones may be missing"
_BYTE_LIMIT_REASON = "the list is cut where its items pass {:,} bytes: raise max_itemsets, or lower max_size"


class _Selection(NamedTuple):
    """The itemsets to report. A listing has one more than `max_itemsets` if it was truncated."""

    thresholds: Thresholds
    candidates: Listing  # before `keep`
    listed: Listing
    finished: bool = True


class _State(NamedTuple):
    emergence: Emergence
    tracker: ChangeTracker

    def snapshot(self) -> dict[str, Any]:
        return self.emergence.snapshot() | self.tracker.snapshot()

    def restore(self, state: dict[str, Any], new_settings: bool = False) -> None:
        self.emergence.restore(state, new_settings)
        self.tracker.restore(state)


class ItemsetEngine:
    """Reports the frequent itemsets of a moving window, in which each record is one basket.

    Counts are exact, and equal those mined from scratch. The precision and recall guarantees on true supports
    follow Laur et al. (2005), "On the estimation of frequent itemsets for data streams", section 2.

    >>> from patternstream import mine_itemsets
    >>> report = mine_itemsets([["a", "b"], ["a", "b"], ["a", "c"]], support=0.5, guarantee="none")
    >>> [(each.items, each.count) for each in report.itemsets]
    [(['a'], 3), (['b'], 2), (['a', 'b'], 2)]
    """

    def __init__(self, settings: ItemsetSettings, dictionary: Dictionary) -> None:
        self._settings, self._items = settings, dictionary.items
        self.state = self.new_state()
        self.release_caches()

    def release_caches(self) -> None:
        self._miner = IncrementalMiner(self._settings, self._items)
        self._comparer = ItemsetComparer(self._settings, self._items)
        self._lengths: Counter[int] = Counter()

    def new_state(self) -> _State:
        return _State(Emergence(self._settings), ChangeTracker(self._settings))

    def report(
        self, window: Records, change: Change | None, metadata: WindowMetadata, baseline: Sequence[Shown] = ()
    ) -> ItemsetReport:
        settings, size, miner = self._settings, len(window), self._miner
        with miner.following(window, change):
            bounds = self._bounds(window, change)
            selection = self._select(bounds, size)
            report = self._report_of(bounds, selection, metadata)
            frequent, least = bounds.listing if bounds else selection.candidates, settings.least_count(size)
            if settings.top:
                items = int(np.count_nonzero(miner.item_counts() >= least))
                report.associations = LazyList(
                    None, lambda rows: associations(frequent, size, items, settings)[rows]
                )
            watched = [names for (names,) in settings.watched]
            report.watched = [
                WatchedItemset(list(names), count, count / max(1, size))
                for names, count in zip(watched, miner.count(watched), strict=True)
            ]
            if baseline:
                listing = bounds.listing if bounds and bounds.threshold < least else None
                report.changes = self._comparer.changes(
                    miner, listing, baseline[0], self.state.tracker, metadata.position
                )
                report.baseline_size = len(baseline[0].window)
        if settings.is_positive:
            report.contrasts = self._comparer.contrasts(window, change)
            report.positive_size = int(np.count_nonzero(window.flags & POSITIVE))
        return report

    def _report_of(
        self, bounds: Bounds | None, selection: _Selection, metadata: WindowMetadata
    ) -> ItemsetReport:
        settings, size, cap = self._settings, self._miner.size, self._settings.max_itemsets
        thresholds, candidates, listed, finished = selection
        rows = self._rows_that_fit(listed)
        limits = bounds.limits if bounds and rows == min(len(listed), cap) else None
        reasons = [bounds.reason if bounds else too_many(settings) if len(listed) > cap else None]
        if not finished:
            reasons.append(_WORK_LIMIT_REASON.format(settings.keep))
        elif settings.keep == "all" and thresholds.listed < self._miner.search_from:
            reasons, finished = [too_wide(self._miner)], False
        if rows < min(len(listed), cap):
            reasons.append(_BYTE_LIMIT_REASON.format(settings.list_bytes))
        rules: Sequence[Rule] = []
        rules_truncated = False
        if settings.min_confidence is not None:
            rules, rules_truncated = association_rules(
                candidates.table[:cap], size, thresholds.certain, settings
            )
        emerged: list[Names] = []
        faded: list[Names] = []
        if metadata.final and bounds and thresholds.certain is not None:
            # They are judged before `keep` and `guarantee` filter the list.
            emerged, faded = self.state.emergence.judge(
                self._miner, bounds.listing.table[:cap], thresholds.certain
            )
        truncated = len(listed) > rows or not finished
        if settings.min_size > 1:
            table = listed.table[:rows]
            listed = Listing.of(table.take(np.flatnonzero(table.items.sizes >= settings.min_size)))
            rows = len(listed)
        recall = settings.guarantee == "recall" and bool(limits)
        return ItemsetReport(
            **metadata.fields(size, settings),
            support=settings.support,
            risk=settings.risk,
            bound=settings.bound,
            truncated=truncated,
            thresholds=thresholds,
            guarantee=Guarantee(bool(bounds), recall, "; ".join(filter(None, reasons)) or None),
            itemsets=LazyList(rows, partial(_itemset_rows, listed, rows, size, thresholds.certain, limits)),
            rules=rules,
            rules_truncated=rules_truncated,
            emerged=list(map(list, emerged)),
            faded=list(map(list, faded)),
        )

    def _rows_that_fit(self, listed: Listing) -> int:
        settings = self._settings
        rows = min(len(listed), settings.max_itemsets)
        # All the subsets of an itemset are listed, which limits its size. This spares building the table.
        most_bytes = rows * rows.bit_length() * (self._items.longest + QUOTING_BYTES)
        if settings.keep == "all" and most_bytes <= settings.list_bytes:
            return rows
        return int(listed.table[:rows].name_bytes().cumsum().searchsorted(settings.list_bytes, "right"))

    def _bounds(self, window: Records, change: Change | None) -> Bounds | None:
        if self._settings.guarantee == "none":
            return None
        if self._settings.bound == "binomial":
            return binomial_bounds(self._settings, self._miner, len(window))
        if change is None:
            self._lengths = _lengths(window)
        else:
            self._lengths += _lengths(window[len(window) - change.entered :])
            self._lengths -= _lengths(change.expired) + _lengths(change.retracted)
        return hoeffding_bounds(self._settings, self._miner, len(window), self._lengths)

    def _select(self, bounds: Bounds | None, size: int) -> _Selection:
        if bounds is None:
            threshold = self._settings.least_count(size)
            return self._keep(Thresholds(threshold, None), self._miner.frequent(threshold))
        cap, table = self._settings.max_itemsets, bounds.listing.table
        certain = bounds.certain(table[:cap].longest)
        while True:
            threshold = certain if self._settings.guarantee == "precision" else bounds.threshold
            selection = self._keep(Thresholds(threshold, certain), Listing.of(table.at_least(threshold)))
            # Past the cap, `keep` may list itemsets longer than `certain` is valid for. If so, raise it.
            needed = bounds.certain(selection.listed.table[:cap].at_least(certain).longest)
            if needed <= certain:
                return selection
            certain = needed

    def _keep(self, thresholds: Thresholds, candidates: Listing) -> _Selection:
        if self._settings.keep == "all":
            return _Selection(thresholds, candidates, candidates)
        maximal, certain = self._settings.keep == "maximal", thresholds.certain or 0
        if len(candidates) <= self._settings.max_itemsets and thresholds.listed >= self._miner.search_from:
            table, finished = condense(candidates.table, maximal, certain), True
        else:
            table, finished = self._miner.search(thresholds.listed).top_k_condensed(maximal, certain)
        return _Selection(thresholds, candidates, Listing.of(table), finished)


def _lengths(baskets: Records) -> Counter[int]:
    histogram = np.bincount(baskets.items.sizes)
    lengths = np.flatnonzero(histogram)
    return Counter(dict(zip(lengths.tolist(), histogram[lengths].tolist(), strict=True)))


def _itemset_rows(
    listing: Listing, cap: int, size: int, certain: int | None, limits: Limits | None, rows: slice
) -> list[Itemset]:
    table = listing.table[:cap][rows]
    counts = table.counts
    flags: Iterable[bool | None] = repeat(None) if certain is None else (counts >= certain).tolist()
    low: Iterable[float | None] = repeat(None)
    high: Iterable[float | None] = repeat(None)
    if limits and certain:
        distinct, inverse = np.unique(counts, return_inverse=True)
        lows = np.full(len(distinct), None, object)
        lows[distinct >= certain] = limits.low(distinct[distinct >= certain])
        low, high = lows[inverse].tolist(), limits.high(distinct)[inverse].tolist()
    return list(
        map(
            Itemset,
            table.name_lists(),
            counts.tolist(),
            (counts / size).tolist(),
            flags,
            low,
            high,
            strict=False,
        )
    )
