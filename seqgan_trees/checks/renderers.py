"""The contract of a `Renderer`."""

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.checks.probes import call, random_words, require, tensor
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.renderers import Renderer, TreeRenderer


def check_renderer(renderer: Renderer, grammar: Grammar) -> None:
    shape = call("shape", lambda: renderer.shape)
    is_shape = (
        isinstance(shape, tuple) and len(shape) == 3 and all(isinstance(n, int) and n > 0 for n in shape)
    )
    require(is_shape, f"shape must be a property or attribute (channels, height, width), not {shape!r}")

    def render(words: Tensor) -> Tensor:
        # A TreeRenderer would answer from its memory.
        fresh = TreeRenderer(grammar, renderer.draw) if type(renderer) is TreeRenderer else renderer
        return tensor("render", call("render", fresh.render, words), (len(words), *shape), torch.uint8)

    words = random_words(grammar)
    images = render(words)
    require(render(words).equal(images), "one tree gets different pictures; draw with no chance and no state")
    is_own = render(words.flip(0)).flip(0).equal(images) and render(words[-1:]).equal(images[-1:])
    require(is_own, "a picture must depend on its own row alone, not on its place or the rest of the batch")
    longer = functional.pad(words, (0, 3), value=PAD)
    require(
        render(longer).equal(images), "padding changes the pictures; skip ids that are st.PAD, which is -1"
    )
    require(
        render(longer.where(longer != PAD, len(grammar.alphabet) - 1)).equal(images),
        "symbols after a tree's end change its picture; pass the ids through grammar.trim first",
    )
    if len(words.unique(dim=0)) > 1:
        require(len(images.unique(dim=0)) > 1, "all trees get the same picture, so there is nothing to learn")
    is_on_white = (images == 255).double().mean() > 0.75 and not isinstance(renderer, TreeRenderer)
    require(not is_on_white, "the background must be 0, with ink up to 255; invert dark ink on white")
