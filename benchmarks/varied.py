"""Learn domains with thousands of different pictures, and print the table of docs/quality.md.

Each domain has a grammar that allows far more than its 2,000 examples show, and a rule that they all obey.
"""

import argparse
import random
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

import seqgan_trees as st

from timing import row, table


class Domain(NamedTuple):
    grammar: st.Grammar
    draw: Callable[[st.Tree], object]
    example: Callable[[random.Random], str]
    obeys: Callable[[st.Tree], bool]
    minutes: float


def holes() -> Domain:
    """A circle or a square with two mirrored round holes, and often a knob on top."""
    rules = """
        start: "union" start start      -> union
             | "difference" start start -> difference
             | "circle" X Y R           -> circle
             | "square" X Y R           -> square
        %declare X Y R
        %ignore " "
    """
    grid, (ys, xs) = range(4, 64, 4), np.ogrid[:64, :64]
    grammar = st.TypedGrammar.from_lark(rules, terminals={"X": grid, "Y": grid, "R": [2, 4, 6, 8, 12, 16, 20, 24]})

    def draw(tree: st.Tree) -> np.ndarray:
        if (name := tree.symbol.name) in ("union", "difference"):
            return (np.logical_or if name == "union" else np.greater)(*map(draw, tree.children))
        x, y, r = (child.value for child in tree.children)
        return (xs - x) ** 2 <= r * r - (ys - y) ** 2 if name == "circle" else (abs(xs - x) <= r) & (abs(ys - y) <= r)

    texts = []
    for kind, x, y, r in product(("circle", "square"), (24, 28, 32, 36, 40), (32, 36, 40), (16, 20)):
        for apart, lower, hole, knob in product((4, 8) if r == 16 else (8, 12), (-4, 0, 4), (2, 4), (0, 4, 6, 8)):
            body = f"{kind} {x} {y} {r}" if not knob else f"union {kind} {x} {y} {r} circle {x} {y - r} {knob}"
            texts.append(f"difference difference {body} circle {x - apart} {y + lower} {hole} circle {x + apart} {y + lower} {hole}")
    known = {draw(prefix(grammar, text)).tobytes() for text in texts}
    return Domain(grammar, draw, lambda chance: chance.choice(texts), lambda tree: draw(tree).tobytes() in known, 5)


def bars() -> Domain:
    """4 to 7 bars that rise or fall, in one colour but for a red tallest."""
    rules = """
        start: bar+
        bar: COLOUR HEIGHT
        COLOUR: "red" | "navy" | "teal" | "gold" | "grey"
        %declare HEIGHT
        %ignore " "
    """
    grammar = st.TypedGrammar.from_lark(rules, terminals={"HEIGHT": range(4, 64, 4)})

    def draw(tree: st.Tree) -> Image.Image:
        image = Image.new("RGB", (80, 64), "white")
        for at, (colour, height) in enumerate(bar.children for bar in tree.items):
            image.paste(colour.symbol.name, (2 + 8 * at, 62 - height.value, 8 + 8 * at, 62))
        return image

    def example(chance: random.Random) -> str:
        heights = sorted(chance.sample(range(4, 64, 4), chance.randint(4, 7)), reverse=chance.random() < 0.5)
        colour = chance.choice(["navy", "teal", "gold", "grey"])
        return " ".join(f"{'red' if height == max(heights) else colour} {height}" for height in heights)

    def obeys(tree: st.Tree) -> bool:
        heights, colours = zip(*((bar.children[1].value, bar.children[0].symbol.name) for bar in tree.items), strict=True)
        if heights[0] > heights[-1]:
            heights, colours = heights[::-1], colours[::-1]
        is_coloured = colours[-1] == "red" and len(set(colours[:-1])) == 1 and colours[0] != "red"
        return 4 <= len(heights) <= 7 and list(heights) == sorted(set(heights)) and is_coloured

    return Domain(grammar, draw, example, obeys, 3)


def prefix(grammar: st.Grammar, text: str) -> st.Tree:
    return grammar.decode(map(grammar.alphabet.id_of, text.split()))


DOMAINS = {domain.__name__: domain for domain in (holes, bars)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*DOMAINS], metavar="DOMAIN")
    parser.add_argument("--minutes", type=float, help="default: the domain's own")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table("domain", "minutes", "different pictures", "read exactly", "samples that obey", "different samples of 1,000")
    for name in options.names:
        (grammar, draw, example, obeys, minutes), chance = DOMAINS[name](), random.Random(options.seed)
        trees = [grammar.parse(example(chance)) for _ in range(2000)]
        trainer = st.Trainer(grammar, st.TreeRenderer(grammar, draw), list(map(draw, trees)), seed=options.seed)
        trainer.fit(minutes=(minutes := options.minutes or minutes))
        read, samples = max(metrics.get("read_exactly", 0) for metrics in trainer.history), trainer.sample(1000, 0)
        row(name, minutes, len(set(trees)), f"{read:.1%}", f"{sum(map(obeys, samples)) / 1000:.1%}", len(set(samples)))


if __name__ == "__main__":
    main()
