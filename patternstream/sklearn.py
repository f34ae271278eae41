"""Sampled patterns as features for scikit-learn: section 5.2 of Diop et al. (2020)."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("patternstream.sklearn needs scikit-learn: pip install scikit-learn") from error

from patternstream.api import sample_patterns
from patternstream.pipeline.errors import require
from patternstream.pipeline.reports import PatternReport
from patternstream.pipeline.reports.text import pattern_text
from patternstream.pipeline.sources.matching import as_records, as_sequences, find_matches


class PatternFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A sparse column for each distinct pattern drawn in `fit`: 1 where a sequence contains it.

    X is a list, array or series of sequences, or a frame with one column of them. For `max_delay`, give each
    event as a dict with `items` and `ts`. The parameters are the settings of `sample_patterns`; `top` adds a
    column for each of that many most frequent patterns. Under `measure="discriminative"`, each class of y
    gets an equal share of the draws, made against all the other classes.

    >>> features = PatternFeatures(max_norm=2, random_state=0).fit([["a", "b"]])
    >>> features.get_feature_names_out().tolist()
    ['a', 'b', 'a → b']
    >>> features.transform([["b", "a"]]).toarray().tolist()
    [[1.0, 1.0, 0.0]]
    """

    def __init__(
        self,
        draws: int = 1000,
        *,
        min_norm: int = 1,
        max_norm: int | str | None = 2,
        utility: str | Sequence[float] | Callable[[int], float] = "frequency",
        alpha: float | None = None,
        measure: str = "frequency",
        min_count: int = 1,
        equal_weights: bool = False,
        top: int = 0,
        max_skip: int | None = None,
        max_delay: str | None = None,
        starts_with: str | int | Sequence[str | int] = (),
        ends_with: str | int | Sequence[str | int] = (),
        collapse_repeats: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.draws = draws
        self.min_norm = min_norm
        self.max_norm = max_norm
        self.utility = utility
        self.alpha = alpha
        self.measure = measure
        self.min_count = min_count
        self.equal_weights = equal_weights
        self.top = top
        self.max_skip = max_skip
        self.max_delay = max_delay
        self.starts_with = starts_with
        self.ends_with = ends_with
        self.collapse_repeats = collapse_repeats
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        sequences, settings = as_sequences(X), self.get_params(deep=False)
        random = check_random_state(settings.pop("random_state"))

        def sample(records: list[Any], **overrides: Any) -> PatternReport:
            report: PatternReport = sample_patterns(
                records, **settings | overrides, seed=random.randint(2**31)
            )
            return report

        if self.measure == "discriminative":
            require(y is not None, 'measure="discriminative" needs the labels: pass y to fit')
            check_consistent_length(sequences, y)
            classes, labels = np.unique(column_or_1d(y), return_inverse=True)
            records = as_records(sequences, labels.tolist())
            share = -(-self.draws // len(classes))
            reports = [
                sample(records, draws=share, label="label", positive=each, top=self.top * (each == 0))
                for each in range(len(classes))
            ]
        else:
            reports = [sample(as_records(sequences))]
        rows: list[Any] = [*reports[0].top, *(row for report in reports for row in report.patterns)]
        patterns = (tuple(map(tuple, row.pattern)) for row in rows)
        self.patterns_ = list(dict.fromkeys(patterns))
        if not self.patterns_:
            raise ValueError(f"no pattern was drawn: {reports[0].reason}")
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        sequences = as_sequences(X)
        rows, columns = find_matches(sequences, self.patterns_, self.get_params(deep=False))
        coordinates = rows.astype(np.int32), columns.astype(np.int32)  # liblinear needs 32-bit indices
        return csr_matrix((np.ones(len(rows)), coordinates), shape=(len(sequences), len(self.patterns_)))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        return np.array(list(map(pattern_text, self.patterns_)), object)
