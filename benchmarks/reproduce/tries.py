"""Table 6 of Diop et al.: how many occurrences their method tries for each pattern it keeps."""

import math
import random
from collections import Counter
from pathlib import Path

from benchmarks import datasets, paper
from benchmarks.reproduce.output import write_table
from patternstream import sample_patterns

NORMS = (1, 2, 3, 5, 7)
TABLE_6 = {
    "sequences/BMS.txt": (1.0, 1.0, 1.0, 1.0, 1.0),
    "sequences/SIGN.txt": (1.0, 1.0, 1.0, 1.0, 1.0),
    "sequences/D10K5S2T6I.txt": (4.0, 7.0, 11.4, 23.5, 38.4),
    "sequences/D10K6S3T10I.txt": (3.9, 6.7, 10.4, 18.5, 25.7),
    "sequences/D100K5S2T6I.txt": (3.6, 5.8, 8.5, 14.9, 23.9),
    "sequences/D100K6S2T6I.txt": (4.0, 7.0, 11.1, 21.4, 32.4),
    "labelled/aslbu.dat": (1.2, 1.3, 1.3, 1.4, 1.5),
    "labelled/auslan2.dat": (2.6, 3.5, 4.8, 8.2, 10.4),
    "labelled/context.dat": (2.5, 6.3, 17.5, 159.5, 1652.7),
    "labelled/pioneer.dat": (1.1, 1.3, 1.5, 2.0, 2.6),
    "labelled/skating.dat": (3.3, 7.0, 15.9, 99.4, 554.2),
}
OBSERVED_NORM, OBSERVED_DRAWS = 3, 10_000


def run(data: Path) -> None:
    rows = []
    for file, printed in TABLE_6.items():
        sequences = datasets.sequences(str(data / file))
        cells = [
            f"{_expected(sequences, norm):,.1f} ({was:,})" for norm, was in zip(NORMS, printed, strict=True)
        ]
        rows.append([Path(file).stem, *cells, f"{_observed(sequences):.1f}"])
    write_table(
        "table 6", ["Data", *(f"Norm {norm}" for norm in NORMS), f"Observed at {OBSERVED_NORM}"], rows
    )


def _expected(sequences: list[list[list[int]]], max_norm: int) -> float:
    """Their Property 5 comes to all occurrences over all distinct subsequences."""
    lengths = Counter(sum(map(len, sequence)) for sequence in sequences)
    occurrences = sum(
        times * math.comb(length, norm)
        for length, times in lengths.items()
        for norm in range(1, max_norm + 1)
    )
    log_distinct = sample_patterns(sequences, max_norm=max_norm, draws=1).log_total_weight
    assert log_distinct is not None
    return occurrences / math.exp(log_distinct)


def _observed(sequences: list[list[list[int]]]) -> float:
    sampler = paper.Sampler([list(map(frozenset, sequence)) for sequence in sequences], OBSERVED_NORM)
    sampler.draw(OBSERVED_DRAWS, random.Random(0))
    return sampler.tries / OBSERVED_DRAWS
