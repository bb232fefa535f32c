"""How the library compiles with Numba and spreads compiled work over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
import torch

from seqgan_trees.errors import ConfigError

Array = np.ndarray[Any, np.dtype[Any]]
Record = Any  # one element of a structured array, whose fields Numba exposes as attributes


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper for other compiled code. It cannot allocate, and so counts no references."""
    if numba.config.DISABLE_JIT:
        return function
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    # Left alone, Numba compiles a helper anew for each constant argument, and the first use waits longer.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: resolve(
        [*map(numba.types.unliteral, args)], keywords
    )
    return cast(Function, dispatcher)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point, cached on disk, that lets other threads run.

    Numba notices changes to the entry point's own file only: after editing a helper, run `make clean`.
    """
    if numba.config.DISABLE_JIT:  # as Python, its integers would overflow and its records lack attributes
        return cast(Function, _refuse)
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def _refuse(*_: object) -> None:
    raise ConfigError("drawing and reading pictures need compiled code; unset NUMBA_DISABLE_JIT")


def across_cores[Result](work: Callable[[Array], Result], count: int, *, least: int) -> list[Result]:
    """Deal the indices of `count` rows to torch's number of threads, at least `least` to each."""
    threads = max(1, min(torch.get_num_threads(), count // least))
    shares = [np.arange(thread, count, threads) for thread in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        others = pool.map(work, shares[1:])
        return [work(shares[0]), *others]
