"""Pictures in, samples out."""

from seqgan_trees.data.export import FORMATS, save_pictures
from seqgan_trees.data.images import Images, ImageSet, as_image_set
from seqgan_trees.data.loading import load_images
from seqgan_trees.data.samples import Samples

__all__ = ["FORMATS", "ImageSet", "Images", "Samples", "as_image_set", "load_images", "save_pictures"]
