"""From words to pictures."""

from seqgan_trees.renderers.base import Renderer, check_images
from seqgan_trees.renderers.tree import TreeRenderer

__all__ = ["Renderer", "TreeRenderer", "check_images"]
