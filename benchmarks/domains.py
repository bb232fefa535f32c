"""Learn small grammars from 4,000 pictures with default settings, and print the table of docs/quality.md."""

import argparse
import math
import random
from collections import Counter

import torch
from PIL import Image, ImageDraw

import seqgan_trees as st
from seqgan_trees.renderers.ink import fingerprints

from timing import row, table
from workloads import different_words, total_variation


def grammar_of(**arities: int) -> st.Grammar:
    return st.ArityGrammar([st.Symbol(name, arity) for name, arity in arities.items()])


def tiles(tree: st.Tree) -> Image.Image:
    image = Image.new("RGB", (96, 96))

    def paint(node: st.Tree, left: int, top: int, right: int, bottom: int) -> None:
        if not node.children:
            ImageDraw.Draw(image).rectangle((left, top, right, bottom), node.symbol.name, "grey")
        elif node.symbol.name == "beside":
            paint(node.children[0], left, top, (left + right) // 2, bottom)
            paint(node.children[1], (left + right) // 2, top, right, bottom)
        else:
            paint(node.children[0], left, top, right, (top + bottom) // 2)
            paint(node.children[1], left, (top + bottom) // 2, right, bottom)

    paint(tree, 0, 0, 95, 95)
    return image


def twigs(tree: st.Tree) -> Image.Image:
    image = Image.new("L", (64, 64), 255)
    pen, turns = ImageDraw.Draw(image), {"ahead": [0], "left": [-0.6], "right": [0.6], "fork": [-0.9, 0.9]}

    def grow(node: st.Tree, x: float, y: float, angle: float) -> None:
        if node.symbol.name == "leaf":
            pen.circle((x, y), 2, 0)
        for child, turn in zip(node.children, turns.get(node.symbol.name, ()), strict=True):
            tip = x + 7 * math.sin(angle + turn), y - 7 * math.cos(angle + turn)
            pen.line([(x, y), tip], 0)
            grow(child, *tip, angle + turn)

    grow(tree, 32, 58, 0)
    return image


def calls(tree: st.Tree) -> Image.Image:
    image = Image.new("L", (160, 16))
    ImageDraw.Draw(image).text((80, 8), str(tree), 255, anchor="mm")
    return image


DOMAINS = {
    "coloured tiles, 96x96": (grammar_of(red=0, blue=0, gold=0, white=0, black=0, beside=2, above=2), tiles),
    "twigs, 64x64": (grammar_of(stop=0, leaf=0, ahead=1, left=1, right=1, fork=2), twigs),
    "centred text, 160x16": (grammar_of(a=0, b=0, c=0, x=0, y=0, f=1, g=2, h=3), calls),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    table("domain", "read exactly", "total variation of trees", "of pictures", "of a perfect sampler")
    for name, (grammar, draw) in DOMAINS.items():
        torch.manual_seed(options.seed)
        trees = [
            tree for size in (5, 7, 9, 11) for tree in grammar.unpack(different_words(grammar, 10, size))
        ]
        truth = Counter({tree: chance.randint(1, 10) for tree in trees})
        real, fresh = (chance.choices(trees, list(truth.values()), k=4000) for _ in range(2))
        trainer = st.Trainer(
            grammar, st.TreeRenderer(grammar, draw), list(map(draw, real)), seed=options.seed
        )
        trainer.fit(minutes=options.minutes)
        read = max(metrics.get("read_exactly", 0) for metrics in trainer.history)
        samples, render = trainer.sample(4000, seed=0), trainer.renderer.render
        sides = (Counter(fingerprints(render(grammar.pack(side)))) for side in (samples, truth.elements()))
        of_trees, perfect = (total_variation(Counter(side), truth) for side in (samples, fresh))
        row(name, f"{read:.1%}", f"{of_trees:.3f}", f"{total_variation(*sides):.3f}", f"{perfect:.3f}")


if __name__ == "__main__":
    main()
