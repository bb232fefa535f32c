"""The default policy."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.context import tree_context
from seqgan_trees.policies.width_model import WidthModel
from seqgan_trees.renderers.ink import ink_span
from seqgan_trees.runtime.numeric import FEATURES, coarse_coding
from seqgan_trees.runtime.recurrent import LSTM
from seqgan_trees.runtime.weights import matched, transferred

CUES = 3  # the previous symbol, the slot and the sibling
KEY = 48  # features by which the pointer finds a step
ENTRY = CUES + 1 + KEY  # one step in the key cache, with the width model's scale in the middle
LONGEST_ECHO, MOST_COUNTED = 4, 6
NUMBER_GAIN = 3.0  # so that what near numbers share is learned before what tells them apart
LEVELS = 16  # in the thermometer encoding of each count
FULL_COUNTS = 100, 16, 1.1  # symbols so far, operands missing, and the share of the width used


class LSTMPolicy(Policy):
    """An LSTM that is told its place in the tree and the room left, and can repeat what it has written.

    `arities` has each symbol's: pass `grammar.arities`. Trees reuse their leaves and whole subtrees far
    more than a plain LSTM learns to, so a pointer mechanism (Merity et al. 2017) can copy an earlier symbol.
    With `grammar.values`, what it learns about a number carries over to the near ones.

    The memory is the LSTM's state, and then a key cache with an entry for each step, the latest first.
    """

    arities: Tensor
    full_counts: Tensor
    coding: Tensor

    def __init__(
        self,
        arities: Iterable[int] | Tensor,
        *,
        hidden: int = 256,
        dropout: float = 0.25,
        values: Sequence[float | None] = (),
    ) -> None:
        super().__init__()
        self.hidden = hidden
        self.register_buffer("arities", torch.tensor([int(arity) for arity in arities]), persistent=False)
        self.register_buffer("full_counts", torch.tensor(FULL_COUNTS), persistent=False)
        self.settings = {"arities": self.arities.tolist(), "hidden": hidden, "dropout": dropout}
        symbols, slots, width = len(self.arities), 1 + int(self.arities.sum()), max(16, hidden // 4)
        self.previous, self.sibling = nn.Embedding(symbols + 1, width), nn.Embedding(symbols + 1, width)
        self.slot, self.repeated = nn.Embedding(slots, width), nn.Embedding(symbols + 1, KEY)
        for table in (self.previous, self.sibling, self.slot, self.repeated):
            nn.init.normal_(table.weight, std=0.3)
        self.width_model = WidthModel(self.arities)
        self.surroundings = nn.Linear(slots + len(FULL_COUNTS) * LEVELS, width)
        self.lstm = LSTM(2 * width, hidden)
        self.mix = nn.Linear(hidden + 2 * width, hidden)
        self.output = nn.Linear(hidden, symbols)
        self.lookup = nn.Linear(hidden, 2 * KEY + MOST_COUNTED + CUES + LONGEST_ECHO)
        self.log_sharpness = nn.Parameter(torch.zeros(()))  # one weight, which even a noisy reward can set
        self.dropout = nn.Dropout(dropout)
        self.has_numbers = any(value is not None for value in values)
        if self.has_numbers:
            self.settings["values"] = list(values)
            self.register_buffer("coding", coarse_coding([None, *values]), persistent=False)
            self.previous_number, self.sibling_number = (
                nn.Linear(FEATURES, width, bias=False) for _ in range(2)
            )
            self.next_number = nn.Linear(hidden, FEATURES)

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 2 * self.hidden)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, steps = previous.shape
        *state, cache = memory.tensor_split([self.hidden, 2 * self.hidden], 1)
        cache = cache.reshape(batch, cache.shape[1] // ENTRY, ENTRY)
        cues, earlier_keys = cache[..., :-KEY].flip(1), cache[..., -KEY:]  # keys are too many to turn round
        history = torch.cat([cues[..., 0].long() + PAD, previous], 1)
        context = tree_context(history, steps, self.arities, self.slot.num_embeddings)

        scales = self.width_model.scale(context.around)
        earlier_scales = torch.cat([scales.new_zeros(batch, 1), cues[..., CUES].detach(), scales[:, :-1]], 1)
        written, used = (history != PAD).cumsum(1), self.width_model(history, earlier_scales)
        counts = torch.stack([written[:, -steps:], context.missing, used[:, -steps:]], 2)
        # In a thermometer encoding, a count that training never saw acts like the largest that it did.
        levels = torch.arange(LEVELS, device=counts.device)
        encoded = ((counts / self.full_counts)[..., None] * LEVELS - levels).clamp(0, 1)
        place = self.slot(context.slot) + self.sibling(context.sibling - PAD)
        place = place + self.surroundings(torch.cat([context.around, encoded.flatten(2)], 2))

        last = self.previous(previous - PAD)
        if self.has_numbers:
            last = last + NUMBER_GAIN * self.previous_number(self.coding[previous - PAD])
            place = place + NUMBER_GAIN * self.sibling_number(self.coding[context.sibling - PAD])
        inputs = torch.cat([self.dropout(last), place], 2)
        features, state = self.lstm(inputs, [part[None].contiguous() for part in state])
        features = self.dropout(features)
        features = features + self.dropout(functional.gelu(self.mix(torch.cat([features, inputs], 2))))

        keys, queries = self.lookup(features).tensor_split([KEY], 2)
        new_cues = torch.stack([previous - PAD, context.slot, context.sibling - PAD, scales], 2)
        scores = self._recall(queries, earlier_keys, keys, torch.cat([cues, new_cues], 1), history)
        logits = self.output(features)
        if self.has_numbers:
            logits = logits + NUMBER_GAIN * self.next_number(features) @ self.coding[1:].T
        logits = _with_repeats(logits, scores, history, context.is_ancestor)
        logits = logits * self.log_sharpness.exp()
        if not self.training:  # or the network would learn to push against the edge
            logits = logits - self.width_model.crowding(used[:, -steps:], scales, context.missing)
        entries = torch.cat([new_cues, keys], 2).flip(1)
        return logits, torch.cat([state[0][0], state[1][0], entries.flatten(1), cache.flatten(1)], 1)

    @override
    def set_output_bias(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights - log_weights.logsumexp(0) + 5)  # so that repeats start rare

    @override
    def fit_canvas(self, words: Tensor, pictures: Tensor) -> None:
        widths = ink_span(pictures)[1] / pictures.shape[3]
        self.width_model.fit(words.to(self.arities.device), widths.to(self.arities.device))

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        def slots(grammar: Grammar) -> list[Hashable]:
            return [None, *((name, arity, at) for name, arity in grammar.names for at in range(arity))]

        of_symbols, of_inputs = matched(old.names, new.names), matched([None, *old.names], [None, *new.names])
        of_slots, levels = matched(slots(old), slots(new)), range(len(FULL_COUNTS) * LEVELS)
        axes = {
            **dict.fromkeys(("output.weight", "output.bias"), (0, of_symbols)),
            **dict.fromkeys(("previous.weight", "sibling.weight", "repeated.weight"), (0, of_inputs)),
            **dict.fromkeys(("slot.weight", "width_model.log_factors"), (0, of_slots)),
            "width_model.widths": (0, of_inputs),
            "surroundings.weight": (1, matched([*slots(old), *levels], [*slots(new), *levels])),
        }
        if self.has_numbers and {*old.values} != {*new.values}:
            return self._with_plain_numbers().for_grammar(old, new)
        settings = self.settings | {"arities": new.arities, "values": new.values if self.has_numbers else ()}
        return transferred(self, self.from_settings(settings), axes)

    @torch.no_grad()
    def _with_plain_numbers(self) -> Self:
        """Return the same function with each number's own weights, as other numbers would shift the ranks."""
        twin, coding = self.from_settings(self.settings | {"values": ()}), NUMBER_GAIN * self.coding
        state = {name: weight for name, weight in self.state_dict().items() if "_number." not in name}
        for name, shared in {
            "previous.weight": self.previous_number(coding),
            "sibling.weight": self.sibling_number(coding),
            "output.weight": coding[1:] @ self.next_number.weight,
            "output.bias": coding[1:] @ self.next_number.bias,
        }.items():
            state[name] = state[name] + shared
        twin.load_state_dict(state)
        return twin

    def _recall(
        self, queries: Tensor, earlier_keys: Tensor, keys: Tensor, cues: Tensor, history: Tensor
    ) -> Tensor:
        """Return (batch, steps, length): how strongly each new step calls for the symbol of each step."""
        steps = queries.shape[1]
        queries, readiness, trust = queries.tensor_split([KEY, KEY + MOST_COUNTED], 2)
        alike = cues[:, -steps:, None, :CUES] == cues[:, None, :, :CUES]
        # Whether the last two, three, … symbols are also those before the earlier step.
        runs = functional.pad(history, (LONGEST_ECHO, 0), value=PAD).unfold(1, LONGEST_ECHO + 1, 1).flip(2)
        echoes = (runs[:, -steps:, None] == runs[:, None]).cumprod(3, dtype=torch.uint8)[..., 1:]
        evidence = torch.cat([alike, echoes], 3).to(queries.dtype) @ (trust[..., None] + 0.5)
        by_key = torch.cat([(queries @ earlier_keys.mT).flip(2), queries @ keys.mT], 2)
        chosen = _chosen(history, steps) - PAD
        by_symbol = (queries @ self.repeated.weight.T).gather(2, chosen)
        # An index that has come once wants its partner, and one that has come twice does not.
        uses = _uses(chosen, self.repeated.num_embeddings)
        by_uses = readiness.gather(2, (uses - 1).clamp(0, MOST_COUNTED - 1))
        return (by_key + by_symbol) / math.sqrt(KEY) + evidence[..., 0] + by_uses


