"""From words to pictures."""

from seqgan_trees.renderers.base import Renderer

__all__ = ["Renderer"]
