"""The trainer's settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from seqgan_trees.errors import ConfigError
from seqgan_trees.rewards import REWARDS


@dataclass(frozen=True, kw_only=True)
class Config:
    """Letters in brackets are the thesis's names, from Algorithm 8.1."""

    max_length: int = 20
    """The most symbols in a word (T)."""
    constrained: bool = True
    """Mask symbols so that every word is a whole tree. The thesis does not."""
    batch_size: int = 192
    """Words in one policy step."""
    policy_steps: int = 2
    """Policy steps in one iteration (g)."""
    policy_learning_rate: float = 0.01
    reward: Literal["probability", "penalty", "log_odds"] = "log_odds"
    """What a tree earns, if D is the critic's belief that it is real: D, -(1 - D) or log(D / (1 - D))."""
    baseline: float | Literal["mean"] = "mean"
    """Taken off every Q: a constant, or the mean of the batch's other words at that position."""
    entropy_bonus: float = 0.05
    """Reward for each bit of entropy at each position (β)."""
    frequencies: Mapping[str, float] | None = None
    """Positive weights of all symbols, by name, that the policy's output bias starts from."""
    update_each_position: bool = False
    """Update the policy after each position of a batch, not once for its whole words."""
    critic_steps: int = 1
    """Critic steps in one iteration (d), each on newly drawn pictures."""
    critic_epochs: int = 1
    """Passes over one critic step's pictures (k)."""
    critic_samples: int = 384
    """Generated pictures in a critic step, and as many real ones."""
    critic_growth: int = 0
    """Added to `critic_samples` every `critic_growth_interval` iterations."""
    critic_growth_interval: int = 20
    critic_reset: bool = False
    """Start the critic and its optimiser afresh before each critic step."""
    critic_batch_size: int = 192
    critic_learning_rate: float = 0.001

    def __post_init__(self) -> None:
        counts = (
            "max_length batch_size policy_steps critic_steps critic_epochs "
            "critic_samples critic_growth_interval critic_batch_size"
        )
        for name in counts.split():
            self._require(
                name, isinstance(value := getattr(self, name), int) and value > 0, "a positive integer"
            )
        self._require(
            "critic_growth",
            isinstance(self.critic_growth, int) and self.critic_growth >= 0,
            "an integer from 0",
        )
        for name in ("policy_learning_rate", "critic_learning_rate", "entropy_bonus"):
            self._require(name, _is_number(value := getattr(self, name)) and value >= 0, "a number from 0")
        self._require("reward", self.reward in REWARDS, f"one of {', '.join(REWARDS)}")
        self._require("baseline", self.baseline == "mean" or _is_number(self.baseline), "a number or 'mean'")
        for name, weight in (self.frequencies or {}).items():
            if not (_is_number(weight) and weight > 0):
                raise ConfigError(f"frequencies must be positive, but that of '{name}' is {weight!r}")

    def critic_samples_at(self, iteration: int) -> int:
        """Return the pictures a side in this iteration, counted from 1."""
        return self.critic_samples + (iteration - 1) // self.critic_growth_interval * self.critic_growth

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise ConfigError(f"{name} must be {wanted}, not {getattr(self, name)!r}")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
