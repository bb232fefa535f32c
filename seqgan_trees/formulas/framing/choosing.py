"""The canvas that a set of real pictures needs."""

import math
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from seqgan_trees.errors import DataError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import BUNDLED, Fonts, bundled
from seqgan_trees.formulas.framing import survey
from seqgan_trees.formulas.framing.page import MARGIN, cropped, formula_box
from seqgan_trees.renderers.framing import Box, grey_ink
from seqgan_trees.runtime.jit import Array

HIGHEST, WIDEST = 64, 512
LOWEST_WITH_STYLE = 12  # points; a formula below it looks the same in both styles


class Sighting(NamedTuple):
    """A formula on its page."""

    ink: Array
    box: Box
    page: tuple[int, ...]


def sightings(pictures: Iterable[Image.Image]) -> list[Sighting]:
    seen = []
    for ink in map(grey_ink, pictures):
        with suppress(DataError):
            box = formula_box(ink)
            seen.append(Sighting(cropped(ink, box)[0], box, ink.shape))
    return seen


def foreign_dpi(seen: list[Sighting], fonts: Fonts | None, given: float | None) -> float | None:
    """Return the pictures' resolution, or `None` if they are to be taken as drawn with these `fonts`."""
    inks = [sighting.ink for sighting in seen]
    if fonts and given in (None, fonts.dpi) and survey.has_bitmaps_of(inks, fonts):
        return None
    if not (dpi := given or survey.resolution(inks, bundled(max(BUNDLED)))):
        warnings.warn(
            "the renderer cannot resemble these pictures: their shapes are not glyphs of TeX's fonts. "
            "They keep their scale, unless you give their dpi",
            stacklevel=5,
        )
    return dpi


def style_shown(seen: list[Sighting], dpi: float) -> bool | None:
    """Return whether the pictures are in display style, or `None` if nothing in them tells."""
    heights = [sighting.box.height for sighting in seen]
    return survey.is_display(heights, dpi) if max(heights) * 72.27 / dpi >= LOWEST_WITH_STYLE else None


def canvas_for(seen: list[Sighting], usual: Canvas, dpi: float | None) -> Canvas:
    """Enlarge and frame the `usual` canvas, for pictures of its own resolution or of a foreign `dpi`."""

    def side(sizes: Sequence[int], least: int, most: int) -> int:
        needed = math.ceil(np.quantile(sizes, 0.97) * usual.dpi / (dpi or usual.dpi))
        return least if needed <= least else min(most, needed + 8)

    height = side([sighting.box.height for sighting in seen], usual.height, HIGHEST)
    width = side([sighting.box.width for sighting in seen], usual.width, WIDEST)
    if dpi:
        return replace(usual, height=height, width=width, framing="soft", source_dpi=round(dpi))
    return replace(usual, height=height, width=width, framing="box" if _are_boxed(seen, usual.dpi) else "ink")


def _are_boxed(seen: list[Sighting], dpi: int) -> bool:
    """Whether TeX's box is in the middle of each picture: the ink is near there, but not just there."""
    offsets = np.array([(b.top + b.bottom - page[0], b.left + b.right - page[1]) for _, b, page in seen]) / 2
    is_near = (abs(offsets) <= np.array([2, 6]) * dpi / 90).all(1)
    has_margin = [
        box.left > 0 and box.right < page[1] and page[1] - box.width > 4 * MARGIN for _, box, page in seen
    ]
    is_ink_centred = len(seen) > 10 and (abs(offsets) <= 0.5).all()
    is_one_size = len({sighting.page for sighting in seen}) <= 1 + len(seen) // 10
    return bool(is_one_size and is_near.mean() > 0.8 and np.mean(has_margin) > 0.5 and not is_ink_centred)
