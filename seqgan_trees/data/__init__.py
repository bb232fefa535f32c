"""Pictures in, samples out."""

from seqgan_trees.data.export import FORMATS
from seqgan_trees.data.images import ImageSet, load_images

__all__ = ["FORMATS", "ImageSet", "load_images"]
