"""Learn furniture silhouettes as constructive solid geometry, on the CAD set of CSGNet (Sharma et al. 2018).

DATA is an .npz file with the 64x64 pictures `train` and `val`, and the `primitives` with their `names`.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import seqgan_trees as st

OPERATORS = {"+": np.logical_or, "*": np.logical_and, "-": np.greater}
LONGEST = 13  # symbols, which is 7 primitives


def domain(data):
    primitives = dict(zip(data["names"].tolist(), data["primitives"], strict=True))
    operators = [st.Symbol(sign, 2, f"{sign} #1 #2") for sign in OPERATORS]

    def draw(tree):
        if not tree.children:
            return primitives[tree.symbol.name]
        return OPERATORS[tree.symbol.name](*map(draw, tree.children))

    return st.ArityGrammar(operators + [st.Symbol(name, 0) for name in primitives]), draw


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=time.strftime("runs/cad-%Y-%m-%d-%H%M%S"))
    options = parser.parse_args()

    data = dict(np.load(options.data))
    grammar, draw = domain(data)
    renderer, config = st.TreeRenderer(grammar, draw), st.Config(max_length=LONGEST)
    trainer = st.Trainer(grammar, renderer, data["train"], out=options.out, seed=options.seed, config=config)
    trainer.fit(minutes=options.minutes, iterations=options.iterations)

    start = time.perf_counter()
    readings = trainer.generator.read(data["val"])
    print(f"Reading took {(time.perf_counter() - start) / len(readings):.2f} s a picture.")
    for name, trees in {"readings.txt": readings, "samples.txt": trainer.sample(1000, seed=0)}.items():
        (options.out / name).write_text(
            "".join(f"{grammar.to_text(tree) if tree else ''}\n" for tree in trees)
        )
        print(f"Wrote {options.out / name}")


if __name__ == "__main__":
    main()
