"""Drawing a reading again, to see whether it looks like the picture that was read."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.recognition.scaling import READING_DPI
from seqgan_trees.formulas.typeset import TypesetRenderer
from seqgan_trees.grammar import Grammar, Word, padded
from seqgan_trees.readers.distances import mismatch
from seqgan_trees.renderers.framing import Box, bounds
from seqgan_trees.runtime.jit import Array

DRAWN_DPI, AT_ONCE = 270, 32
SHEET = 420, 2800  # pixels, which hold 112 x 750 pt
COMPARED = 0.6  # of the reading scale, where fonts differ little and glyphs still do
MEAN_LEVEL = 24  # that both sides are brought to, since their strokes differ in weight


class Likeness(NamedTuple):
    mismatch: float
    wrong_ink: float
    """The mismatch in pixels, and not as a share: one wrong glyph in a long formula is a small share."""
    log_height_ratio: float
    log_width_ratio: float


def drawn(grammar: Grammar, words: Sequence[Word], display: Sequence[bool]) -> list[Array]:
    """Return the ink of each word in Computer Modern at `DRAWN_DPI`, cropped."""
    inks: dict[int, Array] = {}
    for style in (False, True):
        rows = [row for row in range(len(words)) if display[row] == style]
        for first in range(0, len(rows), AT_ONCE):
            own = rows[first : first + AT_ONCE]
            sheets = _renderer(grammar, style).render(padded([words[row] for row in own]))
            inks |= {
                row: _trimmed(sheet).copy() for row, sheet in zip(own, sheets[:, 0].numpy(), strict=True)
            }
    return [inks[row] for row in range(len(words))]


def likeness(seen: Array, redrawn: Array) -> Likeness:
    """Compare ink at the reading scale with ink from `drawn`, once both are stretched to one size."""
    seen = _trimmed(seen)
    size = [max(2, round(COMPARED * side)) for side in seen.shape[::-1]]
    sides = [
        np.asarray(Image.fromarray(ink).resize(size, Image.Resampling.BILINEAR), np.float32)
        for ink in (seen, redrawn)
    ]
    level = min(MEAN_LEVEL, *(float(side.mean()) * 255 / max(1.0, float(side.max())) for side in sides))
    first, second = (
        torch.from_numpy((side * level / max(1e-3, float(side.mean()))).astype(np.uint8))[None, None]
        for side in sides
    )
    share = min(2.0, float(mismatch(first, second)))
    ratios = (
        math.log(ours * DRAWN_DPI / (theirs * READING_DPI))
        for ours, theirs in zip(seen.shape, redrawn.shape, strict=True)
    )
    return Likeness(share, share * float(sides[0].sum()) / 255, *ratios)


def _trimmed(ink: Array) -> Array:
    box = Box(*bounds(ink))
    return ink[box.top : box.bottom, box.left : box.right] if box.height > 0 else ink[:1, :1]


@lru_cache(4)
def _renderer(grammar: Grammar, display: bool) -> TypesetRenderer:
    return TypesetRenderer(grammar, Canvas(*SHEET, DRAWN_DPI, display))
