"""The renderer that runs real TeX."""

import os
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas import document
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.programs import GHOSTSCRIPT, PDFLATEX
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.renderers import Renderer

SMALLEST_DOCUMENT, LARGEST_DOCUMENT = 50, 2000  # formulas


class RejectedFormulasError(RenderError):
    """TeX rejected some formulas of a batch.

    `reasons` maps their rows to why. `images` is the whole batch, with those rows blank.
    """

    def __init__(self, formulas: list[str], reasons: dict[int, str], images: Tensor) -> None:
        self.reasons, self.images = reasons, images
        named = [f"  row {row}: {formulas[row]}  ({reasons[row]})" for row in sorted(reasons)[:10]]
        super().__init__("\n".join([f"TeX rejected {len(reasons)} of {len(formulas)} formulas:", *named]))


class PdfLatexRenderer(Renderer):
    """Draws anything that LaTeX with amsmath and amssymb can set, by pdflatex and Ghostscript on all cores.

    `timeout` is the seconds that each program gets for one document. Templates run as TeX code,
    so use only grammars that you trust.
    """

    def __init__(self, grammar: Grammar, canvas: Canvas | None = None, *, timeout: float = 60) -> None:
        self.grammar, self.canvas, self.timeout = grammar, canvas or Canvas(), timeout
        PDFLATEX.locate()
        GHOSTSCRIPT.locate()

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return self.canvas.shape

    @override
    def render(self, sequences: Tensor) -> Tensor:
        words = self.grammar.trim(sequences).tolist()
        return self.render_text([self._text(word) for word in words])

    def render_text(self, formulas: list[str]) -> Tensor:
        """Draw LaTeX formulas, given without dollar signs, as (batch, 1, height, width) uint8."""
        cores = os.cpu_count() or 1
        size = min(max(-(-len(formulas) // cores), SMALLEST_DOCUMENT), LARGEST_DOCUMENT)
        images = torch.empty((len(formulas), *self.shape), dtype=torch.uint8)
        reasons: dict[int, str] = {}

        def draw_from(first: int) -> None:
            ink, rejected = document.draw(formulas[first : first + size], self.canvas, self.timeout)
            images[first : first + size, 0] = torch.from_numpy(ink)
            reasons.update({first + index: reason for index, reason in rejected.items()})

        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(draw_from, range(0, len(formulas), size)))
        if reasons:
            raise RejectedFormulasError(formulas, reasons, images)
        return images

    def _text(self, word: list[int]) -> str:
        if not word or word[0] == PAD:
            return self.grammar.notation.missing
        return self.grammar.to_text(self.grammar.decode(word))
