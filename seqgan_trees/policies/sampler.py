"""Running a policy under a grammar. Sampling, rollouts and the loss share one loop, and so one mask."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.randomness import seeded


@dataclass(frozen=True)
class Episodes:
    """A batch of sampled words."""

    words: Tensor
    """(batch, max_length) ids, padded."""
    sampler: Sampler
    noise_seed: int
    """Replays the policy's own randomness, such as dropout, so that the loss sees the policy that sampled."""

    @property
    def chosen(self) -> Tensor:
        """(batch, max_length) bool: where the policy chose a symbol."""
        return self.words != PAD


class _Prefixes(NamedTuple):
    """Words under way, all equally long."""

    rows: Tensor
    previous: Tensor
    memory: Tensor
    state: Tensor

    def select(self, index: Tensor) -> _Prefixes:
        return _Prefixes(*(field[index] for field in self))


@dataclass(frozen=True)
class Sampler:
    """Draws words from a policy.

    If `constrained`, every word is a whole tree of at most `max_length` symbols. If not, as in the thesis,
    it is any `max_length` symbols: its tree may end before it does, or never.
    """

    grammar: Grammar
    max_length: int
    constrained: bool = True

    def __post_init__(self) -> None:
        if not self.grammar.allowed(self.grammar.start(1), self.max_length).any():
            raise ConfigError(f"no tree of the grammar fits in max_length={self.max_length}")

    @torch.no_grad()
    def sample(self, policy: Policy, count: int) -> Episodes:
        words, noise_seed = torch.full((count, self.max_length), PAD), int(torch.randint(2**62, ()))
        luck = torch.rand(words.shape)
        with seeded(noise_seed):
            for position, prefixes, logits in self._walk(policy, words):
                words[prefixes.rows, position] = _choose(logits, luck[prefixes.rows, position])
        return Episodes(words, self, noise_seed)

    def log_probabilities(self, policy: Policy, episodes: Episodes) -> Tensor:
        """Return the distribution that each symbol was drawn from as (batch, max_length, symbols), 0 at padding."""
        blank = torch.zeros(len(episodes.words), len(self.grammar.alphabet))
        columns = [blank] * self.max_length
        with seeded(episodes.noise_seed):
            for position, prefixes, logits in self._walk(policy, episodes.words):
                columns[position] = blank.to(logits.dtype).index_copy(0, prefixes.rows, logits.log_softmax(1))
        return torch.stack(columns, 1)

    @torch.no_grad()
    def rollouts(self, policy: Policy, words: Tensor, copies: int) -> Iterator[tuple[int, Tensor, Tensor]]:
        """Let `policy` complete each unfinished proper prefix of `words` (batch, max_length), `copies` times.

        Yield the prefixes' length, their rows, and the completions as (rows, copies, max_length).
        """
        for length, prefixes, _ in self._walk(policy, words, until_tree_ends=True):
            if length == 0:
                continue
            forks = prefixes.select(torch.arange(len(prefixes.rows)).repeat_interleave(copies))
            completions = words[forks.rows]
            completions[:, length:] = PAD
            forks = forks._replace(rows=torch.arange(len(completions)))
            for position, live, logits in self._walk(policy, completions, True, (length, forks)):
                completions[live.rows, position] = _choose(logits, torch.rand(len(logits)))
            yield length, prefixes.rows, completions.view(-1, copies, self.max_length)

    def _walk(
        self,
        policy: Policy,
        words: Tensor,
        until_tree_ends: bool = False,
        resume: tuple[int, _Prefixes] | None = None,
    ) -> Iterator[tuple[int, _Prefixes, Tensor]]:
        """Yield each position with the words that reach it and their masked logits.

        The symbols at that position are read afterwards, so the caller may choose them in between.
        """
        grammar, count = self.grammar, len(words)
        first, prefixes = resume or (
            0,
            _Prefixes(
                torch.arange(count), torch.full((count,), PAD), policy.start(count), grammar.start(count)
            ),
        )
        for position in range(first, self.max_length):
            if len(prefixes.rows) == 0:
                return
            logits, memory = policy(prefixes.previous, prefixes.memory)
            if logits.shape[1] != len(grammar.alphabet):
                raise ConfigError(
                    f"the policy rates {logits.shape[1]} symbols, but the grammar has {len(grammar.alphabet)}"
                )
            if self.constrained:
                logits = logits.where(grammar.allowed(prefixes.state, self.max_length - position), -torch.inf)
            yield position, prefixes, logits
            symbols = words[prefixes.rows, position]
            prefixes = _Prefixes(prefixes.rows, symbols, memory, grammar.advance(prefixes.state, symbols))
            if self.constrained or until_tree_ends:
                prefixes = prefixes.select(grammar.finished(prefixes.state).logical_not().nonzero()[:, 0])


def _choose(logits: Tensor, luck: Tensor) -> Tensor:
    """Invert each row's distribution function at `luck` in [0, 1). A masked symbol cannot come up."""
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    if total.isnan().any():
        raise RunError("the policy's logits are not finite; if it is training, lower policy_learning_rate")
    return torch.searchsorted(cumulative, (1 - luck[:, None]) * total)[:, 0]
