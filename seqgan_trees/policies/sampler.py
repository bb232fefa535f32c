"""Running a policy under a grammar. Sampling, rollouts and the loss share one loop, and so one mask."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.randomness import seeded

ROLLOUTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Episodes:
    """A batch of sampled words."""

    words: Tensor
    """(batch, length) ids, padded."""
    sampler: Sampler
    noise_seed: int | None = None
    """If the policy sampled in training mode, this replays its dropout, so that the loss sees that policy."""
    limits: Tensor | None = None
    """For filled partial trees, (batch, length): `max_length` as each choice saw it, and 0 where given."""

    @property
    def chosen(self) -> Tensor:
        """(batch, length) bool: where there is a symbol, even a given one."""
        return self.words != PAD

    @property
    def free(self) -> Tensor:
        """(batch, length) bool: where the symbol was the policy's own choice."""
        return self.chosen if self.limits is None else self.limits > 0

    def trimmed(self) -> Episodes:
        """Return them without the columns that hold only padding."""
        length = int(self.chosen.sum(1).max())
        limits = None if self.limits is None else self.limits[:, :length]
        return replace(self, words=self.words[:, :length], limits=limits)


class _Prefixes(NamedTuple):
    """Words under way: where each one's next symbol goes, and what the policy and the grammar know of it."""

    rows: Tensor
    positions: Tensor
    previous: Tensor
    memory: Tensor
    state: Tensor

    def select(self, index: Tensor) -> _Prefixes:
        return _Prefixes(*(field.index_select(0, index) for field in self))


@dataclass(frozen=True)
class Sampler:
    """Draws words from a policy.

    If `constrained`, every word is a whole tree of at most `max_length` symbols. If not, as in the thesis,
    it is any `max_length` symbols: its tree may end before it does, or never.
    """

    grammar: Grammar
    max_length: int
    constrained: bool = True
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.temperature < torch.inf:
            raise ConfigError(f"the temperature must be a positive number, not {self.temperature}")
        self.grammar.require_fit(self.max_length)

    @torch.no_grad()
    def sample(self, policy: Policy, count: int) -> Episodes:
        words, noise_seed = torch.full((count, self.max_length), PAD), int(torch.randint(2**62, ()))
        luck = torch.rand(words.shape)
        with seeded(noise_seed):
            for at, logits in self.walk(policy, words):
                words[at.rows, at.positions] = choose(logits, luck[at.rows, at.positions])
        return Episodes(words, self, noise_seed if policy.training else None)

    def log_probabilities(self, policy: Policy, episodes: Episodes) -> Tensor:
        """Return the distribution behind each symbol as (batch, length, symbols), and 0 where not `free`."""
        words, free = episodes.words, episodes.free[..., None]
        if episodes.noise_seed is None:  # nothing to replay, so all steps run at once
            logits = self._tempered(policy.along(words))
            if self.constrained:
                limits = self.max_length if episodes.limits is None else episodes.limits
                logits = masked(logits, self.grammar.masks(words, limits) | ~free)
            return logits.log_softmax(2) if free.all() else logits.log_softmax(2).where(free, 0)
        with seeded(episodes.noise_seed):
            steps = list(self.walk(policy, words))
        places = torch.cat([at.rows for at, _ in steps]), torch.cat([at.positions for at, _ in steps])
        distributions = torch.cat([logits for _, logits in steps]).log_softmax(1)
        return distributions.new_zeros(*words.shape, distributions.shape[1]).index_put(places, distributions)

    @torch.no_grad()
    def rollouts(
        self, policy: Policy, words: Tensor, wanted: Tensor, copies: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Let `policy` complete prefixes of `words` (batch, length), `copies` times each.

        `wanted` marks the last symbols of those prefixes. Any that leaves no choice is passed over.
        Return the others' rows and last positions, both (prefixes,), and the completions
        as (prefixes, copies, max_length).
        """
        words = functional.pad(words, (0, self.max_length - words.shape[1]), value=PAD)
        steps = [at for at, _ in self._walk(policy, words, self._start(policy, len(words)), True)]
        every = _Prefixes(*map(_joined, zip(*steps, strict=True)))
        chosen = ((every.positions > 0) & wanted[every.rows, every.positions - 1]).nonzero()[:, 0]
        batches = []
        for index in torch.split(chosen.repeat_interleave(copies), ROLLOUTS_AT_ONCE):
            forks = every.select(index)
            completions = words[forks.rows].where(
                torch.arange(self.max_length) < forks.positions[:, None], PAD
            )
            for at, logits in self._walk(
                policy, completions, forks._replace(rows=torch.arange(len(index))), True
            ):
                completions[at.rows, at.positions] = choose(logits, torch.rand(len(logits)))
            batches.append(completions)
        return (
            every.rows[chosen],
            every.positions[chosen] - 1,
            torch.cat(batches).view(-1, copies, self.max_length),
        )

    def walk(self, policy: Policy, words: Tensor) -> Iterator[tuple[_Prefixes, Tensor]]:
        """Step along (batch, max_length) `words`, yielding those under way and their next masked logits.

        The next symbols are read afterwards, so the caller may choose them in between.
        """
        return self._walk(policy, words, self._start(policy, len(words)), self.constrained)

    def _tempered(self, logits: Tensor) -> Tensor:
        return logits if self.temperature == 1 else logits / self.temperature

    def _start(self, policy: Policy, count: int) -> _Prefixes:
        rows = torch.arange(count)
        nothing = torch.zeros_like(rows), torch.full_like(rows, PAD)
        return _Prefixes(rows, *nothing, policy.start(count), self.grammar.start(count))

    def _walk(
        self, policy: Policy, words: Tensor, at: _Prefixes, stop_with_tree: bool
    ) -> Iterator[tuple[_Prefixes, Tensor]]:
        grammar = self.grammar
        while len(at.rows):
            logits, memory = policy(at.previous[:, None], at.memory)
            logits = self._tempered(logits[:, 0])
            if logits.shape[1] != len(grammar.alphabet):
                raise ConfigError(
                    f"the policy rates {logits.shape[1]} symbols, but the grammar has {len(grammar.alphabet)}"
                )
            if self.constrained:
                logits = masked(logits, grammar.allowed(at.state, self.max_length - at.positions))
            yield at, logits
            symbols = words[at.rows, at.positions]
            at = _Prefixes(at.rows, at.positions + 1, symbols, memory, grammar.advance(at.state, symbols))
            goes_on = at.positions < self.max_length
            if stop_with_tree:
                goes_on &= ~grammar.finished(at.state)
            if not goes_on.all():
                at = at.select(goes_on.nonzero()[:, 0])


def _joined(batches: tuple[Tensor, ...]) -> Tensor:
    """Concatenate batches whose last axis may have grown from one to the next."""
    if batches[0].ndim == 1:
        return torch.cat(batches)
    widest = max(batch.shape[-1] for batch in batches)
    return torch.cat([functional.pad(batch, (0, widest - batch.shape[-1])) for batch in batches])


def masked(logits: Tensor, allowed: Tensor) -> Tensor:
    """Set what is not allowed to -inf. Adding 1 - 1 / allowed is several times as fast as `where`."""
    return logits + allowed.view(torch.uint8).to(logits.dtype).reciprocal_().neg_().add_(1)


def choose(logits: Tensor, luck: Tensor) -> Tensor:
    """Invert each row's distribution function at `luck` in [0, 1). A masked symbol cannot come up."""
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    if total.isnan().any():
        raise RunError("the policy's logits are not finite; if it is training, lower policy_learning_rate")
    return torch.searchsorted(cumulative, (1 - luck[:, None]) * total)[:, 0]
