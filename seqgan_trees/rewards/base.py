"""The contract of a reward estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from seqgan_trees.policies import Episodes, Policy

Scorer = Callable[[Tensor], Tensor]
"""Maps (batch, length) ids to their trees' (batch,) rewards."""


class RewardEstimator(ABC):
    """Spreads the critic's verdict on whole trees over the choices that built them."""

    def require(self, score: Scorer, infilling: bool) -> None:  # noqa: B027
        """Raise `ConfigError` now if it could not work with this scorer, or on filled partial trees."""

    @abstractmethod
    def follow(self, policy: Policy) -> None:
        """Take note of the policy as it is now: before the first estimate, and after each iteration."""

    @abstractmethod
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        """Return Q(prefix, symbol) as (batch, length), zero after a word's last symbol."""

    def expect(self, episodes: Episodes, score: Scorer) -> Tensor:
        """Return a baseline (batch, length) that depends on each symbol's prefix alone, and so adds no bias.

        It is asked for before `estimate` sees the episodes.
        """
        return torch.zeros(episodes.words.shape)
