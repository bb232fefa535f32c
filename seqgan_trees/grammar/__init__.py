"""Symbols, trees, and the rules that say which trees exist."""

from seqgan_trees.grammar.alphabet import Alphabet, SymbolTable
from seqgan_trees.grammar.base import OPEN, PAD, Grammar, Word, padded, unpadded
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.sequence import SequenceGrammar
from seqgan_trees.grammar.symbol import Symbol, numbers
from seqgan_trees.grammar.tree import HOLE, Tree
from seqgan_trees.grammar.typed import ArityGrammar, TypedGrammar

__all__ = [
    "HOLE",
    "OPEN",
    "PAD",
    "Alphabet",
    "ArityGrammar",
    "Grammar",
    "Notation",
    "SequenceGrammar",
    "Symbol",
    "SymbolTable",
    "Tree",
    "TypedGrammar",
    "Word",
    "numbers",
    "padded",
    "unpadded",
]
