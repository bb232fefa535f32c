"""What the two renderers of formulas share: a canvas that follows the real pictures, and the way onto it."""

import copy
import math
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import ConfigError, DataError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import BUNDLED, Fonts, bundled
from seqgan_trees.formulas.framing.page import MARGIN, cropped, formula_box
from seqgan_trees.formulas.framing.soft import softened
from seqgan_trees.grammar import Grammar
from seqgan_trees.jit import Array, across_cores
from seqgan_trees.renderers import Framing, Renderer
from seqgan_trees.renderers.framing import Box, bounds, corner, cut, grey_ink, ink_box, require_fit

LARGEST = 64, 512  # of a canvas that follows the pictures
SOFT_MISMATCH = 0.1


class Sighting(NamedTuple):
    """A formula on its page."""

    ink: Array
    box: Box
    page: tuple[int, ...]


class FormulaRenderer(Renderer):
    """Without a `canvas`, it takes one that suits the real pictures whenever they are loaded.

    `display` and `data_dpi` overrule what it finds: their style, and the resolution at which their font would
    have 10 pt.
    """

    def __init__(
        self,
        grammar: Grammar,
        canvas: Canvas | None,
        display: bool | None = None,
        data_dpi: float | None = None,
    ) -> None:
        if data_dpi is not None and not 30 <= data_dpi <= 2400:
            raise ConfigError(f"the pictures' dpi must be from 30 to 2400, not {data_dpi}")
        if canvas and display not in (None, canvas.display):
            raise ConfigError(f"display={display} contradicts the canvas")
        self.grammar, self._follows, self._display, self._data_dpi = grammar, not canvas, display, data_dpi
        self.canvas = canvas or (Canvas(48, display=True) if display else Canvas())

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return self.canvas.shape

    @property
    @override
    def settings(self) -> dict[str, Any]:
        return asdict(self.canvas)

    @property
    @override
    def tolerance(self) -> float:
        return SOFT_MISMATCH * (self.canvas.framing == "soft")

    @override
    def settled(self) -> Self:
        twin = copy.copy(self)
        twin._follows = False
        return twin

    @override
    def framing(self, pictures: Iterable[Image.Image]) -> Framing:
        seen = []
        for ink in map(grey_ink, pictures):
            with suppress(DataError):
                box = formula_box(ink)
                seen.append(Sighting(cropped(ink, box)[0], box, ink.shape))
        if not seen:
            return partial(_framed, self.canvas, 1.0, False)
        wanted, dpi = self._suited(seen)
        if self._follows:
            self.canvas = wanted
        canvas = self.canvas
        drawing = "by another rasteriser" if wanted.framing == "soft" else "as the renderer does"
        print(
            f"The pictures show 10 pt at {dpi:.0f} dpi, in {wanted.style} style, drawn {drawing}. "
            f"The canvas has {canvas.width}x{canvas.height} pixels and {canvas.framing} framing.",
            file=sys.stderr,
        )
        could_differ = wanted.framing not in ("box", canvas.framing) and canvas.framing != "soft"
        if could_differ or wanted.display != canvas.display:
            warnings.warn(
                f"the renderer cannot resemble the pictures on its canvas, which has {canvas.style} style "
                f"and {canvas.framing} framing; they need {wanted.style} style and {wanted.framing} framing",
                stacklevel=4,
            )
        return partial(_framed, canvas, dpi / canvas.dpi, wanted.framing == canvas.framing == "box")

    def framed(self, drawn: Tensor, rows_dpi: int | None = None) -> Tensor:
        """Take (batch, 1, height, width) from the canvas's `sheet` to the canvas, as real pictures are."""
        canvas = self.canvas
        if canvas.framing == "box":
            return drawn
        images, sheets = np.zeros((len(drawn), *canvas.shape), np.uint8), drawn.numpy()[:, 0]

        scales = (rows_dpi or canvas.sheet.dpi) / canvas.dpi, canvas.sheet.dpi / canvas.dpi

        def frame(rows: Array) -> None:
            for row in rows:
                if (box := Box(*bounds(sheets[row]))).height > 0:
                    images[row] = _centred(sheets[row], box, canvas, scales)

        across_cores(frame, len(images), least=32)
        return torch.from_numpy(images)

    def fonts_at(self, dpi: int) -> Fonts | None:
        return bundled(dpi) if dpi in BUNDLED else None

    def _suited(self, seen: list[Sighting]) -> tuple[Canvas, float]:
        """Return the canvas that these pictures need, and their resolution."""
        from seqgan_trees.formulas.framing import survey  # SciPy is slow to import, and sampling needs none

        inks, fonts, own = (
            [sighting.ink for sighting in seen],
            self.fonts_at(self.canvas.dpi),
            self.canvas.dpi,
        )
        is_native = self._data_dpi in (None, own) and fonts is not None and survey.has_bitmaps_of(inks, fonts)
        dpi = own if is_native else self._data_dpi or survey.resolution(inks, bundled(max(BUNDLED)))
        if dpi is None:
            warnings.warn(
                "the renderer cannot resemble these pictures: their shapes are not glyphs of TeX's fonts. "
                "They keep their scale, unless you give their dpi",
                stacklevel=5,
            )
            dpi, is_native = own, True
        heights, widths = zip(*((sighting.box.height, sighting.box.width) for sighting in seen), strict=True)
        display = survey.is_display(list(heights), dpi) if self._display is None else self._display
        if self._display is None and max(heights) * 72.27 / dpi < 12:  # nothing here shows a style
            display = self.canvas.display and not self._follows
        usual = Canvas(48 if display else 32, dpi=own, display=display)
        height, width = (
            side
            if (needed := math.ceil(np.quantile(sizes, 0.97) * own / dpi)) <= side
            else min(most, needed + 8)
            for sizes, side, most in zip((heights, widths), usual.shape[1:], LARGEST, strict=True)
        )
        canvas = replace(usual, height=height, width=width)
        if is_native:
            return replace(canvas, framing="box" if _are_boxed(seen, own) else "ink"), dpi
        return replace(canvas, framing="soft", source_dpi=round(dpi)), dpi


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


def _framed(canvas: Canvas, scale: float, is_boxed: bool, image: Image.Image) -> Array:
    ink = grey_ink(image)
    box = formula_box(ink)
    require_fit(box, canvas.height, canvas.width, scale, MARGIN)
    if is_boxed:
        top, left = (image.height - canvas.height) // 2, (image.width - canvas.width) // 2
        reach = (
            top - box.top,
            box.bottom - top - canvas.height,
            left - box.left,
            box.right - left - canvas.width,
        )
        if max(reach) <= MARGIN:
            part, inner = cropped(ink, box)
            return cut(part, top - box.top + inner.top, left - box.left + inner.left, *canvas.shape[1:])[None]
    return _centred(ink, box, canvas, (scale, scale))


def _centred(ink: Array, box: Box, canvas: Canvas, scales: tuple[float, float]) -> Array:
    """The step that real and drawn formulas share."""
    ink, box = cropped(ink, box)
    if canvas.framing == "soft":
        return softened(ink, box, scales, canvas.height, canvas.width)[None]
    if scales != (1, 1):
        height, width = (max(1, round(side / scale)) for side, scale in zip(ink.shape, scales, strict=True))
        box = ink_box(ink := np.array(Image.fromarray(ink).resize((width, height), Image.Resampling.BOX)))
    return cut(ink, *corner(box, canvas.height, canvas.width), canvas.height, canvas.width)[None]
