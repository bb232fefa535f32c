"""The thesis's grammar: any tree may be any operand."""

from collections.abc import Iterable

import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.alphabet import Alphabet
from seqgan_trees.grammar.base import Grammar
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.symbol import Symbol


class ArityGrammar(Grammar):
    """All trees in which each symbol has as many operands as its arity.

    The state is the number of operands still missing.
    """

    def __init__(self, symbols: Alphabet | Iterable[Symbol], notation: Notation | None = None) -> None:
        super().__init__(symbols, notation)
        if self.arities.min() > 0:
            raise GrammarError("no tree can ever finish: the grammar needs a symbol of arity 0")

    @override
    def start(self, batch: int) -> Tensor:
        return torch.ones(batch, dtype=torch.int64)

    @override
    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        return torch.where(state > 0, state + self.arities[symbols] - 1, 0)

    @override
    def finished(self, state: Tensor) -> Tensor:
        return state == 0

    @override
    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        # The quickest way to finish is one leaf for each missing operand.
        return self.arities <= (room - state)[:, None]
