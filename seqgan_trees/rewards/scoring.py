"""The reward of whole trees: draw them, and ask the critic."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.critics import Critic
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import ink_extent
from seqgan_trees.rewards.aim import Aim
from seqgan_trees.runtime.devices import device_of

REWARDS: dict[str, Callable[[Tensor], Tensor]] = {
    "probability": torch.sigmoid,  # D
    "penalty": lambda logits: -torch.sigmoid(-logits),  # -(1 - D)
    "log_odds": lambda logits: logits,  # log D - log(1 - D), which still tells trees apart when D is near 0
    "constant": torch.ones_like,  # the control: what training does with no critic
}
PIXELS_AT_ONCE = 2**24


def distinct_trees(grammar: Grammar, sequences: Tensor) -> tuple[Tensor, Tensor]:
    """Return one trimmed row for each different tree, and for each of `sequences` the index of its own."""
    trimmed = grammar.trim(sequences).contiguous()
    rows_as_bytes = trimmed.numpy().view(f"V{trimmed.shape[1] * trimmed.element_size()}")[:, 0]
    _, first, inverse = np.unique(rows_as_bytes, return_index=True, return_inverse=True)
    return trimmed[first], torch.from_numpy(inverse)


@dataclass(frozen=True)
class CriticScorer:
    """A `Scorer` that draws and judges each different tree once.

    A tree whose ink is higher or wider than `largest` loses `oversize_cost` beside. A critic sees only what
    is left of it on the canvas, and too seldom to learn exactly where the limit lies.
    What a tree earns for the `aim` is added.
    """

    grammar: Grammar
    renderer: Renderer | None
    critic: Critic
    reward: Callable[[Tensor], Tensor] = torch.sigmoid
    largest: tuple[int, int] | None = None
    oversize_cost: float = 0.0
    aim: Aim | None = None

    @torch.no_grad()
    def __call__(self, sequences: Tensor) -> Tensor:
        trees, inverse = distinct_trees(self.grammar, sequences)
        pixels = math.prod(self.renderer.shape) if self.renderer else 2**13
        self.critic.eval()
        parts = trees.split(max(1, PIXELS_AT_ONCE // pixels))
        # The verdicts are fetched last, so a GPU judges one part while the next is drawn.
        verdicts, costs = map(torch.cat, zip(*map(self._rate, parts), strict=True))
        return (self.reward(verdicts.cpu()) - costs)[inverse]

    @torch.no_grad()
    def prefixes(self, words: Tensor) -> Tensor:
        """Return the reward of each prefix of (batch, length) ids, by a critic that scores those."""
        prefixes = getattr(self.critic.eval(), "prefixes", None)
        if prefixes is None:
            raise ConfigError(f"a {type(self.critic).__name__} cannot score prefixes; a SequenceCritic can")
        return self.reward(prefixes(self.grammar.trim(words).to(device_of(self.critic))).cpu())

    def show(self, words: Tensor) -> Tensor:
        """Return what the critic sees of (batch, length) ids: their pictures, or themselves."""
        return (
            self.renderer.render(words)
            if self.renderer and not self.critic.reads_words
            else self.grammar.trim(words)
        )

    def costs(self, words: Tensor, images: Tensor | None = None) -> Tensor:
        """Return (batch,): what each tree loses for its size, less what it earns for the aim.

        Its picture is drawn, unless it is given.
        """
        costs = torch.zeros(len(words))
        if self.renderer and self.largest and self.oversize_cost:
            images = self.renderer.render(words) if images is None else images
            costs += self.oversize_cost * is_oversize(images, self.largest)
        if self.aim:
            costs -= self.aim.worth(self.aim(words))
        return costs

    def _rate(self, words: Tensor) -> tuple[Tensor, Tensor]:
        shown = self.show(words)
        verdicts = self.critic(shown.to(device_of(self.critic)))
        return verdicts, self.costs(words, None if self.critic.reads_words else shown)


def largest_extent(images: Tensor) -> tuple[int, int]:
    """Return the height and the width of ink that all but one in a thousand pictures keep within."""
    height, width = ink_extent(images).kthvalue(len(images) - len(images) // 1000, 0).values.tolist()
    return height, width


def is_oversize(images: Tensor, largest: tuple[int, int]) -> Tensor:
    return (ink_extent(images) > torch.tensor(largest)).any(1)
