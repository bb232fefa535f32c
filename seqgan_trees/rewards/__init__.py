"""From verdicts on whole trees to rewards for single choices."""

from seqgan_trees.rewards.aim import Aim, Reward
from seqgan_trees.rewards.base import RewardEstimator, Scorer
from seqgan_trees.rewards.monte_carlo import MonteCarloEstimator
from seqgan_trees.rewards.prefix import PrefixEstimator
from seqgan_trees.rewards.scoring import REWARDS, CriticScorer
from seqgan_trees.rewards.value import ValueEstimator

__all__ = [
    "REWARDS",
    "Aim",
    "CriticScorer",
    "MonteCarloEstimator",
    "PrefixEstimator",
    "Reward",
    "RewardEstimator",
    "Scorer",
    "ValueEstimator",
]
