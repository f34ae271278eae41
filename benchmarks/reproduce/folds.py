"""Ten-fold accuracy of a linear SVM on pattern features, with the inner scores that choose among them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.svm import SVC

from benchmarks import datasets

SETS = ("aslbu", "auslan2", "context", "pioneer", "skating")
FOLDS, INNER_FOLDS = 10, 3


class Classifier(NamedTuple):
    cost: float
    unit_rows: bool = False


PLAIN = Classifier(1)
CLASSIFIERS = (PLAIN, Classifier(0.01), Classifier(1, unit_rows=True), Classifier(10, unit_rows=True))


class Fold(NamedTuple):
    sequences: list[list[int]]
    labels: Any
    train: Any
    test: Any
    number: int

    def similarities(self, make: Callable[[int], Any]) -> Any:
        """Dot products of all the feature rows. Only the training sequences choose the patterns."""
        features = make(self.number).fit([self.sequences[row] for row in self.train], self.labels[self.train])
        rows = features.transform(self.sequences)
        rows = rows.astype(np.float32)  # exact: the sums are small whole numbers
        rows = rows.toarray() if issparse(rows) else rows
        return (rows @ rows.T).astype(float)

    def outer_score(self, similarities: Any, classifier: Classifier = PLAIN) -> float:
        return self._score(similarities, classifier, self.train, self.test)

    def inner_score(self, similarities: Any, classifier: Classifier) -> float:
        """The patterns are not drawn again, so this is fair only to features that ignore the labels."""
        splits = KFold(INNER_FOLDS, shuffle=True, random_state=self.number).split(self.train)
        scores = [self._score(similarities, classifier, self.train[a], self.train[b]) for a, b in splits]
        return float(np.mean(scores))

    def _score(self, similarities: Any, classifier: Classifier, train: Any, test: Any) -> float:
        if classifier.unit_rows:
            lengths = np.sqrt(np.maximum(similarities.diagonal(), 1))
            similarities = similarities / lengths / lengths[:, None]
        model = SVC(C=classifier.cost, kernel="precomputed")
        model.fit(similarities[train][:, train], self.labels[train])
        return float(np.mean(model.predict(similarities[test][:, train]) == self.labels[test]))


def folds_of(data: Path, name: str) -> Iterator[Fold]:
    events = datasets.sequences(str(data / "labelled" / f"{name}.dat"))
    sequences = [[item for (item,) in sequence] for sequence in events]
    labels = np.loadtxt(data / "labelled" / f"{name}.lab", int)
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(sequences, labels)
    for number, (train, test) in enumerate(splits):
        yield Fold(sequences, labels, train, test, number)
