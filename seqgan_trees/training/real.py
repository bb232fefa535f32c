"""What there is to learn from: pictures, trees, or both."""

import warnings
from collections.abc import Sequence
from typing import cast

from torch import Tensor

from seqgan_trees.data import Images, ImageSet, as_image_set
from seqgan_trees.errors import DataError, GrammarError
from seqgan_trees.grammar import Grammar, SequenceGrammar, Tree, unpadded
from seqgan_trees.renderers import Renderer
from seqgan_trees.training.config import Config
from seqgan_trees.training.defaults import length_limit

Real = Images | Sequence[Tree] | Sequence[Sequence[int]] | Sequence[Sequence[str]]


class RealData:
    def __init__(
        self, real: Real, grammar: Grammar, renderer: Renderer | None, config: Config, needs_words: bool
    ) -> None:
        self.label = real.label if isinstance(real, ImageSet) else "real"
        self.images: Tensor | None = None
        self.words: list[list[int]] | None = None
        """Each example's tree, empty where it is not known."""
        if (given := _given_words(real, grammar, renderer)) is not None:
            self.max_length = config.max_length or given.shape[1]
            self.words = _checked(given, grammar, self.max_length)
            self.images = renderer.render(given) if renderer else None
            self.examples = given if self.images is None else self.images
            """The pictures if there are any, and else the (count, length) ids."""
        elif renderer:
            pictures = as_image_set(cast(Images, real), renderer)
            self.examples = self.images = pictures.images
            self.max_length = config.max_length or length_limit(grammar, renderer.shape, config.warm_start)
            if config.warm_start or config.infilling or needs_words:
                self.words = _source_words(pictures, grammar, self.max_length)
        else:
            raise DataError("with no renderer, real data must be trees, or sequences of a SequenceGrammar")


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


def _source_words(real: ImageSet, grammar: Grammar, max_length: int) -> list[list[int]] | None:
    """Return each source's word, empty where it has none. If most have none, reading is the better way."""
    words: list[list[int]] = [[] for _ in real.sources]
    faults = []
    for row, source in enumerate(real.sources):
        try:
            if source.strip():
                word = grammar.encode(real.trees[row] if real.trees else grammar.parse(source))
                if len(word) > max_length:
                    raise GrammarError(f"it has {len(word)} symbols, and max_length is {max_length}")
                words[row] = word
        except GrammarError as error:
            faults.append(error)
    are_enough = 2 * sum(map(bool, words)) > len(words)
    if faults:
        outcome = "the policy is not fitted to them" if are_enough else "the pictures are read instead"
        complaint = f"the grammar cannot express {len(faults)} of {len(words)} sources"
        warnings.warn(f"{complaint}, so {outcome}. The first: {faults[0]}", stacklevel=4)
    return words if are_enough else None
