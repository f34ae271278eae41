"""Brute force. A sequence is a list of events, and a pattern a tuple of sorted tuples of names."""

from collections import Counter
from itertools import combinations


def contains(sequence, pattern):
    events = iter(sequence)
    return all(any(set(itemset) <= set(event) for event in events) for itemset in pattern)


def norm(pattern):
    return sum(map(len, pattern))


def subsequences(sequence, max_norm=None):
    """Every distinct non-empty subsequence."""
    found = {()}
    for event in sequence:
        items = sorted(set(event))
        sizes = range(1, min(len(items), max_norm or len(items)) + 1)
        subsets = [subset for size in sizes for subset in combinations(items, size)]
        found |= {
            (*prefix, subset)
            for prefix in found
            if max_norm is None or norm(prefix) < max_norm
            for subset in subsets
            if max_norm is None or norm(prefix) + len(subset) <= max_norm
        }
    return found - {()}


def counts_by_norm(sequence, max_norm):
    norms = Counter(map(norm, subsequences(sequence, max_norm)))
    return [norms[size] for size in range(1, max_norm + 1)]


def utility(settings, size):
    if size < settings.min_norm:
        return 0
    if isinstance(settings.utility, tuple):
        return settings.utility[size - 1]
    return {"frequency": 1, "area": size, "decay": (settings.alpha or 1) ** size}[settings.utility]


def pattern_weights(sequences, settings):
    """Count times utility, for each pattern where that is above 0."""
    counts = Counter(
        pattern for sequence in sequences for pattern in subsequences(sequence, settings.norm_limit)
    )
    weights = {pattern: count * utility(settings, norm(pattern)) for pattern, count in counts.items()}
    return {pattern: weight for pattern, weight in weights.items() if weight}
