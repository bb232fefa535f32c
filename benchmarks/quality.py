"""Measure the quality of training, and print it as the tables of docs/quality.md.

JUDGE is a command that scores the file {} of 2,000 formulas, and prints a JSON object of its scores.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

import seqgan_trees as st
from seqgan_trees import formulas

from timing import row, table
from workloads import frequency_variation

SCORES = "detector", "compiles", "fits", "distinct", "novel"


def judged(generator: st.TreeGenerator, options: argparse.Namespace, temperature: float = 1.0) -> list[str]:
    """Return each score's mean over several sets of samples, and the detector's standard error."""
    draws = (generator.sample(2000, seed, temperature=temperature) for seed in range(options.draws))
    detector, *others = zip(
        *(scored(generator.grammar, trees, options.judge) for trees in draws), strict=True
    )
    error = f" ± {stdev(detector) / len(detector) ** 0.5:.3f}" if len(detector) > 1 else ""
    return [f"{fmean(detector):.3f}{error}", *(f"{fmean(scores):.3f}" for scores in others)]


def scored(grammar: st.Grammar, trees: Sequence[st.Tree], judge: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples.txt")
        samples.write_text("".join(f"{grammar.to_text(tree)}\n" for tree in trees), encoding="utf-8")
        command = [part.format(samples) for part in shlex.split(judge)]
        scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return [scores[name] for name in SCORES]


def game_only(data: Path, seed: int, policy: st.Policy | None = None, **settings: object) -> st.Trainer:
    grammar = formulas.arxiv_grammar()
    renderer = formulas.TypesetRenderer(grammar)
    config = st.Config(warm_start=False, max_length=150, **settings)
    return st.Trainer(
        grammar, renderer, formulas.load_formulas(data, renderer), seed=seed, policy=policy, config=config
    )


def phases(options: argparse.Namespace) -> None:
    """A saved run before and after its game, and with two controls in the game's place."""
    warm = st.load(options.run, pretrained=True)
    table("policy", *SCORES)
    row("warm start alone", *judged(warm, options))
    row("plus adversarial training", *judged(st.load(options.run), options))
    for temperature in (0.95, 0.9):
        row(f"plus a temperature of {temperature}", *judged(warm, options, temperature))
    if options.data:
        history = map(json.loads, (options.run / "metrics.jsonl").read_text().splitlines())
        seed = json.loads((options.run / "run.json").read_text())["seed"]
        control = game_only(options.data, seed, warm.policy, reward="constant", keep="last")
        control.phases.adversarial.start_warm()
        control.fit(iterations=sum("reward" in metrics for metrics in history))
        row("plus a constant reward", *judged(control.generator, options))


def alone(options: argparse.Namespace) -> None:
    """The game on real formulas, with no warm start."""
    trainer = game_only(options.data, options.seed)
    trainer.fit(minutes=options.minutes)
    table("policy", *SCORES)
    row("adversarial training alone", *judged(trainer.generator, options))


def stand_in(options: argparse.Namespace) -> None:
    """The game on the stand-in, with no warm start, against the true frequencies of its symbols."""
    grammar = formulas.thesis_grammar()
    renderer = formulas.TypesetRenderer(grammar)

    truth, config = formulas.stand_in_trees(20_000, seed=1), st.Config(warm_start=False)
    table("seed", "total variation", "different trees of 2,000", "in the stand-in")
    for seed in options.seeds:
        trainer = st.Trainer(grammar, renderer, formulas.stand_in_images(renderer), seed=seed, config=config)
        trainer.fit(minutes=options.minutes)
        trees = trainer.sample(10_000, seed=0)
        variation = frequency_variation(trees, truth)
        row(seed, f"{variation:.3f}", f"{len(set(trees[:2000])):,}", f"{len(set(truth[:2000])):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    of_run, of_data, of_stand_in = (
        commands.add_parser(command.__name__.replace("_", "-"), help=command.__doc__)
        for command in (phases, alone, stand_in)
    )
    of_run.set_defaults(command=phases)
    of_run.add_argument("run", type=Path, metavar="RUN")
    of_run.add_argument("judge", metavar="JUDGE")
    of_run.add_argument("--data", type=Path, help="the run's pictures, to train the constant-reward control")
    of_data.set_defaults(command=alone)
    of_data.add_argument("data", type=Path, metavar="DATA")
    of_data.add_argument("judge", metavar="JUDGE")
    of_data.add_argument("--seed", type=int, default=0)
    of_data.add_argument("--minutes", type=float, default=10)
    for command in (of_run, of_data):
        command.add_argument("--draws", type=int, default=8, help="sets of samples to score")
    of_stand_in.set_defaults(command=stand_in)
    of_stand_in.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    of_stand_in.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
