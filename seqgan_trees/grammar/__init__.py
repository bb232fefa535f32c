"""Symbols, trees, and the rules that say which trees exist."""

from seqgan_trees.grammar.alphabet import Alphabet, SymbolTable
from seqgan_trees.grammar.base import PAD, Grammar, padded, unpadded
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.symbol import Symbol
from seqgan_trees.grammar.tree import Tree
from seqgan_trees.grammar.typed import ArityGrammar, TypedGrammar

__all__ = [
    "PAD",
    "Alphabet",
    "ArityGrammar",
    "Grammar",
    "Notation",
    "Symbol",
    "SymbolTable",
    "Tree",
    "TypedGrammar",
    "padded",
    "unpadded",
]
