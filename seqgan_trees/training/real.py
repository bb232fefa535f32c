"""What there is to learn from: pictures, trees, or both."""

import warnings
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from seqgan_trees.data import Images, ImageSet, as_image_set
from seqgan_trees.data.images import spread
from seqgan_trees.errors import ConfigError, DataError, GrammarError
from seqgan_trees.grammar import Grammar, SequenceGrammar, Tree, unpadded
from seqgan_trees.renderers import Renderer
from seqgan_trees.training.config import Config
from seqgan_trees.training.defaults import length_limit

Real = Images | Sequence[Tree] | Sequence[Sequence[int]] | Sequence[Sequence[str]]
MOST_HELD_OUT, MOST_SAMPLED = 1000, 20_000


class RealData:
    """The critic sees all `examples`. Reading and parsing, which are slower, keep to a `sample`."""

    examples: ImageSet | Tensor
    """The pictures if there is a renderer, and else (count, length) ids."""
    words: dict[int, list[int]] | None = None
    """The examples' trees by row, where they are given."""

    def __init__(
        self, real: Real, grammar: Grammar, renderer: Renderer | None, config: Config, needs_words: bool
    ) -> None:
        self.label = real.label if isinstance(real, ImageSet) else "real"
        if (given := _given_words(real, grammar, renderer)) is not None:
            self.max_length = config.max_length or given.shape[1]
            self.words = dict(enumerate(_checked(given, grammar, self.max_length)))
            self.examples = renderer.render(given) if renderer else given
        elif renderer:
            self.examples = as_image_set(cast(Images, real), renderer)
            self.max_length = config.max_length or length_limit(grammar, renderer.shape, config.warm_start)
            if config.warm_start or needs_words:
                self.words = _source_words(self.examples, grammar, self.max_length)
        else:
            raise DataError("with no renderer, real data must be trees, or sequences of a SequenceGrammar")
        if needs_words and self.words is None and not config.warm_start:
            raise ConfigError("infilling and a critic of words need real trees, sources or a warm start")
        count = len(self.examples)
        self.is_held_out = torch.randperm(count) < min(MOST_HELD_OUT, int(config.held_out * count))
        self.training_rows = (~self.is_held_out).nonzero()[:, 0]
        self.sampled_rows = spread(count, MOST_SAMPLED)
        self.sample = self.examples[:] if count <= MOST_SAMPLED else self.examples[self.sampled_rows]


def _given_words(real: Real, grammar: Grammar, renderer: Renderer | None) -> Tensor | None:
    if len(real) and isinstance(real[0], Tree):
        return grammar.pack(cast(Sequence[Tree], real))
    if len(real) and not renderer and not isinstance(real, ImageSet) and isinstance(grammar, SequenceGrammar):
        return grammar.words(cast(Sequence[Sequence[int]], real))
    return None


def _checked(words: Tensor, grammar: Grammar, max_length: int) -> list[list[int]]:
    if len(misfits := (~grammar.admits(words, max_length)).nonzero()):
        row = int(misfits[0])
        text = grammar.to_text(grammar.decode(words[row]))
        raise DataError(
            f"{len(misfits)} of the {len(words)} examples are not whole trees of the grammar within "
            f"max_length={max_length}. The first is number {row}: {text}"
        )
    return unpadded(words)


def _source_words(real: ImageSet, grammar: Grammar, max_length: int) -> dict[int, list[int]] | None:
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
    return words if are_enough else None
