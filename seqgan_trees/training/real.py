"""What there is to learn from: pictures, trees, or both."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import torch
from torch import Tensor

from seqgan_trees.data import Images, ImageSet, Originals, as_image_set
from seqgan_trees.data.images import spread
from seqgan_trees.errors import ConfigError, DataError, GrammarError
from seqgan_trees.grammar import Grammar, SequenceGrammar, Tree, Word, padded, unpadded
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards.scoring import largest_extent
from seqgan_trees.runtime.randomness import generator
from seqgan_trees.training.choices import Choices
from seqgan_trees.training.evidence import Evidence, examine, features
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, distinct_share

Real = Images | Sequence[Tree] | Sequence[Sequence[int]] | Sequence[Sequence[str]]
MOST_SAMPLED = 20_000


@dataclass(frozen=True)
class RealSide:
    """What the game holds samples against: pictures, or with no renderer (count, length) ids."""

    examples: ImageSet | Tensor
    is_held_out: Tensor
    sample: Tensor

    @cached_property
    def training_rows(self) -> Tensor:
        return (~self.is_held_out).nonzero()[:, 0]

    @cached_property
    def largest(self) -> tuple[int, int] | None:
        return largest_extent(self.sample) if self.sample.ndim == 4 else None

    @cached_property
    def variety(self) -> float:
        """The share of different examples, among as many as the samples that are measured."""
        return distinct_share(self.sample[spread(len(self.sample), MEASURED_SAMPLES)])

    @cached_property
    def held_out(self) -> int:
        return int(self.is_held_out.sum())

    def evidence(self, samples: Tensor, fewest: int) -> Evidence:
        """Test `MEASURED_SAMPLES` pictures or words. Only held-out examples count, if there are `fewest`."""
        real, generated = examine(self._features, features(samples[: len(self._features)]))
        return Evidence(real[: self.held_out] if self.held_out >= fewest else real, generated)

    @cached_property
    def _features(self) -> Tensor:
        """Those of the held-out examples first."""
        sides = self.is_held_out.nonzero()[:, 0], self.training_rows
        rows = [side[torch.randperm(len(side), generator=generator(0))] for side in sides]
        return features(self.examples[torch.cat(rows)[:MEASURED_SAMPLES]])


class RealData:
    """The critic sees all `examples`. Reading and parsing, which are slower, keep to a `sample`.

    Pictures that the canvas cuts off are left out, unless the reader looks at their `originals`.
    """

    examples: ImageSet | Tensor
    """The pictures if there is a renderer, and else (count, length) ids."""

    def __init__(self, real: Real, choices: Choices, needs_words: bool, originals: bool) -> None:
        grammar, renderer, config = choices.grammar, choices.renderer, choices.config
        self.label = real.label if isinstance(real, ImageSet) else "real"
        self.words: dict[int, Word] = {}
        """The trees that are known, by the rows of their examples."""
        self.max_length = choices.max_length(given := _given_words(real, grammar, renderer))
        if given is not None:
            self.words = dict(enumerate(_checked(given, grammar, self.max_length)))
            self.examples = renderer.render(given) if renderer else given
        elif renderer:
            pictures = as_image_set(cast(Images, real), renderer, grammar)
            self.examples = pictures if originals and config.warm_start else pictures.comparable()
            if config.warm_start or needs_words:
                self.words = _source_words(self.examples, grammar, self.max_length)
        else:
            raise DataError("with no renderer, real data must be trees, or sequences of a SequenceGrammar")
        if needs_words and not self.words and not config.warm_start:
            raise ConfigError("infilling, ddo and a critic of words need real trees, sources or a warm start")
        count = len(self.examples)
        self.is_held_out = torch.randperm(count) < choices.held_out(count)
        self.sampled_rows = spread(count, MOST_SAMPLED)
        self.sample = self.examples[:] if count <= MOST_SAMPLED else self.examples[self.sampled_rows]
        self.side = RealSide(self.examples, self.is_held_out, self.sample)
        self.is_redrawn = False
        self._split()

    def originals(self, renderer: Renderer) -> Originals:
        """Return the sampled pictures as they came."""
        return cast(ImageSet, self.examples).originals(renderer)[self.sampled_rows]

    def adopt(self, readings: list[Word], redraw: Renderer | None) -> None:
        """Take the sample's readings for its trees. With `redraw`, their pictures become the real side."""
        self.words = {row: word for row, word in zip(self.sampled_rows, readings, strict=True) if word}
        self.is_redrawn = bool(redraw and self.words)
        self._split()
        if redraw and self.words:
            pictures = redraw.render(padded([*self.words.values()]))
            self.side = RealSide(pictures, self.is_held_out[[*self.words]], pictures)
        elif redraw:  # the originals are no match for the renderer, so there is nothing to play against
            self.side = RealSide(self.examples, torch.ones_like(self.is_held_out), self.sample)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """Return the sample's known trees as (count, length) ids, and their examples."""
        known = {at: self.words[row] for at, row in enumerate(self.sampled_rows) if row in self.words}
        return padded([*known.values()]), self.side.sample if self.is_redrawn else self.sample[[*known]]

    def _split(self) -> None:
        batch, is_held_out = padded([*self.words.values()]), self.is_held_out[[*self.words]]
        self.trees, self.held_out_trees = batch[~is_held_out], batch[is_held_out]
        rows = torch.arange(len(batch)) if self.is_redrawn else torch.tensor([*self.words], dtype=torch.int64)
        self.tree_rows = rows[~is_held_out]
        """Where the `side` has the examples of `trees`."""


def _given_words(real: Real, grammar: Grammar, renderer: Renderer | None) -> Tensor | None:
    if len(real) and isinstance(real[0], Tree):
        return grammar.pack(cast(Sequence[Tree], real))
    if len(real) and not renderer and not isinstance(real, ImageSet) and isinstance(grammar, SequenceGrammar):
        return grammar.words(cast(Sequence[Sequence[int]], real))
    return None


def _checked(words: Tensor, grammar: Grammar, max_length: int) -> list[Word]:
    if len(misfits := (~grammar.admits(words, max_length)).nonzero()):
        row = int(misfits[0])
        text = grammar.to_text(grammar.decode(words[row]))
        raise DataError(
            f"{len(misfits)} of the {len(words)} examples are not whole trees of the grammar within "
            f"max_length={max_length}. The first is number {row}: {text}"
        )
    return unpadded(words)


def _source_words(real: ImageSet, grammar: Grammar, max_length: int) -> dict[int, Word]:
    """Return the sources' words by row. If most have none, reading is the better way."""
    rows = spread(len(real.sources), len(real.trees) or MOST_SAMPLED)
    words, faults = {}, []
    for row in rows:
        try:
            if real.sources[row].strip():
                word = grammar.encode(real.trees[row] if real.trees else grammar.parse(real.sources[row]))
                if len(word) > max_length:
                    raise GrammarError(f"it has {len(word)} symbols, and max_length is {max_length}")
                words[row] = word
        except GrammarError as error:
            faults.append(error)
    are_enough = 2 * len(words) > len(rows)
    if faults:
        outcome = "the policy is not fitted to them" if are_enough else "the pictures are read instead"
        complaint = f"the grammar cannot express {len(faults)} of {len(rows)} sources"
        warnings.warn(f"{complaint}, so {outcome}. The first: {faults[0]}", stacklevel=4)
    return words if are_enough else {}
