"""The sequences that contain the least of the sample."""

import numpy as np

from pipeline.kernels import Floats
from pipeline.records.columns import NO_ID
from pipeline.records.vocabulary import Vocabulary
from pipeline.reports import Outlier
from pipeline.sequences.store import SequenceStore


def most_unusual(store: SequenceStore, scores: Floats, wanted: int, ids: Vocabulary) -> list[Outlier]:
    """An id scores as its most unusual sequence. Among equal scores, a hash of the id decides."""
    slots = np.flatnonzero((store.sequences["size"] > 0) & (store.sequences["owner"] != NO_ID))
    by_id = np.full(ids.code_limit, -1.0)
    np.maximum.at(by_id, store.sequences["owner"][slots], scores[slots])
    if not (named := min(wanted, int(np.count_nonzero(by_id >= 0)))):
        return []
    codes = np.flatnonzero(by_id >= np.partition(by_id, -named)[-named])
    codes = codes[np.lexsort((ids.hashes[codes], -by_id[codes]))[:named]]
    outliers = map(Outlier, ids.names(codes.astype(np.int32)), by_id[codes].tolist())
    return sorted(outliers, key=lambda outlier: (-outlier.score, outlier.id))
