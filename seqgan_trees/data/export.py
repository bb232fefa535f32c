"""Samples to take away: a tree as one line of text, and many as PNG files."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from PIL import Image

from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.renderers import Renderer

MANIFEST, DRAWN_AT_ONCE = "manifest.jsonl", 1000


FORMATS: dict[str, Callable[[Grammar, Tree], str]] = {
    "latex": lambda grammar, tree: grammar.to_text(tree),
    "tree": lambda _, tree: str(tree),
    "json": lambda grammar, tree: grammar.to_json(tree),
}


def save_pictures(
    trees: Iterable[Tree],
    grammar: Grammar,
    renderer: Renderer,
    folder: str | Path,
    *,
    count: int | None = None,
) -> None:
    """Write a numbered PNG of each tree to a new folder, and a manifest with its file, text and tree.

    With their `count`, which sets the digits of the names, the trees are never all in memory.
    """
    folder, count = Path(folder), len(trees := list(trees)) if count is None else count
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DataError(f"{folder} is not an empty folder; choose another")
    drawn = _drawn(iter(trees), grammar, renderer.for_grammar(grammar))
    first = list(itertools.islice(drawn, 1))  # so that an early error leaves no folder in the way
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / MANIFEST).open("w", encoding="utf-8") as manifest:
        for number, (tree, picture) in enumerate(itertools.chain(first, drawn), 1):
            name, text = f"{number:0{len(str(count))}}.png", json.dumps(grammar.to_text(tree))
            picture.save(folder / name)
            print(f'{{"file": "{name}", "text": {text}, "tree": {grammar.to_json(tree)}}}', file=manifest)


def _drawn(trees: Iterator[Tree], grammar: Grammar, renderer: Renderer) -> Iterator[tuple[Tree, Image.Image]]:
    while batch := list(itertools.islice(trees, DRAWN_AT_ONCE)):
        yield from zip(batch, renderer.pictures(grammar.pack(batch)), strict=True)
