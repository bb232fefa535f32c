"""A tree as one line of text."""

import json
from collections.abc import Callable, Iterator

from seqgan_trees.grammar import Grammar, Tree


def _as_json(node: Tree) -> Iterator[str | Tree]:
    yield f'{{"symbol": {json.dumps(node.symbol.name)}, "children": ['
    for index, child in enumerate(node.children):
        yield from (", ", child) if index else (child,)
    yield "]}"


FORMATS: dict[str, Callable[[Grammar, Tree], str]] = {
    "latex": lambda grammar, tree: grammar.to_text(tree),
    "tree": lambda _, tree: str(tree),
    "json": lambda _, tree: tree.write(_as_json),
}
