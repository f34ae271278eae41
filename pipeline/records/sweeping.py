"""Releases the codes of the texts that no record holds any more."""

from collections.abc import Callable, Iterable

import numpy as np

from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.vocabulary import Dictionary

_SPARE_TEXTS = 20_000


class Sweeper:
    """A mark and sweep of a dictionary, run seldom enough that it costs little for each record."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._next_sweep = dictionary, _SPARE_TEXTS

    def sweep_if_due(self, held: Callable[[], Iterable[Records]], groups: Iterable[int] = ()) -> None:
        """`groups` are the codes of groups that are live, whether they hold a record or not."""
        if sum(map(len, self._dictionary)) < self._next_sweep:
            return
        # The extra last slot takes the code -1, which has no text.
        live = [np.zeros(texts.code_limit + 1, np.bool_) for texts in self._dictionary]
        live[-1][list(groups)], size = True, 0
        for records in held():
            size += len(records)
            for marks, codes in zip(
                live, (records.items.flat, records.id_code, records.group_code), strict=True
            ):
                marks[codes] = True
        for texts, marks in zip(self._dictionary, live, strict=True):
            texts.keep_only(marks[:-1])
        in_use = sum(map(len, self._dictionary))
        self._next_sweep = in_use + max(in_use, _SPARE_TEXTS, size // 4)
