import random
from collections import Counter
from itertools import combinations

import pytest

from benchmarks.reproduce.top_k import TopK


def subsequences(sequence, max_norm):
    return {pattern for norm in range(1, max_norm + 1) for pattern in combinations(sequence, norm)}


@pytest.mark.parametrize("max_norm", [1, 2, 5])
@pytest.mark.parametrize("k", [1, 7, 40, 10_000])
def test_the_top_k_and_their_features_are_those_of_brute_force(k, max_norm):
    rng = random.Random(k)
    for _ in range(20):
        seen, unseen = ([rng.choices(range(n), k=rng.randint(1, 8)) for _ in range(9)] for n in (4, 6))
        counts = Counter(pattern for sequence in seen for pattern in subsequences(sequence, max_norm))
        best = sorted(counts, key=lambda pattern: (-counts[pattern], len(pattern), pattern))[:k]
        miner = TopK(k, max_norm).fit(seen)
        assert list(miner.counts_.items()) == [(pattern, counts[pattern]) for pattern in best]
        held = [subsequences(sequence, max_norm) for sequence in unseen]
        assert miner.transform(unseen).tolist() == [[pattern in each for pattern in best] for each in held]
