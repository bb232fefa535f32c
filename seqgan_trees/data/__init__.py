"""Pictures in, samples out."""

from seqgan_trees.data.export import FORMATS, save_pictures
from seqgan_trees.data.images import Images, ImageSet, Originals, as_image_set, as_originals
from seqgan_trees.data.loading import load_images, open_images
from seqgan_trees.data.samples import Samples

__all__ = [
    "FORMATS",
    "ImageSet",
    "Images",
    "Originals",
    "Samples",
    "as_image_set",
    "as_originals",
    "load_images",
    "open_images",
    "save_pictures",
]
