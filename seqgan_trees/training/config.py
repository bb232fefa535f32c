"""The trainer's settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from seqgan_trees.errors import ConfigError

MOST = 1_000_000  # of anything that a setting counts


@dataclass(frozen=True, kw_only=True)
class Config:
    """Letters in brackets are the thesis's names, from Algorithm 8.1."""

    max_length: int | None = None
    """The most symbols in a word (T). By default it follows from the grammar and the canvas."""
    constrained: bool = True
    """Mask symbols so that every word is a whole tree. The thesis does not."""
    held_out: float = 0.05
    """The share of the examples, up to 1,000, that only stop pretraining and choose the best policy."""
    keep: Literal["best", "last"] = "best"
    """Which policy of the game a run keeps. With `held_out` at 0, it is the last."""
    patience: int = 96
    """After a warm start, the fewest rounds with no gain on the held-out examples that end the game."""

    warm_start: bool = True
    """Fit the policy to the trees behind the pictures first: to their sources, or else to their readings."""
    reader: Literal["auto", "search", "network"] = "auto"
    """How pictures are read. By default a short trial decides; the network is a `StripReader`."""
    reading_share: float = 0.65
    """The most of the budget that goes to the reader."""
    pretraining_share: float = 0.6
    """The most of what is left for maximum likelihood. The game gets the rest; with 1 it is not played."""
    tuning_pull: float = 0.1
    """`pull` after a warm start."""
    tuning_learning_rate: float = 0.001
    """`policy_learning_rate` after a warm start."""

    rounds: int = 12
    """Times in one iteration that the policy and then the critic take their steps."""
    batch_size: int = 192
    """Words in one policy step."""
    policy_steps: int = 1
    """Policy steps in one round (g)."""
    policy_learning_rate: float = 0.003
    dropout: bool = False
    """Leave the policy's dropout on while it plays, as the thesis does."""
    objective: Literal["reinforce", "maligan", "dpg", "ddo"] = "reinforce"
    """What weighs each choice: its Q, its share of the batch's D / (1 - D), or its whole tree's share.
    With `ddo` the policy is its own critic, and needs the real trees."""
    infilling: float = 0.0
    """Above 0, as in MaskGAN, the policy fills real trees, whose subtrees are hidden with this chance."""
    reward: Literal["probability", "penalty", "log_odds", "constant"] = "log_odds"
    """What a tree earns, if D is the critic's belief that it is real: D, -(1 - D), log(D / (1 - D)) or 1."""
    reward_weight: float = 3.0
    """What one standard deviation of the trainer's `reward` adds to that."""
    oversize_cost: float = 6.0
    """Taken off the reward of a tree that is drawn higher or wider than the real ones."""
    baseline: float | Literal["mean"] = "mean"
    """Taken off every Q, after the estimator's own: a constant, or the other words' mean at that position."""
    entropy_bonus: float = 0.03
    """Reward for each bit of entropy at each position (β). After a warm start there is none."""
    pull: float = 0.03
    """The KL coefficient toward the policy that entered the game. It keeps rare symbols alive."""
    momentum: tuple[float, float] = (0.5, 0.99)
    """Adam's two decay rates, for both players. With its usual ones they overshoot each other."""
    frequencies: Mapping[str, float] | None = None
    """Positive weights of all symbols, by name, that the policy's output bias starts from."""
    update_each_position: bool = False
    """Update the policy after each position of a batch, not once for its whole words."""
    critic_head_start: int = 0
    """Critic steps before the policy's first, as in Algorithm 4.2."""
    critic_steps: int = 1
    """Critic steps in one round (d), each on newly drawn pictures."""
    critic_epochs: int = 1
    """Passes over one critic step's pictures (k)."""
    critic_samples: int = 96
    """Generated pictures in a critic step, and as many real ones."""
    critic_growth: int = 0
    """Added to `critic_samples` every `critic_growth_interval` iterations."""
    critic_growth_interval: int = 20
    critic_reset: bool = False
    """Start the critic and its optimiser afresh before each critic step."""
    critic_batch_size: int = 192
    critic_learning_rate: float = 0.003

    render_timeout: float = 120
    """The seconds after which one call of the renderer counts as hung."""

    def __post_init__(self) -> None:
        for name, kind in Config.__annotations__.items():
            object.__setattr__(self, name, value := _plain(getattr(self, name)))
            self._require(
                name,
                isinstance(value, bool) == (kind is bool),
                "true or false" if kind is bool else "no truth value",
            )
        self._require("frequencies", isinstance(self.frequencies, Mapping | None), "weights by name")
        self._require(
            "render_timeout",
            _is_number(self.render_timeout) and 0 < self.render_timeout < 1e8,
            "a positive number",
        )
        counts = (
            "patience rounds batch_size policy_steps critic_steps critic_epochs "
            "critic_samples critic_growth_interval critic_batch_size"
        )
        for name in counts.split() + ["max_length"] * (self.max_length is not None):
            self._require(
                name,
                isinstance(value := getattr(self, name), int) and 0 < value <= MOST,
                f"a positive integer up to {MOST:,}",
            )
        for name in ("critic_growth", "critic_head_start"):
            self._require(
                name, isinstance(value := getattr(self, name), int) and value >= 0, "an integer from 0"
            )
        for name in (
            "policy_learning_rate",
            "tuning_learning_rate",
            "critic_learning_rate",
            "entropy_bonus",
            "pull",
            "reward_weight",
            "oversize_cost",
            "tuning_pull",
        ):
            self._require(name, _is_number(value := getattr(self, name)) and value >= 0, "a number from 0")
        for name in ("reading_share", "pretraining_share"):
            self._require(
                name, _is_number(value := getattr(self, name)) and 0 < value <= 1, "above 0, up to 1"
            )
        self._require("held_out", _is_number(self.held_out) and 0 <= self.held_out <= 0.5, "from 0 to 0.5")
        is_pair = isinstance(self.momentum, tuple | list) and len(self.momentum) == 2
        self._require(
            "momentum",
            is_pair and all(_is_number(rate) and 0 <= rate < 1 for rate in self.momentum),
            "two rates below 1",
        )
        object.__setattr__(self, "momentum", tuple(map(float, self.momentum)))  # Adam takes no integer
        self._require("constrained", self.constrained or not self.warm_start, "True for a warm start")
        for name in ("reward", "keep", "reader", "objective"):
            options = get_args(Config.__annotations__[name])
            self._require(name, getattr(self, name) in options, f"one of {', '.join(options)}")
        has_odds = self.objective not in ("maligan", "dpg") or self.reward in ("log_odds", "constant")
        self._require("reward", has_odds, f"log_odds for the {self.objective} objective")
        self._require("infilling", _is_number(self.infilling) and 0 <= self.infilling <= 1, "from 0 to 1")
        self._require(
            "infilling",
            not self.infilling or (self.constrained and not self.dropout),
            "0 with dropout or without masks",
        )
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


def _plain(value: object) -> object:
    """Turn NumPy's numbers into Python's, which a run can save."""
    if isinstance(value, Mapping):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
