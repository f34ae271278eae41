"""Reports of the top sequential patterns of a moving window, and of a sample of them all."""

from collections.abc import Sequence

import numpy as np

from patternstream.pipeline.comparison.changes import ChangeTracker
from patternstream.pipeline.engine import Change, Shown, WindowMetadata
from patternstream.pipeline.jit import Bools
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports import PatternReport
from patternstream.pipeline.sequences.comparing import PatternComparer
from patternstream.pipeline.sequences.constrained import ConstrainedSampler
from patternstream.pipeline.sequences.containment import count_matches, match_patterns
from patternstream.pipeline.sequences.database import Database
from patternstream.pipeline.sequences.funnels import funnels
from patternstream.pipeline.sequences.index import Index
from patternstream.pipeline.sequences.listing import list_outliers, list_patterns, list_top
from patternstream.pipeline.sequences.sampler import RejectionTest, Sampler, sample
from patternstream.pipeline.sequences.sampling import Sampling
from patternstream.pipeline.sequences.search import NO_NORM_LIMIT, Wanted
from patternstream.pipeline.sequences.store import NO_TIME, SequenceStore
from patternstream.pipeline.sequences.trie import Trie
from patternstream.pipeline.sequences.weights import WeightedChoice
from patternstream.pipeline.settings import SequenceSettings

_TOP_REASON = (
    "the search for the top patterns reached its work limit, so the list stops early: lower top or min_norm, "
    "or set max_skip or gap"
)
_COMPARING_REASON = (
    "the search for frequent patterns reached its work limit, so rarer ones may be missing from changes and "
    "contrasts: raise support, or lower max_norm"
)
_DRAWS_REASON = (
    "the draws reached their work limit, because few tries fit the constraints: lower max_norm, "
    "or set gap or collapse_repeats"
)
_NO_TIMES_REASON = (
    "max_delay does not limit a sequence that came whole, since its events have no times of their own"
)


