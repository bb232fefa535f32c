"""The default policy."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from seqgan_trees.grammar import PAD
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.context import tree_context
from seqgan_trees.policies.gauge import Gauge
from seqgan_trees.runtime.recurrent import LSTM

CUES, KEY = 3, 48  # in a note: the previous symbol, the slot and the sibling; and features to be found by
NOTE = CUES + 1 + KEY  # with the gauge's scale between them
LONGEST_ECHO, MOST_COUNTED = 4, 6
MARKS = 16  # on the dial of each count
FULL_DIALS = 100, 16, 1.1  # symbols so far, operands missing, and the share of the width used


class LSTMPolicy(Policy):
    """An LSTM that is told its place in the tree and the room left, and can repeat what it has written.

    `arities` has each symbol's: pass `grammar.arities`. Formulas reuse their letters and whole subtrees far
    more than a plain LSTM learns to, so each earlier symbol of the word competes in the softmax once more.

    The memory is the LSTM's state, and then a note on each step so far, the latest first.
    """

    arities: Tensor
    full_dials: Tensor

    def __init__(self, arities: Iterable[int] | Tensor, *, hidden: int = 256, dropout: float = 0.25) -> None:
        super().__init__()
        self.hidden = hidden
        self.register_buffer("arities", torch.tensor([int(arity) for arity in arities]), persistent=False)
        self.register_buffer("full_dials", torch.tensor(FULL_DIALS), persistent=False)
        self.settings = {"arities": self.arities.tolist(), "hidden": hidden, "dropout": dropout}
        symbols, slots, width = len(self.arities), 1 + int(self.arities.sum()), max(16, hidden // 4)
        self.previous, self.sibling = nn.Embedding(symbols + 1, width), nn.Embedding(symbols + 1, width)
        self.slot, self.repeated = nn.Embedding(slots, width), nn.Embedding(symbols + 1, KEY)
        for table in (self.previous, self.sibling, self.slot, self.repeated):
            nn.init.normal_(table.weight, std=0.3)
        self.gauge = Gauge(self.arities)
        self.surroundings = nn.Linear(slots + len(FULL_DIALS) * MARKS, width)
        self.lstm = LSTM(2 * width, hidden)
        self.mix = nn.Linear(hidden + 2 * width, hidden)
        self.output = nn.Linear(hidden, symbols)
        self.lookup = nn.Linear(hidden, 2 * KEY + MOST_COUNTED + CUES + LONGEST_ECHO)
        self.log_sharpness = nn.Parameter(torch.zeros(()))  # one weight, which even a noisy reward can set
        self.dropout = nn.Dropout(dropout)

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 2 * self.hidden)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, steps = previous.shape
        *state, notes = memory.tensor_split([self.hidden, 2 * self.hidden], 1)
        notes = notes.reshape(batch, notes.shape[1] // NOTE, NOTE)
        cues, earlier_keys = notes[..., :-KEY].flip(1), notes[..., -KEY:]  # keys are too many to turn round
        history = torch.cat([cues[..., 0].long() + PAD, previous], 1)
        context = tree_context(history, steps, self.arities, self.slot.num_embeddings)

        scales = self.gauge.scale(context.around)
        earlier_scales = torch.cat([scales.new_zeros(batch, 1), cues[..., CUES].detach(), scales[:, :-1]], 1)
        written, used = (history != PAD).cumsum(1), self.gauge(history, earlier_scales)
        counts = torch.stack([written[:, -steps:], context.missing, used[:, -steps:]], 2)
        # Dials fill up mark by mark, so a count that training never saw acts like the largest that it did.
        marks = torch.arange(MARKS, device=counts.device)
        dials = ((counts / self.full_dials)[..., None] * MARKS - marks).clamp(0, 1)
        place = self.slot(context.slot) + self.sibling(context.sibling - PAD)
        place = place + self.surroundings(torch.cat([context.around, dials.flatten(2)], 2))

        inputs = torch.cat([self.dropout(self.previous(previous - PAD)), place], 2)
        features, state = self.lstm(inputs, [part[None].contiguous() for part in state])
        features = self.dropout(features)
        features = features + self.dropout(functional.gelu(self.mix(torch.cat([features, inputs], 2))))

        keys, queries = self.lookup(features).tensor_split([KEY], 2)
        new_cues = torch.stack([previous - PAD, context.slot, context.sibling - PAD, scales], 2)
        scores = self._recall(queries, earlier_keys, keys, torch.cat([cues, new_cues], 1), history)
        logits = _with_repeats(self.output(features), scores, history, context.is_ancestor)
        logits = logits * self.log_sharpness.exp()
        if not self.training:  # or the network would learn to push against the edge
            logits = logits - self.gauge.crowding(used[:, -steps:], scales, context.missing)
        new_notes = torch.cat([new_cues, keys], 2).flip(1)
        return logits, torch.cat([state[0][0], state[1][0], new_notes.flatten(1), notes.flatten(1)], 1)

    @override
    def favour(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights - log_weights.logsumexp(0) + 5)  # so that repeats start rare

    @override
    def measure(self, words: Tensor, widths: Tensor) -> None:
        self.gauge.fit(words, widths)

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
