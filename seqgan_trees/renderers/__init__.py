"""From words to pictures."""

from seqgan_trees.renderers.base import Renderer, check_images

__all__ = ["Renderer", "check_images"]
