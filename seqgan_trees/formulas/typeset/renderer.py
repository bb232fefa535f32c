"""The default renderer for formulas."""

from functools import partial
from pathlib import Path
from typing import Self, override

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.fonts import Fonts, Tables
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.typeset import boxes, styles
from seqgan_trees.formulas.typeset.atoms import ATOM, ATOMS_PER_INSTRUCTION
from seqgan_trees.formulas.typeset.boxes import MARK, MARKS_PER_INSTRUCTION, PROGRESS, SPARE_MARKS, Page
from seqgan_trees.formulas.typeset.expansion import VISIT, Templates, expand
from seqgan_trees.formulas.typeset.instructions import INSTRUCTION
from seqgan_trees.formulas.typeset.layout import lay_out
from seqgan_trees.formulas.typeset.raster import Frame, paint
from seqgan_trees.formulas.typeset.templates import compile_grammar
from seqgan_trees.grammar import Grammar
from seqgan_trees.runtime.jit import Array, across_cores, kernel

LONGEST_PROGRAM = 20_000  # instructions for one formula: thousands of glyphs, where a canvas holds about 60
SHEETS_AT_ONCE = 128
FAULTS = {
    boxes.DOUBLE_SCRIPT: "it has a double superscript or subscript",
    boxes.MISPLACED_LIMITS: r"\limits or \nolimits does not follow an operator",
    boxes.TOO_LONG: f"it takes more than {LONGEST_PROGRAM} steps to set",
    boxes.MISPLACED_SEPARATOR: r"an &, \\, \hline or \middle is out of place",
    boxes.EXTRA_CELL: "a row has more cells than its table has columns",
    boxes.UNKNOWN_COLUMN: "a table's columns are spelled with something other than l, c, r and |",
}


class TypesetRenderer(FormulaRenderer):
    """Draws the pixels of pdflatex and Ghostscript without either, from the symbols' LaTeX templates.

    Any resolution but 90 or 270 dpi needs `fonts`, a file from `seqgan-trees build-fonts`.
    """

    def __init__(
        self,
        grammar: Grammar,
        canvas: Canvas | None = None,
        *,
        display: bool | None = None,
        data_dpi: float | None = None,
        fonts: str | Path | None = None,
    ) -> None:
        super().__init__(grammar, canvas, display, data_dpi)
        self._own_fonts = Fonts.load(Path(fonts)) if fonts else None
        if self._own_fonts and self._own_fonts.dpi != self.canvas.sheet.dpi:
            raise RenderError(
                f"the canvas needs {self.canvas.sheet.dpi} dpi, but {fonts} has {self._own_fonts.dpi}"
            )
        self._templates = compile_grammar(grammar, self._fonts)

    @override
    def for_grammar(self, grammar: Grammar) -> Self:
        if (twin := super().for_grammar(grammar)) is not self:
            twin._templates = compile_grammar(grammar, self._fonts)
        return twin

    @override
    def fonts_at(self, dpi: int) -> Fonts | None:
        return self._own_fonts if self._own_fonts and self._own_fonts.dpi == dpi else super().fonts_at(dpi)

    @override
    def render(self, sequences: Tensor) -> Tensor:
        words = self.grammar.checked(sequences).contiguous().numpy()
        if self.canvas.framing == "box" or not len(words):
            return self.framed(self._sheets(words, 0))
        starts = range(0, len(words), SHEETS_AT_ONCE)
        return torch.cat(
            [
                self.framed(self._sheets(words[at : at + SHEETS_AT_ONCE], at), self.canvas.rows_dpi)
                for at in starts
            ]
        )

    @property
    def _fonts(self) -> Fonts:
        if not (fonts := self.fonts_at(dpi := self.canvas.sheet.dpi)):
            raise RenderError(
                f"there are no fonts for {dpi} dpi; run "
                f"`seqgan-trees build-fonts fonts.npz --dpi {dpi}` and pass fonts='fonts.npz'"
            )
        return fonts

    def _sheets(self, words: Array, first_row: int) -> Tensor:
        sheet, rows_dpi = self.canvas.sheet, self.canvas.rows_dpi
        height = round(sheet.height * rows_dpi / sheet.dpi)
        size = sheet.scaled_points(sheet.width), sheet.scaled_points(sheet.height)
        frame = Frame(*size, sheet.dpi / 72, rows_dpi / 72, self.canvas.framing == "soft")
        style = styles.DISPLAY if sheet.display else styles.TEXT
        images = np.zeros((len(words), 1, height, sheet.width), np.uint8)
        progress = np.zeros(len(words), PROGRESS)
        draw = partial(
            _draw, self._fonts.with_rows_at(rows_dpi), self._templates, frame, style, words, images, progress
        )
        across_cores(draw, len(words), least=64)
        faults = progress["fault"]
        if faults.any():
            row = faults.nonzero()[0][0]
            tree = str(self.grammar.decode(words[row]))
            raise RenderError(
                f"row {first_row + row} cannot be set, since {FAULTS[faults[row]]}: {tree[:200]}"
            )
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
    atoms = np.empty(ATOMS_PER_INSTRUCTION * (LONGEST_PROGRAM + 1), ATOM)
    marks = np.empty(MARKS_PER_INSTRUCTION * LONGEST_PROGRAM + SPARE_MARKS, MARK)
    for row in rows:
        page, length = Page(tables, marks, progress[row]), expand(templates, words[row], visits, program)
        if length < 0:
            page.progress.fault = boxes.TOO_LONG
        else:
            paint(page, lay_out(page, program, length, atoms, style), frame, images[row, 0])
