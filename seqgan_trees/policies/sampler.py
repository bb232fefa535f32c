"""Running a policy under a grammar. Sampling, rollouts and the loss share one loop, and so one mask."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import ConfigError, GrammarError, RunError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.grammar.restricted import Restricted
from seqgan_trees.policies.base import Policy, Step
from seqgan_trees.runtime.devices import device_of, without_cudnn
from seqgan_trees.runtime.randomness import seeded

ROLLOUTS_AT_ONCE, SCORED_AT_ONCE = 4096, 128
MEMORY_AT_ONCE = 2**23  # numbers in the memories from which rollouts start together
STILL_LIVE = 0.9  # of a batch, before the rest are dropped; the CPU compiles its LSTM for each new size
UNWATCHED_STEPS = 16  # that a GPU takes before the host asks which words have ended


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

    @property
    def length(self) -> int:
        """The number of symbols in the longest word."""
        return int(self.chosen.sum(1).max())

    def trimmed(self, length: int | None = None) -> Episodes:
        """Return them without the columns that hold only padding, or from this `length` on."""
        length = length or self.length
        limits = None if self.limits is None else self.limits[:, :length]
        return replace(self, words=self.words[:, :length], limits=limits)


class _Prefixes(NamedTuple):
    """Words under way: where each one's next symbol goes, and what the policy and the grammar know of it."""

    rows: Tensor
    positions: Tensor
    previous: Tensor
    memory: Tensor
    state: Tensor
    is_live: Tensor
    """A word that has ended stays at its last position until it is dropped, and its logits mean nothing."""

    def write(self, words: Tensor, symbols: Tensor) -> None:
        """Put (rows,) values in their places in (batch, length)."""
        words[self.rows, self.positions] = symbols.where(self.is_live, words[self.rows, self.positions])

    def select(self, index: Tensor) -> _Prefixes:
        return _Prefixes(*(field.index_select(0, index) for field in self))


