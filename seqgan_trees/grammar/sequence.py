"""Plain sequences, as trees that never branch."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self, override

import torch
from torch import Tensor

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.base import PAD, Grammar, padded
from seqgan_trees.grammar.symbol import Symbol, literal
from seqgan_trees.grammar.tree import Tree
from seqgan_trees.runtime.state import State

END = "<end>"
FINISHED = -1


class SequenceGrammar(Grammar):
    """Sequences of `tokens`, which are names or a number of them: all of one `length`, or of any.

    Each token is a symbol whose operand is the rest of the sequence, and the last symbol ends it. So a token
    keeps its id, and a word is one longer than its sequence. A state is the number of tokens so far.
    """

    def __init__(self, tokens: int | Iterable[str], length: int | None = None) -> None:
        names = [str(token) for token in (range(tokens) if isinstance(tokens, int) else tokens)]
        if not names or (length is not None and length < 1):
            raise GrammarError(f"sequences need tokens and a positive length, not {len(names)} and {length}")
        super().__init__([*(Symbol(name, 1, f"{literal(name)} #1") for name in names), Symbol(END, 0, " ")])
        self.length, self.end = length, len(names)

    @cached_property
    @override
    def settings(self) -> State:
        return super().settings | {"length": self.length}

    @classmethod
    @override
    def from_settings(cls, settings: State, **context: Any) -> Self:
        return cls([symbol["name"] for symbol in settings["symbols"][:-1]], settings["length"])

    def words(self, sequences: Tensor | Iterable[Sequence[int] | Sequence[str]]) -> Tensor:
        """Return the (count, length) words of sequences of ids or names. A tensor may be padded."""
        rows = sequences.tolist() if isinstance(sequences, Tensor) else sequences
        words = [
            [self.alphabet.id_of(token) if isinstance(token, str) else int(token) for token in row]
            for row in rows
        ]
        if strays := [token for word in words for token in word if not PAD <= token < self.end]:
            raise GrammarError(f"no token has the id {strays[0]}; ids run from 0 to {self.end - 1}")
        return padded([[token for token in word if token != PAD] + [self.end] for word in words])

    @property
    @override
    def largest(self) -> int | None:
        return self.length and self.length + 1

    @override
    def to_text(self, tree: Tree) -> str:
        return super().to_text(tree).rstrip()

    @override
    def parse(self, text: str, *, holes: bool = False) -> Tree:
        """Read tokens with spaces between them. With `holes`, the sequence goes on after them."""
        word = [self.alphabet.id_of(name) for name in (text.removesuffix("?") if holes else text).split()]
        if self.end in word:
            raise GrammarError(f"{END} is no token")
        if self.length is not None and (len(word) > self.length or (len(word) < self.length and not holes)):
            raise GrammarError(
                f"the text has {len(word)} tokens, and the grammar's sequences have {self.length}"
            )
        return self.decode(word if holes else [*word, self.end])

    @override
    def start(self, batch: int) -> Tensor:
        return torch.zeros(batch, dtype=torch.int64)

    @override
    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        return (state + 1).where(~self.finished(state) & (symbols != self.end), FINISHED)

    @override
    def finished(self, state: Tensor) -> Tensor:
        return state == FINISHED

    @override
    def needed(self, state: Tensor) -> Tensor:
        return (1 + ((self.length or 0) - state).clamp(min=0)) * ~self.finished(state)

    @override
    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        if self.length is None:
            goes_on, ends = room >= 2, room >= 1
        else:
            fits = room > self.length - state
            goes_on, ends = fits & (state < self.length), fits & (state == self.length)
        return torch.cat([goes_on[:, None].expand(-1, self.end), ends[:, None]], 1)
