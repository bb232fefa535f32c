"""What the two renderers of formulas share: a canvas that follows the real pictures, and the way onto it."""

import copy
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self, override

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import ConfigError, RenderError
from seqgan_trees.formulas.canvas import Canvas, usual_canvas
from seqgan_trees.formulas.fonts import BUNDLED, Fonts, bundled
from seqgan_trees.formulas.framing import choosing
from seqgan_trees.formulas.framing.placing import centred, placed
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers import Framing, Renderer
from seqgan_trees.renderers.framing import Box, bounds
from seqgan_trees.runtime.jit import Array, across_cores
from seqgan_trees.runtime.state import State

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
        self.canvas = canvas or usual_canvas(bool(display))

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return self.canvas.shape

    @property
    @override
    def settings(self) -> State:
        return asdict(self.canvas)

    @classmethod
    @override
    def from_settings(cls, settings: State, **context: Any) -> Self:
        return cls(context["grammar"], Canvas(**settings))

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
    def for_grammar(self, grammar: Grammar) -> Self:
        if grammar.names == self.grammar.names:
            return self
        twin = copy.copy(self)
        twin.grammar = grammar
        return twin

    @override
    def framing(self, pictures: Iterable[Image.Image]) -> Framing:
        if not (seen := choosing.sightings(pictures)):
            return partial(placed, self.canvas, self.canvas.dpi, False)
        given = usual_canvas(False) if self._follows else self.canvas
        wanted, dpi = found = choosing.surveyed(
            seen, given, self.fonts_at(given.dpi), self._data_dpi, self._display
        )
        self.canvas = canvas = wanted if self._follows else self.canvas
        print(
            f"{found} The canvas has {canvas.width}x{canvas.height} pixels and {canvas.framing} framing.",
            file=sys.stderr,
        )
        could_differ = wanted.framing not in ("box", canvas.framing) and canvas.framing != "soft"
        unlike = (could_differ or wanted.display != canvas.display) * (
            f"its canvas has {canvas.style} style and {canvas.framing} framing, "
            f"and they need {wanted.style} style and {wanted.framing} framing"
        )
        is_boxed = wanted.framing == canvas.framing == "box"
        return lambda image: placed(canvas, dpi, is_boxed, image)._replace(unlike=unlike)

    @override
    def pictures(self, sequences: Tensor) -> list[Image.Image]:
        """They are never blurred, and a formula that the canvas would cut off gets a larger picture."""
        roomy, canvas = copy.copy(self), self.canvas
        if canvas.framing == "soft" and self.fonts_at(canvas.dpi):
            roomy.canvas = replace(canvas, framing="box")
            return roomy.pictures(sequences)
        pictures = super().pictures(sequences)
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
