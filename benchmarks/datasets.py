"""Generated baskets of several shapes, and the public files. Peers import this too."""

import os
from collections.abc import Callable
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

Baskets = list[list[int]]


def public_folder() -> Path | None:
    name = os.environ.get("PATTERNSTREAM_DATA")
    return Path(name) if name else None


def _split(items: Any, lengths: Any) -> Baskets:
    flat = items.tolist()
    return [list(dict.fromkeys(flat[a:b])) for a, b in pairwise([0, *np.cumsum(lengths).tolist()])]


def zipf(random: np.random.Generator, values: int, size: int, exponent: float = 1.0) -> Any:
    chances = 1 / np.arange(3, values + 3) ** exponent
    return random.choice(values, size, p=chances / chances.sum())


def shop(size: int, length: int = 5, catalogue: int = 20_000) -> Baskets:
    """A long tail of items, a third of which bring a companion."""
    random = np.random.default_rng(1)
    lengths = 1 + random.poisson(length - 1, size)
    items = zipf(random, catalogue, int(lengths.sum()))
    follows = np.flatnonzero(random.random(len(items) - 1) < 1 / 3)
    items[follows + 1] = items[follows] ^ 1
    return _split(items, lengths)


def survey(size: int, questions: int = 24) -> Baskets:
    """Dense: an answer to every question, leaning on one of a few hidden types."""
    random = np.random.default_rng(2)
    usual = random.choice(4, (6, questions), p=[0.8, 0.1, 0.05, 0.05])[random.integers(6, size=size)]
    answers = np.where(random.random(usual.shape) < 0.8, usual, random.integers(4, size=usual.shape))
    return list((answers + 4 * np.arange(questions)).tolist())


SHAPES: dict[str, Callable[[int], Baskets]] = {
    "shop": shop,
    "wholesale": lambda size: shop(size, length=40, catalogue=3000),
    "survey": survey,
}


def baskets(name: str, size: int | None = None) -> Baskets:
    """A shape, or a FIMI file, which is resampled if a size is given."""
    if name in SHAPES:
        return SHAPES[name](size or 100_000)
    rows = [sorted(set(map(int, line.split()))) for line in Path(name).read_text().splitlines()]
    return (
        rows
        if size is None
        else [rows[row] for row in np.random.default_rng(3).integers(len(rows), size=size)]
    )


def as_matrix(rows: Baskets) -> Any:
    from scipy.sparse import csr_matrix

    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(chain.from_iterable(rows), np.int32, starts[-1])
    matrix = csr_matrix((np.ones(len(columns), np.int8), columns, starts))
    matrix.sort_indices()
    return matrix


def sequences(path: str) -> list[list[list[int]]]:
    lines = Path(path).read_text().splitlines()
    return [[list(map(int, event.split())) for event in line.split("-1")[:-1]] for line in lines]
