"""How the steps of this package's kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from pipeline.kernels import Function

# A literal or a narrower integer as an argument would make numba compile a step a second time.
as_long = cast(Callable[[Any], int], np.int64)


def inlined(function: Function) -> Function:
    """A step that runs for each event or draw. It cannot allocate.

    numba would otherwise count references, atomically, to every array of every tuple at each call.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
