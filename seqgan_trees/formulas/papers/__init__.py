"""The formulas in a paper's LaTeX source. Nothing here runs TeX.

files ─expansion→ one text without comments, inputs or macros ─equations→ formulas
"""

from seqgan_trees.formulas.papers.equations import formulas_in
from seqgan_trees.formulas.papers.expansion import Expansion
from seqgan_trees.formulas.papers.finding import figures, is_paper, of_file, of_papers

__all__ = ["Expansion", "figures", "formulas_in", "is_paper", "of_file", "of_papers"]