def _chosen(history: Tensor, steps: int) -> Tensor:
    """Return the symbol that was chosen at each step, as (batch, steps, length)."""
    return functional.pad(history[:, None, 1:], (0, 1), value=PAD).expand(-1, steps, -1)


def _uses(chosen: Tensor, symbols: int) -> Tensor:
    """Return how often each of (batch, steps, length) ids has come before each of the last `steps`."""
    batch, steps, length = chosen.shape
    places = torch.arange(length, device=chosen.device)
    is_earlier = (places < places[-steps:, None]).short().expand_as(chosen)
    return (
        is_earlier.new_zeros(batch, steps, symbols)
        .scatter_add_(2, chosen, is_earlier)
        .gather(2, chosen)
        .long()
    )


def _with_repeats(logits: Tensor, scores: Tensor, history: Tensor, is_ancestor: Tensor) -> Tensor:
    """Add to each symbol's odds those of the earlier steps at which it was chosen."""
    steps, places = logits.shape[1], torch.arange(history.shape[1], device=history.device)
    chosen, is_earlier = _chosen(history, steps), places < places[-steps:, None]
    # A subtree that repeated itself while still open would never end.
    is_closed = ~functional.pad(is_ancestor[..., 1:], (0, 1))
    scores = scores.where(is_earlier & is_closed & (chosen != PAD), -torch.inf)
    top = torch.maximum(logits.amax(2, keepdim=True), scores.amax(2, keepdim=True)).detach()
    odds = (logits - top).clamp(min=-60).exp()
    return odds.scatter_add(2, chosen.clamp(min=0), (scores - top).exp()).log()
