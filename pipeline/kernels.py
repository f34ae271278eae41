"""How every kernel is compiled, and the array types that kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. It frees the GIL, so the worker's heartbeats go on.

    It must not return a named tuple: Python crashes if Ctrl-C comes while numba builds one.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _as_step(function: Function, **options: bool) -> Function:
    # With no wrapper for Python to call, it compiles sooner.
    decorate = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)
    return cast(Function, decorate(function))


def step(function: Function) -> Function:
    """A part of a kernel, which Python never calls."""
    return _as_step(function)


def hot_step(function: Function) -> Function:
    """A step that cannot allocate. numba would otherwise count references, atomically, at each call."""
    return _as_step(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A hot step that is small, or runs for each item, so that the call itself would cost."""
    return _as_step(function, _nrt=False, forceinline=True)


# numba compiles a step anew for each type of integer that it is given, and for each constant.
widen = cast(Callable[[Any], int], np.int64)
