"""The contract of a renderer."""

from abc import ABC, abstractmethod

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import DataError
from seqgan_trees.jit import Array
from seqgan_trees.renderers.paper import as_image, middle_ink


class Renderer(ABC):
    """Draws the trees of one grammar on a canvas of fixed size.

    A picture depends on its tree alone: not on the rest of the batch, on padding, or on symbols after
    the tree's end. The missing operands of an unfinished word are drawn as empty.
    """

    draws_blanks = False
    """Whether a picture with no ink may be a tree's. If not, such files are left out."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """One picture's (channels, height, width)."""

    @abstractmethod
    def render(self, sequences: Tensor) -> Tensor:
        """Draw (batch, length) ids as (batch, channels, height, width) uint8: background 0, ink up to 255."""

    def ink(self, image: Image.Image) -> Array:
        """Turn a real picture into one like those of `render`. By default it is cut to the canvas."""
        return middle_ink(image, self.shape)

    def picture(self, ink: Tensor) -> Image.Image:
        """Turn one of `render`'s pictures into one to look at."""
        return as_image(ink if len(ink) == 3 else 255 - ink.amax(0))


def check_images(images: Tensor, renderer: Renderer) -> None:
    """Raise `DataError` unless `images` are like a batch of the renderer's."""
    if images.shape[1:] != tuple(renderer.shape) or images.dtype != torch.uint8:
        raise DataError(
            f"the renderer draws torch.uint8 of {renderer.shape}, but a picture is {images.dtype} of "
            f"{tuple(images.shape[1:])}; load them with load_images(path, renderer)"
        )
