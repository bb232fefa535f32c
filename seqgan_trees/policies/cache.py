"""A key-value cache that grows in place."""

from collections.abc import Callable

import torch
from torch import Tensor

FIRST_CAPACITY = 64  # steps

Extension = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Reads (batch, 1) ids after a (batch, steps, entry) cache, latest first. Gives logits and their entry."""


class InPlaceCache:
    """A `Step` whose memory is each word's row in one buffer, so that no step copies the earlier ones."""

    def __init__(self, extend: Extension, batch: int, entry: int, dtype: torch.dtype) -> None:
        self._extend, self._steps = extend, 0
        self._buffer = torch.empty(batch, FIRST_CAPACITY, entry, dtype=dtype)  # filled from its end

    def __call__(self, previous: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        rows = self._compacted(rows)
        if self._steps == self._buffer.shape[1]:
            full, self._buffer = (
                self._buffer,
                self._buffer.new_empty(len(rows), 2 * self._steps, self._buffer.shape[2]),
            )
            self._buffer[:, self._steps :] = full
        logits, entry = self._extend(previous[rows.argsort()], self._filled)
        self._steps += 1
        self._filled[:, :1] = entry
        return logits[rows], rows

    @property
    def _filled(self) -> Tensor:
        return self._buffer[:, self._buffer.shape[1] - self._steps :]

    def _compacted(self, rows: Tensor) -> Tensor:
        """Move the last words into the rows of those that were dropped, and return where each word now is."""
        if len(rows) == len(self._buffer):
            return rows
        is_beyond, is_free = rows >= len(rows), torch.ones(len(self._buffer), dtype=torch.bool)
        is_free[rows] = False
        free = is_free[: len(rows)].nonzero()[:, 0]
        self._filled[free] = self._filled[rows[is_beyond]]
        self._buffer = self._buffer[: len(rows)]
        return rows.masked_scatter(is_beyond, free)
