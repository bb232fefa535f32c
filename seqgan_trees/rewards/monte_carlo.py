"""SeqGAN's estimate of Q."""

import copy

import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import ConfigError
from seqgan_trees.policies import Episodes, Policy
from seqgan_trees.rewards.base import RewardEstimator, Scorer


class MonteCarloEstimator(RewardEstimator):
    """Rates a prefix by the mean reward of `rollouts` completions by the rollout policy.

    That is a copy of the policy, without dropout, from the last call of `follow`. A prefix whose tree is
    finished has only one picture, so it gets that picture's reward and no rollouts.
    """

    def __init__(self, rollouts: int = 10) -> None:
        if rollouts < 1:
            raise ConfigError(f"rollouts must be at least 1, not {rollouts}")
        self.rollouts = rollouts
        self.rollout_policy: Policy | None = None

    @override
    def follow(self, policy: Policy) -> None:
        self.rollout_policy = copy.deepcopy(policy).eval()

    @override
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        if self.rollout_policy is None:
            raise ConfigError("the estimator has no rollout policy yet; call follow(policy) first")
        words = episodes.words
        branches = list(episodes.sampler.rollouts(self.rollout_policy, words, self.rollouts))
        # One call, so that the scorer sees all the equal trees together.
        batches = [words, *(completions.flatten(0, 1) for _, _, completions in branches)]
        own, *rolled_out = score(torch.cat(batches)).split([len(batch) for batch in batches])
        values = own[:, None].where(episodes.chosen, 0)
        for (length, rows, _), rewards in zip(branches, rolled_out, strict=True):
            values[rows, length - 1] = rewards.view(-1, self.rollouts).mean(1)
        return values
