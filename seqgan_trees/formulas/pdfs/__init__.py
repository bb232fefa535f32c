"""The displayed formulas of PDFs, as pictures.

PDF ─document→ glyphs and rules ─lines→ lines ─rows→ words and maths ─displays→ boxes ─cropping→ pictures
"""

from seqgan_trees.formulas.pdfs.cropping import crops_of, pdfs_in, place_of

__all__ = ["crops_of", "pdfs_in", "place_of"]
