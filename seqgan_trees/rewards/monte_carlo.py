"""SeqGAN's estimate of Q."""

import copy
from typing import override

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import PAD
from seqgan_trees.policies import Episodes, Policy
from seqgan_trees.rewards.base import RewardEstimator, Scorer


class MonteCarloEstimator(RewardEstimator):
    """Rates a prefix by the mean reward of `rollouts` completions by the rollout policy.

    That is a copy of the policy, without dropout, from the last call of `update_policy`. A prefix whose
    tree is finished has only one picture, so it gets that picture's reward and no rollouts.

    With `share`, up to `rollouts` equal prefixes in a batch use the same completions. Each estimate keeps its
    distribution, and the batch still has at least one completion for every prefix.
    """

    def __init__(self, rollouts: int = 10, *, share: bool = True) -> None:
        if rollouts < 1:
            raise ConfigError(f"rollouts must be at least 1, not {rollouts}")
        self.rollouts, self.share = rollouts, share
        self.settings = {"rollouts": rollouts, "share": share}
        self.rollout_policy: Policy | None = None

    @override
    def require(self, score: Scorer, infilling: bool) -> None:
        if infilling:
            raise ConfigError("rollouts do not keep to partial trees, so infilling needs another estimator")

    @override
    def update_policy(self, policy: Policy) -> None:
        self.rollout_policy = copy.deepcopy(policy).eval()

    @override
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        if self.rollout_policy is None:
            raise ConfigError("the estimator has no rollout policy yet; call update_policy(policy) first")
        words = episodes.words
        leaders = _leaders(words, self.rollouts if self.share else 1)
        leads = leaders == torch.arange(len(words))[:, None]
        rows, positions, completions = episodes.sampler.rollouts(
            self.rollout_policy, words, leads, self.rollouts
        )
        whole = functional.pad(words, (0, completions.shape[2] - words.shape[1]), value=PAD)
        rewards = score(torch.cat([whole, completions.flatten(0, 1)]))
        values = rewards[: len(words), None].where(episodes.chosen, 0)
        values[rows, positions] = rewards[len(words) :].view(-1, self.rollouts).mean(1)
        return values.gather(0, leaders)


def _leaders(words: Tensor, group_size: int) -> Tensor:
    """Group the equal prefixes of (batch, length) words, and return for each the row of its group's first."""
    order = torch.from_numpy(np.lexsort(words.numpy().T[::-1]))
    ranks = torch.arange(len(words))[:, None]
    differs_from_previous = (words[order] != words[order.roll(1)]).cumsum(1) > 0
    run_starts = (ranks * differs_from_previous).cummax(0).values
    return order[ranks - (ranks - run_starts) % group_size][order.argsort()]
