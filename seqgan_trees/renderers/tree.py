"""A renderer made of one drawing function."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, override

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import DataError, RenderError
from seqgan_trees.grammar import Grammar, Tree, unpadded
from seqgan_trees.renderers.base import Framed, Framing, Renderer, leaves_paper
from seqgan_trees.renderers.paper import Paper, Picture, as_image
from seqgan_trees.renderers.workers import Spread
from seqgan_trees.runtime.jit import Array

REMEMBERED_BYTES = 2**28
TINT = 32  # levels between two channels, up to which a pixel is grey
Draw = Callable[[Tree], Picture]


class TreeRenderer(Renderer):
    """Draws with `draw`, which turns a tree into a PIL image or an array, and depends on that tree alone.

    The picture of a smallest tree sets the canvas, the channels and the background. Pictures are remembered,
    up to 256 MB, and a slow function runs in worker processes.
    """

    def __init__(self, grammar: Grammar, draw: Draw) -> None:
        self.grammar, self.draw, word = grammar, draw, grammar.smallest_word()
        first = _as_image(_called(draw, tree := grammar.decode(word)), tree)
        self._pen = _Pen(draw, Paper.of(first), first.size)
        self._spread = Spread(self._pen)
        self._known = OrderedDict({tuple(word): self._pen.ink(first)})
        self._has_ink = self._known[tuple(word)].any()  # or its one colour may be no background at all

    @property
    @override
    def shape(self) -> tuple[int, int, int]:
        return len(self._pen.paper.colour), self._pen.size[1], self._pen.size[0]

    @override
    def render(self, sequences: Tensor) -> Tensor:
        words, known = [tuple(word) for word in unpadded(self.grammar.trim(sequences))], self._known
        new = [word for word in dict.fromkeys(words) if word and word not in known]
        known.update(zip(new, self._spread([self.grammar.decode(word) for word in new]), strict=True))
        images = np.zeros((len(words), *self.shape), np.uint8)
        for image, word in zip(images, words, strict=True):
            if word:
                image[:] = known[word]
                known.move_to_end(word)
        for _ in range(len(known) - REMEMBERED_BYTES // (math.prod(self.shape) + 1000)):
            known.popitem(last=False)
        return torch.from_numpy(images)

    @override
    def framing(self, pictures: Iterable[Image.Image]) -> Framing:
        """Pictures must have the canvas's size. Grey ones may be the negatives of what `draw` returns."""
        own, seen = self._pen.paper.colour, [picture.convert("RGBA") for picture in pictures]
        for paper, count in Counter(Paper.of(picture.convert("LA")) for picture in seen).most_common(1):
            is_opposite = abs(sum(own) / len(own) - paper.colour[0]) > 200 and count > 0.9 * len(seen)
            if is_opposite and (self._has_ink or leaves_paper(self, self.grammar)):
                if len(own) == 3 and any(
                    np.ptp(np.asarray(picture)[..., :3], 2).max() > TINT for picture in seen
                ):
                    raise DataError(
                        f"the pictures' background has the level {paper.colour[0]}, but draw's is {own}, "
                        "and inverting them would change their colours; draw on their background"
                    )
                return replace(self._pen, paper=Paper(paper.colour * len(own))).framed
        return self._pen.framed

    @override
    def picture(self, ink: Tensor) -> Image.Image:
        return self._pen.paper.picture(ink.numpy())


@dataclass(frozen=True)
class _Pen:
    """All that a worker needs."""

    draw: Draw
    paper: Paper
    size: tuple[int, int]

    def __call__(self, tree: Tree) -> Array:
        picture = _called(self.draw, tree)
        is_grey_array = (
            isinstance(picture, np.ndarray)
            and picture.shape == self.size[::-1]
            and len(self.paper.colour) == 1
        )
        if is_grey_array and picture.dtype in (
            bool,
            np.uint8,
        ):  # the way through Pillow would take longer than drawing
            return self.paper.ink_of(picture[None] * np.uint8(255 if picture.dtype == bool else 1))
        image = _as_image(picture, tree)
        if len(self.paper.colour) == 1 and image.mode not in ("1", "L", "LA"):
            raise RenderError(f"draw returned {image.mode} for {tree}, but grey for the smallest tree")
        try:
            return self.ink(image)
        except DataError as error:
            raise RenderError(f"the picture of {tree} is {error}") from None

    def framed(self, image: Image.Image) -> Framed:
        return Framed(self.ink(image))

    def ink(self, image: Image.Image) -> Array:
        if image.size != self.size:
            raise DataError(
                "of another size: it has {}x{} pixels, and the canvas {}x{}".format(*image.size, *self.size)
            )
        return self.paper.ink(image)


def _called(draw: Draw, tree: Tree) -> Any:
    try:
        return draw(tree)
    except Exception as error:
        raise RenderError(f"draw raised {error!r} for {tree}") from error


def _as_image(picture: Picture, tree: Tree) -> Image.Image:
    try:
        return as_image(picture)
    except DataError as error:
        raise RenderError(f"draw returned no picture for {tree}: {error}") from None
