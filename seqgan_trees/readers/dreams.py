"""Trees for the reader to practise on: random ones, with the symbols that it most needs."""

import math
from collections import Counter

import torch
from torch import Tensor

from seqgan_trees.grammar import PAD, Grammar, Word, padded, unpadded
from seqgan_trees.policies.sampler import choose
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import textures
from seqgan_trees.runtime.state import Stateful

TRUSTED_AFTER = 3000  # symbols in readings, whose frequencies then count as much as the prior
IMITATION_STEPS = 10


class Dreamer(Stateful):
    """Knows the grammar, and what the real pictures and their readings show. `size` is a typical tree's."""

    SAVED = ("weights", "_prior")

    def __init__(self, grammar: Grammar, size: int) -> None:
        self.grammar, self.size, self.symbols = grammar, size, list(grammar.alphabet)
        self._implied = torch.tensor(grammar.transcription.implied, dtype=torch.int64)
        self._is_leaf = grammar.arities == 0
        # Every symbol should come up about as often, though sorts give some far fewer places than others.
        kinds = Counter((symbol.sort, symbol.operand_sorts) for symbol in self.symbols)
        wanted = torch.tensor([kinds[symbol.sort, symbol.operand_sorts] ** -0.4 for symbol in self.symbols])
        # Symbols with no text are what joins the others up, the more so the more operands they take.
        joining = torch.zeros_like(wanted)
        for index in grammar.transcription.implied:
            joining[index] = math.prod(len(grammar.candidates(self.symbols[index], at)) for at in (0, 1))
        wanted = self._balanced(
            _shares(wanted * ~self._is_leaf) + _shares(joining) / 2 + wanted * self._is_leaf
        )
        self.weights = self._prior = wanted
        for _ in range(4):
            found = self._balanced(self._counts(self.invent(torch.full((2000,), size))) + 1)
            self.weights = self._prior = self._balanced(self._prior * (wanted / found).clamp(0.5, 2))

    def imitate(self, real: Tensor, renderer: Renderer) -> None:
        """Favour the symbols that make random trees' pictures more like the `real` ones in texture.

        Readings cannot start this, as they lack just what the reader has not practised.
        """
        wanted, shift = _shares(textures(real).sum(0) + 10), torch.zeros_like(self._prior)
        for _ in range(IMITATION_STEPS):
            words = self.invent(torch.full((1500,), self.size))
            found = textures(renderer.render(padded(words)))
            likeness = found @ (wanted / _shares(found.sum(0) + 10)).log().clamp(-2, 2)
            counts = torch.stack([self._counts([word]) for word in words])
            ridge = counts.T @ counts + 30 * torch.eye(len(shift))
            shift = (shift + 0.3 * torch.linalg.solve(ridge, counts.T @ likeness).clamp(-4, 4)).clamp(-3, 4)
            self.weights = self._balanced(self._prior * shift.exp())
        self.weights = self._prior = 0.3 * self._prior + 0.7 * self.weights

    def reweight(self, readings: list[Word], errors: Tensor) -> None:
        """Favour the symbols of these readings, and those with a high share of (symbols,) `errors`."""
        counts = self._counts(readings)
        # The root gives much to what is read seldom, which is often what the reader still misses.
        seen = self._balanced(counts.sqrt()) * min(1, int(counts.sum()) / TRUSTED_AFTER)
        errors = errors.index_fill(0, self._implied, float(errors.mean()))
        self.weights = (self._prior + seen) * (0.15 + errors)

    def invent(self, sizes: Tensor) -> list[Word]:
        """Return a random tree of at most each size, or else of the smallest that there is."""
        sizes = sizes.clamp(min=self.grammar.smallest)
        grammar, is_leaf, weights = self.grammar, self._is_leaf, self._balanced(self.weights)
        words = torch.full((len(sizes), int(sizes.max())), PAD)
        rows, state, missing = torch.arange(len(sizes)), grammar.start(len(sizes)), torch.ones_like(sizes)
        for position in range(words.shape[1]):
            odds = weights * grammar.allowed(state, sizes[rows] - position)
            ending = torch.where(missing == 1, 0.02, 0.8)[:, None]  # a tree with room to spare is slow to end
            odds = ending * _shares(odds * is_leaf) + odds * ~is_leaf
            words[rows, position] = symbols = choose(odds.log(), torch.rand(len(odds)))
            state, missing = grammar.advance(state, symbols), missing + grammar.arities[symbols] - 1
            rows, state, missing = (part[missing > 0] for part in (rows, state, missing))
        return unpadded(words)

    def _counts(self, words: list[Word]) -> Tensor:
        symbols = torch.tensor([symbol for word in words for symbol in word], dtype=torch.int64)
        return symbols.bincount(minlength=len(self.symbols)).float()

    def _balanced(self, weights: Tensor) -> Tensor:
        """Scale the leaves' weights to a sum of 1, and the operators' too."""
        return _shares(weights * self._is_leaf) + _shares(weights * ~self._is_leaf)


def _shares(odds: Tensor) -> Tensor:
    return odds / odds.sum(-1, keepdim=True).clamp(min=1e-30)
