"""A grammar file and a drawing function of your own: learn a gardener's taste from pictures, in a minute."""

import argparse
import math
import random
import time
from pathlib import Path

from PIL import Image, ImageDraw

import seqgan_trees as st


def draw(tree):
    sky, *plants = tree.children
    image = Image.new("RGB", (64, 48), "white")
    pen = ImageDraw.Draw(image)
    pen.circle((7, 7), 4, "orange" if sky.symbol.name == "sun" else "navy")

    def grow(plant, x, y, angle):
        tip = x + 8 * math.sin(angle), y - 8 * math.cos(angle)
        pen.line([(x, y), tip], "green", 2)
        if plant.symbol.name == "flower":
            pen.circle(tip, 3, plant.children[0].symbol.name)
        elif plant.symbol.name != "bud":
            for branch, turn in zip(
                plant.children, (-0.6, 0.6) if plant.symbol.name == "fork" else (0,), strict=True
            ):
                grow(branch, *tip, angle + turn)

    for place, plant in enumerate(plants, 1):
        grow(plant, 64 * place / (len(plants) + 1), 47, 0)
    return image


def gardener(chance):
    """The taste to be found: warm colours by day, violet at night, and all flowers of a garden alike."""
    sky = chance.choice(["sun", "sun", "moon"])
    flower = "violet flower" if sky == "moon" else chance.choice(["red flower", "gold flower"])
    plants = [f"stem {flower}", f"stem fork {flower} {flower}", f"stem stem fork {flower} stem bud"]
    return sky + " " + " and ".join(chance.choices(plants, k=chance.randint(1, 2)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default=time.strftime("runs/gardens-%Y-%m-%d-%H%M%S"))
    options = parser.parse_args()

    grammar = st.TypedGrammar.from_lark(Path(__file__).with_name("gardens.lark"))
    chance = random.Random(0)
    texts = [gardener(chance) for _ in range(4000)]
    gardens = {text: grammar.parse(text) for text in set(texts)}
    pictures = [draw(gardens[text]) for text in texts]  # all that training sees
    trainer = st.Trainer(
        grammar, st.TreeRenderer(grammar, draw), pictures, out=options.out, seed=options.seed
    )

    def liked():
        return sum(grammar.to_text(tree) in gardens for tree in trainer.sample(1000, seed=0)) / 1000

    before = liked()
    trainer.fit(minutes=options.minutes, iterations=options.iterations)
    print(*map(grammar.to_text, trainer.sample(5, seed=0)), sep="\n")
    print(f"Samples that the gardener might plant: {before:.0%} before, {liked():.0%} after.")
    print(f"See {options.out}/samples.png")


if __name__ == "__main__":
    main()
