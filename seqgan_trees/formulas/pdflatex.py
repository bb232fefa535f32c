"""The renderer that runs real TeX."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, override

import torch
from torch import Tensor

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas import document
from seqgan_trees.formulas.allowed import allow_list, refusal
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import Fonts
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.programs import GHOSTSCRIPT, PDFLATEX
from seqgan_trees.formulas.typeset import TypesetRenderer
from seqgan_trees.grammar import PAD, ArityGrammar, Grammar, Symbol
from seqgan_trees.runtime.state import State

SMALLEST_DOCUMENT, LARGEST_DOCUMENT = 50, 2000  # formulas
PROBE = r"f(x) = 2 \alpha^{n} + \sum Q_{g}"


class RejectedFormulasError(RenderError):
    """TeX rejected some formulas of a batch.

    `reasons` maps their rows to why. `images` is the whole batch, with those rows blank.
    """

    def __init__(self, formulas: list[str], reasons: dict[int, str], images: Tensor) -> None:
        self.formulas, self.reasons, self.images = formulas, reasons, images
        named = [f"  row {row}: {formulas[row][:200]}  ({reasons[row]})" for row in sorted(reasons)[:10]]
        super().__init__("\n".join([f"TeX rejected {len(reasons)} of {len(formulas)} formulas:", *named]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.formulas, self.reasons, self.images)


class PdfLatexRenderer(FormulaRenderer):
    """Draws the maths of LaTeX, amsmath, amssymb and `document.DEFINITIONS` by pdflatex and Ghostscript.

    It uses all cores. Only commands on an allow-list reach TeX. `allow` adds commands or environments that
    you trust, such as `r"\\textcircled"`. `timeout` is the seconds that each program gets for one document.
    """

    def __init__(
        self,
        grammar: Grammar,
        canvas: Canvas | None = None,
        *,
        display: bool | None = None,
        data_dpi: float | None = None,
        timeout: float = 60,
        allow: Iterable[str] = (),
    ) -> None:
        super().__init__(grammar, canvas, display, data_dpi)
        self.timeout = timeout
        self._allowed = allow_list() | {*([allow] if isinstance(allow, str) else allow)}
        for symbol in grammar.alphabet:
            text = "".join(piece if isinstance(piece, str) else " " for piece in symbol.pieces)
            if fault := refusal(text, self._allowed):
                raise RenderError(
                    f"the template of '{symbol.name}' is refused, since {fault}: {symbol.template}"
                )
        PDFLATEX.locate()
        GHOSTSCRIPT.locate()

    @classmethod
    @override
    def from_settings(cls, settings: State, **context: Any) -> Any:
        """A saved run gets the typesetter, which needs no TeX, unless the programs here draw other pixels."""
        with suppress(RenderError):
            if not draws_bundled_glyphs(GHOSTSCRIPT.locate()):
                return super().from_settings(settings, **context)
        return TypesetRenderer.from_settings(settings, **context)

    @override
    def fonts_at(self, dpi: int) -> Fonts | None:
        return super().fonts_at(dpi) if draws_bundled_glyphs(GHOSTSCRIPT.locate()) else None

    @override
    def render(self, sequences: Tensor) -> Tensor:
        words = self.grammar.trim(sequences).tolist()
        return self.render_text([self._text(word) for word in words])

    def render_text(self, formulas: list[str]) -> Tensor:
        """Draw LaTeX formulas, given without dollar signs, as (batch, 1, height, width) uint8."""
        cores = os.cpu_count() or 1
        size = min(max(-(-len(formulas) // cores), SMALLEST_DOCUMENT), LARGEST_DOCUMENT)
        images = torch.zeros((len(formulas), *self.shape), dtype=torch.uint8)
        reasons = {row: fault for row, text in enumerate(formulas) if (fault := refusal(text, self._allowed))}
        rows = [row for row in range(len(formulas)) if row not in reasons]

        def draw_from(first: int) -> None:
            own = rows[first : first + size]
            ink, rejected = document.draw([formulas[row] for row in own], self.canvas.sheet, self.timeout)
            images[own] = self.framed(torch.from_numpy(ink)[:, None])
            reasons.update({own[index]: reason for index, reason in rejected.items()})

        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(draw_from, range(0, len(rows), size)))
        if reasons:
            raise RejectedFormulasError(formulas, reasons, images)
        return images

    def _text(self, word: list[int]) -> str:
        if not word or word[0] == PAD:
            return self.grammar.notation.missing
        return self.grammar.to_text(self.grammar.decode(word))


@cache
def draws_bundled_glyphs(ghostscript: str) -> bool:
    """Whether the build at this path has the typesetter's bitmaps. Builds smooth glyphs differently."""
    grammar = ArityGrammar([Symbol("probe", 0, PROBE)])
    ours = TypesetRenderer(grammar, Canvas()).render(torch.zeros(1, 1, dtype=torch.int64))
    theirs, _ = document.draw([PROBE], Canvas(), 60)
    return bool((ours[0].int() - torch.from_numpy(theirs)).abs().max() <= 1)
