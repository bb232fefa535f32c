"""Pictures as the networks take them: small patches at landmarks of the ink.

Landmarks move with the ink, so a shape gives the same patches wherever it lies, and is learned once and not
once for each way of falling on a grid. Blank paper, which is most of a canvas, costs nothing.
"""

import hashlib
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.runtime.jit import Array, kernel

SUPPRESSION_RADIUS = 2  # within which no pixel is darker than a peak
COVERAGE_RADIUS = 4  # within which a landmark makes another needless
PATTERNS = 2039
MOST_PIXELS = 12_000  # a larger canvas is scaled down first


class Patches(NamedTuple):
    """The patches of a batch, picture by picture. Each field has one row for each."""

    pixels: Tensor
    """(patches, channels * side * side), from 0 to 1."""
    picture: Tensor
    y: Tensor
    x: Tensor

    def places(self, batch: int) -> Tensor:
        """Return (patches, 2): y and x, from -1 to 1 within the box around all landmarks of their picture."""
        points = torch.stack([self.y, self.x], 1).to(self.pixels.dtype)
        blank, index = points.new_zeros(batch, 2), self.picture[:, None].expand_as(points)
        low, high = (
            blank.scatter_reduce(0, index, points, end, include_self=False)[self.picture]
            for end in ("amin", "amax")
        )
        return (2 * points - low - high) / (high - low + 2 * COVERAGE_RADIUS)


def patches(images: Tensor, radius: int, *, on_outlines: bool = False) -> Patches:
    """Cut (batch, channels, height, width) uint8 into squares whose side is 2 * radius + 1.

    With `on_outlines`, flat areas get none, and a hole gets its own, whatever shape it is in.
    """
    if (scale := math.ceil(math.sqrt(images.shape[2] * images.shape[3] / MOST_PIXELS))) > 1:
        pooled = (functional.avg_pool2d(part.float(), scale, ceil_mode=True) for part in images.split(64))
        images = torch.cat([part.ceil().byte() for part in pooled])
    pictures = images.contiguous().numpy(force=True)
    places = _landmarks((_outlines(pictures) if on_outlines else pictures).max(1))
    picture, y, x = torch.from_numpy(places).to(images.device).T
    pixels = torch.from_numpy(_cut(pictures, places, radius)).to(images.device, torch.get_default_dtype())
    return Patches(pixels, picture, scale * y, scale * x)


def textures(images: Tensor) -> Tensor:
    """Return (batch, PATTERNS): how often each pattern of 3 x 3 pixels in four shades is at a landmark."""
    pixels, picture, _, _ = patches(images, radius=1)
    primes = torch.tensor([pow(5, 7 * at, PATTERNS) for at in range(pixels.shape[1])])
    pattern = ((pixels * 3.99).long() * primes).sum(1) % PATTERNS
    counts = (picture * PATTERNS + pattern).bincount(minlength=len(images) * PATTERNS)
    return counts.view(-1, PATTERNS).float()


def fingerprints(examples: Tensor) -> list[bytes]:
    """Return a key for each picture or word, which equal ones share."""
    return [hashlib.sha1(example).digest() for example in examples.contiguous().numpy()]


def ink_span(images: Tensor) -> tuple[Tensor, Tensor]:
    """Return each picture's first column with ink, and the number of columns from there to its last."""
    inked = (images.amax((1, 2)) > 0).byte()
    left = inked.argmax(1)
    return left, (inked.shape[1] - inked.flip(1).argmax(1) - left) * inked.amax(1)


def ink_extent(images: Tensor) -> Tensor:
    """Return (batch, 2): the height and the width of each picture's ink."""
    return torch.stack([ink_span(side)[1] for side in (images.mT, images)], 1)


def _outlines(images: Array) -> Array:
    """Take off each pixel the lightest of the 3 x 3 around it. Thin strokes stay as they are."""
    framed = np.pad(images, ((0, 0), (0, 0), (1, 1), (1, 1)))
    rows = np.minimum(np.minimum(framed[:, :, :-2], framed[:, :, 2:]), framed[:, :, 1:-1])
    outlines: Array = images - np.minimum(np.minimum(rows[..., :-2], rows[..., 2:]), rows[..., 1:-1])
    return outlines


@kernel
def components(is_inked: Array) -> tuple[Array, Array]:
    """Number the connected shapes of (height, width) bool from 1. Also return (shapes, 4): each one's box."""
    labels, boxes = np.zeros(is_inked.shape, np.int64), [(0, 0, 0, 0)]
    height, width = is_inked.shape
    for first in np.ndindex(height, width):
        if is_inked[first] and not labels[first]:
            labels[first], waiting = len(boxes), [first]
            top, bottom, left, right = first[0], 0, first[1], 0
            while waiting:
                y, x = waiting.pop()
                top, bottom, left, right = min(top, y), max(bottom, y + 1), min(left, x), max(right, x + 1)
                for row in range(max(0, y - 1), min(height, y + 2)):
                    for column in range(max(0, x - 1), min(width, x + 2)):
                        if is_inked[row, column] and not labels[row, column]:
                            labels[row, column] = len(boxes)
                            waiting.append((row, column))
            boxes.append((top, bottom, left, right))
    return labels, np.array(boxes)[1:]


@kernel
def _landmarks(ink: Array) -> Array:
    """Return rows of (picture, y, x): the locally darkest pixels, and then any ink far from those."""
    _, height, width = ink.shape
    found = [(0, 0, 0)]  # tells Numba the type
    for picture, image in enumerate(ink):
        covered = np.zeros((height, width), np.bool_)
        for peaks_only in (True, False):
            for y in range(height):
                for x in range(width):
                    if image[y, x] and (_is_peak(image, y, x) if peaks_only else not covered[y, x]):
                        found.append((picture, y, x))
                        top, left = max(0, y - COVERAGE_RADIUS), max(0, x - COVERAGE_RADIUS)
                        covered[top : y + COVERAGE_RADIUS + 1, left : x + COVERAGE_RADIUS + 1] = True
    return np.array(found)[1:]


@kernel
def _is_peak(image: Array, y: int, x: int) -> bool:
    """Of equally dark pixels, the first counts."""
    for row in range(max(0, y - SUPPRESSION_RADIUS), min(image.shape[0], y + SUPPRESSION_RADIUS + 1)):
        for column in range(max(0, x - SUPPRESSION_RADIUS), min(image.shape[1], x + SUPPRESSION_RADIUS + 1)):
            if image[row, column] + ((row, column) < (y, x)) > image[y, x]:
                return False
    return True


@kernel
def _cut(images: Array, places: Array, radius: int) -> Array:
    _, channels, height, width = images.shape
    side, level = 2 * radius + 1, np.float32(1 / 255)
    pixels = np.zeros((len(places), channels, side, side), np.float32)
    for patch in range(len(places)):
        picture, top, left = places[patch, 0], places[patch, 1] - radius, places[patch, 2] - radius
        for channel in range(channels):
            for y in range(max(0, -top), min(side, height - top)):
                for x in range(max(0, -left), min(side, width - left)):
                    pixels[patch, channel, y, x] = images[picture, channel, top + y, left + x] * level
    return pixels.reshape(len(places), channels * side * side)
