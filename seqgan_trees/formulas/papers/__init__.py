"""The formulas in a paper's LaTeX source. Nothing here runs TeX.

files ─expansion→ one text without comments, inputs or macros ─equations→ maths ─rows→ formulas
"""

from seqgan_trees.formulas.papers.equations import Found
from seqgan_trees.formulas.papers.finding import figures, is_paper, of_file, of_paper, of_papers
from seqgan_trees.formulas.papers.preamble import Macros, Preamble

__all__ = ["Found", "Macros", "Preamble", "figures", "is_paper", "of_file", "of_paper", "of_papers"]
