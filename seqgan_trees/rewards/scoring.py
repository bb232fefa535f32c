"""The reward of whole trees: draw them, and ask the critic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.critics import Critic
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers import Renderer

REWARDS: dict[str, Callable[[Tensor], Tensor]] = {
    "probability": torch.sigmoid,  # D
    "penalty": lambda logits: -torch.sigmoid(-logits),  # -(1 - D)
    "log_odds": lambda logits: logits,  # log D - log(1 - D), which still tells trees apart when D is near 0
    "constant": torch.ones_like,  # the control: what training does with no critic
}
PIXELS_AT_ONCE = 2**26


def distinct_trees(grammar: Grammar, sequences: Tensor) -> tuple[Tensor, Tensor]:
    """Return one trimmed row for each different tree, and for each of `sequences` the index of its own."""
    trimmed = grammar.trim(sequences).contiguous()
    rows_as_bytes = trimmed.numpy().view(f"V{trimmed.shape[1] * trimmed.element_size()}")[:, 0]
    _, first, inverse = np.unique(rows_as_bytes, return_index=True, return_inverse=True)
    return trimmed[first], torch.from_numpy(inverse)


@dataclass(frozen=True)
class CriticScorer:
    """A `Scorer` that draws and judges each different tree once."""

    grammar: Grammar
    renderer: Renderer
    critic: Critic
    reward: Callable[[Tensor], Tensor] = torch.sigmoid

    @torch.no_grad()
    def __call__(self, sequences: Tensor) -> Tensor:
        trees, inverse = distinct_trees(self.grammar, sequences)
        chunks = torch.split(trees, max(1, PIXELS_AT_ONCE // int(np.prod(self.renderer.shape))))
        self.critic.eval()
        return self.reward(torch.cat([self.critic(self.renderer.render(chunk)) for chunk in chunks]))[inverse]
