"""The contract of a policy."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.runtime.state import Part

COST_OF_A_CALL = 300  # in symbols

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Is called like a policy, on (batch, 1) ids and a memory."""


class Policy(nn.Module, Part, ABC):
    """Rates every symbol as the next one of a word. The `Sampler` applies the grammar and makes the choice.

    Its memory is one tensor whose first axis is the batch, so that callers may select and repeat rows.
    Its last axis may grow from step to step, if zeros at the end mean nothing.
    All tensors that it takes and returns are on the device of its weights.
    """

    @abstractmethod
    def start(self, batch: int) -> Tensor:
        """Return the memory of `batch` empty words."""

    @abstractmethod
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Read (batch, steps) ids, of which a word's first is `PAD`.

        Return the (batch, steps, symbols) logits of the symbol after each, and the memory after the last.
        """

    @abstractmethod
    def set_output_bias(self, log_weights: Tensor) -> None:
        """Set the output's bias, so that an untrained policy picks symbols by these (symbols,) weights."""

    def stepper(self, batch: int) -> tuple[Step, Tensor]:
        """Return what steps along `batch` empty words, and its first memory.

        The caller may drop rows of a memory, but repeats none and never goes back to an earlier one.
        """
        return self, self.start(batch)

    def fit_canvas(self, words: Tensor, pictures: Tensor) -> None:
        """Before pretraining, learn what it can from (count, length) ids and their pictures."""

    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        """Return a copy of a policy for the `old` grammar that writes the `new` one, on the CPU."""
        if old.names != new.names:
            raise ConfigError(f"a {type(self).__name__} needs its own symbols, or a method for_grammar")
        return copy.deepcopy(self).cpu()

    def sequence_logits(self, words: Tensor) -> Tensor:
        """Return the logits before each symbol of (batch, length) ids, as (batch, length, symbols).

        They mean nothing at padding. Words of like length run together, so that little time goes to it.
        """
        lengths, parts = (words != PAD).sum(1), []
        order, padding = lengths.argsort(), int((words.shape[1] - lengths).sum())
        if padding < COST_OF_A_CALL or not words.is_cpu:
            logits: Tensor = self(functional.pad(words, (1, -1), value=PAD), self.start(len(words)))[0]
            return logits
        for rows in order.tensor_split(min(len(words), 1 + math.isqrt(padding // COST_OF_A_CALL))):
            length = int(lengths[rows].max())
            logits, _ = self(
                functional.pad(words[rows, : length - 1], (1, 0), value=PAD), self.start(len(rows))
            )
            parts.append(functional.pad(logits, (0, 0, 0, words.shape[1] - length)))
        return torch.cat(parts).index_select(0, order.argsort())
