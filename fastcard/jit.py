"""Numba options, in one place.

Kernels release the GIL and run under `threads.ordered_map`. `parallel=True` is never used: it aborts on concurrent
calls and sums differently per thread count. Kernels that call each other share a file, or the cache goes stale.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # nowhere to write a cache: a read-only install with no home folder
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first call, with strict IEEE arithmetic."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered so that they vectorise. NaN tests still work."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def readonly(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A contiguous read-only view. Numba compiles again for each layout, so inputs take this one."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
