"""Comparing pictures pixel by pixel: exactly for one pair, and roughly for all pairs at once."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.runtime.jit import Array, kernel

FLAW, FLAW_SIDE = 96, 3  # levels by which each pixel of a square with this side is off, where a part is wrong


def pixel_features(images: Tensor, pool: int) -> Tensor:
    """Return (batch, features) means of squares with the side `pool`."""
    return functional.avg_pool2d(images.float(), pool, ceil_mode=True).flatten(1) / 255


def rough_distances(first: Tensor, second: Tensor) -> Tensor:
    """Return |a - b|² / (|a|² + |b|²) for all pairs of two sets of `pixel_features`."""
    total = torch.einsum("if,if->i", first, first)[:, None] + (second.square().sum(1) + 1e-6)
    return (first @ second.T).mul_(-2).div_(total).add_(1)


@kernel
def distances(targets: Array, rows: Array, images: Array, columns: Array) -> Array:
    """Compare each row of `targets` with its column of `images`, both (count, channels, height, width) uint8.

    Return (2, pairs), which only the same pixels make 0. The first is |a - b|² / (|a|² + |b|²) over the
    pixels and a blurred copy together. The second is the mean of that over each alone: a thin line blurs to
    next to nothing, and only so does its copy still tell a near miss from a far one.
    """
    _, channels, height, width = targets.shape
    step = max(2, min(height, width) // 8)
    found, sums = np.zeros((2, len(rows))), np.zeros((2, height // step + 3, width // step + 3), np.float32)
    strips = np.zeros((2, width), np.int32)
    for pair in range(len(rows)):
        apart = total = blurred_apart = blurred_total = 0.0
        for channel in range(channels):
            ours, theirs = targets[rows[pair], channel], images[columns[pair], channel]
            sums[:] = 0
            for top in range(0, height, step):
                strips[:] = 0
                for y in range(top, min(height, top + step)):
                    first, second, squares, products = ours[y], theirs[y], np.int32(0), np.int32(0)
                    for x in range(width):
                        a, b = np.int32(first[x]), np.int32(second[x])
                        squares, products = np.int32(squares + a * a + b * b), np.int32(products + a * b)
                        strips[0, x] += a
                        strips[1, x] += b
                    apart, total = apart + squares - 2.0 * products, total + squares
                for cell, left in enumerate(range(0, width, step)):
                    for x in range(left, min(width, left + step)):
                        sums[0, 1 + top // step, 1 + cell] += strips[0, x]
                        sums[1, 1 + top // step, 1 + cell] += strips[1, x]
            for y in range(sums.shape[1] - 1):
                for x in range(sums.shape[2] - 1):
                    c = sums[0, y, x] + sums[0, y + 1, x] + sums[0, y, x + 1] + sums[0, y + 1, x + 1]
                    d = sums[1, y, x] + sums[1, y + 1, x] + sums[1, y, x + 1] + sums[1, y + 1, x + 1]
                    blurred_apart += ((c - d) / (4 * step)) ** 2
                    blurred_total += (c * c + d * d) / (4 * step) ** 2
        found[0, pair] = (apart + blurred_apart) / max(total + blurred_total, 1.0)
        found[1, pair] = (apart / max(total, 1.0) + blurred_apart / max(blurred_total, 1.0)) / 2
    return found


@kernel
def has_flaw(first: Array, second: Array) -> bool:
    """Whether two (channels, height, width) uint8 differ in a solid patch, however small its share."""
    channels, height, width = first.shape
    sides = np.zeros((height + 1, width + 1), np.int32)  # of the largest wrong square that ends at each pixel
    for y in range(height):
        for x in range(width):
            for channel in range(channels):
                if abs(np.int32(first[channel, y, x]) - np.int32(second[channel, y, x])) > FLAW:
                    sides[y + 1, x + 1] = 1 + min(sides[y, x], sides[y + 1, x], sides[y, x + 1])
                    if sides[y + 1, x + 1] == FLAW_SIDE:
                        return True
    return False
