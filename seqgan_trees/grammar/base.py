"""What every grammar offers: masks over batches of words, and the codecs between words and trees."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.alphabet import Alphabet, SymbolTable
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.symbol import Symbol
from seqgan_trees.grammar.tree import Tree, assemble

PAD = -1
"""Fills a batch's rows after their last symbol."""


class Grammar(ABC):
    """Says which symbols may come next in a word, which is a tree in prefix notation.

    A kind of grammar is an automaton over batches. Its state is one tensor whose first axis is the
    batch, so that callers may select and repeat rows. No method changes a state in place.
    """

    def __init__(self, symbols: Alphabet | Iterable[Symbol], notation: Notation | None = None) -> None:
        self.alphabet = symbols if isinstance(symbols, Alphabet) else SymbolTable(symbols)
        self.notation = notation or Notation()
        self.arities = torch.tensor([symbol.arity for symbol in self.alphabet])

    @abstractmethod
    def start(self, batch: int) -> Tensor:
        """Return the state of `batch` empty words."""

    @abstractmethod
    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        """Return the state after one more of `symbols` (batch,). A finished word stays finished."""

    @abstractmethod
    def finished(self, state: Tensor) -> Tensor:
        """Return (batch,) bool: whether every operator so far has its operands."""

    @abstractmethod
    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        """Return (batch, symbols) bool: the symbols that can lead to a whole tree.

        `room` (batch,) is how many symbols each word may still take, this one included.
        Only unfinished words are asked about.
        """

    def decode(self, ids: Iterable[int] | Tensor) -> Tree:
        """Algorithm 5.1: read a word into a tree.

        Symbols after the tree's end are ignored. A word that ends early gives a tree with missing operands.
        """
        shape: list[tuple[Symbol, int]] = []
        missing = 1
        for symbol_id in ids.tolist() if isinstance(ids, Tensor) else ids:
            if missing == 0 or symbol_id == PAD:
                break
            if not 0 <= symbol_id < len(self.alphabet):
                raise self._no_such_id(symbol_id)
            symbol = self.alphabet[symbol_id]
            shape.append((symbol, symbol.arity))
            missing += symbol.arity - 1
        if not shape:
            raise GrammarError("an empty word has no tree")
        return assemble(tuple(shape))

    def encode(self, tree: Tree) -> list[int]:
        """Algorithm 5.2: write a tree as symbol ids, in pre-order."""
        ids = [self.alphabet.id_of(node.symbol.name) for node in tree]
        if self.decode(ids) != tree:
            raise GrammarError(
                f"no word spells {tree}: its symbols must be this grammar's own, "
                "and only its very last operands may be missing"
            )
        return ids

    def to_text(self, tree: Tree) -> str:
        """Fill in the templates, with brackets where precedence asks for them."""
        return tree.write(self.notation.spell)

    def pack(self, trees: Iterable[Tree]) -> Tensor:
        """Return the trees' words as (batch, length) int64, padded with `PAD`."""
        words = [self.encode(tree) for tree in trees]
        packed = np.full((len(words), max(map(len, words), default=0)), PAD, np.int64)
        for row, word in zip(packed, words, strict=True):
            row[: len(word)] = word
        return torch.from_numpy(packed)

    def unpack(self, sequences: Tensor) -> list[Tree]:
        """Return the tree of each row of (batch, length) ids."""
        return [self.decode(word) for word in sequences.tolist()]

    def trim(self, sequences: Tensor) -> Tensor:
        """Check (batch, length) ids and pad over all that `decode` ignores, so equal trees get equal rows."""
        if sequences.ndim != 2 or sequences.is_floating_point():
            raise GrammarError(
                f"words come as integers of shape (batch, length), "
                f"not as {sequences.dtype} of shape {tuple(sequences.shape)}"
            )
        ids = sequences.long()
        if len(strays := ids[(ids < PAD) | (ids >= len(self.alphabet))]):
            raise self._no_such_id(int(strays[0]))
        gained = self.arities[ids] - 1
        missing_before = 1 + gained.cumsum(1) - gained
        return ids.masked_fill(((missing_before == 0) | (ids == PAD)).cumsum(1) > 0, PAD)

    def _no_such_id(self, symbol_id: int) -> GrammarError:
        return GrammarError(f"no symbol has the id {symbol_id}; ids run from 0 to {len(self.alphabet) - 1}")
