"""What the policies for trees share: they are told their place in the tree, and the room that is left."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, override

import torch
from torch import Tensor, nn

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.context import TreeContext, tree_context
from seqgan_trees.policies.width_model import WidthModel
from seqgan_trees.renderers.ink import ink_span
from seqgan_trees.runtime.weights import matched

LEVELS = 16  # in the thermometer encoding of each count
FULL_COUNTS = 100, 16, 1.1  # symbols so far, operands missing, and the share of the width used
COUNT_FEATURES = len(FULL_COUNTS) * LEVELS


class Place(NamedTuple):
    """Where each step's symbol goes."""

    context: TreeContext
    scales: Tensor
    """(batch, steps): the width model's factor there."""
    used: Tensor
    """(batch, steps): the share of the canvas's width that the word has taken."""
    features: Tensor
    """(batch, steps, features): all that, embedded."""


class TreePolicy(Policy):
    """A subclass makes the layers that are named here, at sizes of its own."""

    arities: Tensor
    full_counts: Tensor
    previous: nn.Embedding
    sibling: nn.Embedding
    slot: nn.Embedding
    width_model: WidthModel
    surroundings: nn.Linear
    output: nn.Linear

    def __init__(self, arities: Iterable[int] | Tensor) -> None:
        super().__init__()
        self.register_buffer("arities", torch.tensor([int(arity) for arity in arities]), persistent=False)
        self.register_buffer("full_counts", torch.tensor(FULL_COUNTS), persistent=False)
        self.log_sharpness = nn.Parameter(torch.zeros(()))  # one weight, which even a noisy reward can set

    @override
    def set_output_bias(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights - log_weights.logsumexp(0) + 5)  # so that repeats start rare

    @override
    def fit_canvas(self, words: Tensor, pictures: Tensor) -> None:
        widths = ink_span(pictures)[1] / pictures.shape[3]
        self.width_model.fit(words.to(self.arities.device), widths.to(self.arities.device))

    def _place(self, history: Tensor, earlier_scales: Tensor) -> Place:
        """Describe the steps of (batch, length) ids that come after those with (batch, earlier) scales."""
        batch, steps = len(history), history.shape[1] - earlier_scales.shape[1]
        context = tree_context(history, steps, self.arities, self.slot.num_embeddings)
        scales = self.width_model.scale(context.around).to(earlier_scales.dtype)
        of_symbols = torch.cat([scales.new_zeros(batch, 1), earlier_scales.detach(), scales[:, :-1]], 1)
        written, used = (history != PAD).cumsum(1), self.width_model(history, of_symbols)[:, -steps:]
        counts = torch.stack([written[:, -steps:], context.missing, used], 2)
        # In a thermometer encoding, a count that training never saw acts like the largest that it did.
        levels = torch.arange(LEVELS, device=counts.device)
        encoded = ((counts / self.full_counts)[..., None] * LEVELS - levels).clamp(0, 1)
        features = self.slot(context.slot) + self.sibling(context.sibling - PAD)
        features = features + self.surroundings(torch.cat([context.around, encoded.flatten(2)], 2))
        return Place(context, scales, used, features)

    def _steered(self, logits: Tensor, place: Place) -> Tensor:
        """Apply the sharpness, and keep the tree on the canvas."""
        logits = logits * self.log_sharpness.exp()
        if self.training:  # or the network would learn to push against the edge
            return logits
        return logits - self.width_model.crowding(place.used, place.scales, place.context.missing)

    def _axes(self, old: Grammar, new: Grammar, *tables: str) -> dict[str, tuple[int, Tensor]]:
        """Return what `transferred` needs for these layers, and for further `tables` of symbols."""

        def slots(grammar: Grammar) -> list[Hashable]:
            return [None, *((name, arity, at) for name, arity in grammar.names for at in range(arity))]

        of_symbols, of_inputs = matched(old.names, new.names), matched([None, *old.names], [None, *new.names])
        of_slots, counts = matched(slots(old), slots(new)), range(COUNT_FEATURES)
        return {
            **dict.fromkeys(("output.weight", "output.bias"), (0, of_symbols)),
            **{f"{table}.weight": (0, of_inputs) for table in ("previous", "sibling", *tables)},
            **dict.fromkeys(("slot.weight", "width_model.log_factors"), (0, of_slots)),
            "width_model.widths": (0, of_inputs),
            "surroundings.weight": (1, matched([*slots(old), *counts], [*slots(new), *counts])),
        }
