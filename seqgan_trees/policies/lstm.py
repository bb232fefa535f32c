"""The policy that learns most from few trees."""

import math
from collections.abc import Iterable, Sequence
from typing import Self, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.tree_policy import COUNT_FEATURES, TreePolicy
from seqgan_trees.policies.width_model import WidthModel
from seqgan_trees.runtime.numeric import FEATURES, coarse_coding
from seqgan_trees.runtime.recurrent import LSTM
from seqgan_trees.runtime.weights import transferred

CUES = 3  # the previous symbol, the slot and the sibling
KEY = 48  # features by which the pointer finds a step
ENTRY = CUES + 1 + KEY  # one step in the key cache, with the width model's scale in the middle
LONGEST_ECHO, MOST_COUNTED = 4, 6
NUMBER_GAIN = 3.0  # so that what near numbers share is learned before what tells them apart


class LSTMPolicy(TreePolicy):
    """An LSTM that is told its place in the tree and the room left, and can repeat what it has written.

    `arities` has each symbol's: pass `grammar.arities`. Trees reuse their leaves and whole subtrees far
    more than a plain LSTM learns to, so a pointer mechanism (Merity et al. 2017) can copy an earlier symbol.
    With `grammar.values`, what it learns about a number carries over to the near ones.

    The memory is the LSTM's state, and then a key cache with an entry for each step, the latest first.
    """

    coding: Tensor

    def __init__(
        self,
        arities: Iterable[int] | Tensor,
        *,
        hidden: int = 256,
        dropout: float = 0.25,
        values: Sequence[float | None] = (),
    ) -> None:
        super().__init__(arities)
        self.hidden = hidden
        self.settings = {"arities": self.arities.tolist(), "hidden": hidden, "dropout": dropout}
        symbols, slots, width = len(self.arities), 1 + int(self.arities.sum()), max(16, hidden // 4)
        self.previous, self.sibling = nn.Embedding(symbols + 1, width), nn.Embedding(symbols + 1, width)
        self.slot, self.repeated = nn.Embedding(slots, width), nn.Embedding(symbols + 1, KEY)
        for table in (self.previous, self.sibling, self.slot, self.repeated):
            nn.init.normal_(table.weight, std=0.3)
        self.width_model = WidthModel(self.arities)
        self.surroundings = nn.Linear(slots + COUNT_FEATURES, width)
        self.lstm = LSTM(2 * width, hidden)
        self.mix = nn.Linear(hidden + 2 * width, hidden)
        self.output = nn.Linear(hidden, symbols)
        self.lookup = nn.Linear(hidden, 2 * KEY + MOST_COUNTED + CUES + LONGEST_ECHO)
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
        *state, cache = memory.tensor_split([self.hidden, 2 * self.hidden], 1)
        cache = cache.reshape(len(cache), cache.shape[1] // ENTRY, ENTRY)
        cues, earlier_keys = cache[..., :-KEY].flip(1), cache[..., -KEY:]  # keys are too many to turn round
        history = torch.cat([cues[..., 0].long() + PAD, previous], 1)
        place = self._place(history, cues[..., CUES])

        context, last, around = place.context, self.previous(previous - PAD), place.features
        if self.has_numbers:
            last = last + NUMBER_GAIN * self.previous_number(self.coding[previous - PAD])
            around = around + NUMBER_GAIN * self.sibling_number(self.coding[context.sibling - PAD])
        inputs = torch.cat([self.dropout(last), around], 2)
        features, state = self.lstm(inputs, [part[None].contiguous() for part in state])
        features = self.dropout(features)
        features = features + self.dropout(functional.gelu(self.mix(torch.cat([features, inputs], 2))))

        keys, queries = self.lookup(features).tensor_split([KEY], 2)
        new_cues = torch.stack([previous - PAD, context.slot, context.sibling - PAD, place.scales], 2)
        scores = self._recall(queries, earlier_keys, keys, torch.cat([cues, new_cues], 1), history)
        logits = self.output(features)
        if self.has_numbers:
            logits = logits + NUMBER_GAIN * self.next_number(features) @ self.coding[1:].T
        logits = self._steered(_with_repeats(logits, scores, history, context.is_ancestor), place)
        entries = torch.cat([new_cues, keys], 2).flip(1)
        return logits, torch.cat([state[0][0], state[1][0], entries.flatten(1), cache.flatten(1)], 1)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        if self.has_numbers and {*old.values} != {*new.values}:
            return self._with_plain_numbers().for_grammar(old, new)
        settings = self.settings | {"arities": new.arities, "values": new.values if self.has_numbers else ()}
        return transferred(self, self.from_settings(settings), self._axes(old, new, "repeated"))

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
