"""Pictures in, samples out."""

from seqgan_trees.data.export import FORMATS
from seqgan_trees.data.images import Images, ImageSet, as_image_set, load_images

__all__ = ["FORMATS", "ImageSet", "Images", "as_image_set", "load_images"]
