"""Compare all objectives and estimators at equal time, and print the table of docs/methods.md.

The task is the stand-in's trees, with no warm start and a `SequenceCritic`, which every estimator can use.
"""

import argparse

import seqgan_trees as st
from seqgan_trees import formulas

from timing import row, table
from workloads import frequency_variation

GRAMMAR = formulas.thesis_grammar()
ESTIMATORS = {
    "MonteCarloEstimator": st.MonteCarloEstimator,
    "ValueEstimator": lambda: None,  # the default, whose first weights follow the trainer's seed
    "PrefixEstimator": st.PrefixEstimator,
}
METHODS = {
    "REINFORCE": ({}, ESTIMATORS),
    "MaliGAN": ({"objective": "maligan"}, ESTIMATORS),
    "REINFORCE with in-filling": ({"infilling": 0.3}, ["ValueEstimator", "PrefixEstimator"]),
    "a constant reward": ({"reward": "constant"}, ["ValueEstimator"]),
    "maximum likelihood, no game": ({"warm_start": True, "pretraining_share": 1}, [None]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    real, truth = formulas.stand_in_trees(8000, seed=0), formulas.stand_in_trees(20_000, seed=1)
    table("objective", "estimator", "steps", "total variation", "different trees of 2,000")
    for method, (settings, estimators) in METHODS.items():
        for name in estimators:
            config = st.Config(**{"warm_start": False, "rounds": 4} | settings)
            estimator = name and ESTIMATORS[name]()
            trainer = st.Trainer(GRAMMAR, None, real, seed=options.seed, estimator=estimator, config=config)
            trainer.fit(minutes=options.minutes)
            trees, steps = trainer.sample(10_000, seed=0), config.rounds * len(trainer.history)
            figures = f"{frequency_variation(trees, truth):.3f}", f"{len(set(trees[:2000])):,}"
            row(method, *((f"`{name}`", steps) if name else ("", "")), *figures)
    row(
        "the stand-in itself", "", "", f"{frequency_variation(real, truth):.3f}", f"{len(set(real[:2000])):,}"
    )


if __name__ == "__main__":
    main()
