"""Training from start to end: read the pictures, fit the policy to the readings, and play the game."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import torch
from torch import Tensor

from seqgan_trees.critics import Critic, PatchCritic
from seqgan_trees.data import Images, as_image_set
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree, padded
from seqgan_trees.ink import ink_span
from seqgan_trees.policies import LSTMPolicy, Policy, Sampler
from seqgan_trees.randomness import seeded
from seqgan_trees.reading import Reader, ReaderNetwork, WakeSleep
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import RewardEstimator, ValueEstimator
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.config import Config
from seqgan_trees.training.game import Game, Metrics, draw
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import contact_sheet
from seqgan_trees.training.pretraining import Pretraining
from seqgan_trees.training.saving import PRETRAINED, RunFolder
from seqgan_trees.training.selection import Keeper
from seqgan_trees.training.sources import source_words

SHOWN_SAMPLES, MOST_HELD_OUT = 16, 1000
Iteration = tuple[Metrics, dict[str, Tensor]]  # what it measured, and pictures to show under headings


class Trainer:
    """Trains a policy until its trees look like the `real` pictures.

    With `out`, every iteration is saved to that folder. `seed` fixes all that happens from here on,
    the first weights of the default networks included.
    """

    def __init__(
        self,
        grammar: Grammar,
        renderer: Renderer,
        real: Images,
        *,
        out: str | Path | None = None,
        seed: int = 0,
        policy: Policy | None = None,
        critic: Critic | None = None,
        estimator: RewardEstimator | None = None,
        config: Config | None = None,
    ) -> None:
        self.grammar, self.renderer, self.seed = grammar, renderer, seed
        self.real = as_image_set(real, renderer)
        self.config = config = config or Config()
        self.sampler = Sampler(grammar, config.longest, config.constrained)
        images, sources = self.real.images, self.real.sources if config.warm_start else ()
        self._sources = source_words(sources, grammar, config.longest)
        with seeded(seed, "weights"):
            self.policy = policy or _default_policy(grammar)
            self.critic = critic or PatchCritic(renderer.shape)
            self.estimator = estimator or ValueEstimator(len(grammar.alphabet))
            reader = None
            if config.warm_start and not self._sources:
                network = ReaderNetwork(renderer.shape, grammar.transcription.size)
                reader = Reader(network, grammar, config.longest)
            self._wake_sleep = reader and WakeSleep(reader, renderer, images)
            count = min(MOST_HELD_OUT, int(config.held_out * len(images)))
            self._is_held_out = torch.randperm(len(images)) < count
        if config.frequencies is not None:
            self.policy.favour(_log_weights(config.frequencies, grammar))
        self.generator = TreeGenerator(copy.deepcopy(self.policy), self.sampler, reader)
        """The best policy so far. `policy` is the one in training."""
        trained_on = images[~self._is_held_out] if count else images
        self.game = Game(self.policy, self.critic, self.estimator, self.sampler, renderer, trained_on, config)
        self._keeper = Keeper(self.generator, renderer, images[self._is_held_out], images)
        self._fitted_to: list[list[int]] | None = None
        self.history: list[Metrics] = []
        self._folder = None if out is None else RunFolder(out, self.generator, config, seed, self.real.label)

    def fit(
        self, *, minutes: float | None = None, iterations: int | None = None, progress: bool = True
    ) -> None:
        """Train on until the first limit. The iteration under way at the time limit is finished.

        Each call shares its budget among the phases that still have work to do.
        """
        with closing(Budget(minutes, iterations, progress)) as budget:
            phases = self._phases(budget)
            while budget.spent < 1:
                with seeded(self.seed, len(self.history) + 1):
                    metrics, pictures = next(phases)
                self.history.append({"iteration": len(self.history) + 1, **metrics})
                if self._folder:
                    self._folder.record(self.history[-1], contact_sheet(pictures))
                budget.count(metrics)
        if all("read_exactly" in row for row in self.history):
            warnings.warn("the budget ran out while reading, so the policy is still untrained", stacklevel=2)
        if self.history[-1].get("collapsed"):
            warnings.warn(self._collapse(), stacklevel=2)

    def sample(self, count: int, seed: int | None = None, *, temperature: float = 1.0) -> list[Tree]:
        """Return `count` trees from the best policy so far."""
        return self.generator.sample(count, seed, temperature=temperature)

    def _phases(self, budget: Budget) -> Iterator[Iteration]:
        if self._wake_sleep:
            yield from self._read(self._wake_sleep, budget)
        words = self._wake_sleep.words() if self._wake_sleep else self._sources
        if words is not None and words != self._fitted_to:
            yield from self._pretrain(words, budget)
        for _ in budget.phase("playing", 1):
            metrics = self.game.play(len(self.history) + 1)
            measured, images = self._keeper.consider(self.policy)
            yield metrics | measured, self._beside_real(images)

    def _read(self, wake_sleep: WakeSleep, budget: Budget) -> Iterator[Iteration]:
        for progress in budget.phase("reading", self.config.reading_share):
            if wake_sleep.is_done:
                return
            metrics, readings = wake_sleep.round(progress), wake_sleep.readings
            rows = [row for row in torch.randperm(len(readings)).tolist() if readings[row].word]
            rows = rows[:SHOWN_SAMPLES]
            pictures = {self.real.label: self.real[rows or [0]]}
            if rows:
                pictures["read as"] = self.renderer.render(padded([readings[row].word for row in rows]))
            yield metrics, pictures

    def _pretrain(self, words: list[list[int]], budget: Budget) -> Iterator[Iteration]:
        batch, is_known = padded(words), torch.tensor([bool(word) for word in words])
        training, held_out = batch[is_known & ~self._is_held_out], batch[is_known & self._is_held_out]
        if not len(training):
            warnings.warn("no picture has been read yet, so the policy starts untrained", stacklevel=4)
            return
        widths = ink_span(self.real.images)[1] / self.renderer.shape[2]
        self.policy.measure(batch[is_known], widths[is_known])
        pretraining = Pretraining(self.policy, self.sampler, training, held_out)
        for progress in budget.phase("pretraining", self.config.pretraining_share):
            metrics = pretraining.round(progress)
            self.generator.policy.load_state_dict(self.policy.state_dict())
            yield metrics, self._beside_real(self.renderer.render(self.generator.words(SHOWN_SAMPLES)))
            if pretraining.is_done:
                self._fitted_to = words
                break
        if self._folder:
            self._folder.save(PRETRAINED, self.policy)
        self.game.start_warm()
        self._keeper.restart(self.policy)

    def _beside_real(self, images: Tensor) -> dict[str, Tensor]:
        real = self.real[draw(len(self.real), SHOWN_SAMPLES)]
        return {self.real.label: real, "generated": images[:SHOWN_SAMPLES]}

    def _collapse(self) -> str:
        last = self.history[-1]
        kept = next((row["iteration"] for row in reversed(self.history) if row.get("kept", 1)), 0)
        return (
            f"training has collapsed: the policy keeps writing the same trees. {last['distinct']:.0%} of its "
            f"samples differ, against {self._keeper.real_variety:.0%} of the pictures. "
            f"The run keeps the policy of iteration {kept} of {last['iteration']}"
        )


def _default_policy(grammar: Grammar) -> Policy:
    arities = grammar.arities
    policy = LSTMPolicy(arities, hidden=min(256, 64 * (1 + len(arities) // 100)))
    # Each arity gets a third of the weight of the one below, so that untrained trees tend to end.
    policy.favour(-(arities.bincount()[arities] * 3.0**arities).log())
    return policy


def _log_weights(frequencies: Mapping[str, float], grammar: Grammar) -> Tensor:
    names = [symbol.name for symbol in grammar.alphabet]
    if odd := sorted(set(names) ^ set(frequencies)):
        raise ConfigError(
            f"frequencies must name exactly the grammar's symbols, and differs in {', '.join(odd[:10])}"
        )
    return torch.tensor([float(frequencies[name]) for name in names]).log()
