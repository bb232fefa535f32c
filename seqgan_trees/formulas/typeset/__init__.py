"""TeX's maths layout and Ghostscript's pixels, in process.

    templates ─compiler→ instructions ─expansion→ a formula's program ─layout→ marks ─raster→ picture

Lengths are integers in TeX's scaled points, with y pointing up. Rule numbers are those of Appendix G
of The TeXbook.
"""

from seqgan_trees.formulas.typeset.build import build_fonts
from seqgan_trees.formulas.typeset.renderer import TypesetRenderer

__all__ = ["TypesetRenderer", "build_fonts"]
