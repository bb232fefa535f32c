"""The numbered set of a grammar's symbols."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import override

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.symbol import Symbol


class Alphabet(ABC):
    """A fixed, non-empty set of symbols with different names, numbered from 0."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of symbols."""

    @abstractmethod
    def __getitem__(self, symbol_id: int) -> Symbol:
        """Return the symbol with this id, which lies in `range(len(self))`."""

    @abstractmethod
    def id_of(self, name: str) -> int:
        """Return the id of the symbol with this name, or raise `GrammarError`."""

    def __iter__(self) -> Iterator[Symbol]:
        return (self[symbol_id] for symbol_id in range(len(self)))


class SymbolTable(Alphabet):
    """The given symbols, in the given order."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self._symbols = tuple(symbols)
        self._ids = {symbol.name: symbol_id for symbol_id, symbol in enumerate(self._symbols)}
        if not self._symbols:
            raise GrammarError("an alphabet needs at least one symbol")
        for name, count in Counter(symbol.name for symbol in self._symbols).items():
            if count > 1:
                raise GrammarError(f"{count} symbols are named '{name}'; each needs a name of its own")

    @override
    def __len__(self) -> int:
        return len(self._symbols)

    @override
    def __getitem__(self, symbol_id: int) -> Symbol:
        return self._symbols[symbol_id]

    @override
    def id_of(self, name: str) -> int:
        if name not in self._ids:
            raise GrammarError(f"the alphabet has no symbol named '{name}'")
        return self._ids[name]
