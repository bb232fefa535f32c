"""The contract of a `RewardEstimator`."""

from typing import override

import torch
from torch import Tensor

from seqgan_trees.checks.probes import call, require, tensor
from seqgan_trees.critics import Critic
from seqgan_trees.grammar import PAD, ArityGrammar, Grammar, Symbol
from seqgan_trees.policies import Sampler, SequencePolicy
from seqgan_trees.rewards import REWARDS, CriticScorer, RewardEstimator

STEPS, BATCH = 20, 64


class _Counter(Critic):
    """Likes long words."""

    reads_words = True

    @override
    def forward(self, images: Tensor) -> Tensor:
        return self.prefixes(images)[:, -1]

    def prefixes(self, words: Tensor) -> Tensor:
        return (words != PAD).cumsum(1) / 2


def check_estimator(estimator: RewardEstimator, grammar: Grammar | None) -> None:
    grammar = grammar or ArityGrammar([Symbol("leaf", 0), Symbol("pair", 2)])
    sampler = Sampler(grammar, grammar.smallest + 6)
    policy = SequencePolicy(len(grammar.alphabet), hidden=1).eval()
    score = CriticScorer(grammar, None, _Counter(), REWARDS["log_odds"])
    call("update_policy", estimator.update_policy, policy)
    for _ in range(STEPS):  # for those that learn
        episodes = sampler.sample(policy, BATCH).trimmed()
        words, shape = episodes.words.clone(), tuple(episodes.words.shape)
        expected = tensor(
            "baseline", call("baseline", estimator.baseline, episodes, score), shape, torch.float32
        )
        values = tensor(
            "estimate", call("estimate", estimator.estimate, episodes, score), shape, torch.float32
        )
        require(words.equal(episodes.words), "it changes episodes.words in place; clone them first")
    for name, result in {"estimate": values, "baseline": expected}.items():
        require(not result.requires_grad, f"{name} must be a constant to the policy's loss; detach it")
        require(
            not result[words == PAD].any(),
            f"{name} must be 0 after a word's end; multiply by episodes.chosen",
        )
    require(
        expected[:, 0].max() - expected[:, 0].min() < 1e-4,
        "baseline must depend only on the symbols before each position, or it biases the gradient",
    )
    rewards, last = score(words), values.gather(1, episodes.chosen.sum(1, keepdim=True) - 1)[:, 0]
    require(
        (last - rewards).abs().mean() <= 0.5 * rewards.std() + 0.01,
        "Q of a word's last symbol must be the word's reward, score(episodes.words)",
    )
