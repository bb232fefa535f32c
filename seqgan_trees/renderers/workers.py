"""Mapping a user's function over many inputs: here if it is quick, and else in worker processes."""

import os
import pickle
import time
import warnings
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from typing import Any

import cloudpickle
import loky
import torch

from seqgan_trees.errors import RenderError

SLOW = 0.0005  # seconds a call; below it, sending inputs and results costs what the workers gain
WORTH_WORKERS = 1.0  # seconds of work, done or waiting
CHUNK = 0.05  # seconds

_sent: bytes  # the pickled function, in a worker


class Spread[Input, Output]:
    """Uses torch's number of threads. Workers take seconds to start, and the work goes on here meanwhile."""

    def __init__(self, function: Callable[[Input], Output]) -> None:
        self.function, self._calls, self._seconds = function, 0, 0.0
        self._pool: Any = None
        self._started: Future[Any] | None = None
        self._can_start = True

    def __call__(self, inputs: Sequence[Input]) -> list[Output]:
        results: list[Output] = []
        while (left := len(inputs) - len(results)) and not (left > 1 and self._has_workers(left)):
            start = time.perf_counter()
            results.append(self.function(inputs[len(results)]))
            self._calls, self._seconds = self._calls + 1, self._seconds + time.perf_counter() - start
        if left:
            chunk = max(
                1, min(left // (4 * torch.get_num_threads()), int(CHUNK * self._calls / self._seconds))
            )
            try:
                results += self._pool.map(_apply, inputs[len(results) :], chunksize=chunk)
            except BaseException as error:  # a worker that hangs must not outlive the call
                self._pool.shutdown(kill_workers=True)
                self._started, self._can_start = None, True
                if isinstance(error, BrokenExecutor):
                    raise RenderError(f"a process died while it was drawing: {error}") from error
                if not isinstance(error, Exception):
                    raise
                # A fault of the function's own comes again here. Any other is the workers'.
                results += [self.function(one) for one in inputs[len(results) :]]
                self._stay_here(error)
        return results

    def __reduce__(self) -> tuple[Any, ...]:
        return Spread, (self.function,)

    def _has_workers(self, waiting: int) -> bool:
        each = self._seconds / max(1, self._calls)
        if self._can_start and each > SLOW and self._seconds + each * waiting > WORTH_WORKERS:
            self._start()
        if (
            self._started
            and self._started.done()
            and (error := self._started.exception() or self._started.result())
        ):
            self._pool.shutdown(wait=False)
            self._stay_here(error)
        # A forked process, such as a DataLoader's worker, cannot use its parent's pool.
        return self._started is not None and self._started.done() and self._owner == os.getpid()

    def _stay_here(self, reason: object) -> None:
        self._started, self._can_start = None, False
        warnings.warn(f"draw runs on one core, as other processes cannot use it: {reason}", stacklevel=6)

    def _start(self) -> None:
        if torch.get_num_threads() == 1:
            return
        self._can_start, self._owner = False, os.getpid()
        try:
            function = cloudpickle.dumps(self.function)
        except (pickle.PicklingError, TypeError) as error:
            self._stay_here(error)
            return
        self._pool = loky.ProcessPoolExecutor(
            torch.get_num_threads(), initializer=_receive, initargs=(function,), env={"OMP_NUM_THREADS": "1"}
        )
        self._started = self._pool.submit(_fault)
        weakref.finalize(self, self._pool.shutdown, wait=False)


def _receive(function: bytes) -> None:
    global _sent
    _sent = function


@cache
def _function() -> Any:
    return pickle.loads(_sent)


def _fault() -> str | None:
    """Say why a worker cannot load the function, as when it cannot import the function's module."""
    try:
        _function()
    except Exception as error:
        return repr(error)
    return None


def _apply(argument: Any) -> Any:
    return _function()(argument)
