"""From words to pictures."""

from seqgan_trees.renderers.base import Framed, Framing, Renderer, check_images
from seqgan_trees.renderers.tree import TreeRenderer

__all__ = ["Framed", "Framing", "Renderer", "TreeRenderer", "check_images"]
