"""The policy that learns most from many trees."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Step
from seqgan_trees.policies.cache import InPlaceCache
from seqgan_trees.policies.tree_policy import COUNT_FEATURES, LEVELS, TreePolicy
from seqgan_trees.policies.width_model import WidthModel
from seqgan_trees.runtime.weights import transferred

CUES = 3  # before a step's keys in the cache: a 1, as zeros are padding, its symbol, and its scale
FARTHEST = 48  # steps, from which on attention knows no distance
BIAS_GAIN = 4.0  # so that attention's biases learn as fast as its products
EXPANSION = 2.75  # of the width, in the gated layer


class TransformerPolicy(TreePolicy):
    """A Transformer decoder that is told its place in the tree and the room left, as `LSTMPolicy` is.

    `arities` has each symbol's: pass `grammar.arities`. The `heads` of a layer share one key and one value
    (multi-query attention, Shazeer 2019), since on a CPU the cache costs as much time as the weights.

    The memory is that cache, with an entry for each step, the latest first.
    """

    def __init__(
        self,
        arities: Iterable[int] | Tensor,
        *,
        hidden: int = 256,
        layers: int = 4,
        heads: int = 4,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(arities)
        if min(hidden, layers, heads) < 1 or hidden % heads:
            raise ConfigError(
                f"a Transformer needs layers, and heads that divide its width: not {layers} layers "
                f"and {heads} heads at a width of {hidden}"
            )
        sizes = {"hidden": hidden, "layers": layers, "heads": heads}
        self.settings = {"arities": self.arities.tolist(), **sizes, "dropout": dropout}
        symbols, slots = len(self.arities), 1 + int(self.arities.sum())
        # With the last two symbols in each step, one layer can find what followed a symbol before.
        self.previous, self.penultimate, self.sibling = (nn.Embedding(symbols + 1, hidden) for _ in range(3))
        self.slot = nn.Embedding(slots, hidden)
        for table in (self.previous, self.penultimate, self.sibling, self.slot):
            nn.init.normal_(table.weight, std=0.5 if table is self.previous else 0.2)
        self.width_model = WidthModel(self.arities)
        self.surroundings = nn.Linear(slots + COUNT_FEATURES, hidden)
        nn.init.zeros_(self.surroundings.weight[:, -LEVELS:])  # a canvas that comes later changes nothing yet
        self.blocks = nn.ModuleList(_Block(hidden, heads, dropout) for _ in range(layers))
        self.norm, self.output = nn.LayerNorm(hidden), nn.Linear(hidden, symbols)
        self.dropout = nn.Dropout(dropout)
        self._entry = [CUES] + [2 * hidden // heads] * layers

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 0)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        size = sum(self._entry)
        earlier = memory.reshape(len(memory), memory.shape[1] // size, size).split(self._entry, 2)
        logits, entries = self._extend(previous, earlier)
        return logits, torch.cat([torch.cat(entries, 2).flatten(1), memory], 1)

    @override
    def stepper(self, batch: int) -> tuple[Step, Tensor]:
        weight, is_own = self.output.weight, type(self).forward is TransformerPolicy.forward
        if self.training or torch.is_grad_enabled() or not (weight.is_cpu and is_own):
            return super().stepper(batch)
        return InPlaceCache(self._extend, batch, self._entry, weight.dtype), torch.arange(batch)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        twin = self.from_settings(self.settings | {"arities": new.arities})
        return transferred(self, twin, self._axes(old, new, "penultimate"))

    def _extend(self, previous: Tensor, earlier: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Return the logits and entries of steps after the (batch, length, size) cues and layers' caches."""
        steps, (cues, *caches) = previous.shape[1], earlier
        is_step, symbols, scales = cues.flip(1).unbind(2)
        history = torch.cat([symbols.long() + PAD, previous], 1)
        place = self._place(history, scales)
        penultimate = functional.pad(history, (1, 0), value=PAD)[:, -steps - 1 : -1]
        features = self.previous(previous - PAD) + self.penultimate(penultimate - PAD) + place.features

        places = torch.arange(history.shape[1], device=history.device)
        distances = places - places[:steps, None].flip(0)
        is_padding = functional.pad(is_step == 0, (0, steps)).flip(1)
        layout = _Layout(
            distances.clamp(0, FARTHEST),
            place.context.is_ancestor.flip(2)[:, :, None].to(cues.dtype),
            torch.where((distances < 0) | is_padding[:, None], -torch.inf, 0.0)[:, :, None],
        )
        features = self.dropout(features)
        entries = [torch.stack([torch.ones_like(place.scales), previous - PAD, place.scales], 2).flip(1)]
        for block, cache in zip(self.blocks, caches, strict=True):
            features, latest = block(features, cache, layout)
            entries.append(latest)
        return self._steered(self.output(self.norm(features)), place), entries


