"""Samples to take away: a tree as one line of text, and many as PNG files."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.renderers import Renderer

MANIFEST, DRAWN_AT_ONCE = "manifest.jsonl", 1000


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


def save_pictures(trees: Sequence[Tree], grammar: Grammar, renderer: Renderer, folder: str | Path) -> None:
    """Write a numbered PNG of each tree to a new folder, and a manifest with its file, text and tree."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DataError(f"{folder} is not an empty folder; choose another")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / MANIFEST).open("w", encoding="utf-8") as manifest:
        for first in range(0, len(trees), DRAWN_AT_ONCE):
            batch = trees[first : first + DRAWN_AT_ONCE]
            for number, (tree, ink) in enumerate(
                zip(batch, renderer.render(grammar.pack(batch)), strict=True), first + 1
            ):
                name, text = f"{number:0{len(str(len(trees)))}}.png", json.dumps(grammar.to_text(tree))
                renderer.picture(ink).save(folder / name)
                print(f'{{"file": "{name}", "text": {text}, "tree": {tree.write(_as_json)}}}', file=manifest)
