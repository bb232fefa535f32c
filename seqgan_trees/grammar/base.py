"""What every grammar offers: masks over batches of words, and the codecs between words and trees."""

import copy
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property
from itertools import count, pairwise
from typing import Any, Self, override

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.errors import GrammarError, ParseError
from seqgan_trees.grammar.alphabet import Alphabet, SymbolTable
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.parsing import Lexeme, Parser, TemplateParser
from seqgan_trees.grammar.symbol import Candidates, Symbol
from seqgan_trees.grammar.transcription import Transcription
from seqgan_trees.grammar.tree import HOLE, Tree, assemble, spell_json
from seqgan_trees.runtime.state import Part, State

Word = list[int]
"""A tree in prefix notation, as ids. A batch of words is one padded tensor."""
PAD = -1
"""Fills a batch's rows after their last symbol."""
OPEN = -2
"""The id of a hole, in the word of a partial tree."""
MASKS_AT_ONCE = 2**26
LONGEST_TEXT = 10_000  # characters


def padded(words: Sequence[Sequence[int]]) -> Tensor:
    """Return lists of ids as (batch, length) int64, filled up with `PAD`."""
    batch = np.full((len(words), max(map(len, words), default=0)), PAD, np.int64)
    for row, word in zip(batch, words, strict=True):
        row[: len(word)] = word
    return torch.from_numpy(batch)


def unpadded(words: Tensor) -> list[list[int]]:
    """The way back from `padded`."""
    is_used = words != PAD
    symbols, stops = words[is_used].tolist(), is_used.sum(1).cumsum(0).tolist()
    return [symbols[start:stop] for start, stop in pairwise([0, *stops])]


