"""Syntax trees. Nothing here recurses, so a tree may be as deep as memory allows."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.diagram import diagram
from seqgan_trees.grammar.symbol import Symbol

Shape = tuple[tuple[Symbol, ...], tuple[int, ...]]  # the nodes' symbols and numbers of children, in pre-order


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Tree:
    """An immutable symbol with its operands. A tree read from an unfinished word lacks its last ones."""

    symbol: Symbol
    children: tuple[Tree, ...] = ()

    def __post_init__(self) -> None:
        if type(self.children) is not tuple:
            object.__setattr__(self, "children", tuple(self.children))
        if len(self.children) > self.symbol.arity:
            raise GrammarError(
                f"'{self.symbol.name}' has arity {self.symbol.arity}, but got {len(self.children)} operands"
            )

    def __iter__(self) -> Iterator[Tree]:
        """Yield every node, in pre-order."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children[::-1]

    def __len__(self) -> int:
        """Return the number of nodes."""
        return sum(1 for _ in self)

    @property
    def value(self) -> float | None:
        """The number that a leaf stands for."""
        return self.symbol.value

    @property
    def operands(self) -> list[Tree]:
        """The children as one flat list: all operands of a rule that was split, and each item of an `x+`."""
        return [item for child in self.children for item in child.items]

    @property
    def items(self) -> list[Tree]:
        """The items of the `x+` that this tree stands for. Any other tree is its own one item."""
        items, waiting = [], [self]
        while waiting:
            if (node := waiting.pop()).symbol.inline:
                waiting += node.children[::-1]
            else:
                items.append(node)
        return items

    @property
    def is_complete(self) -> bool:
        """Whether every operator has all its operands."""
        return all(len(node.children) == node.symbol.arity for node in self)

    def replace(self, position: int, subtree: Tree) -> Tree:
        """Return a copy with `subtree` in place of the node that is at this `position` in pre-order."""
        nodes = list(self)
        if not 0 <= position < len(nodes):
            raise GrammarError(f"{self} has {len(nodes)} nodes, so none at position {position}")
        nodes[position : position + len(nodes[position])] = subtree
        return assemble(*_shape(nodes))

    def write(self, spell: Callable[[Tree], Iterable[str | Tree]]) -> str:
        """Join the text that `spell` gives for this node, spelling out each subtree in it likewise."""
        text: list[str] = []
        waiting: list[str | Tree] = [self]
        while waiting:
            piece = waiting.pop()
            if isinstance(piece, str):
                text.append(piece)
            else:
                waiting += reversed(list(spell(piece)))
        return "".join(text)

    def pretty(self) -> str:
        """Return one line a node, indented by depth."""
        lines, depths = [], [0]
        for node in self:
            lines.append("  " * (depth := depths.pop()) + node.symbol.name)
            depths += [depth + 1] * len(node.children)
        return "\n".join(lines)

    def __str__(self) -> str:
        """Return `plus(x, 1)`, with `?` for a missing operand."""
        return self.write(_as_call)

    def __repr__(self) -> str:
        return f"<Tree {self}>"

    def _repr_svg_(self) -> str:
        return diagram(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and _shape(self) == _shape(other)

    def __hash__(self) -> int:
        return hash(_shape(self))

    def __reduce__(self) -> tuple[Callable[..., Tree], Shape]:
        return assemble, _shape(self)


HOLE = Tree(Symbol("?", 0, sort="?"))
"""Stands for any subtree, in a partial tree that a policy is to fill."""


_set_symbol, _set_children = (vars(Tree)[name].__set__ for name in ("symbol", "children"))


def assemble(symbols: Sequence[Symbol], counts: Sequence[int] | None = None) -> Tree:
    """Build a tree from its pre-order. Where the nodes run out, operands stay missing.

    `counts` has each node's number of children, where that is not just its arity.
    """
    built: list[Tree] = []
    for symbol, count in zip(symbols[::-1], (counts or [s.arity for s in symbols])[::-1], strict=True):
        if count > symbol.arity:
            raise GrammarError(f"'{symbol.name}' has arity {symbol.arity}, but got {count} operands")
        # Each picture needs a new tree, and the frozen constructor takes thrice as long.
        _set_symbol(node := object.__new__(Tree), symbol)
        if count:
            _set_children(node, tuple(built[: -count - 1 : -1]))
            built[-count:] = [node]
        else:
            _set_children(node, ())
            built.append(node)
    return built[-1]


def _shape(nodes: Iterable[Tree]) -> Shape:
    nodes = list(nodes)
    return tuple(node.symbol for node in nodes), tuple(len(node.children) for node in nodes)


def spell_json(node: Tree) -> Iterator[str | Tree]:
    yield f'{{"symbol": {json.dumps(node.symbol.name)}, "children": ['
    for index, child in enumerate(node.children):
        yield from (", ", child) if index else (child,)
    yield "]}"


def _as_call(node: Tree) -> Iterator[str | Tree]:
    yield node.symbol.name
    for index in range(node.symbol.arity):
        yield ", " if index else "("
        yield node.children[index] if index < len(node.children) else "?"
    if node.symbol.arity:
        yield ")"
