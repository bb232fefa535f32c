"""Learn to write formulas from pictures of them.

With --data it tunes the package's run for 20 minutes, or with --preset too it is one of the thesis's
experiments, at full length. Without --data it learns a stand-in from scratch, in a few minutes: pictures of
made-up formulas.
"""

import argparse
import sys
import time

import torch

import seqgan_trees as st
from seqgan_trees import formulas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="pictures, a list of formulas, or papers, as for seqgan-trees train")
    parser.add_argument("--preset", choices=formulas.PRESETS, help="without one, the library's defaults")
    parser.add_argument("--start", help="a run or none; by default arxiv, for --data with no preset")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default=time.strftime("runs/%Y-%m-%d-%H%M%S"))
    options = parser.parse_args()

    preset = formulas.PRESETS.get(options.preset)
    grammar = formulas.arxiv_grammar() if options.data and not preset else formulas.thesis_grammar()
    renderer = formulas.TypesetRenderer(grammar)
    real = (
        formulas.load_formulas(options.data, renderer) if options.data else formulas.stand_in_images(renderer)
    )
    print(f"Training on {len(real):,} {real.label} pictures", file=sys.stderr)

    make_trainer = preset.trainer if preset else st.Trainer
    start = options.start or ("arxiv" if options.data and not preset else "none")
    trainer = make_trainer(
        grammar, renderer, real, start=None if start == "none" else start, out=options.out, seed=options.seed
    )
    if options.minutes is not None or options.iterations is not None:
        trainer.fit(minutes=options.minutes, iterations=options.iterations)
    elif preset and options.data:
        trainer.fit(iterations=preset.iterations)
    elif options.data:
        trainer.fit(minutes=20)
    else:  # a fixed amount of work, so that a slow or busy machine only takes longer
        torch.set_num_threads(1)
        trainer.fit(iterations=50)

    for tree in trainer.sample(10, options.seed):
        print(grammar.to_text(tree))
    print(f"See {options.out}/report.html for samples beside {real.label} pictures", file=sys.stderr)
    if trainer.generator.failure:
        sys.exit(3)


if __name__ == "__main__":
    try:
        main()
    except (st.SeqGANError, OSError) as error:
        sys.exit(f"error: {error}")
