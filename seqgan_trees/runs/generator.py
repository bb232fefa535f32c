"""What training makes: something that samples trees."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import torch
from torch import Tensor

from seqgan_trees.data import Images, Samples, as_image_set, as_originals
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.policies.filling import fill
from seqgan_trees.readers import Reader, Reading, ReadingTask, SearchReader
from seqgan_trees.readers.base import EFFORT
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime.randomness import generator

WORDS_AT_ONCE, FEWEST_AT_ONCE, LOGITS_AT_ONCE = 2048, 512, 2**20  # the last fit a processor's cache
FILLINGS = 16  # that compete for each sample
PATIENCE = 5  # batches with no new tree


@dataclass(frozen=True)
class TreeGenerator:
    """A policy with the rules that it was trained under, and the reader of its warm start if it had one."""

    policy: Policy
    sampler: Sampler
    reader: Reader | None = None
    make_renderer: Callable[[], Renderer | None] | Renderer | None = None
    """The run's renderer, or what builds it when it is first needed."""
    failure: str | None = None
    """Why its run has learned nothing, if it has not."""

    @cached_property
    def renderer(self) -> Renderer | None:
        """The run's. A saved run knows only the library's own."""
        return self.make_renderer if isinstance(self.make_renderer, Renderer | None) else self.make_renderer()

    @property
    def grammar(self) -> Grammar:
        return self.sampler.grammar

    def sample(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
    ) -> Samples:
        """Return `count` trees: the same ones for the same `seed`, and new ones each time for `None`.

        A `temperature` below 1 favours the likelier symbols, and gives up some variety for it. With `unique`
        no tree comes twice. A `partial` tree is part of each, and may be text with `?` for its holes.
        """
        trees = self.stream(count, seed, temperature=temperature, unique=unique, partial=partial)
        return Samples(trees, self.grammar, lambda: self.renderer)

    def stream(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
    ) -> Iterator[Tree]:
        """Yield the trees of `sample` as they come. Unless they are `unique`, memory does not grow."""
        if count < 0:
            raise ConfigError(f"the number of samples cannot be negative: {count}")
        if self.failure:
            warnings.warn(f"these samples mean little, since {self.failure}", stacklevel=3)
        tempered = replace(self, sampler=replace(self.sampler, temperature=temperature))
        shape = self.grammar.parse(partial, holes=True) if isinstance(partial, str) else partial
        batches = itertools.count()

        def draw(size: int) -> Iterator[Tree]:
            chance = generator(seed, batch) if (batch := next(batches)) else generator(seed)
            with torch.inference_mode():
                words = (
                    tempered.words(size, chance) if shape is None else tempered._filled(shape, size, chance)
                )
            return map(self.grammar.decode, words.tolist())

        if unique:
            return iter(_different(draw, count))
        return chain.from_iterable(map(draw, _sizes(count, WORDS_AT_ONCE)))

    def words(self, count: int, chance: torch.Generator | None = None) -> Tensor:
        """Return (count, max_length) ids, sampled without dropout, by default from torch's generator."""
        self.policy.eval()
        most = max(FEWEST_AT_ONCE, min(WORDS_AT_ONCE, LOGITS_AT_ONCE // len(self.grammar.alphabet)))
        return torch.cat(
            [self.sampler.sample(self.policy, size, chance).words for size in _sizes(count, most)]
        )

    def read(
        self, images: Images, renderer: Renderer | None = None, *, effort: int = EFFORT
    ) -> list[Tree | None]:
        """Return the tree of each picture's reading, or `None` where none is found."""
        floor = self.reader.noise_floor if self.reader else 0
        readings = self.readings(images, renderer, effort=effort)
        return [tree if confidence >= floor else None for tree, confidence in readings]

    @torch.no_grad()
    def readings(
        self, images: Images, renderer: Renderer | None = None, *, effort: int = EFFORT
    ) -> list[Reading]:
        """Return each picture's best guess with its confidence, by the run's reader, or else by search."""
        if not (renderer := renderer or self.renderer):
            raise ConfigError(
                "the run's renderer was not saved with it, so pass it: readings(pictures, renderer)"
            )
        reader = self.reader or SearchReader()
        task = ReadingTask(self.grammar, renderer, self.sampler.max_length, effort, self.words)
        if not len(images):
            return []
        pictures = (
            as_originals(images, renderer)
            if reader.reads_originals
            else as_image_set(images, renderer, self.grammar)[:]
        )
        return reader.eval().read(pictures, task)

    def _filled(self, partial: Tree, count: int, chance: torch.Generator) -> Tensor:
        """The policy sees only what comes before a hole. So each sample is one of several fillings, picked
        by how likely they make the given symbols, which brings in what comes after.
        """
        word, chosen = torch.tensor(self.grammar.encode_partial(partial)), []
        for size in _sizes(count, WORDS_AT_ONCE // FILLINGS):
            episodes, likelihood = fill(self.sampler, self.policy, word.expand(size * FILLINGS, -1), chance)
            picks = torch.multinomial(likelihood.view(size, FILLINGS).softmax(1), 1, generator=chance)[:, 0]
            chosen.append(episodes.words[FILLINGS * torch.arange(size) + picks])
        return torch.cat(chosen)


def _sizes(count: int, most: int) -> list[int]:
    return [min(most, count - first) for first in range(0, max(count, 1), most)]


def _different(draw: Callable[[int], Iterator[Tree]], count: int) -> list[Tree]:
    found, size, vain = dict.fromkeys(draw(count)), 16, 0
    while (known := len(found)) < count:
        size = min(WORDS_AT_ONCE, 4 * max(size, count - known))
        found |= dict.fromkeys(draw(size))
        vain = 0 if len(found) > known else vain + size
        if vain >= PATIENCE * WORDS_AT_ONCE:
            raise ConfigError(
                f"the policy wrote only {known} different trees, and no new one in {vain:,} tries; "
                f"ask for fewer than {count}, or raise the temperature"
            )
    return list(found)[:count]
