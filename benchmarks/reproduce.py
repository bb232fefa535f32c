"""Run the thesis's experiments, then print the table and draw the figures of docs/reproduction.md.

Each run is a process of its own. Runs that RUNS already holds are not repeated.
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import seqgan_trees as st
from seqgan_trees import formulas

from timing import row, table, whole_process


class Experiment(NamedTuple):
    number: int
    iterations: int = 150
    seed: int = 0
    learning_rate: float | None = None
    share: bool = True

    def __str__(self) -> str:
        rate = "" if self.learning_rate is None else f"-rate-{self.learning_rate}"
        return f"thesis-{self.number}{rate}-seed-{self.seed}" + ("" if self.share else "-unshared")


MAIN = [Experiment(1), Experiment(5), Experiment(2, 50), Experiment(3, 50), Experiment(4, 50)]
FURTHER = [
    Experiment(1, seed=1),
    Experiment(1, 20, share=False),
    *(Experiment(4, 20, learning_rate=rate) for rate in (0.01, 0.1, 0.2)),
]
EXPERIMENTS = {str(experiment): experiment for experiment in MAIN + FURTHER}


def train(experiment: Experiment, data: Path, out: Path) -> None:
    grammar = formulas.thesis_grammar()
    renderer = formulas.TypesetRenderer(grammar)
    preset = formulas.PRESETS[f"thesis-{experiment.number}"]
    if experiment.learning_rate is not None:
        preset = replace(preset, config=replace(preset.config, policy_learning_rate=experiment.learning_rate))
    trainer = preset.trainer(grammar, renderer, st.load_images(data, renderer), out=out, seed=experiment.seed)
    trainer.estimator.share = experiment.share
    trainer.fit(iterations=experiment.iterations)


def history(run: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def summarise(runs: Path) -> None:
    table(
        "run",
        "iterations",
        "minutes",
        "peak GB",
        "critic accuracy",
        "different trees",
        "length",
        "commonest tree",
    )
    for name in sorted(EXPERIMENTS):
        rows, (took, memory) = history(runs / name), json.loads((runs / name / "cost.json").read_text())
        trees = st.load(runs / name).sample(1000, seed=0)
        [(tree, count)] = Counter(trees).most_common(1)
        repeats = [(name, len(list(same))) for name, same in groupby(node.symbol.name for node in tree)]
        word = " ".join(name if times == 1 else f"{name}*{times}" for name, times in repeats)
        accuracy, length = rows[-1]["critic_accuracy"], fmean(map(len, trees))
        figures = f"{took / 60:.1f}", f"{memory:.2f}", f"{accuracy:.3f}", len(set(trees)), f"{length:.1f}"
        row(name, len(rows), *figures, f"`{word}` ({count / 10:.1f}%)")


def draw(runs: Path, data: Path, figures: Path) -> None:
    from matplotlib import pyplot  # only here, so that it adds nothing to the runs' time and memory

    from seqgan_trees.training.monitoring import contact_sheet

    panels = {
        "reward": "reward (D; for 5, D - 1)",
        "critic_accuracy": "critic's training accuracy",
        "entropy": "entropy, bits a symbol",
        "length": "symbols a tree",
    }
    main = sorted(MAIN)
    figure, axes = pyplot.subplots(len(main), len(panels), figsize=(11, 8), sharex=True, layout="constrained")
    for experiment, line in zip(main, axes, strict=True):
        rows = history(runs / str(experiment))
        line[0].set_ylabel(f"experiment {experiment.number}")
        for axis, name, top in zip(line, panels, (None, 1.02, 7.3, 20.5), strict=True):
            axis.semilogx([row["iteration"] for row in rows], [row[name] for row in rows], linewidth=1)
            if top:
                axis.set_ylim(0.4 if name == "critic_accuracy" else -0.02 * top, top)
    for upper, lower, title in zip(axes[0], axes[-1], panels.values(), strict=True):
        upper.set_title(title, fontsize=10)
        lower.set_xlabel("iteration")
    figure.savefig(figures / "curves.png", dpi=90)

    grammar = formulas.thesis_grammar()
    renderer = formulas.TypesetRenderer(grammar)
    untrained = formulas.PRESETS["thesis-1"].trainer(grammar, renderer, st.load_images(data, renderer))
    columns = {"before experiment 1": renderer.render(grammar.pack(untrained.sample(8, seed=0)))}
    for experiment in main:
        trees = st.load(runs / str(experiment)).sample(8, seed=0)
        columns[f"experiment {experiment.number}"] = renderer.render(grammar.pack(trees))
    halves = [contact_sheet(dict(part)) for part in (list(columns.items())[:3], list(columns.items())[3:])]
    sheet = halves[0].crop((0, 0, halves[0].width, 2 * halves[0].height))
    sheet.paste(halves[1], (0, halves[0].height))
    sheet.save(figures / "experiments.png", optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="real pictures, as a folder tree or zip file")
    parser.add_argument("runs", type=Path, metavar="RUNS", help="the folder for the runs")
    parser.add_argument("--only", choices=EXPERIMENTS, help="train this one, and do nothing else")
    options = parser.parse_args()
    if options.only:
        train(EXPERIMENTS[options.only], options.data, options.runs / options.only)
        return
    for name in EXPERIMENTS:
        if not (cost := options.runs / name / "cost.json").exists():
            process = whole_process(__file__, options.data, options.runs, "--only", name)
            cost.write_text(json.dumps([process.seconds, process.peak_gb]))
    summarise(options.runs)
    draw(options.runs, options.data, Path(__file__).parents[1] / "docs" / "images")


if __name__ == "__main__":
    main()
