"""The tables of run.py that look inside an operation: `python parts.py REFERENCE DATA`."""

import copy
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.policies import sampler as sampling

from timing import import_file, row, seconds, table
from workloads import ExactLengthGrammar, different_words

GRAMMAR = formulas.thesis_grammar()


def texts(words: torch.Tensor) -> list[str]:
    return [GRAMMAR.to_text(tree) for tree in GRAMMAR.unpack(words)]


def fidelity(reference, renderers) -> None:
    table(
        "renderer",
        "1,000 trees of",
        "identical",
        "worst pixel, of 255",
        "within one grey level of 16",
        "ink wrong",
    )
    for length in (5, 20):
        words = different_words(GRAMMAR, 1000, length)
        right = reference(texts(words)).astype(int)
        for renderer in renderers:
            errors = np.abs(renderer.render(words)[:, 0].numpy() - right)
            worst = errors.max((1, 2))
            shares = (
                f"{(worst == 0).mean():.1%}",
                worst.max(),
                f"{(worst <= 17).mean():.1%}",
                f"{errors.sum() / right.sum():.3%}",
            )
            row(f"`{type(renderer).__name__}`", f"{length} symbols", *shares)


def bookkeeping() -> None:
    spent = Counter()

    def timed(name, function):
        def call(*arguments):
            start, result = time.perf_counter(), function(*arguments)
            spent[name] += time.perf_counter() - start
            return result

        return call

    bundled, wide = (
        st.load("arxiv", device="cpu"),
        st.ArityGrammar(st.Symbol(f"s{at}", at % 3) for at in range(5000)),
    )
    table(
        "sampling 2,048 words",
        "symbols",
        "seconds",
        "the policy",
        "the random choice",
        "masks and bookkeeping",
    )
    for name, sampler, policy in (
        ("the package's generator", bundled.sampler, bundled.policy),
        ("trees, `LSTMPolicy`", st.Sampler(wide, 40), st.LSTMPolicy(wide.arities)),
        (
            "sequences, `SequencePolicy`",
            st.Sampler(st.SequenceGrammar(4999, 20), 21),
            st.SequencePolicy(5000),
        ),
    ):
        policy.eval().forward = timed("policy", policy.forward)
        generator = st.TreeGenerator(policy, sampler)
        generator.words(2048)
        spent.clear()
        with patch.object(sampling, "choose", timed("choice", sampling.choose)):
            for _ in range(3):
                timed("all", generator.words)(2048)
        parts = spent["policy"], spent["choice"], spent["all"] - spent["policy"] - spent["choice"]
        shares = (f"{part / spent['all']:.0%}" for part in parts)
        row(name, f"{len(sampler.grammar.alphabet):,}", f"{spent['all'] / 3:.2f}", *shares)


def criticism(renderer, real) -> None:
    critic = st.CNNCritic(renderer.shape)
    twin = copy.deepcopy(critic)

    def plain(images: torch.Tensor) -> torch.Tensor:
        features = images / 255
        for convolution, pool in zip(twin.convolutions, twin.pools, strict=True):
            features = functional.max_pool2d(functional.selu(convolution(features)), pool)
        return twin.head(features.flatten(1))

    def rate(network, images: torch.Tensor, train: bool) -> float:
        def work() -> None:
            with torch.set_grad_enabled(train):
                for batch in images.split(192):
                    loss = network(batch).sum()
                    if train:
                        loss.backward()

        return len(images) / seconds(work)

    table("`CNNCritic`", "pictures a second", "times torch's own layers")
    pictures = {
        "trees of 20 symbols": renderer.render(different_words(GRAMMAR, 1920)),
        "real formulas": real[:1920],
    }
    for name, images in pictures.items():
        for train in (False, True):
            ours, theirs = rate(critic, images, train), rate(plain, images[:384], train)
            row(f"{'train on' if train else 'score'} {name}", f"{ours:,.0f}", f"{ours / theirs:.0f}")


def policy_steps(renderer, real) -> None:
    table("one policy step: 192 words, T = 20, 10 rollouts", "seconds")
    first = formulas.PRESETS["thesis-1"]
    frozen = st.Config(**vars(first.config) | {"policy_learning_rate": 0.0})
    masked = st.Config(**vars(frozen) | {"constrained": True})
    full = ExactLengthGrammar(GRAMMAR.alphabet, GRAMMAR.notation)
    for name, grammar, config in (
        ("untrained policy", GRAMMAR, frozen),
        ("every tree has 20 symbols", full, masked),
    ):
        trainer = formulas.Preset(config, frequency_bias=False).trainer(grammar, renderer, real, device="cpu")
        row(name, f"{seconds(trainer.game.policy_step, repeats=5):.2f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    typeset = formulas.TypesetRenderer(GRAMMAR)
    fidelity(import_file(Path(sys.argv[1])).render, (typeset, formulas.PdfLatexRenderer(GRAMMAR)))
    bookkeeping()
    real = st.load_images(sys.argv[2], typeset)
    criticism(typeset, real)
    policy_steps(typeset, real)
