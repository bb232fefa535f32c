"""One label of a tree's nodes."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral, Real

from seqgan_trees.errors import GrammarError

MAX_ARITY = 3
ANY_TREE = "tree"
"""The sort of symbols and operands that name none."""


def split_template(template: str) -> list[str | int]:
    """Cut a template into text and operand indices: `(#1)` gives `["(", 0, ")"]`."""
    pieces = re.findall("#[1-9]|(?:##|#(?![1-9])|[^#])+", template)
    return [int(p[1]) - 1 if re.fullmatch("#[1-9]", p) else p.replace("##", "#") for p in pieces]


def literal(text: str) -> str:
    """Return the template that stands for this text."""
    return text.replace("#", "##")


@dataclass(frozen=True)
class Symbol:
    """An operator with a fixed number of operands: a member of O0, O1, O2 or O3."""

    name: str
    arity: int
    template: str = ""
    """Its text, with #1 to #3 for the operands and ## for #. The default is `name` or `name(#1, …)`."""
    _: KW_ONLY
    precedence: int | None = None
    """How tightly its text holds together. With `None` it never needs brackets."""
    operand_precedence: tuple[int, ...] = ()
    """For each operand, the least precedence that goes without brackets. The default is 0."""
    sort: str = ANY_TREE
    """What kind of tree it makes, in a `TypedGrammar`."""
    operand_sorts: tuple[str, ...] = ()
    """For each operand, the kind of tree that it takes."""
    value: float | None = None
    """The number that a leaf stands for. Networks and search treat leaves with near values as alike."""
    inline: bool = False
    """Whether it only holds further operands of its parent, which `Tree.operands` then lists in its place."""
    silent: bool = False
    """Whether it writes no text at all."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise GrammarError(f"a symbol's name must be a non-empty string, not {self.name!r}")
        if not isinstance(self.arity, int) or not 0 <= self.arity <= MAX_ARITY:
            raise GrammarError(f"the arity of '{self.name}' must be 0 to {MAX_ARITY}, not {self.arity!r}")
        if self.value is not None:
            if self.arity or not isinstance(self.value, Real) or not math.isfinite(self.value):
                raise GrammarError(
                    f"only a leaf has a value, a finite number, but '{self.name}' has {self.value!r}"
                )
            object.__setattr__(
                self, "value", (int if isinstance(self.value, Integral) else float)(self.value)
            )
        operands = ", ".join(f"#{index + 1}" for index in range(self.arity))
        plain = f"{literal(self.name)}({operands})" if operands else literal(self.name)
        object.__setattr__(self, "template", self.template or plain)
        for field, default in (("operand_precedence", 0), ("operand_sorts", ANY_TREE)):
            given = getattr(self, field) or [default] * self.arity
            if isinstance(given, str) or len(given) != self.arity:
                raise GrammarError(f"'{self.name}' needs a tuple of {self.arity} for {field}, not {given!r}")
            object.__setattr__(self, field, tuple(given))
        for piece in self.pieces:
            if isinstance(piece, int) and piece >= self.arity:
                raise GrammarError(
                    f"the template of '{self.name}' uses #{piece + 1}, "
                    f"but its arity is {self.arity}: {self.template}"
                )

    @cached_property
    def pieces(self) -> list[str | int]:
        """The template as text and operand indices."""
        return [] if self.silent else split_template(self.template)

    def needs_brackets(self, least_precedence: int) -> bool:
        """Whether it binds too loosely for a place that asks for `least_precedence`."""
        return self.precedence is not None and self.precedence < least_precedence


def numbers(values: Iterable[float], sort: str = ANY_TREE) -> list[Symbol]:
    """Return a leaf for each value. Those of the sort `"x"` are named like `x12`, and written like `12`."""
    prefix = "" if sort == ANY_TREE else sort
    return [Symbol(prefix + text, 0, text, sort=sort, value=value_of(text)) for text in map(numeral, values)]


def numeral(value: float) -> str:
    """Write a number without the noise that steps of 0.1 leave."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise GrammarError(f"{value!r} is no finite number")
    return str(int(value) if isinstance(value, Integral) else float(f"{float(value):.7g}"))


def value_of(text: str) -> float | None:
    """The way back from `numeral`, for any text."""
    if not re.fullmatch(r"[-+]?(\d{1,15}\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text, re.ASCII):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


Candidates = Callable[[Symbol | None, int], frozenset[int]]
"""Gives the ids of the symbols that may head an operand of a symbol, or for `None` a whole tree."""
