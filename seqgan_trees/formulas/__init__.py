"""All that knows LaTeX: two grammars, two renderers, a reader, and the thesis's experiments."""

from seqgan_trees.formulas.arxiv import arxiv_grammar
from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.corpus import load_formulas, open_formulas
from seqgan_trees.formulas.dataset import PrintedDataset
from seqgan_trees.formulas.frequencies import symbol_frequencies
from seqgan_trees.formulas.latex_grammar import LatexGrammar
from seqgan_trees.formulas.pdflatex import PdfLatexRenderer, RejectedFormulasError
from seqgan_trees.formulas.plain import to_sympy, value_of, without_typography
from seqgan_trees.formulas.policy_training import train_policy
from seqgan_trees.formulas.presets import PRESETS, Preset
from seqgan_trees.formulas.recognition.reader import FormulaReader
from seqgan_trees.formulas.recognition.scaling import TRAINED
from seqgan_trees.formulas.recognition.training import train_reader
from seqgan_trees.formulas.stand_in import stand_in_images, stand_in_trees
from seqgan_trees.formulas.thesis import thesis_grammar
from seqgan_trees.formulas.typeset import TypesetRenderer, build_fonts
from seqgan_trees.runs import kinds

kinds.register(LatexGrammar, TypesetRenderer, PdfLatexRenderer, FormulaReader)
kinds.BUNDLED["arxiv"] = TRAINED

__all__ = [
    "PRESETS",
    "Canvas",
    "FormulaReader",
    "LatexGrammar",
    "PdfLatexRenderer",
    "Preset",
    "PrintedDataset",
    "RejectedFormulasError",
    "TypesetRenderer",
    "arxiv_grammar",
    "build_fonts",
    "load_formulas",
    "open_formulas",
    "stand_in_images",
    "stand_in_trees",
    "symbol_frequencies",
    "thesis_grammar",
    "to_sympy",
    "train_policy",
    "train_reader",
    "value_of",
    "without_typography",
]
