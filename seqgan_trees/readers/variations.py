"""New trees from known ones, so that the reader practises on the right kind and learns none by heart."""

import random
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.grammar import Grammar
from seqgan_trees.grammar.symbol import MAX_ARITY
from seqgan_trees.runtime.jit import Array

Word = list[int]
LARGEST_PART = 5  # symbols in a subtree that moves from one tree to another
LARGEST_STOCK = 15  # and in one that an operator is put above
MOST_GRAFTS, TRIES = 3, 200


@dataclass(slots=True)
class Node:
    """Positions in a word: where a subtree stops, where its operands start, and whose operand it is."""

    stop: int = 0
    operands: list[int] = field(default_factory=list)
    parent: int = -1
    index: int = 0


class Variations:
    def __init__(self, grammar: Grammar) -> None:
        self._arities, count = grammar.arities.numpy(), len(grammar.alphabet)
        self._roots = np.isin(range(count), list(grammar.candidates(None)))
        self._takes = np.zeros(
            (MAX_ARITY, count, count), bool
        )  # by operand, symbol, and the operand's symbol
        for at, symbol in enumerate(grammar.alphabet):
            for index in range(symbol.arity):
                self._takes[index, at, list(grammar.candidates(symbol, index))] = True
        self._implied = grammar.transcription.implied

    def of(self, models: list[tuple[Word, float]], others: list[Word], weights: Tensor) -> list[Word]:
        """Vary each word: draw the given share of its symbols anew, and graft on parts of all the words."""
        chance, odds = random.Random(int(torch.randint(2**62, ()))), weights.numpy().copy()
        # A symbol with no text fits nearly anywhere, and at its own weight would replace all others in time.
        odds[self._implied] = odds[self._implied].clip(max=0.03 * odds[self._arities > 0].sum())
        parts = [
            word[start : node.stop]
            for word in chain(others, (word for word, _ in models))
            for start, node in enumerate(self._nodes(word))
            if node.stop - start <= LARGEST_PART
        ]
        varied = []
        for word, swaps in models:
            word = self._swapped(word, swaps, odds, chance)
            for _ in range(chance.randint(0, MOST_GRAFTS)):
                word = self._grafted(word, parts, odds, chance)
            varied.append(word)
        return varied

    def _swapped(self, word: Word, swaps: float, odds: Array, chance: random.Random) -> Word:
        word = list(word)
        for at, node in enumerate(self._nodes(word)):
            if chance.random() < (swaps / 4 if node.operands else swaps):
                fits = self._fitting(word, node, node.operands) & (self._arities == len(node.operands))
                word[at] = _pick(odds * fits, chance)
        return word

    def _grafted(self, word: Word, parts: list[Word], odds: Array, chance: random.Random) -> Word:
        """Put an operator above a random node, with some of the `parts` as its other operands."""
        stocks = [(at, node) for at, node in enumerate(self._nodes(word)) if node.stop - at <= LARGEST_STOCK]
        at, node = chance.choice(stocks)
        if not (fits := self._fitting(word, node, [at])).any():
            return word
        root, operands = _pick(odds * fits, chance), []
        for takes in self._takes[1 : self._arities[root], root]:
            offers = (chance.choice(parts) for _ in range(TRIES))
            operands.append(next((part for part in offers if takes[part[0]]), []))
        if not all(operands):
            return word
        return [*word[:at], root, *word[at : node.stop], *chain(*operands), *word[node.stop :]]

    def _fitting(self, word: Word, place: Node, operands: list[int]) -> Array:
        """Return which symbols can stand in this place, with the subtrees at `operands` as first ones."""
        fits: Array = self._roots if place.parent < 0 else self._takes[place.index, word[place.parent]]
        for index, at in enumerate(operands):
            fits = fits & self._takes[index, :, word[at]]
        return fits

    def _nodes(self, word: Word) -> list[Node]:
        nodes = [Node() for _ in word]
        for at, node in reversed(list(enumerate(nodes))):
            node.stop = at + 1
            for index in range(self._arities[word[at]]):
                node.operands.append(node.stop)
                operand = nodes[node.stop]
                operand.parent, operand.index, node.stop = at, index, operand.stop
        return nodes


def _pick(odds: Array, chance: random.Random) -> int:
    sums = odds.cumsum(dtype=np.float64)
    return int(sums.searchsorted(chance.random() * sums[-1], "right"))
