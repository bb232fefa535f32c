"""What training makes: something that samples trees."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Self

import torch
from torch import Tensor

from seqgan_trees.data import Images, Samples, as_image_set, as_originals
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree, padded
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.policies.completion import complete
from seqgan_trees.policies.filling import fill
from seqgan_trees.readers import Reader, Reading, ReadingTask, SearchReader
from seqgan_trees.readers.base import EFFORT
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime.randomness import generator

WORDS_AT_ONCE, FEWEST_AT_ONCE, LOGITS_AT_ONCE = 2048, 512, 2**20  # the last fit a processor's cache
FILLINGS = 16  # that compete for each sample
FEWEST_BEAMS, BEAMS_A_COMPLETION, MOST_COMPLETIONS = 32, 2, 1000
LONGEST = 10_000  # symbols that `max_length` may allow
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

    def steered(
        self, *, temperature: float = 1.0, max_length: int | None = None, forbid: Iterable[str] = ()
    ) -> Self:
        """Return it with further rules, for sampling, scoring and completing.

        A `temperature` below 1 favours the likelier symbols, and gives up some variety for it. The masks keep
        each tree within `max_length` symbols, and leave out what `forbid` names, so none is thrown away.
        """
        if max_length is not None and not (isinstance(max_length, Integral) and 0 < max_length <= LONGEST):
            raise ConfigError(f"max_length must be a positive integer up to {LONGEST:,}, not {max_length!r}")
        own, names = self.sampler, frozenset([forbid] if isinstance(forbid, str) else forbid)
        sampler = replace(
            own,
            max_length=int(max_length or own.max_length),
            constrained=bool(own.constrained or max_length or names),
            temperature=own.temperature * temperature,
            forbid=own.forbid | names,
        )
        return replace(self, sampler=sampler)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
        max_length: int | None = None,
        forbid: Iterable[str] = (),
    ) -> Samples:
        """Return `count` trees: the same ones for the same `seed`, and new ones each time for `None`.

        With `unique` no tree comes twice. A `partial` tree is part of each, and may be text with `?` for its
        holes. The other options are those of `steered`.
        """
        steered = self.steered(temperature=temperature, max_length=max_length, forbid=forbid)
        trees = steered.stream(count, seed, unique=unique, partial=partial)
        return Samples(trees, self.grammar, lambda: self.renderer)

    def stream(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
        max_length: int | None = None,
        forbid: Iterable[str] = (),
    ) -> Iterator[Tree]:
        """Yield the trees of `sample` as they come. Unless they are `unique`, memory does not grow."""
        if count < 0:
            raise ConfigError(f"the number of samples cannot be negative: {count}")
        if self.failure:
            warnings.warn(f"these samples mean little, since {self.failure}", stacklevel=3)
        steered = self.steered(temperature=temperature, max_length=max_length, forbid=forbid)
        shape = self.grammar.parse(partial, holes=True) if isinstance(partial, str) else partial
        batches = itertools.count()

        def draw(size: int) -> Iterator[Tree]:
            chance = generator(seed, batch) if (batch := next(batches)) else generator(seed)
            with torch.inference_mode():
                words = steered.words(size, chance) if shape is None else steered._filled(shape, size, chance)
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

    def log_prob(self, trees: Iterable[Tree | str]) -> Tensor:
        """Return (count,) nats: how likely `sample` is to give each tree, and -inf if it cannot.

        A text stands for the tree that the grammar parses it into.
        """
        if isinstance(trees, Tree | str):
            raise ConfigError("log_prob takes a list of trees, and not a single one")
        grammar, sampler = self.grammar, self.sampler
        parsed = [grammar.parse(tree) if isinstance(tree, str) else tree for tree in trees]
        words = [[grammar.alphabet.id_of(node.symbol.name) for node in tree] for tree in parsed]
        rows = [
            row
            for row, (tree, word) in enumerate(zip(parsed, words, strict=True))
            if (len(word) <= sampler.max_length and tree.is_complete)
            or (len(word) == sampler.max_length and grammar.decode(word) == tree)  # unfinished, with no masks
        ]
        nats = torch.full((len(words),), -torch.inf)
        if rows:
            order = torch.tensor(sorted(rows, key=lambda row: len(words[row])))
            batch = padded([words[row] for row in order.tolist()])
            fits = sampler.rules.admits(batch, sampler.max_length) | (not sampler.constrained)
            if fits.any():
                nats[order[fits]] = sampler.log_likelihoods(self.policy, batch[fits])
        return nats

    def complete(self, partial: Tree | str, count: int = 5) -> Samples:
        """Return the fillings of a partial tree that beam search finds likeliest by `log_prob`, best first.

        There are fewer than `count` only if no more exist. In a text, `?` stands for a hole.
        """
        if not 0 < count <= MOST_COMPLETIONS:
            raise ConfigError(f"the number of completions must be 1 to {MOST_COMPLETIONS:,}, not {count}")
        shape = self.grammar.parse(partial, holes=True) if isinstance(partial, str) else partial
        beams = max(FEWEST_BEAMS, BEAMS_A_COMPLETION * count)
        words = complete(self.sampler, self.policy, self.grammar.encode_partial(shape), count, beams)
        return Samples(map(self.grammar.decode, words), self.grammar, lambda: self.renderer)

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
        reader, renderer = self.reader or SearchReader(), renderer.for_grammar(self.grammar)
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
