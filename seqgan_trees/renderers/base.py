"""The contract of a renderer."""

from abc import ABC, abstractmethod

from torch import Tensor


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
