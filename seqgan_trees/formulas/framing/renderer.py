"""What the two renderers of formulas share: a canvas that follows the real pictures, and the way onto it."""

import copy
import sys
import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import ConfigError, RenderError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import BUNDLED, Fonts, bundled
from seqgan_trees.formulas.framing.placing import centred, placed
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers import Framing, Renderer
from seqgan_trees.renderers.framing import Box, bounds
from seqgan_trees.runtime.jit import Array, across_cores

SOFT_MISMATCH = 0.1
MORE_ROWS, MORE_COLUMNS = 16, 167  # on each side of a canvas that is too small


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
        self.canvas = canvas or _usual(bool(display))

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
        from seqgan_trees.formulas.framing import choosing  # SciPy is slow to import, and sampling needs none

        own = self.canvas.dpi
        if not (seen := choosing.sightings(pictures)):
            return partial(placed, self.canvas, 1.0, False)
        foreign = choosing.foreign_dpi(seen, self.fonts_at(own), self._data_dpi)
        dpi = foreign or own
        display = choosing.style_shown(seen, dpi) if self._display is None else self._display
        if display is None:
            display = self.canvas.display and not self._follows
        wanted = choosing.canvas_for(seen, _usual(display, own), foreign)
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
        return partial(placed, canvas, dpi / canvas.dpi, wanted.framing == canvas.framing == "box")

    @override
    def pictures(self, sequences: Tensor) -> list[Image.Image]:
        """A formula that the canvas would cut off gets a larger picture."""
        pictures, roomy, canvas = super().pictures(sequences), copy.copy(self), self.canvas
        try:
            roomy.canvas = replace(
                canvas, height=canvas.height + 2 * MORE_ROWS, width=canvas.width + 2 * MORE_COLUMNS
            )
            beyond = roomy.render(sequences)
        except ConfigError as error:
            text = self.grammar.to_text(self.grammar.decode(sequences[0]))
            raise RenderError(f"a formula is too large to draw whole, since {error}: {text[:200]}") from None
        beyond[..., MORE_ROWS:-MORE_ROWS, MORE_COLUMNS:-MORE_COLUMNS] = 0
        for row in beyond.amax((1, 2, 3)).nonzero()[:, 0].tolist():
            [pictures[row]] = roomy.pictures(sequences[row, None])
        return pictures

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
                    images[row] = centred(sheets[row], box, canvas, scales)

        across_cores(frame, len(images), least=32)
        return torch.from_numpy(images)

    def fonts_at(self, dpi: int) -> Fonts | None:
        return bundled(dpi) if dpi in BUNDLED else None


def _usual(display: bool, dpi: int = 90) -> Canvas:
    return Canvas(48 if display else 32, dpi=dpi, display=display)
