"""From trees to text."""

from collections.abc import Iterator
from dataclasses import dataclass

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.symbol import split_template
from seqgan_trees.grammar.tree import Tree


@dataclass(frozen=True)
class Notation:
    """The text that no symbol's template provides."""

    brackets: str = "(#1)"
    """Goes around an operand that binds too loosely for its place."""
    missing: str = ""
    """Stands for an operand that an unfinished word lacks."""

    def __post_init__(self) -> None:
        if [piece for piece in split_template(self.brackets) if isinstance(piece, int)] != [0]:
            raise GrammarError(f"brackets must use #1 once, and no other operand: {self.brackets}")

    def spell(self, node: Tree) -> Iterator[str | Tree]:
        """Yield the node's template, with its children in place of the operands."""
        for piece in node.symbol.pieces:
            if isinstance(piece, str):
                yield piece
            elif piece >= len(node.children):
                yield self.missing
            elif node.children[piece].symbol.needs_brackets(node.symbol.operand_precedence[piece]):
                for part in split_template(self.brackets):
                    yield part if isinstance(part, str) else node.children[piece]
            else:
                yield node.children[piece]
