"""The default policy."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional
from typing_extensions import override

from seqgan_trees.grammar import PAD
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.context import tree_context

KEY = 48  # features by which an earlier place is looked up
MOST_MISSING, LAST_POSITION = 15, 127  # larger counts look like these
CUES = 3  # the previous symbol, the slot and the sibling
LONGEST_ECHO = 4


class LSTMPolicy(Policy):
    """An LSTM that is told its place in the tree, and that can repeat what it wrote at a like place.

    `arities` has each symbol's: pass `grammar.arities`. Formulas reuse their letters and whole subtrees far
    more than a plain LSTM learns to, so each earlier symbol of the word competes in the softmax once more.

    The memory is the LSTM's state, and then a note on each step so far, the latest first.
    """

    def __init__(self, arities: Iterable[int] | Tensor, *, hidden: int = 384, dropout: float = 0.25) -> None:
        super().__init__()
        self.arities = torch.tensor([int(arity) for arity in arities])
        self.settings = {"arities": self.arities.tolist(), "hidden": hidden, "dropout": dropout}
        symbols, slots, width = len(self.arities), 1 + int(self.arities.sum()), max(16, hidden // 4)
        sizes = symbols + 1, slots, symbols + 1, MOST_MISSING + 1, LAST_POSITION // 4 + 1
        self.previous, self.slot, self.sibling, self.missing, self.position = tables = [
            nn.Embedding(size, width) for size in sizes
        ]
        self.around = nn.Linear(slots, width)
        for table in tables:
            nn.init.normal_(table.weight, std=0.4)
        self.lstm = nn.LSTM(2 * width, hidden, batch_first=True)
        self.mix = nn.Linear(hidden + 2 * width, hidden)
        self.output = nn.Linear(hidden, symbols)
        self.lookup = nn.Linear(hidden, 2 * KEY + CUES + LONGEST_ECHO + 1)
        self.copied = nn.Embedding(symbols + 1, KEY)
        nn.init.normal_(self.copied.weight, std=0.1)
        self.dropout = nn.Dropout(dropout)
        self.hidden = hidden

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 2 * self.hidden)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, steps = previous.shape
        *state, notes = memory.tensor_split([self.hidden, 2 * self.hidden], 1)
        notes = notes.reshape(batch, notes.shape[1] // (CUES + KEY), CUES + KEY).flip(1)
        history = torch.cat([notes[..., 0].long() + PAD, previous], 1)
        context = tree_context(history, steps, self.arities)
        position = (history != PAD).cumsum(1)[:, -steps:]
        place = (
            self.slot(context.slot)
            + self.sibling(context.sibling - PAD)
            + self.around(context.around.to(memory.dtype))
            + self.missing(context.missing.clamp(0, MOST_MISSING))
            + self.position(position.clamp(max=LAST_POSITION) // 4)
        )
        inputs = self.dropout(torch.cat([self.previous(previous - PAD), place], 2))
        features, state = self.lstm(inputs, [part[None].contiguous() for part in state])
        features = self.dropout(features)
        features = features + functional.gelu(self.mix(torch.cat([features, inputs], 2)))

        keys, queries, cue_weights = self.lookup(features).tensor_split([KEY, 2 * KEY], 2)
        cues = torch.stack([previous - PAD, context.slot, context.sibling - PAD], 2)
        notes = torch.cat([notes, torch.cat([cues.to(memory.dtype), keys], 2)], 1)
        logits = self._with_repeats(
            self.output(features), queries, cue_weights, notes, history, context.is_ancestor
        )
        return logits, torch.cat([state[0][0], state[1][0], notes.flip(1).flatten(1)], 1)

    @override
    def favour(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights - log_weights.logsumexp(0) + 5)  # so that repeats start rare

    def _with_repeats(
        self,
        logits: Tensor,
        queries: Tensor,
        cue_weights: Tensor,
        notes: Tensor,
        history: Tensor,
        is_ancestor: Tensor,
    ) -> Tensor:
        """Add to each symbol's odds those of the earlier steps at which it was chosen."""
        steps, length = logits.shape[1], history.shape[1]
        chosen = functional.pad(history[:, 1:], (0, 1), value=PAD)
        alike = notes[:, -steps:, None, :CUES].detach() == notes[:, None, :, :CUES].detach()
        # Whether the last two, three, … symbols are also those before the earlier step.
        runs = functional.pad(history, (LONGEST_ECHO, 0), value=PAD).unfold(1, LONGEST_ECHO + 1, 1).flip(2)
        echoes = (runs[:, -steps:, None] == runs[:, None]).cumprod(3, dtype=torch.uint8)[..., 1:]
        evidence = torch.cat([alike, echoes], 3).to(logits.dtype)
        scores = (
            queries @ (notes[..., CUES:] + self.copied(chosen - PAD)).mT / KEY**0.5
            + (evidence * (cue_weights[:, :, None, 1:] + 0.5)).sum(3)
            + cue_weights[..., :1]
        )
        is_earlier = torch.arange(length) < torch.arange(length - steps, length)[:, None]
        # A subtree that repeated itself while still open would never end.
        is_closed = ~functional.pad(is_ancestor[..., 1:], (0, 1))
        scores = scores.where(is_earlier & is_closed & (chosen != PAD)[:, None], -torch.inf)
        top = torch.maximum(logits.amax(2, keepdim=True), scores.amax(2, keepdim=True)).detach()
        targets = chosen.clamp(min=0)[:, None].expand_as(scores)
        return (logits - top).clamp(min=-60).exp().scatter_add(2, targets, (scores - top).exp()).log()
