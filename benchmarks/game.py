"""Measure what the critic sees and where the game wins, and print the tables of docs/training.md.

The phases before the game run once for each setting, and all seeds and controls go on from there.
Times are CPU seconds.
"""

import argparse
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from unittest import mock

import seqgan_trees as st
from seqgan_trees.formulas import TypesetRenderer
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.training.critic_training import held_out_accuracy
from seqgan_trees.training.evidence import examine, features

import quality
import varied
from timing import import_file, row, table

SMALL_BATCHES = {"batch_size": 64, "critic_samples": 32}  # a third of the defaults


class Setting(NamedTuple):
    trainer: Callable[..., st.Trainer]
    """Takes the keywords of `Trainer`."""
    figures: Callable[[st.Samples], dict[str, float]]
    earlier: st.Config
    """The settings of the phases before the game."""
    earlier_iterations: int
    game_iterations: int
    start: str | None = None
    """The run that the game starts from, if not the earlier phases'."""
    reward: Callable[[list[st.Tree]], list[bool]] | None = None
    samples: int = 1000


def readings(options: argparse.Namespace) -> Setting:
    """The shapes with holes, after four iterations of reading."""
    (grammar, draw, example, obeys, _), chance = varied.holes(), random.Random(0)
    pictures = [draw(grammar.parse(example(chance))) for _ in range(2000)]
    return Setting(
        partial(st.Trainer, grammar, st.TreeRenderer(grammar, draw), pictures),
        lambda trees: {"right": fmean(map(obeys, trees))},
        st.Config(reading_share=0.4, pretraining_share=1),
        earlier_iterations=10,
        game_iterations=6,
    )


def aim(options: argparse.Namespace) -> Setting:
    """Bar charts, as trees, of which 30% fall, and a reward for falling."""
    (grammar, draw, example, obeys, _), chance = varied.bars(), random.Random(0)

    def falls(tree: st.Tree) -> bool:
        heights = [bar.children[1].value for bar in tree.items]
        return len(heights) > 1 and all(left > right for left, right in pairwise(heights))

    charts = sorted((grammar.parse(example(chance)) for _ in range(3000)), key=falls)
    return Setting(
        partial(st.Trainer, grammar, st.TreeRenderer(grammar, draw), charts[:1400] + charts[-600:]),
        lambda trees: {"fall": fmean(map(falls, trees)), "obey the rules": fmean(map(obeys, trees))},
        st.Config(pretraining_share=1),
        earlier_iterations=10,
        game_iterations=6,
        reward=lambda trees: list(map(falls, trees)),
    )


def formulas(options: argparse.Namespace) -> Setting:
    """`arxiv` against pictures of --data, with no reader. The reference is tuned on their true trees."""
    start, trees = st.load("arxiv"), []
    grammar, longest = start.grammar, start.sampler.max_length
    for line in options.data.read_text(encoding="utf-8").splitlines():
        with suppress(st.GrammarError):
            trees.append(grammar.parse(line))
    trees = [tree for tree in trees if len(grammar.encode(tree)) <= longest]
    pictures = start.renderer.render(grammar.pack(trees))

    def trainer(config: st.Config, **settings: object) -> st.Trainer:
        real, config = trees if config.warm_start else pictures, replace(config, max_length=longest)
        return st.Trainer(grammar, start.renderer, real, config=config, **{"start": start} | settings)

    def figures(samples: st.Samples) -> dict[str, float]:
        detector, _, fits, *_ = quality.scored(grammar, samples, options.judge)
        return {"detector": detector, "fits": fits}

    return Setting(trainer, figures, st.Config(pretraining_share=1), 3, 12, start="arxiv", samples=2000)


