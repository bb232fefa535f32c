"""The contract of a renderer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers.framing import on_canvas
from seqgan_trees.renderers.paper import as_image
from seqgan_trees.runtime.jit import Array
from seqgan_trees.runtime.randomness import generator
from seqgan_trees.runtime.state import Part

TRIED = 64  # trees


class Framed(NamedTuple):
    """A real picture on the canvas."""

    ink: Array
    """(channels, height, width) uint8."""
    is_exact: bool = True
    """Whether these are the picture's own pixels. If not, it is kept too, for a reader of originals."""
    is_cut_off: bool = False
    unlike: str = ""
    """Why the renderer cannot resemble it, if it cannot."""


Framing = Callable[[Image.Image], Framed]
"""May raise `DataError` with "blank", or "oversized: why"."""


class Renderer(Part, ABC):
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

    def framing(self, pictures: Iterable[Image.Image]) -> Framing:
        """Return the step that makes real pictures like its own, given some of them. It may adapt to them."""
        return lambda image: Framed(on_canvas(image, self.shape))

    def settled(self) -> Self:
        """Return a renderer that goes on drawing as this one does now, whatever is loaded later."""
        return self

    def for_grammar(self, grammar: Grammar) -> Self:
        """Return one that draws the ids of an older grammar, as a saved run may have, if it can."""
        return self

    @property
    def tolerance(self) -> float:
        """The mismatch that is left between a real picture and that of its right tree."""
        return 0.0

    def picture(self, ink: Tensor) -> Image.Image:
        """Turn one of `render`'s pictures into one to look at."""
        return as_image(ink if len(ink) == 3 else 255 - ink.amax(0))

    def pictures(self, sequences: Tensor) -> list[Image.Image]:
        """Draw (batch, length) ids to look at. Unlike `render`'s, these may differ in size."""
        return [self.picture(ink) for ink in self.render(sequences)]


def on_paper(images: Tensor) -> float:
    """Return the share of (batch, channels, height, width) whose commonest level at the edge is 0."""
    ink = images.amax(1)
    edges = torch.cat([ink[:, 0], ink[:, -1], ink[:, :, 0], ink[:, :, -1]], 1)
    return float((edges.mode(1).values == 0).double().mean())


def leaves_paper(renderer: Renderer, grammar: Grammar) -> bool:
    """Whether small trees are drawn on a background, and do not cover the canvas as tiles would."""
    images = renderer.render(grammar.random_words(TRIED, generator(0)))
    return on_paper(images[is_inked]) > 0.75 if (is_inked := images.flatten(1).any(1).bool()).any() else False


def check_images(images: Tensor, renderer: Renderer) -> None:
    """Raise `DataError` unless `images` are like a batch of the renderer's."""
    if images.shape[1:] != tuple(renderer.shape) or images.dtype != torch.uint8:
        raise DataError(
            f"the renderer draws torch.uint8 of {renderer.shape}, but a picture is {images.dtype} of "
            f"{tuple(images.shape[1:])}; load them with load_images(path, renderer)"
        )
