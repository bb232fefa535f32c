"""The contract of a renderer."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from seqgan_trees.errors import DataError


class Renderer(ABC):
    """Draws the trees of one grammar on a canvas of fixed size.

    A picture depends on its tree alone: not on the rest of the batch, on padding, or on symbols after
    the tree's end. The missing operands of an unfinished word are drawn as empty.
    """

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """One picture's (channels, height, width)."""

    @abstractmethod
    def render(self, sequences: Tensor) -> Tensor:
        """Draw (batch, length) ids as (batch, channels, height, width) uint8: background 0, ink up to 255."""


def check_images(images: Tensor, renderer: Renderer) -> None:
    """Raise `DataError` unless `images` are like a batch of the renderer's."""
    if images.shape[1:] != tuple(renderer.shape) or images.dtype != torch.uint8:
        raise DataError(
            f"the renderer draws torch.uint8 of {renderer.shape}, but a picture is {images.dtype} of "
            f"{tuple(images.shape[1:])}; load them with load_images(path, renderer)"
        )
