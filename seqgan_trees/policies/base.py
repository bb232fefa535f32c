"""The contract of a policy."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Policy(nn.Module, ABC):
    """Rates every symbol as the next one of a word. The `Sampler` applies the grammar and makes the choice.

    Its memory is one tensor whose first axis is the batch, so that callers may select and repeat rows.
    """

    @abstractmethod
    def start(self, batch: int) -> Tensor:
        """Return the memory of `batch` empty words."""

    @abstractmethod
    def forward(self, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Read `previous` (batch,) ids, `PAD` at the start. Return (batch, symbols) logits and new memory."""

    @abstractmethod
    def favour(self, log_weights: Tensor) -> None:
        """Set the output's bias, so that an untrained policy picks symbols by these (symbols,) weights."""