class _Layout(NamedTuple):
    """How each new step stands to each step, the latest first."""

    distances: Tensor
    """(steps, length)"""
    is_ancestor: Tensor
    """(batch, steps, 1, length), as 0 or 1."""
    mask: Tensor
    """(batch, steps, 1, length): -inf for what comes later and for padding, and else 0."""


class _Block(nn.Module):
    """Attention and a gated layer (SwiGLU, Shazeer 2020), each after a layer norm.

    Each head learns a bias for each distance (Raffel et al. 2020), and one for the ancestors in the tree.
    """

    def __init__(self, hidden: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.head_size, inner = heads, hidden // heads, round(EXPANSION * hidden)
        self.attention_norm, self.gate_norm = nn.LayerNorm(hidden), nn.LayerNorm(hidden)
        self.project = nn.Linear(hidden, hidden + 2 * self.head_size, bias=False)
        self.merge = nn.Linear(hidden, hidden, bias=False)
        self.expand = nn.Linear(hidden, 2 * inner, bias=False)
        self.contract = nn.Linear(inner, hidden, bias=False)
        # The heads start with ranges from the last few steps to all of them.
        nearness = -torch.arange(1.0, FARTHEST + 2).log()[:, None] * torch.linspace(1.5, 0, heads)
        self.distance_bias = nn.Embedding.from_pretrained(nearness / BIAS_GAIN, freeze=False)
        self.ancestor_bias = nn.Parameter(torch.zeros(heads))
        self.dropout = nn.Dropout(dropout)

    def forward(self, features: Tensor, cache: Tensor, layout: _Layout) -> tuple[Tensor, Tensor]:
        """Return the new (batch, steps, hidden) features, and the steps' keys and values for the cache."""
        queries, latest = self.project(self.attention_norm(features)).tensor_split([features.shape[2]], 2)
        latest = latest.flip(1)
        features = features + self.dropout(self.merge(self._attend(queries, latest, cache, layout)))
        gates, values = self.expand(self.gate_norm(features)).chunk(2, 2)
        return features + self.dropout(self.contract(functional.silu(gates) * values)), latest

    def _attend(self, queries: Tensor, latest: Tensor, cache: Tensor, layout: _Layout) -> Tensor:
        """The cache is read where it lies, since joining it to the `latest` would copy it."""
        batch, steps, _ = shape = queries.shape
        keys, values = zip(*(part.chunk(2, 2) for part in (latest, cache) if part.shape[1]), strict=True)
        queries = (queries * self.head_size**-0.5).reshape(batch, steps * self.heads, self.head_size)
        scores = torch.cat([queries @ part.mT for part in keys], 2).unflatten(1, (steps, self.heads))
        bias = layout.mask.add(self.distance_bias(layout.distances).mT, alpha=BIAS_GAIN)
        bias = bias.addcmul(layout.is_ancestor, self.ancestor_bias[:, None], value=BIAS_GAIN)
        weights = (scores + bias).softmax(3).flatten(1, 2).split([part.shape[1] for part in values], 2)
        first, *rest = map(torch.bmm, weights, values)
        return sum(rest, first).view(shape)
