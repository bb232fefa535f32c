"""Learn domains with thousands of different pictures, and print the table of docs/quality.md.

Each domain has a grammar that allows far more than its 2,000 examples show, and a rule that they all obey.
"""

import argparse
import random
import re
from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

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
    grammar = st.TypedGrammar.from_lark(
        rules, terminals={"X": grid, "Y": grid, "R": [2, 4, 6, 8, 12, 16, 20, 24]}
    )

    def draw(tree: st.Tree) -> np.ndarray:
        if (name := tree.symbol.name) in ("union", "difference"):
            return (np.logical_or if name == "union" else np.greater)(*map(draw, tree.children))
        x, y, r = (child.value for child in tree.children)
        return (
            (xs - x) ** 2 <= r * r - (ys - y) ** 2
            if name == "circle"
            else (abs(xs - x) <= r) & (abs(ys - y) <= r)
        )

    texts, bodies = [], product(("circle", "square"), range(24, 44, 4), (32, 36, 40), (16, 20))
    for (kind, x, y, r), apart, lower, hole, knob in product(
        bodies, (12, 8), (-4, 0, 4), (2, 4), (0, 4, 6, 8)
    ):
        text = f"union {kind} {x} {y} {r} circle {x} {y - r} {knob}" if knob else f"{kind} {x} {y} {r}"
        for side in (apart - r, r - apart):
            text = f"difference {text} circle {x + side} {y + lower} {hole}"
        texts.append(text)
    known = {draw(grammar.parse(text)).tobytes() for text in texts}
    return Domain(
        grammar, draw, lambda chance: chance.choice(texts), lambda tree: draw(tree).tobytes() in known, 5
    )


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
        heights, colours = zip(
            *((bar.children[1].value, bar.children[0].symbol.name) for bar in tree.items), strict=True
        )
        if heights[0] > heights[-1]:
            heights, colours = heights[::-1], colours[::-1]
        is_coloured = colours[-1] == "red" and len(set(colours[:-1])) == 1 and colours[0] != "red"
        return 4 <= len(heights) <= 7 and list(heights) == sorted(set(heights)) and is_coloured

    return Domain(grammar, draw, example, obeys, 3)


def flags() -> Domain:
    """Two to four stripes whose neighbours differ, and a disc on the middle line in another colour."""
    rules = """
        start: DIRECTION stripes emblem*
        stripes: COLOUR~1..6
        emblem: SHAPE COLOUR X Y R
        DIRECTION: "across" | "down"
        SHAPE: "disc" | "box"
        COLOUR: "red" | "navy" | "green" | "gold" | "white" | "black" | "skyblue"
        %declare X Y R
        %ignore " "
    """
    numbers = {"X": range(6, 72, 6), "Y": range(6, 48, 6), "R": range(3, 13)}
    grammar = st.TypedGrammar.from_lark(rules, terminals=numbers)

    def fields(tree: st.Tree) -> tuple[str, list[str], list[list[str]]]:
        head, *emblems = re.split(" (?=disc|box)", grammar.to_text(tree))
        direction, *colours = head.split()
        return direction, colours, [emblem.split() for emblem in emblems]

    def draw(tree: st.Tree) -> Image.Image:
        (direction, colours, emblems), pen = fields(tree), ImageDraw.Draw(image := Image.new("RGB", (72, 48)))
        for at, colour in enumerate(colours):
            left, top = (72 * at // len(colours), 0) if direction == "down" else (0, 48 * at // len(colours))
            pen.rectangle((left, top, 72, 48), colour)
        for shape, colour, *place in emblems:
            x, y, r = map(int, place)
            (pen.ellipse if shape == "disc" else pen.rectangle)((x - r, y - r, x + r, y + r), colour)
        return ImageOps.expand(image, 6, "grey")

    def example(chance: random.Random) -> str:
        disc, *others = chance.sample(["red", "navy", "green", "gold", "white", "black", "skyblue"], 7)
        colours = [chance.choice(others)]
        for _ in range(chance.randint(1, 3)):
            colours.append(chance.choice([colour for colour in others if colour != colours[-1]]))
        place = f"{chance.choice((18, 36))} 24 {chance.randint(5, 10)}"
        return f"{chance.choice(('across', 'down'))} {' '.join(colours)} disc {disc} {place}"

    def obeys(tree: st.Tree) -> bool:
        _, colours, emblems = fields(tree)
        are_stripes = 2 <= len(colours) <= 4 and all(one != other for one, other in pairwise(colours))
        return are_stripes and [(kind, hue in colours, y) for kind, hue, _, y, _ in emblems] == [
            ("disc", False, "24")
        ]

    return Domain(grammar, draw, example, obeys, 3)


def kites() -> Domain:
    """The thin outline of a kite: four corners, mirrored about a vertical line."""
    rules = """
        start: point point+
        point: X Y
        %declare X Y
        %ignore " "
    """
    grammar = st.TypedGrammar.from_lark(rules, terminals={"X": range(4, 64, 4), "Y": range(4, 64, 4)})

    def corners(tree: st.Tree) -> list[tuple[int, int]]:
        numbers = [node.value for node in tree if not node.children]
        return list(zip(numbers[::2], numbers[1::2], strict=True))

    def draw(tree: st.Tree) -> Image.Image:
        ImageDraw.Draw(image := Image.new("L", (64, 64), 255)).polygon(corners(tree), outline=0)
        return image

    def example(chance: random.Random) -> str:
        x, (top, middle, bottom) = chance.randrange(20, 48, 4), sorted(chance.sample(range(4, 64, 4), 3))
        span = chance.choice((8, 12, 16))
        return f"{x} {top} {x + span} {middle} {x} {bottom} {x - span} {middle}"

    def obeys(tree: st.Tree) -> bool:
        if len(points := corners(tree)) != 4:
            return False
        (left, y), (x, top), (same_x, bottom), (right, same_y) = sorted(points)
        is_mirrored = (x, y, left + right) == (same_x, same_y, 2 * x) and top < y < bottom
        return is_mirrored and {points[0], points[2]} in ({(x, top), (x, bottom)}, {(left, y), (right, y)})

    return Domain(grammar, draw, example, obeys, 3)


DOMAINS = {domain.__name__: domain for domain in (holes, bars, flags, kites)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*DOMAINS], metavar="DOMAIN")
    parser.add_argument("--minutes", type=float, help="default: the domain's own")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table(
        "domain",
        "minutes",
        "different pictures",
        "read exactly",
        "samples that obey",
        "different samples of 1,000",
    )
    for name in options.names:
        (grammar, draw, example, obeys, minutes), chance = DOMAINS[name](), random.Random(options.seed)
        trees = [grammar.parse(example(chance)) for _ in range(2000)]
        trainer = st.Trainer(
            grammar, st.TreeRenderer(grammar, draw), list(map(draw, trees)), seed=options.seed
        )
        trainer.fit(minutes=(minutes := options.minutes or minutes))
        read, samples = (
            max(metrics.get("read_exactly", 0) for metrics in trainer.history),
            trainer.sample(1000, 0),
        )
        row(
            name,
            minutes,
            len(set(trees)),
            f"{read:.1%}",
            f"{sum(map(obeys, samples)) / 1000:.1%}",
            len(set(samples)),
        )


if __name__ == "__main__":
    main()
