"""Which shard each group belongs to."""

from functools import lru_cache

import numpy as np

from patternstream.pipeline.jit import Longs
from patternstream.pipeline.records.vocabulary import Vocabulary, encode_texts


def shards_by_code(groups: Vocabulary, shards: int) -> Longs:
    return (groups.hashes % np.uint64(shards)).astype(np.int64)


@lru_cache(maxsize=20_000)
def shard_of_group(name: str, shards: int) -> int:
    groups = Vocabulary()
    (code,) = groups.add(encode_texts([name]))
    return int(shards_by_code(groups, shards)[code])
