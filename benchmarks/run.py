"""Measure fidelity and speed, and print them as the tables of docs/speed.md.

REFERENCE is a Python file whose `render(formulas)` draws LaTeX with plain pdflatex and Ghostscript, one page
and one PNG file each, and returns (count, 32, 333) uint8. It is the baseline and defines the right pixels.
"""

import argparse
import copy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import seqgan_trees as st
from seqgan_trees import formulas

from workloads import (
    EXAMPLE,
    ExactLengthGrammar,
    different_words,
    import_file,
    row,
    seconds,
    table,
    whole_process,
)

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


def rendering(reference, typeset, pdflatex) -> None:
    table("renderer", "batch", "formulas a second", "times the baseline on 4,000")
    words = different_words(GRAMMAR, 40_000)
    baseline = 4000 / seconds(partial(reference, texts(words[:4000])))
    row("baseline", "4,000", f"{baseline:,.0f}", 1)
    for renderer, counts in ((pdflatex, (200, 1000, 4000)), (typeset, (200, 4000, 40_000))):
        for count in counts:
            rate = count / seconds(partial(renderer.render, words[:count]))
            row(f"`{type(renderer).__name__}`", f"{count:,}", f"{rate:,.0f}", f"{rate / baseline:.1f}")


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
        trainer = formulas.Preset(config, frequency_bias=False).trainer(grammar, renderer, real)
        row(name, f"{seconds(trainer.game.policy_step, repeats=5):.2f}")


def processes(data: Path) -> None:
    table("whole process", "seconds", "peak GB")
    with tempfile.TemporaryDirectory() as folder:
        train = (EXAMPLE, "--preset", "thesis-1", "--data", data, "--iterations", 3)
        runs = {
            f"three iterations of `thesis-1`, seed {seed}": (
                *train,
                "--seed",
                seed,
                "--out",
                f"{folder}/{seed}",
            )
            for seed in range(5)
        }
        runs |= {
            f"`sample -n {count}`": ("-m", "seqgan_trees", "sample", f"{folder}/0", "-n", count)
            for count in (10, 30_000)
        }
        runs["`import torch`"] = ("-c", "import torch")
        for name, arguments in runs.items():
            took, memory = whole_process(*arguments)
            row(name, f"{took:.1f}", f"{memory:.2f}")
        took, memory = whole_process(*train, "--out", f"{folder}/first", NUMBA_CACHE_DIR=f"{folder}/cache")
        row("three iterations, seed 0, as the first use after installing", f"{took:.1f}", f"{memory:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, metavar="REFERENCE")
    parser.add_argument("data", type=Path, metavar="DATA", help="real pictures, as a folder tree or zip file")
    parser.add_argument("--seed", type=int, default=0, help="of the trees")
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    # A child's peak memory starts from its parent's, so these go first.
    processes(options.data)
    reference = import_file(options.reference).render
    typeset, pdflatex = formulas.TypesetRenderer(GRAMMAR), formulas.PdfLatexRenderer(GRAMMAR)
    fidelity(reference, (typeset, pdflatex))
    rendering(reference, typeset, pdflatex)
    real = st.load_images(options.data, typeset)
    criticism(typeset, real)
    policy_steps(typeset, real)


if __name__ == "__main__":
    main()
