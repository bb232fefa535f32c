"""How far a reading's picture is from the one that was read, and what that says of the reading."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.grammar import Word, padded
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime.jit import Array, across_cores, kernel

GAP = 12  # what a column more or less costs, beside its ink, in grey levels
SLACK = 16  # columns by which two pictures may drift apart, beside their difference in width
REACH = 3  # rows by which one may lie higher
DRAWN_AT_ONCE = 512
SOLVED = 0.995  # the share of exact readings at which a reader's work is done


class Grades(NamedTuple):
    """What a distance means. An exact reading has none above 0."""

    close: float
    """Up to here, a reading differs in details such as spacing."""
    rough: float
    """Up to here it is mostly right, and the policy learns from it."""
    tolerance: float = 0.0
    """What is left between a real picture and that of its right tree."""

    def shares(self, distances: Sequence[float]) -> dict[str, float]:
        limits = {
            "exactly": 0,
            "closely": self.close + self.tolerance,
            "roughly": self.rough + self.tolerance,
        }
        return {f"read_{name}": fmean(d <= limit for d in distances) for name, limit in limits.items()}

    def confidence(self, distance: float) -> float:
        """Return 1 for the same pixels, and else less, by half for each `close` of distance."""
        return 1.0 if distance <= 0 else float(0.95 * 0.5 ** (max(0, distance - self.tolerance) / self.close))


PIXEL_GRADES, MISMATCH_GRADES = Grades(0.05, 0.3), Grades(0.02, 0.15)


def mismatch(first: Tensor, second: Tensor) -> Tensor:
    """Compare two (batch, channels, height, width) uint8. Return (batch,): 0 if equal, and about 1 at most.

    It is the edit distance between their columns, as a share of their ink. So a wrong or missing part
    costs its own ink, and not that of all the rest which it pushes aside.
    """
    firsts, seconds = (images.permute(0, 3, 2, 1).contiguous().numpy() for images in (first, second))
    distances = np.zeros(len(first), np.float32)
    across_cores(lambda rows: _compare(firsts, seconds, rows, distances), len(first), least=32)
    return torch.from_numpy(distances)


def mismatches(pictures: Tensor, words: Sequence[Word], renderer: Renderer) -> list[float]:
    """Return each word's `mismatch` with its picture, and infinity for an empty one."""
    found = torch.full((len(words),), torch.inf)
    rows = [row for row, word in enumerate(words) if word]
    for first in range(0, len(rows), DRAWN_AT_ONCE):
        own = rows[first : first + DRAWN_AT_ONCE]
        found[own] = mismatch(pictures[own], renderer.render(padded([words[row] for row in own])))
    return found.tolist()


@kernel
def _compare(firsts: Array, seconds: Array, rows: Array, distances: Array) -> None:
    for row in rows:
        if not np.array_equal(firsts[row], seconds[row]):
            first, second = _columns(firsts[row], 0), _columns(seconds[row], _lift(firsts[row], seconds[row]))
            ink = first.sum() + second.sum()
            distances[row] = (1 + _edit_distance(first, second)) / ink


@kernel
def _lift(first: Array, second: Array) -> int:
    """The rows by which to lower `second`, so that the ink of each row agrees best."""
    height = first.shape[1]
    ours, theirs = np.zeros(height + 2 * REACH), np.zeros(height + 2 * REACH)
    for x, y, channel in np.ndindex(first.shape):
        ours[REACH + y] += first[x, y, channel]
        theirs[REACH + y] += second[x, y, channel]
    errors = [np.abs(ours - np.roll(theirs, shift)).sum() for shift in range(-REACH, REACH + 1)]
    return errors.index(min(errors)) - REACH


@kernel
def _columns(image: Array, lift: int) -> Array:
    """Return (columns, pixels), from the first with ink to the last."""
    width, height, channels = image.shape
    inked = np.array([x for x in range(width) if image[x].any()] or [0])
    columns = np.zeros((inked[-1] + 1 - inked[0], (height + 2 * REACH) * channels), np.int32)
    for x in range(len(columns)):
        for at, level in enumerate(image[inked[0] + x].ravel()):
            columns[x, (REACH + lift) * channels + at] = level
    return columns


@kernel
def _edit_distance(first: Array, second: Array) -> float:
    drop, add = first.sum(1) + GAP, second.sum(1) + GAP
    below, above = SLACK + max(0, len(first) - len(second)), SLACK + max(0, len(second) - len(first))
    costs = np.zeros(len(second) + 1)
    costs[1:] = add.cumsum()
    for i in range(len(first)):
        start = max(0, i - below)
        diagonal = costs[start]
        costs[start] += drop[i]
        stop = min(len(second), i + above + 1)
        for j in range(start, stop):
            change = np.int32(0)
            for at in range(first.shape[1]):
                change = np.int32(change + abs(np.int32(first[i, at] - second[j, at])))
            best = min(diagonal + change, costs[j + 1] + drop[i], costs[j] + add[j])
            diagonal, costs[j + 1] = costs[j + 1], best
        costs[stop + 1 : stop + 2] = np.inf
    return float(costs[-1])