@dataclass(frozen=True)
class Sampler:
    """Draws words from a policy.

    If `constrained`, every word is a whole tree of at most `max_length` symbols. If not, as in the thesis,
    it is any `max_length` symbols: its tree may end before it does, or never. The masks also leave out the
    symbols that `forbid` names.

    It works on the policy's device, and takes and returns words on the host.
    """

    grammar: Grammar
    max_length: int
    constrained: bool = True
    temperature: float = 1.0
    forbid: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if not 0 < self.temperature < torch.inf:
            raise ConfigError(f"the temperature must be a positive number, not {self.temperature}")
        if self.forbid and not self.constrained:
            raise ConfigError("symbols are forbidden through the masks, so the sampler must be constrained")
        self.rules.require_fit(self.max_length)

    @cached_property
    def rules(self) -> Grammar:
        """What makes the masks."""
        return Restricted(self.grammar, self.forbid) if self.forbid else self.grammar

    @torch.no_grad()
    def sample(self, policy: Policy, count: int, generator: torch.Generator | None = None) -> Episodes:
        """Draw with `generator`, or with torch's global one. Only a policy's dropout needs the global one."""
        device, noise_seed = device_of(policy), int(torch.randint(2**62, (), generator=generator))
        words = torch.full((count, self.max_length), PAD, device=device)
        noise = torch.rand(words.shape, generator=generator).to(device)
        with seeded(noise_seed, device=device) if policy.training else nullcontext():
            for at, logits in self.walk(policy, words):
                at.write(words, choose(logits, noise[at.rows, at.positions]))
        return Episodes(words.cpu(), self, noise_seed if policy.training else None)

    def log_probabilities(self, policy: Policy, episodes: Episodes) -> Tensor:
        """Return the distribution behind each symbol as (batch, length, symbols), and 0 where not `free`."""
        words, free = (part.to(device_of(policy)) for part in (episodes.words, episodes.free[..., None]))
        if episodes.noise_seed is None:  # nothing to replay, so all steps run at once
            with without_cudnn(policy):
                logits = self._tempered(policy.sequence_logits(words))
            if self.constrained:
                limits = self.max_length if episodes.limits is None else episodes.limits
                logits = masked(logits, self.rules.masks(words, limits) | ~free)
            return logits.log_softmax(2) if episodes.free.all() else logits.log_softmax(2).where(free, 0)
        with seeded(episodes.noise_seed, device=words.device):
            steps = [(at.rows, at.positions, at.is_live, logits) for at, logits in self.walk(policy, words)]
        rows, positions, is_live, logits = map(torch.cat, zip(*steps, strict=True))
        distributions = logits.new_zeros(*words.shape, logits.shape[1])
        return distributions.index_put((rows[is_live], positions[is_live]), logits[is_live].log_softmax(1))

    @torch.no_grad()
    def log_likelihoods(self, policy: Policy, words: Tensor) -> Tensor:
        """Return the (count,) log-probabilities of sampling these (count, length) ids, without dropout."""
        totals = []
        for part in words.split(SCORED_AT_ONCE):
            episodes = Episodes(part, self).trimmed()
            distributions = self.log_probabilities(policy.eval(), episodes).cpu()
            totals.append(distributions.gather(2, episodes.words.clamp(min=0)[..., None]).sum((1, 2)))
        return torch.cat(totals)

    @torch.no_grad()
    def rollouts(
        self, policy: Policy, words: Tensor, wanted: Tensor, copies: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Let `policy` complete prefixes of `words` (batch, length), `copies` times each.

        `wanted` marks the last symbols of those prefixes. Any that leaves no choice is passed over.
        Return the others' rows and last positions, both (prefixes,), and the completions
        as (prefixes, copies, max_length).
        """
        device = device_of(policy)
        words = functional.pad(words, (0, self.max_length - words.shape[1]), value=PAD).to(device)
        first = self._start(policy.start(len(words)), words)
        wanted, places = wanted.to(device), torch.arange(self.max_length, device=device)
        rows, positions, batches = [], [], []
        for every in _gathered(at for at, _ in self._walk(policy, policy, words, first, True)):
            is_wanted = wanted[every.rows, every.positions - 1]
            chosen = (every.is_live & (every.positions > 0) & is_wanted).nonzero()[:, 0]
            rows.append(every.rows[chosen])
            positions.append(every.positions[chosen] - 1)
            most = min(ROLLOUTS_AT_ONCE, 1 + MEMORY_AT_ONCE // max(1, every.memory[0].numel()))
            for index in chosen.repeat_interleave(copies).split(most):
                forks = every.select(index)
                completions = words[forks.rows].where(places < forks.positions[:, None], PAD)
                forks = forks._replace(rows=torch.arange(len(index), device=device))
                for at, logits in self._walk(policy, policy, completions, forks, True):
                    at.write(completions, choose(logits, torch.rand(len(logits), device=device)))
                batches.append(completions)
        completions = torch.cat(batches).view(-1, copies, self.max_length)
        return torch.cat(rows).cpu(), torch.cat(positions).cpu(), completions.cpu()

    def walk(self, policy: Policy, words: Tensor) -> Iterator[tuple[_Prefixes, Tensor]]:
        """Step along (batch, max_length) `words`, yielding those under way and their next masked logits.

        All are on the policy's device. The next symbols are read afterwards, so the caller may choose them.
        """
        stepper, memory = policy.stepper(len(words))
        return self._walk(policy, stepper, words, self._start(memory, words), self.constrained)

    def _tempered(self, logits: Tensor) -> Tensor:
        return logits if self.temperature == 1 else logits / self.temperature

    def _start(self, memory: Tensor, words: Tensor) -> _Prefixes:
        rows, state = torch.arange(len(words), device=words.device), self.rules.start(len(words))
        nothing = torch.zeros_like(rows), torch.full_like(rows, PAD)
        return _Prefixes(rows, *nothing, memory, state.to(words.device), rows >= 0)

    def _walk(
        self, policy: Policy, stepper: Step, words: Tensor, at: _Prefixes, stop_with_tree: bool
    ) -> Iterator[tuple[_Prefixes, Tensor]]:
        grammar, has_failed = self.rules.to(words.device), at.is_live.new_zeros(())
        is_stuck = has_failed
        for step in count(1):
            if not len(at.rows):
                return
            with without_cudnn(policy):
                logits, memory = stepper(at.previous[:, None], at.memory)
            logits = self._tempered(logits[:, 0])
            if logits.shape[1] != len(grammar.alphabet):
                raise ConfigError(
                    f"the policy rates {logits.shape[1]} symbols, but the grammar has {len(grammar.alphabet)}"
                )
            if self.constrained:
                logits = masked(logits, allowed := grammar.allowed(at.state, self.max_length - at.positions))
                if self.forbid:
                    is_stuck = is_stuck | (at.is_live & ~allowed.any(1)).any()
            yield at, logits
            symbols = words[at.rows, at.positions].where(at.is_live, PAD)
            has_failed = has_failed | (at.is_live & (symbols == PAD)).any()
            state = grammar.advance(at.state, symbols.clamp(min=0))
            goes_on = (symbols != PAD) & (at.positions + 1 < self.max_length)
            if stop_with_tree:
                goes_on &= ~grammar.finished(state)
            at = _Prefixes(at.rows, at.positions + goes_on, symbols, memory, state, goes_on)
            if words.is_cpu or step % UNWATCHED_STEPS == 0 or step == self.max_length:
                if has_failed and is_stuck:
                    raise GrammarError("a word has come to a place where only forbidden symbols can stand")
                if has_failed:
                    raise RunError(
                        "the policy's logits are not finite; if it is training, lower policy_learning_rate"
                    )
                if goes_on.sum() <= STILL_LIVE * len(goes_on):
                    at = at.select(goes_on.nonzero()[:, 0])


def _gathered(steps: Iterator[_Prefixes]) -> Iterator[_Prefixes]:
    """Join consecutive steps. All at once would take gigabytes, where the memory is a key-value cache."""
    for first in steps:
        group, size = [first], first.memory.numel()
        while size < MEMORY_AT_ONCE and (at := next(steps, None)):
            group.append(at)
            size += at.memory.numel()
        yield _Prefixes(*map(_joined, zip(*group, strict=True)))


def _joined(batches: tuple[Tensor, ...]) -> Tensor:
    """Concatenate batches whose last axis may have grown from one to the next."""
    if batches[0].ndim == 1:
        return torch.cat(batches)
    widest = max(batch.shape[-1] for batch in batches)
    return torch.cat([functional.pad(batch, (0, widest - batch.shape[-1])) for batch in batches])


def masked(logits: Tensor, allowed: Tensor) -> Tensor:
    """Set what is not allowed to -inf. Adding 1 - 1 / allowed is several times as fast as `where`."""
    return allowed.view(torch.uint8).to(logits.dtype).reciprocal_().neg_().add_(1).add_(logits)


def choose(logits: Tensor, noise: Tensor) -> Tensor:
    """Invert each row's distribution function at `noise` in [0, 1). A masked symbol cannot come up.

    A row that is no distribution gives `PAD`.
    """
    cumulative = (probabilities := logits.softmax(1)).cumsum(1)
    if not logits.is_cpu:  # sums that are taken in parallel round differently, and can rise at a zero
        cumulative = cumulative.where(probabilities > 0, 0).cummax(1).values
    total = cumulative[:, -1:]
    return torch.searchsorted(cumulative, (1 - noise[:, None]) * total).where(total > 0, PAD)[:, 0]
