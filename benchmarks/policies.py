"""The two policies for trees, fitted as the trainer fits them, for equal CPU time.

seqgan-trees train-policy FORMULAS --out PARSED --minutes 0
python benchmarks/policies.py PARSED/treebank.npz --count 2000 --seconds 60
"""

import argparse
import time
from pathlib import Path

import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.formulas.treebank import LONGEST
from seqgan_trees.runtime.state import decode
from seqgan_trees.training.maximum_likelihood import MaximumLikelihood, Recipe

POLICIES = {
    "lstm": lambda arities: st.LSTMPolicy(arities, hidden=256),
    "transformer": lambda arities: st.TransformerPolicy(arities, hidden=128, layers=3),
}
ROUND = 256  # formulas between two looks at the clock
CHOOSING = 40  # further training formulas, which only choose the weights that are kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--count", type=int, required=True, help="formulas to train on")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    treebank, sampler = decode(options.treebank), st.Sampler(formulas.arxiv_grammar(), LONGEST)
    for name in options.policies:
        torch.manual_seed(options.seed)
        words = treebank["training"][torch.randperm(len(treebank["training"]))].long()
        choosing, training = words[:CHOOSING], words[CHOOSING:][: options.count]
        policy = POLICIES[name](sampler.grammar.arities)
        fitting = MaximumLikelihood(policy, sampler, training, choosing, Recipe(round_size=ROUND))
        fitting.prepare(training, torch.empty(0))
        began, rounds = time.process_time(), 0
        while (spent := time.process_time() - began) < options.seconds:
            fitting.step(spent / options.seconds)
            rounds += 1
        nats = -sampler.log_likelihoods(policy, treebank["held_out"].long()).mean()
        print(f"| {name} | {len(training):,} | {spent:.0f} s | {rounds} rounds | {nats:.1f} |", flush=True)


if __name__ == "__main__":
    main()
