"""The contract of a reward estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from seqgan_trees.policies import Episodes, Policy
from seqgan_trees.runtime.state import Part, Stateful

Scorer = Callable[[Tensor], Tensor]
"""Maps (batch, length) ids to their trees' (batch,) rewards."""


class RewardEstimator(Part, Stateful, ABC):
    """Spreads the critic's verdict on whole trees over the choices that built them.

    It takes and returns tensors on the host.
    A checkpoint holds its attributes that are tensors, numbers, modules or optimisers, but for its settings.
    """

    def require(self, score: Scorer, infilling: bool) -> None:
        """Raise `ConfigError` now if it could not work with this scorer, or on filled partial trees."""

    @abstractmethod
    def update_policy(self, policy: Policy) -> None:
        """Take note of the policy as it is now: before the first estimate, and after each iteration."""

    @abstractmethod
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        """Return Q(prefix, symbol) as (batch, length), zero after a word's last symbol."""

    def baseline(self, episodes: Episodes, score: Scorer) -> Tensor:
        """Return a baseline (batch, length) that depends on each symbol's prefix alone, and so adds no bias.

        It is asked for before `estimate` sees the episodes.
        """
        return torch.zeros(episodes.words.shape)

    @property
    def SAVED(self) -> tuple[str, ...]:  # type: ignore[override]
        kinds = Tensor | int | float | torch.nn.Module | torch.optim.Optimizer
        names = (name for name, value in vars(self).items() if isinstance(value, kinds))
        return tuple(name for name in names if name not in self.settings)
