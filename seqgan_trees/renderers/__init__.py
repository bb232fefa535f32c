"""From words to pictures."""

from seqgan_trees.renderers.base import Framing, Renderer, check_images
from seqgan_trees.renderers.tree import TreeRenderer

__all__ = ["Framing", "Renderer", "TreeRenderer", "check_images"]
