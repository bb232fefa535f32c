"""The thesis's recurrent policy."""

from typing import Self, override

import torch
from torch import Tensor, nn

from seqgan_trees.grammar import Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.runtime.weights import matched, transferred


class GRUPolicy(Policy):
    """One-hot input, all zeros at the start, then GRU layers and a linear one.

    `symbols` is the alphabet's size. `rectified` puts the thesis's ReLU on the logits, which leaves a
    symbol no gradient once its logit is below zero.
    """

    def __init__(
        self,
        symbols: int,
        *,
        hidden: int = 32,
        layers: int = 2,
        dropout: float = 0.0,
        rectified: bool = False,
    ) -> None:
        super().__init__()
        self.settings = {
            "symbols": symbols,
            "hidden": hidden,
            "layers": layers,
            "dropout": dropout,
            "rectified": rectified,
        }
        self.rectified = rectified
        self.gru = nn.GRU(symbols, hidden, layers, dropout=dropout, batch_first=True)
        self.output = nn.Linear(hidden, symbols)

    @override
    def start(self, batch: int) -> Tensor:
        return self.output.weight.new_zeros(batch, self.gru.num_layers, self.gru.hidden_size)

    @override
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        one_hot = memory.new_zeros(*previous.shape, self.gru.input_size)
        one_hot.scatter_(2, previous.clamp(min=0)[..., None], (previous >= 0).to(memory.dtype)[..., None])
        features, memory = self.gru(one_hot, memory.transpose(0, 1).contiguous())
        logits = self.output(features)
        return logits.relu() if self.rectified else logits, memory.transpose(0, 1)

    @override
    def set_output_bias(self, log_weights: Tensor) -> None:
        with torch.no_grad():
            # Softmax ignores the shift, and the ReLU would flatten all that is negative.
            self.output.bias.copy_(log_weights - log_weights.min())

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        rows = matched(old.names, new.names)
        axes = {"gru.weight_ih_l0": (1, rows), "output.weight": (0, rows), "output.bias": (0, rows)}
        return transferred(self, self.from_settings(self.settings | {"symbols": len(rows)}), axes)
