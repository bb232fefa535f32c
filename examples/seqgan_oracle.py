"""The synthetic benchmark of SeqGAN (Yu et al. 2017): learn a random LSTM from 10,000 of its sequences.

Their figure is the oracle's surprise at the samples, which any policy can lower by giving up variety.
So this also prints the policy's surprise at held-out sequences, and two controls that use no critic.
"""

import argparse
import copy
from dataclasses import replace

import numpy as np
import torch

import seqgan_trees as st

LENGTH, HIDDEN, MEASURED = 20, 32, 3000
CONFIG = st.Config(
    keep="last",  # the best by held-out data would be the one that enters the game
    rounds=1,
    batch_size=64,
    policy_steps=25,
    tuning_learning_rate=0.0002,
    tuning_pull=0.0,
    critic_head_start=300,
    critic_epochs=3,
    critic_learning_rate=0.005,
)


def make_oracle(path, tokens):
    """Return a grammar, and a policy with the file's weights or else with standard normal ones."""
    weights = {name: torch.from_numpy(array) for name, array in np.load(path).items()} if path else {}
    grammar = st.SequenceGrammar(len(weights["embedding"]) if path else tokens, LENGTH)
    oracle = st.SequencePolicy(len(grammar.alphabet), hidden=HIDDEN).requires_grad_(False)
    for parameter in oracle.parameters():
        parameter.normal_()
    oracle.lstm.bias_hh_l0.zero_()
    oracle.sharpness.zero_()
    if path:
        for ours, theirs in {"weight_ih_l0": "W", "weight_hh_l0": "U", "bias_ih_l0": "b"}.items():
            gates = [weights[f"{theirs}_{gate}"].t() for gate in ("input", "forget", "cell", "output")]
            getattr(oracle.lstm, ours).copy_(torch.cat(gates))
        oracle.embedding.weight[:-1] = torch.cat([weights["embedding"][:1], weights["embedding"]])
        oracle.output.weight[:-1], oracle.output.bias[:-1] = weights["W_logits"].T, weights["b_logits"]
    return st.TreeGenerator(oracle, st.Sampler(grammar, LENGTH + 1))


@torch.no_grad()
def surprise(generator, words):
    """Return the nats a token that a generator gives (count, LENGTH + 1) words."""
    sampler, policy = generator.sampler, generator.policy.eval()
    parts = (
        (sampler.log_probabilities(policy, st.Episodes(part, sampler)), part) for part in words.split(50)
    )
    return -float(sum(odds.gather(2, part[..., None]).sum() for odds, part in parts)) / len(words) / LENGTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oracle", help="an .npz file of Yu et al.'s weights; without it, a seeded oracle")
    parser.add_argument("--tokens", type=int, default=5000, help="of the seeded oracle")
    parser.add_argument("--minutes", type=float, default=12, help="for all training, the control's included")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    oracle = make_oracle(options.oracle, options.tokens)
    grammar, real, held_out = oracle.grammar, oracle.words(10_000)[:, :-1], oracle.words(MEASURED)

    def report(name, generator, temperature=1.0):
        generator = replace(generator, sampler=replace(generator.sampler, temperature=temperature))
        figures = surprise(oracle, generator.words(MEASURED)), surprise(generator, held_out)
        print("| {} | {:.2f} | {:.2f} |".format(name, *figures), flush=True)

    def trainer(policy=None, **settings):
        critic = st.SequenceCritic(len(grammar.alphabet), width=128, window=2, dropout=0.1)
        parts = {"policy": copy.deepcopy(policy), "critic": critic, "estimator": st.PrefixEstimator()}
        return st.Trainer(grammar, None, real, seed=options.seed, config=replace(CONFIG, **settings), **parts)

    print("| policy | oracle's nats a token on samples | policy's on held-out data |\n|---|---|---|")
    report("the oracle itself", oracle)
    likelihood = trainer(pretraining_share=1.0)
    likelihood.fit(minutes=0.45 * options.minutes)
    report("maximum likelihood", likelihood.generator)
    for temperature in (0.9, 0.8):
        report(f"plus a temperature of {temperature}", likelihood.generator, temperature)
    seqgan = trainer(likelihood.generator.policy, warm_start=False)
    control = trainer(likelihood.generator.policy, warm_start=False, reward="constant", critic_head_start=0)
    for player in (seqgan, control):
        player.game.start_warm()
    seqgan.fit(minutes=0.3 * options.minutes)
    report("plus SeqGAN", seqgan.generator)
    control.fit(iterations=len(seqgan.history))
    report("plus a constant reward", control.generator)


if __name__ == "__main__":
    main()
