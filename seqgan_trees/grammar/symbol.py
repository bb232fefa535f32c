"""One label of a tree's nodes."""

import re
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from seqgan_trees.errors import GrammarError

MAX_ARITY = 3


def split_template(template: str) -> list[str | int]:
    """Cut a template into text and operand indices: `(#1)` gives `["(", 0, ")"]`."""
    pieces = re.split("#([1-9])", template)
    return [int(piece) - 1 if odd % 2 else piece for odd, piece in enumerate(pieces) if piece]


@dataclass(frozen=True)
class Symbol:
    """An operator with a fixed number of operands: a member of O0, O1, O2 or O3."""

    name: str
    arity: int
    template: str = ""
    """Its text, with #1 to #3 for the operands. The default is `name` or `name(#1, …)`."""
    _: KW_ONLY
    precedence: int | None = None
    """How tightly its text holds together. With `None` it never needs brackets."""
    operand_precedence: tuple[int, ...] = ()
    """For each operand, the least precedence that goes without brackets. The default is 0."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise GrammarError(f"a symbol's name must be a non-empty string, not {self.name!r}")
        if not isinstance(self.arity, int) or not 0 <= self.arity <= MAX_ARITY:
            raise GrammarError(f"the arity of '{self.name}' must be 0 to {MAX_ARITY}, not {self.arity!r}")
        operands = ", ".join(f"#{index + 1}" for index in range(self.arity))
        plain = f"{self.name}({operands})" if operands else self.name
        object.__setattr__(self, "template", self.template or plain)
        object.__setattr__(self, "operand_precedence", tuple(self.operand_precedence or [0] * self.arity))
        if len(self.operand_precedence) != self.arity:
            raise GrammarError(
                f"'{self.name}' needs one operand_precedence for each of {self.arity} operands"
            )
        for piece in self.pieces:
            if isinstance(piece, int) and piece >= self.arity:
                raise GrammarError(
                    f"the template of '{self.name}' uses #{piece + 1}, "
                    f"but its arity is {self.arity}: {self.template}"
                )

    @cached_property
    def pieces(self) -> list[str | int]:
        """The template as text and operand indices."""
        return split_template(self.template)

    def needs_brackets(self, least_precedence: int) -> bool:
        """Whether it binds too loosely for a place that asks for `least_precedence`."""
        return self.precedence is not None and self.precedence < least_precedence
