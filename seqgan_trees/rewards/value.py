"""The learned Q that the thesis proposes."""

from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import PAD
from seqgan_trees.policies import Episodes, Policy
from seqgan_trees.rewards.base import RewardEstimator, Scorer
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.optimiser import descend
from seqgan_trees.runtime.recurrent import LSTM


class ValueEstimator(RewardEstimator):
    """Rates a prefix by a network that learns to predict the reward, at the cost of one picture a word.

    `symbols` is the alphabet's size. Q is the λ-return with λ = `td_lambda`: at 0 it is the network's value
    of the prefix with the symbol, and at 1 the word's own reward, which is unbiased and noisy.
    """

    def __init__(self, symbols: int, *, td_lambda: float = 0.8, learning_rate: float = 0.005) -> None:
        if not 0 <= td_lambda <= 1:
            raise ConfigError(f"td_lambda must lie between 0 and 1, not {td_lambda}")
        self.td_lambda, self.network = float(td_lambda), _Values(symbols)
        self.settings = {"symbols": symbols, "td_lambda": self.td_lambda, "learning_rate": learning_rate}
        self.optimiser = torch.optim.Adam(self.network.parameters(), learning_rate, betas=(0.8, 0.95))
        self._spread = 1.0  # of the rewards lately; the network works in units of it

    @override
    def update_policy(self, policy: Policy) -> None:
        """The network follows the policy through the episodes that it learns from."""
        self.network.to(device_of(policy))

    @override
    @torch.no_grad()
    def baseline(self, episodes: Episodes, score: Scorer) -> Tensor:
        values: Tensor = self.network(episodes.words)
        return self._spread * values.cpu() * episodes.chosen

    @override
    def estimate(self, episodes: Episodes, score: Scorer) -> Tensor:
        rewards, chosen = score(episodes.words)[:, None], episodes.chosen
        with torch.enable_grad():
            values = self._spread * self.network(episodes.words).cpu()
            # The critic's level drifts. A value that lagged behind it would pay words to end, or to go on.
            values = values + ranks.joined((rewards - values.detach())[chosen]).mean()
            errors = (values - rewards)[chosen] / self._spread
            descend(self.optimiser, errors.square().sum() / ranks.mean(len(errors)), "estimator")
        self._spread = 0.8 * self._spread + 0.2 * max(float(ranks.joined(rewards).std(correction=0)), 1e-3)
        known = torch.cat([values.detach().where(chosen, rewards), rewards], 1)
        ahead = torch.arange(chosen.shape[1])[:, None] - torch.arange(chosen.shape[1])
        return (known[:, :-1] + known.diff(dim=1) @ (self.td_lambda ** ahead.clamp(min=0)).tril()) * chosen


class _Values(nn.Module):
    """Each symbol adds its own share to the value, as each part of a picture does to its score."""

    def __init__(self, symbols: int, hidden: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, hidden)
        self.lstm = LSTM(hidden, hidden)
        self.gain = nn.Linear(2 * hidden, 1)
        nn.init.zeros_(self.gain.weight)

    def forward(self, words: Tensor) -> Tensor:
        """Return the value before each symbol of (batch, length) ids."""
        words = words.to(device_of(self))
        inputs = self.embedding(functional.pad(words[:, :-1] - PAD, (1, 0)))
        gains: Tensor = self.gain(torch.cat([inputs, self.lstm(inputs)[0]], 2))[..., 0]
        return gains.cumsum(1) / 2
