"""REGS: a reward for every generation step (Li et al. 2017)."""

from typing import override

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import ConfigError
from seqgan_trees.policies import Episodes, Policy
from seqgan_trees.rewards.base import RewardEstimator, Scorer
from seqgan_trees.rewards.scoring import CriticScorer


class PrefixEstimator(RewardEstimator):
    """Takes the critic's own score of a prefix for Q, and that of the prefix before for the baseline.

    It needs a critic that scores prefixes, such as `SequenceCritic`, and neither rollouts nor training.
    """

    @override
    def require(self, score: Scorer, infilling: bool) -> None:
        _critics(score).prefixes(torch.zeros(1, 1, dtype=torch.int64))

    @override
    def update_policy(self, policy: Policy) -> None:
        """The critic follows the policy."""

    @override
    def baseline(self, episodes: Episodes, score: Scorer) -> Tensor:
        return functional.pad(_critics(score).prefixes(episodes.words), (1, -1)) * episodes.chosen

    @override
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        scorer, words = _critics(score), episodes.words
        return (scorer.prefixes(words) - scorer.costs(words)[:, None]) * episodes.chosen


def _critics(score: Scorer) -> CriticScorer:
    if not isinstance(score, CriticScorer):
        raise ConfigError("PrefixEstimator needs a CriticScorer, whose critic scores prefixes")
    return score
