"""Reports of sampled sequential patterns over a moving window."""

import numpy as np

from pipeline.engine import Change, Heading
from pipeline.records.columns import Records
from pipeline.records.vocabulary import Dictionary
from pipeline.reports import Pattern, PatternReport
from pipeline.sequences.containment import find_occurrences
from pipeline.sequences.counts import SubsequenceCounts
from pipeline.sequences.draws import Patterns
from pipeline.sequences.events import Events
from pipeline.sequences.listing import list_patterns
from pipeline.sequences.store import SequenceStore
from pipeline.sequences.terms import Scale
from pipeline.sequences.trie import Trie
from pipeline.sequences.urn import Urn
from pipeline.sequences.weights import Weights, log_utilities
from pipeline.settings.streams import SequenceSettings


class SequenceEngine:
    """Draws each pattern with a chance in proportion to its count times the utility of its norm.

    The distribution is that of Diop et al., "Sequential pattern sampling with norm-based utility".
    """

    def __init__(self, settings: SequenceSettings, dictionary: Dictionary) -> None:
        self.remembered: set[tuple[str, ...]] = set()
        self.events_counted = 0  # by the latest report; the other events' rows were kept
        self._settings, self._dictionary = settings, dictionary
        self._log_utility = log_utilities(settings)
        self._forget()

    def report(self, window: Records, change: Change | None, heading: Heading) -> PatternReport:
        self.follow(window, change)
        patterns: list[Pattern] = []
        draws, log_total_weight, heaviest_share = 0, None, 0.0
        if urn := self.urn():
            draws, log_total_weight, heaviest_share = (
                self._settings.draws,
                urn.log_total_weight,
                urn.heaviest_share,
            )
            random = np.random.default_rng([self._settings.seed, heading.position % 2**64])
            patterns = self._list(urn.draw(draws, random))
        return PatternReport(
            **heading.fields(self.store.size),
            draws=draws,
            tries=draws,
            log_total_weight=log_total_weight,
            heaviest_share=heaviest_share,
            cut_sequences=self.store.cut,
            left_out_sequences=self.counts.left_out,
            patterns=patterns,
            outliers=[],
        )

    def follow(self, window: Records, change: Change | None) -> None:
        """Bring `store` and `counts` up to date."""
        # Starting afresh also gives back the memory of a burst that has passed.
        if change is None or self.store.mostly_free:
            self._forget()
            change = Change(window[:0], window[:0], len(window))
        self.store.apply(window, change, self._dictionary.ids.code_limit)
        self._events = Events.allocate(self.store.extents, self._dictionary.items.hashes)
        self.events_counted = self.counts.update(self.store, self._events)

    def urn(self) -> Urn | None:
        """None if no pattern has any weight."""
        weights = Weights.of(self.counts, self._log_utility)
        return weights and Urn(self.store, self.counts, self._events, weights)

    def _forget(self) -> None:
        self.store = SequenceStore(self._settings.gap_us)
        self.counts = SubsequenceCounts(Scale.of(self._settings))

    def _list(self, drawn: Patterns) -> list[Pattern]:
        trie = Trie.of(drawn, self._dictionary.items.code_limit)
        found = find_occurrences(self.store, trie, self._settings.examples, self._dictionary.ids.hashes)
        return list_patterns(drawn, trie, found, self.store.size, self._dictionary)
