"""A sample with its counts, by the paper's method or by ours.

Two random samples cannot be equal, so the result compared is the total weight, to nine digits. Some of our
counts are also checked by the paper's way of counting.
"""

import math
import random

from benchmarks import datasets, paper
from benchmarks.contenders.turns import serve, task
from patternstream import PatternReport, sample_patterns

job = task()
lists, max_norm, draws, rng = datasets.sequences(job["data"]), job["max_norm"], job["draws"], random.Random(0)
sets = [list(map(frozenset, sequence)) for sequence in lists]


def rounded(log_weight: float | None) -> str:
    return f"{log_weight:.9g}"


def weight_of(sampler: paper.Sampler) -> str:
    return rounded(math.log(sampler.cumulative[-1]))


def checked(report: PatternReport) -> str:
    scan = paper.Sampler([], max_norm)
    scan.sequences = sets
    for found in report.patterns[:: len(report.patterns) // 3 + 1]:
        assert found.count == scan.count(tuple(frozenset(map(int, event)) for event in found.pattern))
    return rounded(report.log_total_weight)


def by_the_paper(_: None) -> paper.Sampler:
    (sampler := paper.Sampler(sets, max_norm)).report(draws, rng)
    return sampler


if job["ours"]:
    serve(lambda _: sample_patterns(lists, max_norm=max_norm, draws=draws, top=0), checked)
else:
    serve(by_the_paper, weight_of)
