"""A form of a formula that no longer shows its resolution, its rasteriser or the weight of its strokes.

Ink is blurred to one fixed width, and divided by the mean of the ink around it.
"""

import math

import numpy as np

from seqgan_trees.renderers.framing import Box
from seqgan_trees.runtime.jit import Array, kernel

BLUR, SURROUNDINGS = 0.62, 1.25  # standard deviations, in the canvas's pixels
GRAIN = 0.12
PIXEL_VARIANCE = 1 / 12  # the blur that any picture has from its own pixels
FLOOR, GAIN, CUTOFF = 8.0, 125.0, 24.0  # grey levels


def softened(ink: Array, box: Box, scales: tuple[float, float], height: int, width: int) -> Array:
    """Return (height, width) uint8, around the `box` of a picture with `scales` pixels for each of those."""
    fine = ink.astype(np.float32)
    for start, stop, scale, side in zip(box[::2], box[1::2], scales, (height, width), strict=True):
        # The centre of mass lands on a whole pixel, so that the source's own grid leaves no trace.
        weights, half = fine.sum(1), side % 2 / 2
        mass = float(weights @ np.arange(len(weights)) / weights.sum())
        centre = mass + scale * (round(((start + stop - 1) / 2 - mass) / scale - half) + half)
        fine = _along_rows(
            fine, centre, scale, math.sqrt(max(0.04, (BLUR * scale) ** 2 - PIXEL_VARIANCE)), side
        )
    mean = resampled(fine, (height - 1) / 2, (width - 1) / 2, 1.0, SURROUNDINGS, height, width)
    # Grain from the picture's checksum hides what is left: which of two equal strokes is a hair darker.
    grain = np.random.default_rng(int(ink.sum())).random(fine.shape, np.float32) * (2 * GRAIN) + (1 - GRAIN)
    soft: Array = (GAIN * grain * fine / (mean + FLOOR) - CUTOFF).clip(0, 255).astype(np.uint8)
    return soft


@kernel
def resampled(ink: Array, y: float, x: float, step: float, blur: float, height: int, width: int) -> Array:
    """Return (height, width) Gaussian means of float32 ink, on a grid with this `step` around (y, x)."""
    return _along_rows(_along_rows(ink, y, step, blur, height), x, step, blur, width)


@kernel
def _along_rows(ink: Array, centre: float, step: float, blur: float, count: int) -> Array:
    """Resample the first axis, and transpose."""
    result = np.zeros((count, ink.shape[1]), np.float32)
    for index in range(count):
        at, total = centre + (index - (count - 1) / 2) * step, 0.0
        if -3 * blur - 1 < at < len(ink) + 3 * blur:
            line = result[index]
            for row in range(math.floor(at - 3 * blur), math.ceil(at + 3 * blur) + 1):
                weight = np.float32(math.exp(-0.5 * ((row - at) / blur) ** 2))
                total += float(weight)
                if 0 <= row < len(ink):
                    source = ink[row]
                    for column in range(len(line)):
                        line[column] += weight * source[column]
            for column in range(len(line)):
                line[column] *= np.float32(1 / total)
    return result.T.copy()
