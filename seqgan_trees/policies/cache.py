"""A key-value cache that grows in place."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

FIRST_CAPACITY = 64  # steps

Extension = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor, list[Tensor]]]
"""Reads (batch, 1) ids after the layers' (batch, steps, size) caches, whose latest step is first.
Returns the logits and each layer's new entry."""


class InPlaceCache:
    """A `Step` whose memory is each word's row in its buffers, so that no step copies the earlier ones.

    Each layer has its own, since a processor reads a word's steps faster where they lie together.
    """

    def __init__(self, extend: Extension, batch: int, sizes: Sequence[int], dtype: torch.dtype) -> None:
        self._extend, self._steps = extend, 0
        self._buffers = [torch.empty(batch, FIRST_CAPACITY, size, dtype=dtype) for size in sizes]

    def __call__(self, previous: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        rows = self._compacted(rows)
        if self._steps == self._buffers[0].shape[1]:
            self._buffers = [torch.cat([torch.empty_like(full), full], 1) for full in self._buffers]
        logits, entries = self._extend(previous[rows.argsort()], self._filled)
        self._steps += 1
        for cache, entry in zip(self._filled, entries, strict=True):
            cache[:, :1] = entry
        return logits[rows], rows

    @property
    def _filled(self) -> list[Tensor]:
        return [buffer[:, buffer.shape[1] - self._steps :] for buffer in self._buffers]

    def _compacted(self, rows: Tensor) -> Tensor:
        """Move the last words into the rows of those that were dropped, and return where each word now is."""
        if len(rows) == (before := len(self._buffers[0])):
            return rows
        is_beyond, is_free = (
            rows >= len(rows),
            torch.ones(before, dtype=torch.bool).index_fill(0, rows, False),
        )
        free, moved = is_free[: len(rows)].nonzero()[:, 0], rows[is_beyond]
        for cache in self._filled:
            cache[free] = cache[moved]
        self._buffers = [buffer[: len(rows)] for buffer in self._buffers]
        return rows.masked_scatter(is_beyond, free)
