"""How the library compiles with Numba, in one place."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Array = np.ndarray[Any, np.dtype[Any]]
Record = Any  # one element of a structured array, whose fields Numba exposes as attributes

prange: Callable[[int], range] = numba.prange
thread_count: Callable[[], int] = numba.get_num_threads


def compiled(function: Function) -> Function:
    """Compile a helper for other compiled code. It cannot allocate, and so counts no references."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile an entry point, cached on disk, whose `prange` loops run on all cores.

    Numba notices changes to the entry point's own file only: after editing a helper, run `make clean`.
    """
    return cast(Function, numba.njit(cache=True, parallel=True, error_model="numpy")(function))
