"""SeqGAN's policy, for words that are plain sequences."""

from typing import Self, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.runtime.recurrent import LSTM
from seqgan_trees.runtime.weights import matched, transferred

LEVERAGE = 5  # so that the sharpness moves at a learning rate that leaves the many rare symbols in peace


class SequencePolicy(Policy):
    """An embedding, an LSTM and a linear layer. `symbols` is the alphabet's size, which may be thousands."""

    def __init__(self, symbols: int, *, hidden: int = 128, dropout: float = 0.4) -> None:
        super().__init__()
        self.settings = {"symbols": symbols, "hidden": hidden, "dropout": dropout}
        self.embedding, self.lstm = nn.Embedding(symbols + 1, hidden), LSTM(hidden, hidden)
        self.output = nn.Linear(hidden, symbols)
        self.dropout = nn.Dropout(dropout)
        self.sharpness = nn.Parameter(torch.zeros(()))  # one weight, which even a noisy reward can set
        nn.init.normal_(self.embedding.weight, std=0.1)

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, 2, self.lstm.hidden_size)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        state = [part[None].contiguous() for part in memory.unbind(1)]
        features, state = self.lstm(self.dropout(self.embedding(previous - PAD)), state)
        factor, output = (LEVERAGE * self.sharpness).exp(), self.output
        logits = functional.linear(factor * self.dropout(features), output.weight, factor * output.bias)
        return logits, torch.cat(state).transpose(0, 1)

    @override
    def set_output_bias(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            self.output.bias.copy_(log_weights)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        rows, inputs = matched(old.names, new.names), matched([None, *old.names], [None, *new.names])
        axes = {"embedding.weight": (0, inputs), "output.weight": (0, rows), "output.bias": (0, rows)}
        return transferred(self, self.from_settings(self.settings | {"symbols": len(rows)}), axes)
