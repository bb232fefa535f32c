"""What training makes: something that samples trees."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.randomness import seeded
from seqgan_trees.reading import Reader

WORDS_AT_ONCE = 1024


@dataclass(frozen=True)
class TreeGenerator:
    """A policy with the rules that it was trained under, and the reader of its warm start if it had one."""

    policy: Policy
    sampler: Sampler
    reader: Reader | None = None

    @property
    def grammar(self) -> Grammar:
        return self.sampler.grammar

    def sample(self, count: int, seed: int | None = None, *, temperature: float = 1.0) -> list[Tree]:
        """Return `count` trees: the same ones for the same `seed`, and new ones each time for `None`.

        A `temperature` below 1 favours the likelier symbols, and gives up some variety for it.
        """
        tempered = replace(self, sampler=replace(self.sampler, temperature=temperature))
        with seeded(seed):
            return self.grammar.unpack(tempered.words(count))

    def words(self, count: int) -> Tensor:
        """Return (count, max_length) ids, sampled without dropout from torch's global random numbers."""
        if count < 0:
            raise ConfigError(f"the number of samples cannot be negative: {count}")
        self.policy.eval()
        sizes = [min(WORDS_AT_ONCE, count - first) for first in range(0, max(count, 1), WORDS_AT_ONCE)]
        return torch.cat([self.sampler.sample(self.policy, size).words for size in sizes])
