"""`sample_share`: which records are kept. Every worker, and every replay, keeps the same ones."""

import numpy as np

from patternstream.pipeline.jit import Bools, Words
from patternstream.pipeline.records.columns import NO_ID, Records
from patternstream.pipeline.records.vocabulary import Vocabulary


def is_sampled(records: Records, ids: Vocabulary, share: float) -> Bools:
    """By the hash of the id, so that a basket or sequence is kept whole.

    A record with no id goes by where it came from. Its content would keep or drop all equal baskets together.
    """
    origin = records.partition.astype(np.uint64) << np.uint64(32) | records.array_index.astype(np.uint64)
    keys = _mixed(origin) + records.offset.astype(np.uint64)
    has_id = records.id_code != NO_ID
    keys[has_id] = ids.hashes[records.id_code[has_id]]
    return _mixed(keys) >> np.uint64(11) < np.uint64(share * 2**53)


def _mixed(keys: Words) -> Words:
    """SplitMix64's finalizer (Steele et al., 2014). Changing it would change every sample."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
