"""Finding the ink on a page, and setting it on a canvas."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from seqgan_trees.errors import DataError
from seqgan_trees.renderers.paper import Paper
from seqgan_trees.runtime.jit import Array, kernel

FAINT, STRONG = 12, 48  # levels of ink: below the first it is dirt, and only from the second it has a place


class Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left


def grey_ink(image: Image.Image) -> Array:
    """Return (height, width) uint8: the distance from the paper, or the alpha of ink that has one colour."""
    if image.has_transparency_data:
        image = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
        alpha, is_opaque, is_one_colour = _alpha(np.asarray(image))
        if is_one_colour and not is_opaque:
            return alpha
        if not is_opaque:
            return _contrast(Paper.of(image := image.convert("LA")).ink(image)[0])
    return _contrast(np.asarray(image.convert("L")))


def ink_box(ink: Array) -> Box:
    """Return the bounds of the strong ink in (height, width) uint8."""
    box = Box(*bounds(ink))
    if box.height <= 0:
        raise DataError("blank")
    return box


def on_canvas(image: Image.Image, shape: tuple[int, int, int]) -> Array:
    """Cut `shape` out of the middle of a picture, or around its ink if that lies elsewhere."""
    channels, height, width = shape
    if channels not in (1, 3):
        raise DataError(f"of no use: pictures have 1 or 3 channels, but the renderer draws {channels}")
    ink = grey_ink(image)[None] if channels == 1 else Paper.of(image.convert("RGBA")).ink(image)
    box = ink_box(ink.max(0))
    if box.width > width or box.height > height:
        raise DataError(
            f"oversized: its ink takes {box.width}x{box.height} pixels, and the canvas has {width}x{height}"
        )
    top, left = (image.height - height) // 2, (image.width - width) // 2
    if not (top <= box.top and box.bottom <= top + height and left <= box.left and box.right <= left + width):
        top, left = corner(box, height, width)
    return np.stack([cut(channel, top, left, height, width) for channel in ink])


def corner(box: Box, height: int, width: int) -> tuple[int, int]:
    """Return the top and left of the canvas that has this box in its middle."""
    return (box.top + box.bottom - height) // 2, (box.left + box.right - width) // 2


@kernel
def cut(ink: Array, top: int, left: int, height: int, width: int) -> Array:
    """Return a window of a picture, with no ink where it lies outside."""
    window = np.zeros((height, width), np.uint8)
    for y in range(max(0, -top), min(height, ink.shape[0] - top)):
        for x in range(max(0, -left), min(width, ink.shape[1] - left)):
            window[y, x] = ink[top + y, left + x]
    return window


@kernel
def bounds(ink: Array) -> tuple[int, int, int, int]:
    top, bottom, left, right = ink.shape[0], 0, ink.shape[1], 0
    for y, row in enumerate(ink):
        darkest = np.uint8(0)
        for x in range(len(row)):
            darkest = max(darkest, row[x])
        if darkest >= STRONG:
            top, bottom = min(top, y), y + 1
            for x in range(len(row)):
                if row[x] >= STRONG:
                    left, right = min(left, x), max(right, x + 1)
    return top, bottom, left, right


@kernel
def _contrast(grey: Array) -> Array:
    """The paper is the commonest level at the edge."""
    counts = np.zeros(256, np.int64)
    for x in range(grey.shape[1]):
        counts[grey[0, x]] += 1
        counts[grey[-1, x]] += 1
    for y in range(len(grey)):
        counts[grey[y, 0]] += 1
        counts[grey[y, -1]] += 1
    paper, levels = counts.argmax(), np.zeros(256, np.uint8)
    for level in range(256):
        ink = 255 * (paper - level) // paper if paper > 127 else 255 * (level - paper) // (255 - paper)
        levels[level] = ink if ink >= FAINT else 0
    result = np.empty(grey.shape, np.uint8)
    for y in range(len(grey)):
        for x in range(grey.shape[1]):
            result[y, x] = levels[grey[y, x]]
    return result


@kernel
def _alpha(pixels: Array) -> tuple[Array, bool, bool]:
    """Return the alpha of (height, width, channels), whether it is opaque, and whether it has one colour."""
    alpha, last = np.zeros(pixels.shape[:2], np.uint8), pixels.shape[2] - 1
    darkest, lightest, inked = 255, 0, 0
    for y in range(len(pixels)):
        for x in range(pixels.shape[1]):
            cover, grey = pixels[y, x, last], int(pixels[y, x, last // 2])
            if cover >= FAINT:
                alpha[y, x] = cover
                inked += 1
            if cover >= STRONG:
                darkest, lightest = min(darkest, grey), max(lightest, grey)
    return alpha, inked == alpha.size, lightest <= darkest + FAINT
