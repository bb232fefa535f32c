"""The canvas that a set of real pictures needs."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from seqgan_trees.errors import DataError
from seqgan_trees.formulas.canvas import Canvas, usual_canvas
from seqgan_trees.formulas.fonts import BUNDLED, Fonts, bundled
from seqgan_trees.formulas.framing import survey
from seqgan_trees.formulas.framing.page import MARGIN, cropped, formula_box
from seqgan_trees.formulas.recognition.scaling import resolution
from seqgan_trees.renderers.framing import Box, grey_ink
from seqgan_trees.runtime.jit import Array

HIGHEST, WIDEST = 64, 512
MOST = 0.7
DENSEST = 0.3  # the share of its box that a formula inks at most
LOWEST_WITH_STYLE = 12  # points; a formula below it looks the same in both styles


class Sighting(NamedTuple):
    """A formula on its page."""

    ink: Array
    box: Box
    page: tuple[int, ...]


class Survey(NamedTuple):
    canvas: Canvas
    """The one that the pictures need."""
    dpi: float | None
    """Their resolution, if they share one."""

    def __str__(self) -> str:
        drawing = "by another rasteriser" if self.canvas.framing == "soft" else "as the renderer does"
        scale = f"10 pt at {self.dpi:.0f} dpi" if self.dpi else "several scales or fonts"
        return f"The pictures show {scale}, in {self.canvas.style} style, drawn {drawing}."


def sightings(pictures: Iterable[Image.Image]) -> list[Sighting]:
    """Find the formulas. Photographs, whose ink leaves little paper, count only if there is nothing else."""
    seen = []
    for ink in map(grey_ink, pictures):
        with suppress(DataError):
            box = formula_box(ink)
            seen.append(Sighting(cropped(ink, box)[0], box, ink.shape))
    return [one for one in seen if one.box.height < HIGHEST / 2 or (one.ink > 0).mean() < DENSEST] or seen


def surveyed(
    seen: list[Sighting], given: Canvas, fonts: Fonts | None, dpi: float | None, display: bool | None
) -> Survey:
    """`dpi` and `display` overrule what is found. The `given` canvas's style holds where nothing tells."""
    [(usual_page, count)] = Counter(sighting.page for sighting in seen).most_common(1)
    if count > MOST * len(seen):  # the other pictures are strays
        seen = [sighting for sighting in seen if sighting.page == usual_page]
    inks = [sighting.ink for sighting in seen]
    is_native = fonts is not None and dpi in (None, fonts.dpi) and survey.has_bitmaps_of(inks, fonts)
    dpi = given.dpi if is_native else dpi or survey.common_resolution(inks, bundled(max(BUNDLED)))
    inches = np.array([np.array([box.height, box.width]) / (dpi or resolution(ink)) for ink, box, _ in seen])
    is_formula = inches[:, 0] * given.dpi < 2 * HIGHEST
    inches = inches[is_formula] if is_formula.any() else inches
    if display is None:
        heights = inches[:, 0] * 72.27
        display = survey.is_display(heights) if heights.max() >= LOWEST_WITH_STYLE else given.display
    usual, needed = usual_canvas(display, given.dpi), np.ceil(np.quantile(inches, 0.97, 0) * given.dpi - 1e-9)
    height, width = (
        least if size <= least else min(most, int(size) + 8)
        for size, least, most in zip(needed, usual.shape[1:], (HIGHEST, WIDEST), strict=True)
    )
    canvas = replace(usual, height=height, width=width)
    if is_native:
        return Survey(replace(canvas, framing="box" if _are_boxed(seen, given.dpi) else "ink"), dpi)
    return Survey(replace(canvas, framing="soft", source_dpi=round(dpi) if dpi else None), dpi)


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
