"""Bringing a formula's ink to the one scale that the recogniser reads at."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from seqgan_trees.formulas.recognition.network import ScaleNetwork
from seqgan_trees.runs.folder import READER
from seqgan_trees.runtime.jit import Array
from seqgan_trees.runtime.randomness import Uninitialised

TRAINED = Path(__file__).parents[1] / "trained"
READING_DPI = 144  # for a font of 10 pt
SURVEYED = 128, 320  # the most rows and columns that the scale is judged by
LOOKS, SETTLED = 4, 0.1  # the most looks at a picture, and a correction after which none follows
LEAST_DPI = 48


@torch.no_grad()
def resolutions(inks: Sequence[Array], network: ScaleNetwork) -> list[float]:
    """Return for each (height, width) uint8 the dpi at which a font of 10 pt has its size.

    The network judges best near the reading scale, so each picture is resized by its verdict and seen again.
    """
    factors, rows = np.array([max(1.0, len(ink) / SURVEYED[0]) for ink in inks]), np.arange(len(inks))
    for _ in range(LOOKS):
        if not len(rows):
            break
        windows = [
            (middle(inks[row], *(round(side * factors[row]) for side in SURVEYED)), factors[row])
            for row in rows.tolist()
        ]
        corrections = network([resized(ink, factor, factor) for ink, factor in windows]).cpu().numpy()
        factors[rows] = (factors[rows] * np.exp(corrections)).clip(min=LEAST_DPI / READING_DPI)
        rows = rows[abs(corrections) > SETTLED]
    return [READING_DPI * float(factor) for factor in factors]


def resolution(ink: Array) -> float:
    """Return one picture's, by the package's own network."""
    return resolutions([ink], _bundled())[0]


def resized(ink: Array, down: float, across: float) -> Array:
    """Shrink (height, width) uint8 by these factors, and bring its darkest ink to 255."""
    size = max(1, round(ink.shape[1] / across)), max(1, round(len(ink) / down))
    pixels = np.asarray(Image.fromarray(ink).resize(size, Image.Resampling.BICUBIC))
    levels = (np.arange(256) * 255 / max(1, pixels.max())).clip(max=255).astype(np.uint8)
    return np.take(levels, pixels)


def middle(ink: Array, height: int, width: int) -> Array:
    top, left = max(0, (len(ink) - height) // 2), max(0, (ink.shape[1] - width) // 2)
    return ink[top : top + height, left : left + width]


@cache
def _bundled() -> ScaleNetwork:
    with Uninitialised(), np.load(TRAINED / READER) as weights:
        network = ScaleNetwork().float().eval()
        network.load_state_dict(
            {name: torch.from_numpy(weights[f"network.scale.{name}"]) for name in network.state_dict()}
        )
    return network