def compare(setting: Setting, options: argparse.Namespace, cache: Path) -> None:
    def figures(generator: st.TreeGenerator, temperature: float = 1.0) -> dict[str, str]:
        samples = generator.sample(setting.samples, 0, temperature=temperature)
        found = setting.figures(samples) | {"different": len(set(samples)) / len(samples)}
        return {name: f"{value:.3f}" for name, value in found.items()}

    def earlier(folder: Path) -> st.Trainer:
        trainer = setting.trainer(config=setting.earlier, out=folder, resume=True)
        trainer.fit(iterations=setting.earlier_iterations, progress=False)
        return trainer

    def play(name: str, seed: int, reward: Callable | None, **changes: object) -> float:
        config = st.Config(warm_start=False, **sizes, **changes)
        trainer = setting.trainer(start=start, seed=seed, reward=reward, config=config)
        began = time.process_time()
        trainer.fit(iterations=options.iterations or setting.game_iterations, progress=False)
        seconds = time.process_time() - began
        row(name, seed, len(trainer.history), f"{seconds:.0f}", *figures(trainer.generator).values())
        return seconds

    sizes = {} if options.full else SMALL_BATCHES
    start = st.load(setting.start) if setting.start else earlier(cache).generator
    table("policy", "seed", "iterations", "seconds", *(first := figures(start)))
    row("before the game", "", "", "", *first.values())
    seconds = fmean(play("the game", seed, setting.reward) for seed in options.seeds)
    for objective in options.objectives:
        play(f"the game with {objective}", options.seeds[0], setting.reward, objective=objective)
    for seed in options.control_seeds:
        play("a constant reward", seed, None, reward="constant", keep="last")
    row("a temperature of 0.8", "", "", "", *figures(start, 0.8).values())
    if setting.start:
        row(
            "tuned on the trees",
            0,
            setting.earlier_iterations,
            "",
            *figures(earlier(cache).generator).values(),
        )
        return
    with tempfile.TemporaryDirectory() as folder:
        trainer = earlier(Path(shutil.copytree(cache, f"{folder}/run")))
        trainer.phases.reading.share = st.Config().reading_share
        with mock.patch("time.monotonic", time.process_time):
            trainer.fit(minutes=seconds / 60, progress=False)
    row("more of the earlier phases", 0, "", f"{seconds:.0f}", *figures(trainer.generator).values())


def critic(count: int = 400) -> None:
    """Both critics on pairs of sets that differ in one respect, or in none."""
    (grammar, draw, example, *_), chance = varied.holes(), random.Random(0)

    def shapes(text: Callable[[], str]) -> object:
        return st.TreeRenderer(grammar, draw).render(
            grammar.pack(grammar.parse(text()) for _ in range(count))
        )

    def stacked(upper: str, lower: str) -> str:
        x, y, radii = chance.randrange(16, 52, 4), chance.randrange(12, 28, 4), chance.choices((6, 8), k=2)
        below = f"{x + chance.choice((-4, 0, 4))} {y + chance.choice((20, 24, 28))}"
        return f"union {upper} {x} {y} {radii[0]} {lower} {below} {radii[1]}"

    def one_hole() -> str:
        words = example(chance).split()[1:]
        return " ".join(words[:-8] + chance.choice([words[-8:-4], words[-4:]]))

    generator, two_holes = st.load("arxiv"), partial(example, chance)
    trees, renderer = generator.sample(2 * count, 1), TypesetRenderer(generator.grammar)
    with tempfile.TemporaryDirectory() as folder:
        pages = import_file(Path(__file__).parents[1] / "tests" / "toys.py").poppler_pages
        pages(list(map(generator.grammar.to_text, trees[count:])), Path(folder), 150)
        foreign = st.load_images(folder, renderer)[:]
    own = renderer.render(generator.grammar.pack(trees[: len(foreign)]))
    pairs = {
        "a circle above a square, and below one": [
            shapes(partial(stacked, *kinds)) for kinds in (("circle", "square"), ("square", "circle"))
        ],
        "two holes, and one": (shapes(two_holes), shapes(one_hole)),
        "two halves of the shapes with holes": (shapes(two_holes), shapes(two_holes)),
        "formulas from pdftoppm, and from the renderer": (foreign, own),
    }
    table("pictures", "`PatchCritic`", "the test's critic")
    for name, sides in pairs.items():
        with seeded(0):
            learned = held_out_accuracy(*sides)
        row(name, f"{learned:.2f}", f"{examine(*map(features, sides)).accuracy:.2f}")


def main() -> None:
    settings = {setting.__name__: setting for setting in (readings, aim, formulas)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["critic", *settings])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--control-seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--objectives", nargs="*", default=[], help="to try beside the default")
    parser.add_argument("--iterations", type=int, help="of the game; default: the setting's own")
    parser.add_argument("--full", action="store_true", help="play with the default sizes of batches")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the earlier phases for the next call")
    parser.add_argument("--data", type=Path, help="for formulas: a list of them")
    parser.add_argument("--judge", help="for formulas: as in quality.py")
    options = parser.parse_args()
    if options.name == "formulas" and not (options.data and options.judge):
        parser.error("formulas needs --data and --judge")
    with tempfile.TemporaryDirectory() as folder:
        if options.name == "critic":
            critic()
        else:
            compare(settings[options.name](options), options, (options.cache or Path(folder)) / options.name)


if __name__ == "__main__":
    main()
