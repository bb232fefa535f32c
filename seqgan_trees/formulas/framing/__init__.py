"""One framing step for real formulas and drawn ones, so that they differ only in content."""

from seqgan_trees.formulas.framing.renderer import FormulaRenderer

__all__ = ["FormulaRenderer"]
