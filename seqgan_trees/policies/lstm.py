"""The default policy."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from seqgan_trees.grammar import PAD
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.context import tree_context
from seqgan_trees.policies.gauge import Gauge
from seqgan_trees.recurrent import LSTM

CUES, KEY = 3, 48  # in a note: the previous symbol, the slot and the sibling; and features to be found by
NOTE = CUES + 1 + KEY  # with the gauge's scale between them
LONGEST_ECHO = 4
MARKS = 16  # on the dial of each count
FULL_DIALS = 100, 16, 1.1  # symbols so far, operands missing, and the share of the width used


class LSTMPolicy(Policy):
    """An LSTM that is told its place in the tree and the room left, and can repeat what it has written.

    `arities` has each symbol's: pass `grammar.arities`. Formulas reuse their letters and whole subtrees far
    more than a plain LSTM learns to, so each earlier symbol of the word competes in the softmax once more.

    The memory is the LSTM's state, and then a note on each step so far, the latest first.
    """

    def __init__(self, arities: Iterable[int] | Tensor, *, hidden: int = 256, dropout: float = 0.25) -> None:
        super().__init__()
        self.arities, self.hidden = torch.tensor([int(arity) for arity in arities]), hidden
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
        self.lookup = nn.Linear(hidden, 2 * KEY + 1 + CUES + LONGEST_ECHO)
        self.log_sharpness = nn.Parameter(torch.zeros(()))  # one weight, which even a noisy reward can set
        self.dropout = nn.Dropout(dropout)

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 2 * self.hidden)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, steps = previous.shape
        *state, notes = memory.tensor_split([self.hidden, 2 * self.hidden], 1)
        notes = notes.reshape(batch, notes.shape[1] // NOTE, NOTE).flip(1)
        history = torch.cat([notes[..., 0].long() + PAD, previous], 1)
        context = tree_context(history, steps, self.arities)

        scales = self.gauge.scale(context.around)
        earlier_scales = torch.cat([scales.new_zeros(batch, 1), notes[..., CUES].detach(), scales[:, :-1]], 1)
        written, used = (history != PAD).cumsum(1), self.gauge(history, earlier_scales)
        counts = torch.stack([written[:, -steps:], context.missing, used[:, -steps:]], 2)
        # Dials fill up mark by mark, so a count that training never saw acts like the largest that it did.
        dials = ((counts / torch.tensor(FULL_DIALS))[..., None] * MARKS - torch.arange(MARKS)).clamp(0, 1)
        place = self.slot(context.slot) + self.sibling(context.sibling - PAD)
        place = place + self.surroundings(torch.cat([context.around, dials.flatten(2)], 2))

        inputs = torch.cat([self.dropout(self.previous(previous - PAD)), place], 2)
        features, state = self.lstm(inputs, [part[None].contiguous() for part in state])
        features = self.dropout(features)
        features = features + self.dropout(functional.gelu(self.mix(torch.cat([features, inputs], 2))))

        keys, queries = self.lookup(features).tensor_split([KEY], 2)
        cues = torch.stack([previous - PAD, context.slot, context.sibling - PAD, scales], 2)
        notes = torch.cat([notes, torch.cat([cues, keys], 2)], 1)
        logits = self._with_repeats(self.output(features), queries, notes, history, context.is_ancestor)
        logits = logits * self.log_sharpness.exp()
        if not self.training:  # or the network would learn to push against the edge
            logits = logits - self.gauge.crowding(used[:, -steps:], scales, context.missing)
        return logits, torch.cat([state[0][0], state[1][0], notes.flip(1).flatten(1)], 1)

    @override
    def favour(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights - log_weights.logsumexp(0) + 5)  # so that repeats start rare

    @override
    def measure(self, words: Tensor, widths: Tensor) -> None:
        self.gauge.fit(words, widths)

    def _with_repeats(
        self, logits: Tensor, queries: Tensor, notes: Tensor, history: Tensor, is_ancestor: Tensor
    ) -> Tensor:
        """Add to each symbol's odds those of the earlier steps at which it was chosen."""
        steps, length = logits.shape[1], history.shape[1]
        chosen = functional.pad(history[:, 1:], (0, 1), value=PAD)
        queries, readiness, trust = queries.tensor_split([KEY, KEY + 1], 2)
        alike = notes[:, -steps:, None, :CUES] == notes[:, None, :, :CUES]
        # Whether the last two, three, … symbols are also those before the earlier step.
        runs = functional.pad(history, (LONGEST_ECHO, 0), value=PAD).unfold(1, LONGEST_ECHO + 1, 1).flip(2)
        echoes = (runs[:, -steps:, None] == runs[:, None]).cumprod(3, dtype=torch.uint8)[..., 1:]
        evidence = torch.cat([alike, echoes], 3).to(logits.dtype) @ (trust[..., None] + 0.5)
        scores = queries @ (notes[..., -KEY:] + self.repeated(chosen - PAD)).mT / KEY**0.5
        scores = scores + evidence[..., 0] + readiness

        is_earlier = torch.arange(length) < torch.arange(length - steps, length)[:, None]
        # A subtree that repeated itself while still open would never end.
        is_closed = ~functional.pad(is_ancestor[..., 1:], (0, 1))
        scores = scores.where(is_earlier & is_closed & (chosen != PAD)[:, None], -torch.inf)
        top = torch.maximum(logits.amax(2, keepdim=True), scores.amax(2, keepdim=True)).detach()
        targets = chosen.clamp(min=0)[:, None].expand_as(scores)
        return (logits - top).clamp(min=-60).exp().scatter_add(2, targets, (scores - top).exp()).log()
