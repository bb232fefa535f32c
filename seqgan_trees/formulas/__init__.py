"""All that knows LaTeX: the grammar, two renderers with the same pixels, and the thesis's experiments."""

from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.frequencies import symbol_frequencies
from seqgan_trees.formulas.grammars import thesis_grammar
from seqgan_trees.formulas.pdflatex import PdfLatexRenderer, RejectedFormulasError
from seqgan_trees.formulas.presets import PRESETS, Preset
from seqgan_trees.formulas.stand_in import stand_in_images, stand_in_trees
from seqgan_trees.formulas.typeset import TypesetRenderer, build_fonts

__all__ = [
    "PRESETS",
    "Canvas",
    "PdfLatexRenderer",
    "Preset",
    "RejectedFormulasError",
    "TypesetRenderer",
    "build_fonts",
    "stand_in_images",
    "stand_in_trees",
    "symbol_frequencies",
    "thesis_grammar",
]
