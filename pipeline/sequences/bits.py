"""Machine words, and sets of 64 in a word. The compiler turns each function into an instruction or two."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from pipeline.kernels import step

# A literal or a narrower integer as an argument would make numba compile a step a second time.
as_long = cast(Callable[[Any], int], np.int64)

NONE = np.uint64(0)
ONE = np.uint64(1)
ALL = ~NONE


@step
def count_bits(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - ONE
        count += 1
    return count


@step
def lowest_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - ONE))


@step
def bit(index: int) -> np.uint64:
    return ONE << np.uint64(index & 63)
