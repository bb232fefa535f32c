"""Using only as many threads as the machine has cores to spare.

Torch's threads wait for each other after every operation. If another program holds one of their cores, each
wait lasts until the scheduler's next turn, which is far longer than the operation. Fewer threads are then
many times as fast.
"""

import time
from typing import Self

import torch

INTERVAL, TRIAL = 4.0, 0.05  # seconds between two trials, and for each number of threads in one
MARGIN = 1.15  # by which half the threads must be faster


class ThreadTuner:
    """Within its block, `tune` sets torch's number of threads, up to what it was, by a short trial."""

    def __init__(self, enabled: bool) -> None:
        self._most, self._due = torch.get_num_threads(), 0.0 if enabled else float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if torch.get_num_threads() != self._most:
            torch.set_num_threads(self._most)

    def tune(self) -> None:
        if self._most == 1 or time.monotonic() < self._due:
            return
        threads, rate = self._most, _rate(self._most)
        while threads > 1 and (fewer := _rate(threads // 2)) > MARGIN * rate:
            threads, rate = threads // 2, fewer
        torch.set_num_threads(threads)
        self._due = time.monotonic() + INTERVAL


def _rate(threads: int) -> float:
    """Return the products a second, of a size that is usual in training."""
    torch.set_num_threads(threads)
    rows, weights = torch.ones(512, 128), torch.ones(128, 128)
    start, count = time.perf_counter(), 0
    while (took := time.perf_counter() - start) < TRIAL:
        torch.mm(rows, weights).relu_()
        count += 1
    return count / took