class Grammar(Part, ABC):
    """Says which symbols may come next in a word, which is a tree in prefix notation.

    A kind of grammar is an automaton over batches. Its state is one tensor whose first axis is the
    batch, so that callers may select and repeat rows. Its last axis may grow from step to step, if zeros
    at the end mean nothing. No method changes a state in place, and a new tensor goes on the state's device.
    """

    def __init__(self, symbols: Alphabet | Iterable[Symbol], notation: Notation | None = None) -> None:
        self.alphabet = symbols if isinstance(symbols, Alphabet) else SymbolTable(symbols)
        self.notation = notation or Notation()
        self._symbols = list(self.alphabet)
        self.arities = torch.tensor([symbol.arity for symbol in self._symbols])
        self._every_symbol = frozenset(range(len(self.alphabet)))

    @cached_property
    @override
    def settings(self) -> State:
        return {"symbols": [asdict(symbol) for symbol in self._symbols], "notation": asdict(self.notation)}

    @classmethod
    @override
    def from_settings(cls, settings: State, **context: Any) -> Self:
        symbols = [Symbol(**fields) for fields in settings["symbols"]]
        arguments: State = settings | {"symbols": symbols, "notation": Notation(**settings["notation"])}
        return cls(**arguments)

    @property
    def names(self) -> list[tuple[str, int]]:
        """Each symbol's name and arity, by which a trained network knows it in another grammar."""
        return [(symbol.name, symbol.arity) for symbol in self._symbols]

    @property
    def values(self) -> list[float | None]:
        """The number that each symbol stands for, if it is one."""
        return [symbol.value for symbol in self._symbols]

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
        The answer for a finished word is ignored.
        """

    def to(self, device: torch.device) -> Self:
        """Return it, or a twin with all its tensors moved, so that it masks on this device."""
        if self.arities.device == device:
            return self
        twin = copy.copy(self)
        vars(twin).update({name: t.to(device) for name, t in vars(self).items() if isinstance(t, Tensor)})
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Parsers hold closures, and are built again when they are needed."""
        return {
            name: part
            for name, part in vars(self).items()
            if not name.startswith(("_parser", "transcription"))
        }

    def candidates(self, parent: Symbol | None, index: int = 0) -> frozenset[int]:
        """Return the symbols that may head this operand of `parent`, or for `None` a whole tree."""
        return self._every_symbol

    def needed(self, state: Tensor) -> Tensor:
        """Return (batch,): the fewest symbols that would finish each word."""
        needed, rows = torch.zeros(len(state), dtype=torch.int64), (~self.finished(state)).nonzero()[:, 0]
        for room in count(1):
            if not len(rows) or room > LONGEST_TEXT:
                break
            needed[rows] = room
            rows = rows[~self.allowed(state[rows], needed[rows]).any(1)]
        return needed

    @property
    def smallest(self) -> int:
        """The number of symbols in the smallest tree."""
        return int(self.needed(self.start(1)))

    @property
    def largest(self) -> int | None:
        """The number of symbols in the largest tree, if there is one."""
        return None

    def smallest_word(self) -> list[int]:
        """Return the first of the smallest trees."""
        word, state = [], self.start(1)
        while not self.finished(state):
            symbol = self.allowed(state, self.needed(state)).byte().argmax(1)
            word.append(int(symbol))
            state = self.advance(state, symbol)
        return word

    def random_words(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Return (count, length) small whole trees, in which each arity is about as common."""
        words, state = torch.full((count, self.smallest + 8), PAD), self.start(count)
        for position in range(words.shape[1]):
            allowed, is_over = (
                self.allowed(state, torch.full((count,), words.shape[1] - position)),
                self.finished(state),
            )
            odds = (allowed | is_over[:, None]) / self.arities.bincount()[self.arities]
            symbols = torch.multinomial(odds, 1, generator=generator)[:, 0]
            words[:, position], state = symbols.where(~is_over, PAD), self.advance(state, symbols)
        return words

    def require_fit(self, max_length: int) -> None:
        """Raise `GrammarError` unless some tree has at most `max_length` symbols."""
        if self.smallest > max_length:
            raise GrammarError(
                f"no tree of {self._title} fits in max_length={max_length}: "
                f"the smallest has {self.smallest} symbols"
            )

    @property
    def _title(self) -> str:
        return "the grammar"

    def masks(self, words: Tensor, max_length: int | Tensor) -> Tensor:
        """Return `allowed` before each symbol of (batch, length) ids, as (batch, length, symbols).

        `max_length` may differ from symbol to symbol. All is allowed once a tree is finished.
        """
        device = words.device
        grammar, state = self.to(device), self.start(len(words)).to(device)
        masks = torch.ones(*words.shape, len(self.alphabet), dtype=torch.bool, device=device)
        rows, symbols = torch.arange(len(words), device=device), words.clamp(min=0)
        room = (max_length - torch.arange(words.shape[1])).to(device).expand_as(words)
        for position in range(words.shape[1]):
            allowed = grammar.allowed(state, room[rows, position])
            masks[rows, position] = allowed if words.is_cpu else allowed | grammar.finished(state)[:, None]
            state = grammar.advance(state, symbols[rows, position])
            if words.is_cpu:  # a GPU would have to be waited for
                goes_on = (~grammar.finished(state)).nonzero()[:, 0]
                rows, state = rows[goes_on], state[goes_on]
        return masks

    def admits(self, words: Tensor, max_length: int) -> Tensor:
        """Return (batch,) bool: which of (batch, length) ids are whole trees that the masks can write."""
        words = self.trim(words)
        used = words != PAD
        obeys = [
            self.masks(part, max_length).gather(2, part.clamp(min=0)[..., None])[..., 0]
            for part in words.split(max(1, MASKS_AT_ONCE // (len(self.alphabet) * max(1, words.shape[1]))))
        ]
        return (torch.cat(obeys) | ~used).all(1) & (((self.arities[words] - 1) * used).sum(1) == -1)

    def decode(self, ids: Iterable[int] | Tensor) -> Tree:
        """Algorithm 5.1: read a word into a tree.

        Symbols after the tree's end are ignored. A word that ends early gives a tree with missing operands.
        """
        symbols: list[Symbol] = []
        missing, known = 1, self._symbols
        for symbol_id in ids.tolist() if isinstance(ids, Tensor) else ids:
            if missing == 0 or symbol_id == PAD:
                break
            if not 0 <= symbol_id < len(known):
                raise self._no_such_id(symbol_id)
            symbols.append(symbol := known[symbol_id])
            missing += symbol.arity - 1
        if not symbols:
            raise GrammarError("an empty word has no tree")
        return assemble(symbols)

    def encode(self, tree: Tree) -> list[int]:
        """Algorithm 5.2: write a tree as symbol ids, in pre-order."""
        ids = self.encode_partial(tree)
        if OPEN in ids and len(ids := ids[: ids.index(OPEN)]) != len(tree):
            raise GrammarError(
                f"no word spells {tree}: it may have no hole, and only its very last operands may be missing"
            )
        return ids

    def encode_partial(self, tree: Tree) -> list[int]:
        """Write a partial tree in pre-order, with `OPEN` for each `HOLE` and each missing operand."""
        ids: list[int] = []
        waiting: list[tuple[Tree, Symbol | None, int]] = [(tree, None, 0)]
        while waiting:
            node, parent, index = waiting.pop()
            symbol, children = node.symbol, node.children
            if symbol.name == HOLE.symbol.name and symbol == HOLE.symbol:
                ids.append(OPEN)
                continue
            ids.append(symbol_id := self.alphabet.id_of(symbol.name))
            if symbol is not (own := self._symbols[symbol_id]) and symbol != own:
                raise GrammarError(f"no word spells {tree}: its '{symbol.name}' is not this grammar's own")
            if parent and symbol_id not in self.candidates(parent, index):
                raise GrammarError(
                    f"operand {index + 1} of '{parent.name}' has the sort "
                    f"'{parent.operand_sorts[index]}', which does not take {node}"
                )
            for at in range(symbol.arity - 1, -1, -1):
                waiting.append((children[at] if at < len(children) else HOLE, symbol, at))
        return ids

    def to_text(self, tree: Tree) -> str:
        """Fill in the templates, with brackets where precedence asks for them."""
        return tree.write(self.notation.spell)

    def to_json(self, tree: Tree) -> str:
        """Return one line of nested objects, each with its `symbol`'s name and its `children`."""
        return tree.write(spell_json)

    def from_json(self, text: str) -> Tree:
        """The way back from `to_json`. Other keys are passed over."""
        try:
            waiting, names = [json.loads(text)], []
            while waiting:
                names.append(((node := waiting.pop())["symbol"], len(node["children"])))
                waiting += node["children"][::-1]
            return self.from_names(names)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise GrammarError(
                f"it is no tree in JSON, with a symbol and children at each node: {error!r}"
            ) from None

    def from_names(self, nodes: Sequence[tuple[str, int]]) -> Tree:
        """Build a tree from each node's name and number of children, in pre-order."""
        tree = assemble(
            [self._symbols[self.alphabet.id_of(name)] for name, _ in nodes], [count for _, count in nodes]
        )
        self.encode(tree)
        return tree

    def parse(self, text: str, *, holes: bool = False) -> Tree:
        """Return a tree that has this text, spaces aside, or raise `ParseError`.

        With `holes`, a `?` in the place of an operand stands for a `HOLE`, even if a leaf is spelled so.
        """
        if len(text) > LONGEST_TEXT:
            raise ParseError(f"the text has over {LONGEST_TEXT:,} characters", text, LONGEST_TEXT)
        parser = self._parser_with_holes if holes else self._parser
        *firsts, last = self.spellings(text, holes)
        for lexemes in firsts:
            with suppress(ParseError):
                return parser.parse(lexemes, text)
        return parser.parse(last, text)

    def lex(self, text: str) -> list[Lexeme]:
        """Cut a template or a text into the units that `parse` matches: by default, its characters.

        Where leaves are numbers of several digits, a number is one unit, so that `1 12` is not `11 2`.
        """
        return [Lexeme(found[0], found.start()) for found in re.finditer(self._unit, text)]

    @cached_property
    def _unit(self) -> str:
        numerals = (symbol.template.lstrip("+-") for symbol in self._symbols if symbol.value is not None)
        return r"\d+(?:\.\d+)?|\S" if any(len(numeral) > 1 for numeral in numerals) else r"\S"

    def spellings(self, text: str, holes: bool) -> list[list[Lexeme]]:
        """Cut a text into the units of the templates, in each way that `parse` should try."""
        return [self.lex(text)]

    @cached_property
    def transcription(self) -> Transcription:
        """The codec between words and the order in which their text reads."""
        return Transcription(self._symbols, self.notation, self.candidates)

    @cached_property
    def _parser(self) -> Parser:
        return self._new_parser(self._symbols, self.candidates)

    @cached_property
    def _parser_with_holes(self) -> Parser:
        marks = {index for index, symbol in enumerate(self._symbols) if symbol.template.strip() == "?"}
        widened = cache(lambda candidates: candidates - marks | {len(self.alphabet)})
        return self._new_parser([*self.alphabet, HOLE.symbol], lambda *at: widened(self.candidates(*at)))

    def _new_parser(self, symbols: list[Symbol], candidates: Candidates) -> Parser:
        return TemplateParser(Transcription(symbols, self.notation, candidates), self.lex)

    def pack(self, trees: Iterable[Tree]) -> Tensor:
        """Return the trees' words as (batch, length) int64, padded with `PAD`."""
        return padded([self.encode(tree) for tree in trees])

    def unpack(self, sequences: Tensor) -> list[Tree]:
        """Return the tree of each row of (batch, length) ids."""
        return [self.decode(word) for word in sequences.tolist()]

    def checked(self, sequences: Tensor) -> Tensor:
        """Return (batch, length) ids as int64, or raise `GrammarError` if they are anything else."""
        if sequences.ndim != 2 or sequences.is_floating_point():
            raise GrammarError(
                f"words come as integers of shape (batch, length), "
                f"not as {sequences.dtype} of shape {tuple(sequences.shape)}"
            )
        ids = sequences.long()
        for extreme in map(int, ids.aminmax() if ids.numel() else ()):
            if not PAD <= extreme < len(self.alphabet):
                raise self._no_such_id(extreme)
        return ids

    def trim(self, sequences: Tensor) -> Tensor:
        """Check (batch, length) ids and pad over all that `decode` ignores, so equal trees get equal rows."""
        ids = self.checked(sequences)
        gained = self.arities[ids] - 1
        missing_before = 1 + gained.cumsum(1) - gained
        return ids.masked_fill(((missing_before == 0) | (ids == PAD)).cumsum(1) > 0, PAD)

    def _no_such_id(self, symbol_id: int) -> GrammarError:
        return GrammarError(f"no symbol has the id {symbol_id}; ids run from 0 to {len(self.alphabet) - 1}")
