"""Grammars in which each operand takes trees of one sort."""

import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Self, override

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.alphabet import Alphabet
from seqgan_trees.grammar.base import Grammar
from seqgan_trees.grammar.earley import EarleyParser
from seqgan_trees.grammar.ebnf import read_ebnf
from seqgan_trees.grammar.notation import Notation
from seqgan_trees.grammar.parsing import Parser
from seqgan_trees.grammar.symbol import ANY_TREE, MAX_ARITY, Candidates, Symbol
from seqgan_trees.grammar.tree import Tree
from seqgan_trees.runtime.jit import Array, kernel
from seqgan_trees.runtime.state import State

NEVER = 2**30  # the size of a tree that does not exist


class TypedGrammar(Grammar):
    """All trees of the sort `root` in which each operand has the sort that its symbol asks for.

    `includes` lists for a sort the others whose trees count as its own: with `{"sum": ["term"]}`, a term may
    stand wherever a sum may. With `earley`, `parse` is slower and knows no precedence, but is exact.

    A state is the least number of symbols that would finish the word, and then the sorts of the missing
    operands, next one first. Sorts are numbered from 1.
    """

    def __init__(
        self,
        symbols: Alphabet | Iterable[Symbol],
        notation: Notation | None = None,
        *,
        root: str = ANY_TREE,
        includes: Mapping[str, Sequence[str]] | None = None,
        earley: bool = False,
    ) -> None:
        super().__init__(symbols, notation)
        symbols = self._symbols
        includes = {sort: list(parts) for sort, parts in (includes or {}).items()}
        self.root, self._earley = root, earley
        self._rules = {"root": root, "includes": includes, "earley": earley}
        self._members = _members(symbols, root, includes)

        least = _least_sizes(symbols, self._members)
        if endless := [sort for sort, size in least.items() if size == NEVER]:
            raise GrammarError(
                f"no tree of the sort {_quoted(endless)} can ever finish: "
                "it needs a way to symbols of arity 0"
            )
        _require_reachable(symbols, self._members, root)
        self._tabulate(self._members, least)

    def without(self, forbidden: frozenset[int]) -> Self:
        """Return a twin whose masks lack these ids, and all that cannot finish without them."""
        twin, members = copy.copy(self), {sort: ids - forbidden for sort, ids in self._members.items()}
        if (least := _least_sizes(self._symbols, members))[self.root] == NEVER:
            names = _quoted(self._symbols[index].name for index in sorted(forbidden)[:10])
            raise GrammarError(f"every tree of {self._title} has a forbidden symbol: {names}")
        twin._tabulate(members, least)
        return twin

    def _tabulate(self, members: Mapping[str, frozenset[int]], least: Mapping[str, int]) -> None:
        """Make the masks' tables, from the symbols that head each sort and the size of its smallest tree."""
        symbols, numbers = self._symbols, {sort: number for number, sort in enumerate(least, 1)}
        sizes = torch.tensor([1 + sum(least[sort] for sort in symbol.operand_sorts) for symbol in symbols])
        self._start = torch.tensor([least[self.root], numbers[self.root]])
        self._least = torch.tensor([0, *least.values()])
        self._owed = sizes - 1
        self._operands = torch.tensor(
            [[0] * (MAX_ARITY - s.arity) + [numbers[sort] for sort in s.operand_sorts] for s in symbols]
        )
        # How many symbols more than the least a sort's tree takes, if it starts with this one.
        self._excess = torch.full((1 + len(least), len(symbols)), NEVER, dtype=torch.int32)
        for sort, number in numbers.items():
            heads = torch.tensor(sorted(members[sort]), dtype=torch.int64)
            heads = heads[sizes[heads] < NEVER]
            self._excess[number, heads] = (sizes[heads] - least[sort]).int()

    @staticmethod
    def from_lark(
        source: str | Path,
        start: str = "start",
        *,
        terminals: Mapping[str, Iterable[str | float]] | None = None,
    ) -> TypedGrammar:
        """Read rules in Lark's EBNF, from a file or from a string that holds them.

        Each rule is a sort, and each of its alternatives a symbol with the children that Lark would give it.
        `terminals` lists the texts or numbers of some terminals. An open-ended one gets a few by default.
        """
        path = None
        if isinstance(source, Path) or not re.search(r'["\n]|..:', source) or os.path.isfile(source):  # noqa: PTH113
            try:
                path, source = str(source), Path(source).read_text("utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                raise GrammarError(f"{source} cannot be read as UTF-8 text: {error}") from None
        symbols, includes = read_ebnf(source, start, path, terminals or {})
        return TypedGrammar(symbols, root=start, includes=includes, earley=True)

    @cached_property
    @override
    def settings(self) -> State:
        return super().settings | self._rules

    @cached_property
    @override
    def largest(self) -> int | None:
        operands = {
            sort: [self.alphabet[at].operand_sorts for at in ids] for sort, ids in self._members.items()
        }
        sizes: dict[str, int] = {}
        try:
            for sort in TopologicalSorter({s: set().union(*operands[s]) for s in operands}).static_order():
                sizes[sort] = 1 + max(sum(sizes[part] for part in parts) for parts in operands[sort])
        except CycleError:
            return None
        return sizes[self.root]

    @property
    @override
    def _title(self) -> str:
        return "the grammar" if self.root == ANY_TREE else f"the rule '{self.root}'"

    @override
    def _new_parser(self, symbols: list[Symbol], candidates: Candidates) -> Parser:
        return (
            EarleyParser(symbols, candidates, self.lex)
            if self._earley
            else super()._new_parser(symbols, candidates)
        )

    @override
    def to_text(self, tree: Tree) -> str:
        """An operand of the wrong sort gets the grammar's brackets, or else it would read as another tree."""
        return tree.write(self._spell) if len(self._members) > 1 else super().to_text(tree)

    def _spell(self, node: Tree) -> Iterator[str | Tree]:
        misfits = self._misfits
        for index, (child, sort) in enumerate(zip(node.children, node.symbol.operand_sorts, strict=False)):
            if child.symbol.name in misfits.get(sort, ()):
                children = (
                    *node.children[:index],
                    self._bracketed(child, node.symbol, index),
                    *node.children[index + 1 :],
                )
                node = Tree(node.symbol, children)
        return self.notation.spell(node)

    def _bracketed(self, operand: Tree, parent: Symbol, index: int) -> Tree:
        brackets = "".join(self.notation.brackets.split())
        for symbol in (self._symbols[at] for at in sorted(self.candidates(parent, index))):
            is_brackets = symbol.arity == 1 and "".join(symbol.template.split()) == brackets
            if is_brackets and operand.symbol.name not in self._misfits[symbol.operand_sorts[0]]:
                return Tree(symbol, (operand,))
        raise GrammarError(
            f"operand {index + 1} of '{parent.name}' has the sort '{parent.operand_sorts[index]}', which "
            f"does not take {operand}, and the grammar has no brackets that would make it fit"
        )

    @cached_property
    def _misfits(self) -> dict[str, set[str]]:
        """The names of the symbols that each sort does not take."""
        return {
            sort: {symbol.name for index, symbol in enumerate(self._symbols) if index not in members}
            for sort, members in self._members.items()
        }

    @override
    def needed(self, state: Tensor) -> Tensor:
        return state[:, 0]

    @override
    def candidates(self, parent: Symbol | None, index: int = 0) -> frozenset[int]:
        return self._members[parent.operand_sorts[index] if parent else self.root]

    @override
    def start(self, batch: int) -> Tensor:
        return self._start.repeat(batch, 1)

    @override
    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        goes_on = ~self.finished(state)
        owed = state[:, 0] - self._least[state[:, 1]] + self._owed[symbols] * goes_on
        stack = functional.pad(torch.cat([self._operands[symbols], state[:, 2:]], 1), (0, MAX_ARITY))
        unused = MAX_ARITY - self.arities[symbols] * goes_on
        stack = stack.gather(1, unused[:, None] + torch.arange(state.shape[1] + 1, device=state.device))
        if stack.is_cpu:  # a GPU would have to be waited for
            stack = stack[:, : max(1, int(stack.any(0).sum()))]
        return torch.cat([owed[:, None], stack], 1)

    @override
    def finished(self, state: Tensor) -> Tensor:
        return state[:, 1] == 0

    @override
    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        spare = (room - state[:, 0]).clamp(max=NEVER - 1).int()
        return self._excess.index_select(0, state[:, 1]) <= spare[:, None]

    @override
    def admits(self, words: Tensor, max_length: int) -> Tensor:
        if type(self).allowed is not TypedGrammar.allowed or not (words.is_cpu and self._excess.is_cpu):
            return super().admits(words, max_length)
        tables = self._excess.numpy(), self._operands.numpy(), int(self._start[1])
        return torch.from_numpy(_obey_sorts(self.trim(words)[:, :max_length].contiguous().numpy(), *tables))


class ArityGrammar(TypedGrammar):
    """The thesis's grammar, with one sort: any tree may be any operand."""

    def __init__(self, symbols: Alphabet | Iterable[Symbol], notation: Notation | None = None) -> None:
        super().__init__(symbols, notation)
        self._rules = {}


@kernel
def _obey_sorts(words: Array, excess: Array, operands: Array, root: int) -> Array:
    """Return (batch,) bool: whether each word is a whole tree in which every symbol has its place's sort."""
    are_whole, waiting = np.zeros(len(words), np.bool_), np.zeros(MAX_ARITY * (words.shape[1] + 1), np.int64)
    for row in range(len(words)):
        waiting[0], count = root, 1
        for symbol in words[row]:
            if count == 0 or symbol < 0 or excess[waiting[count - 1], symbol] >= NEVER:
                break
            count -= 1
            for sort in operands[symbol, ::-1]:
                waiting[count] = sort
                count += sort > 0
        are_whole[row] = count == 0
    return are_whole


def _members(
    symbols: list[Symbol], root: str, includes: Mapping[str, Sequence[str]]
) -> dict[str, frozenset[int]]:
    """Return the symbols that can head a tree, for each sort."""
    known = {symbol.sort for symbol in symbols} | set(includes)
    askers = {root: "the root"} | {sort: f"'{s.name}'" for s in symbols for sort in s.operand_sorts}
    for sort, asker in (askers | {part: f"'{s}'" for s in includes for part in includes[s]}).items():
        if sort not in known:
            raise GrammarError(
                f"{asker} takes the sort '{sort}', but a TypedGrammar of these symbols has only "
                f"{', '.join(sorted(known))}"
            )
    members = {}
    for sort in sorted(known):
        parts = [sort]
        for part in parts:
            parts += [further for further in includes.get(part, ()) if further not in parts]
        members[sort] = frozenset(index for index, symbol in enumerate(symbols) if symbol.sort in parts)
    return members


def _require_reachable(symbols: list[Symbol], members: dict[str, frozenset[int]], root: str) -> None:
    sorts = [root]
    for sort in sorts:
        sorts += {part for index in members[sort] for part in symbols[index].operand_sorts} - set(sorts)
    reached = frozenset().union(*(members[sort] for sort in sorts))
    if lost := [symbol for index, symbol in enumerate(symbols) if index not in reached]:
        raise GrammarError(
            f"the sort {_quoted(symbol.sort for symbol in lost)} cannot be reached from '{root}', "
            f"so no tree can hold '{lost[0].name}'"
        )


def _least_sizes(symbols: list[Symbol], members: dict[str, frozenset[int]]) -> dict[str, int]:
    """Return the size of each sort's smallest tree, or `NEVER`."""
    least, before = dict.fromkeys(members, NEVER), None
    while least != before:
        sizes = [min(NEVER, 1 + sum(least[sort] for sort in symbol.operand_sorts)) for symbol in symbols]
        before = least
        least = {sort: min((sizes[index] for index in members[sort]), default=NEVER) for sort in members}
    return least


def _quoted(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in dict.fromkeys(names))
