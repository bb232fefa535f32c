"""Time a whole training with a quick and a slow drawing function, and print the table of docs/speed.md."""

import argparse
import random
import time
from collections.abc import Callable
from functools import partial

import torch

import seqgan_trees as st

from timing import row, seconds, table
from varied import holes


class Timed(st.TreeRenderer):
    """Counts the different trees that it is asked for, and the time that it takes."""

    def __init__(self, grammar: st.Grammar, draw: Callable[[st.Tree], object]) -> None:
        super().__init__(grammar, draw)
        self.words: set[int] = set()
        self.seconds = 0.0

    def render(self, sequences: torch.Tensor) -> torch.Tensor:
        self.words.update(hash(word[word >= 0].tobytes()) for word in sequences.numpy())
        start = time.perf_counter()
        pictures = super().render(sequences)
        self.seconds += time.perf_counter() - start
        return pictures


def slowed(draw: Callable[[st.Tree], object], least: float, tree: st.Tree) -> object:
    end, picture = time.thread_time() + least, draw(tree)
    while time.thread_time() < end:
        pass
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    options, (grammar, draw, example, *_), chance = parser.parse_args(), holes(), random.Random(0)
    trees = [grammar.parse(example(chance)) for _ in range(2000)]
    table("µs to draw a tree", "different trees drawn", "time in the renderer", "other µs for each tree")
    for own in (draw, partial(slowed, draw, 0.002)):
        cost = seconds(lambda own=own: list(map(own, trees[:200]))) / 200
        trainer = st.Trainer(grammar, renderer := Timed(grammar, own), list(map(draw, trees)), seed=0)
        took = seconds(partial(trainer.fit, minutes=options.minutes, progress=False), 1)
        rest = (took - renderer.seconds) / (count := len(renderer.words))
        row(f"{1e6 * cost:,.0f}", f"{count:,}", f"{renderer.seconds / took:.0%}", f"{1e6 * rest:,.0f}")


if __name__ == "__main__":
    main()
