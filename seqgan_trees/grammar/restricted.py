"""A grammar's masks with some symbols forbidden."""

import copy
import difflib
from collections.abc import Iterable
from typing import Self, override

import torch
from torch import Tensor

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.base import Grammar
from seqgan_trees.grammar.typed import TypedGrammar


class Restricted(Grammar):
    """Masks as `grammar` does, with the same ids, but never allows the symbols that are `forbidden` by name.

    A `TypedGrammar` also leaves out all that could not finish without them. Other kinds cannot look ahead.
    """

    def __init__(self, grammar: Grammar, forbidden: Iterable[str]) -> None:
        super().__init__(grammar.alphabet, grammar.notation)
        names = [name for name, _ in grammar.names]
        for name in set(forbidden := list(forbidden)) - set(names):
            near = [symbol.name for symbol in self._symbols if str(name) in symbol.template.split()]
            guesses = ", ".join(near[:3] or difflib.get_close_matches(str(name), names))
            advice = f"; did you mean {guesses}?" if guesses else ""
            raise GrammarError(f"no symbol is named '{name}', so it cannot be forbidden{advice}")
        ids = frozenset(map(grammar.alphabet.id_of, forbidden))
        self._whole = grammar.without(ids) if isinstance(grammar, TypedGrammar) else grammar
        self._is_permitted = torch.tensor([index not in ids for index in range(len(names))])

    @override
    def start(self, batch: int) -> Tensor:
        return self._whole.start(batch)

    @override
    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        return self._whole.advance(state, symbols)

    @override
    def finished(self, state: Tensor) -> Tensor:
        return self._whole.finished(state)

    @override
    def needed(self, state: Tensor) -> Tensor:
        return self._whole.needed(state)

    @override
    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        return self._whole.allowed(state, room) & self._is_permitted

    @override
    def to(self, device: torch.device) -> Self:
        twin = copy.copy(super().to(device))
        twin._whole = self._whole.to(device)
        return twin

    @property
    @override
    def _title(self) -> str:
        return "the symbols that are not forbidden"