class SequenceEngine:
    """Draws each pattern with a chance proportional to its count times the utility of its norm.

    The distribution is that of Diop et al. (2020), "Sequential pattern sampling with norm-based utility".
    Counts are exact, and a report depends only on the window's content and position, and the settings.
    """

    def __init__(self, settings: SequenceSettings, dictionary: Dictionary) -> None:
        self._settings, self._dictionary = settings, dictionary
        self.state = self.new_state()
        self.release_caches()

    def release_caches(self) -> None:
        settings, dictionary = self._settings, self._dictionary
        self.store = SequenceStore(
            settings.gap_us, keeps_times=bool(settings.watch) or settings.max_delay is not None
        )
        self.sampling, self._comparer = (
            Sampling(settings, dictionary.items),
            PatternComparer(settings, dictionary),
        )

    def new_state(self) -> ChangeTracker:
        return ChangeTracker(self._settings)

    def report(
        self, window: Records, change: Change | None, metadata: WindowMetadata, baseline: Sequence[Shown] = ()
    ) -> PatternReport:
        index = self.update(window, change)
        settings, store, comparer = self._settings, self.store, self._comparer
        positive = store.positive_slots(window) if settings.is_positive else None
        report = PatternReport(
            **metadata.fields(store.size, settings),
            support=settings.support,
            risk=settings.risk,
            draws=0,
            tries=0,
            log_total_weight=None,
            heaviest_share=0.0,
            cut_sequences=store.cut,
            left_out_sequences=self.sampling.counts.left_out,
            patterns=[],
            outliers=[],
        )
        if settings.draws:
            self._add_sample(report, index, metadata.position, positive)
        if settings.max_delay is not None and (index.database.times == NO_TIME).any():
            report = report.cut_short(_NO_TIMES_REASON)
        if settings.top and settings.max_norm != 1:
            found = index.most_frequent(
                Wanted(settings.top, 1, max(2, settings.min_norm), settings.norm_limit or NO_NORM_LIMIT)
            )
            report.top = list_top(found, index)
            report = report if found.finished else report.cut_short(_TOP_REASON)
            if not (report.top or report.patterns or report.reason) and settings.is_constrained:
                report.reason = _why_no_pattern(settings)
        if settings.watched:
            report.watched = funnels(index, settings.watched)
        comparer.finished = True
        if baseline:
            report.changes, report.baseline_size = comparer.changes(
                index, baseline, self.state, metadata.position
            )
        if positive is not None:
            report.contrasts, report.positive_size = comparer.contrasts(store, positive), int(positive.sum())
        return report if comparer.finished else report.cut_short(_COMPARING_REASON)

    def update(self, window: Records, change: Change | None) -> Index:
        """Bring `store` and `sampling` up to date."""
        settings, (items, ids, _) = self._settings, self._dictionary
        store = self.store.following(window, change, ids.code_limit)
        if store is not self.store:
            self.store, self.sampling = store, Sampling(settings, items)
        index = Index([store], settings, items)
        if settings.draws:
            self.sampling.update(index, store.sequences["change"].copy())
        store.mark_counted()
        return index

    def _add_sample(self, report: PatternReport, index: Index, position: int, positive: Bools | None) -> None:
        settings, dictionary, store, sampler = (
            self._settings,
            self._dictionary,
            self.store,
            self.sampling.sampler(index),
        )
        report.log_total_weight = sampler.log_total_weight if sampler else None
        source = self._for_measure(index, sampler, positive)
        if isinstance(source, str):
            report.reason = source
            return
        (sampler, test), random = source, np.random.default_rng([settings.seed, position % 2**64])
        drawn, report.tries, met_limit = sample(
            sampler, index, settings.draws, test, settings.min_count, random
        )
        report.draws, report.heaviest_share = drawn.rows, sampler.heaviest_share
        if met_limit:
            report.reason = _DRAWS_REASON
        elif report.draws < settings.draws:
            remedy = _rejection_remedy(settings, int(index.database.item_counts.max()) >= settings.min_count)
            report.reason = f"only {report.draws:,} of {report.tries:,} tries were kept: {remedy}"
        if not report.draws:
            return
        trie, ids = (
            Trie.of(drawn, dictionary.items.code_limit),
            (store.sequences["id_code"].copy(), dictionary.ids.hashes),
        )
        found, in_class = (
            match_patterns(index.database, trie, settings.examples, *ids, settings.outliers > 0),
            None,
        )
        if positive is not None and settings.measure == "discriminative":
            in_class = count_matches(
                Database.of([store.only(positive)], settings, dictionary.items.code_limit), trie
            )
        report.patterns = list_patterns(drawn, trie, found, in_class, store.size, dictionary)
        if settings.outliers:
            scores = 1 - found.draws_contained / report.draws
            report.outliers = list_outliers(store, scores, settings.outliers, dictionary.ids)

    def _for_measure(
        self, index: Index, sampler: Sampler | ConstrainedSampler | None, positive: Bools | None
    ) -> tuple[Sampler | ConstrainedSampler, RejectionTest | None] | str:
        """The sampler and rejection test for the measure; or the reason that nothing can be drawn."""
        settings, present = self._settings, self.store.sequences["size"] > 0
        if sampler is None and self.sampling.counts.left_out:
            return "each sequence with a pattern to draw is too costly to count: lower max_norm, or set gap"
        if sampler is None and settings.is_constrained:
            return _why_no_pattern(settings)
        if sampler is None:
            return "no sequence has a pattern of the norms asked: lower min_norm"
        if settings.min_count > self.store.size:
            return f"min_count is above the window's {self.store.size:,} sequences: lower it"
        if settings.measure == "frequency":
            return sampler, None
        if settings.measure == "squared":
            return sampler, RejectionTest(
                WeightedChoice(present.astype(np.float64), self.sampling.counts.digests), must_contain=True
            )
        assert positive is not None
        if not (sampler := self.sampling.sampler(index, among=positive)):
            return "no positive sequence has a pattern to draw: check `label` and `positive`"
        if not (negative := present & ~positive).any():
            return "every sequence is positive, so no pattern discriminates: check `label` and `positive`"
        return sampler, RejectionTest(
            WeightedChoice(negative.astype(np.float64), self.sampling.counts.digests), must_contain=False
        )


def _why_no_pattern(settings: SequenceSettings) -> str:
    given = [
        key
        for key in ("starts_with", "ends_with", "max_skip", "max_delay")
        if getattr(settings, key) not in (None, ())
    ]
    return f"no sequence has a pattern that fits {', '.join(given)} and the norms: check each"


def _rejection_remedy(settings: SequenceSettings, has_common_item: bool) -> str:
    if not has_common_item:
        return "no item is in min_count sequences, so lower it"
    if settings.min_count > 1:
        return (
            "any patterns that reach min_count are a tiny share of all that can be drawn, "
            "so lower max_norm, or set gap or equal_weights"
        )
    if settings.measure == "squared":
        return "few patterns are shared, so lower max_norm or set equal_weights"
    return "the negative sequences hold nearly every pattern of the positive ones, so raise max_norm"
