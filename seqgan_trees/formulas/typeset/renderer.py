"""The default renderer for formulas."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.typeset import boxes, styles
from seqgan_trees.formulas.typeset.atoms import ATOM
from seqgan_trees.formulas.typeset.boxes import MARK, MARKS_PER_INSTRUCTION, PROGRESS, Page
from seqgan_trees.formulas.typeset.expansion import VISIT, Templates, expand
from seqgan_trees.formulas.typeset.fonts import BUNDLED, Fonts, Tables
from seqgan_trees.formulas.typeset.instructions import INSTRUCTION
from seqgan_trees.formulas.typeset.layout import lay_out
from seqgan_trees.formulas.typeset.raster import Frame, paint
from seqgan_trees.formulas.typeset.templates import compile_grammar
from seqgan_trees.grammar import Grammar
from seqgan_trees.jit import Array, across_cores, kernel
from seqgan_trees.renderers import Renderer

LONGEST_PROGRAM = 20_000  # instructions for one formula: thousands of glyphs, where a canvas holds about 60
FAULTS = {
    boxes.DOUBLE_SCRIPT: "it has a double superscript or subscript",
    boxes.MISPLACED_LIMITS: r"\limits or \nolimits does not follow an operator",
    boxes.TOO_LONG: f"it takes more than {LONGEST_PROGRAM} steps to set",
}


class TypesetRenderer(Renderer):
    """Draws the pixels of pdflatex and Ghostscript without either, from the symbols' LaTeX templates.

    Any resolution but 90 dpi needs `fonts`, a file from `seqgan-trees build-fonts`.
    """

    def __init__(
        self, grammar: Grammar, canvas: Canvas | None = None, *, fonts: str | Path = BUNDLED
    ) -> None:
        self.grammar, self.canvas = grammar, canvas or Canvas()
        self._fonts = Fonts.load(Path(fonts))
        if self._fonts.dpi != (dpi := self.canvas.dpi):
            raise RenderError(
                f"the canvas has {dpi} dpi and the fonts {self._fonts.dpi}; run "
                f"`seqgan-trees build-fonts fonts.npz --dpi {dpi}` and pass fonts='fonts.npz'"
            )
        self._templates = compile_grammar(grammar, self._fonts)

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return self.canvas.shape

    @override
    def render(self, sequences: Tensor) -> Tensor:
        words, canvas = self.grammar.trim(sequences).contiguous().numpy(), self.canvas
        frame = Frame(
            canvas.scaled_points(canvas.width), canvas.scaled_points(canvas.height), canvas.dpi / 72
        )
        style = styles.DISPLAY if canvas.display else styles.TEXT
        images = np.zeros((len(words), *canvas.shape), np.uint8)
        progress = np.zeros(len(words), PROGRESS)
        draw = partial(_draw, self._fonts.tables, self._templates, frame, style, words, images, progress)
        across_cores(draw, len(words), least=64)
        faults = progress["fault"]
        if faults.any():
            row = faults.nonzero()[0][0]
            tree = str(self.grammar.decode(words[row]))
            raise RenderError(f"row {row} cannot be set, since {FAULTS[faults[row]]}: {tree[:200]}")
        return torch.from_numpy(images)


@kernel
def _draw(
    tables: Tables,
    templates: Templates,
    frame: Frame,
    style: int,
    words: Array,
    images: Array,
    progress: Array,
    rows: Array,
) -> None:
    visits, program = np.empty(words.shape[1] + 1, VISIT), np.empty(LONGEST_PROGRAM, INSTRUCTION)
    atoms, marks = (
        np.empty(2 * LONGEST_PROGRAM, ATOM),
        np.empty(MARKS_PER_INSTRUCTION * LONGEST_PROGRAM, MARK),
    )
    for row in rows:
        page, length = Page(tables, marks, progress[row]), expand(templates, words[row], visits, program)
        if length < 0:
            page.progress.fault = boxes.TOO_LONG
        else:
            paint(page, lay_out(page, program, length, atoms, style), frame, images[row, 0])
