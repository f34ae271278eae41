"""The method of Diop et al. in plain Python, written from the paper: the baseline for sequences."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, combinations, groupby
from math import comb

Events = list[frozenset[int]]
Pattern = tuple[frozenset[int], ...]


def _position_set(earlier: Events, event: frozenset[int]) -> list[tuple[int, frozenset[int]]]:
    """Definition 4: the earlier events whose overlap with this one no later overlap holds."""
    found: list[tuple[int, frozenset[int]]] = []
    for position in range(len(earlier), 0, -1):
        if (shared := earlier[position - 1] & event) and not any(shared <= later for _, later in found):
            found.append((position, shared))
    return found


def counts_by_norm(sequence: Events, max_norm: int) -> list[int]:
    """Algorithm 2: the number of distinct subsequences of each norm from 1."""
    table = [[1] * (max_norm + 1)]
    for length, event in enumerate(sequence):
        last, sizes = table[-1], range(min(len(event), max_norm) + 1)
        row = [sum(last[j - k] * comb(len(event), k) for k in sizes if k <= j) for j in range(max_norm + 1)]
        positions = _position_set(sequence[:length], event)
        for size in range(1, len(positions) + 1):
            for chosen in combinations(positions, size):
                common = len(frozenset.intersection(*(shared for _, shared in chosen)))
                before, sign = table[chosen[-1][0] - 1], (-1) ** size
                for k in range(1, min(common, max_norm) + 1):
                    for j in range(k, max_norm + 1):
                        row[j] += sign * before[j - k] * comb(common, k)
        table.append(row)
    return [table[-1][norm] - table[-1][norm - 1] for norm in range(1, max_norm + 1)]


class Sampler:
    """Algorithm 1, with the frequency utility and a limit on the norm."""

    def __init__(self, sequences: Sequence[Events], max_norm: int) -> None:
        self.sequences = sequences
        self.counts = [counts_by_norm(sequence, max_norm) for sequence in sequences]
        self.cumulative = list(accumulate(map(sum, self.counts)))
        self.tries = 0

    def draw(self, draws: int, rng: random.Random) -> list[Pattern]:
        patterns = []
        for number in rng.choices(range(len(self.sequences)), cum_weights=self.cumulative, k=draws):
            (norm,) = rng.choices(range(1, len(self.counts[number]) + 1), self.counts[number])
            patterns.append(self._uniform_subsequence(self.sequences[number], norm, rng))
        return patterns

    def _uniform_subsequence(self, sequence: Events, norm: int, rng: random.Random) -> Pattern:
        """Section 4.4: draw an occurrence, and keep it only if it is the subsequence's first."""
        places = [(position, item) for position, event in enumerate(sequence) for item in event]
        while True:
            self.tries += 1
            pattern, after = [], 0
            for position, taken in groupby(sorted(rng.sample(places, norm)), lambda place: place[0]):
                itemset = frozenset(item for _, item in taken)
                if any(itemset <= event for event in sequence[after:position]):
                    break
                pattern.append(itemset)
                after = position + 1
            else:
                return tuple(pattern)

    def report(self, draws: int, rng: random.Random) -> dict[Pattern, tuple[int, int]]:
        """Each drawn pattern's draws and count."""
        drawn = Counter(self.draw(draws, rng))
        return {pattern: (times, self.count(pattern)) for pattern, times in drawn.items()}

    def count(self, pattern: Pattern) -> int:
        total = 0
        for sequence in self.sequences:
            matched = 0
            for event in sequence:
                if pattern[matched] <= event:
                    matched += 1
                    if matched == len(pattern):
                        total += 1
                        break
        return total
