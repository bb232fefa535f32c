"""Training from start to end: read the pictures, fit the policy to the readings, and play the game."""

import copy
import warnings
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.critics import Critic, PatchCritic, SequenceCritic
from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import PAD, Grammar, Tree, padded
from seqgan_trees.ink import ink_span
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.randomness import seeded
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import REWARDS, CriticScorer, RewardEstimator, ValueEstimator
from seqgan_trees.rewards.scoring import largest_extent
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.config import Config
from seqgan_trees.training.decoding import Decoding
from seqgan_trees.training.defaults import default_policy, has_few_kinds, is_strip
from seqgan_trees.training.game import Game, Metrics, draw
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import contact_sheet
from seqgan_trees.training.pretraining import Pretraining
from seqgan_trees.training.real import Real, RealData
from seqgan_trees.training.saving import PRETRAINED, RunFolder
from seqgan_trees.training.selection import Keeper

SHOWN_SAMPLES, MOST_HELD_OUT = 16, 1000


class Trainer:
    """Trains a policy until its trees look like the `real` pictures.

    `real` may also be trees, or the sequences of a `SequenceGrammar`, and these need no `renderer`.
    With `out`, every iteration is saved to that folder. `seed` fixes all that happens from here on,
    the first weights of the default networks included.
    """

    def __init__(
        self,
        grammar: Grammar,
        renderer: Renderer | None,
        real: Real,
        *,
        out: str | Path | None = None,
        seed: int = 0,
        policy: Policy | None = None,
        critic: Critic | None = None,
        estimator: RewardEstimator | None = None,
        config: Config | None = None,
    ) -> None:
        self.grammar, self.renderer, self.seed, config = grammar, renderer, seed, config or Config()
        if critic and not critic.reads_words and not renderer:
            raise ConfigError(f"a {type(critic).__name__} judges pictures, so it needs a renderer")
        self.real = RealData(real, grammar, renderer, config, critic is not None and critic.reads_words)
        self.config = config = replace(config, max_length=self.real.max_length)
        self.sampler = Sampler(grammar, self.real.max_length, config.constrained)
        examples, images, symbols = self.real.examples, self.real.images, len(grammar.alphabet)
        with seeded(seed, "weights"):
            self.policy = policy or default_policy(grammar, examples)
            self.critic = critic or (PatchCritic(renderer.shape) if renderer else SequenceCritic(symbols))
            self.estimator = estimator or ValueEstimator(symbols)
            count = min(MOST_HELD_OUT, int(config.held_out * len(examples)))
            self._is_held_out = torch.randperm(len(examples)) < count
        if config.frequencies is not None:
            self.policy.favour(_log_weights(config.frequencies, grammar))
        self.generator = TreeGenerator(copy.deepcopy(self.policy), self.sampler)
        """The best policy so far. `policy` is the one in training."""

        trained_on = images[~self._is_held_out] if count and images is not None else images
        largest = None if trained_on is None else largest_extent(trained_on)
        score = CriticScorer(
            grammar, renderer, self.critic, REWARDS[config.reward], largest, config.oversize_cost
        )
        self.game = Game(self.policy, score, self.estimator, self.sampler, trained_on, config)
        self._keeper = Keeper(
            self.generator, score, examples[self._is_held_out & (config.keep == "best")], examples
        )
        reads = config.warm_start and self.real.words is None
        self._decoding = Decoding(self.sampler, renderer, examples, config) if reads and renderer else None
        if not reads and self.real.words is None and (config.infilling or self.critic.reads_words):
            raise ConfigError("infilling and a critic of words need real trees, sources or a warm start")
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
                    if (metrics := next(phases, None)) is None:
                        break
                    self.history.append({"iteration": len(self.history) + 1, **metrics})
                    if self._folder:
                        self._folder.record(self.generator, self.history[-1], self._sheet(metrics))
                budget.count(metrics)
        if all("read_exactly" in row for row in self.history):
            warnings.warn("the budget ran out while reading, so the policy is still untrained", stacklevel=2)
        if self.history and self.history[-1].get("collapsed"):
            warnings.warn(self._collapse(), stacklevel=2)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
    ) -> list[Tree]:
        """Return `count` trees from the best policy so far, as `TreeGenerator.sample` does."""
        return self.generator.sample(count, seed, temperature=temperature, unique=unique, partial=partial)

    def _phases(self, budget: Budget) -> Iterator[Metrics]:
        if self._decoding:
            for metrics in self._decoding.rounds(budget):
                self.generator = replace(self.generator, reader=self._decoding.reader)
                yield metrics
        words = self._decoding.words() if self._decoding else self.real.words
        if words is not None and words != self._fitted_to:
            batch, is_known = padded(words), torch.tensor([bool(word) for word in words])
            self.game.trees = batch[is_known & ~self._is_held_out]
            if self.config.warm_start and (yield from self._pretrain(batch, is_known, budget)):
                self._fitted_to = words
        if self.config.warm_start and self.config.pretraining_share == 1:
            return
        for _ in budget.phase("playing", 1):
            yield self.game.play(len(self.history) + 1) | self._keeper.consider(self.policy)

    def _pretrain(self, words: Tensor, is_known: Tensor, budget: Budget) -> Generator[Metrics, None, bool]:
        """Return whether it has gained all that it can."""
        if not len(self.game.trees):
            warnings.warn("no picture has been read yet, so the policy starts untrained", stacklevel=4)
            return False
        images = self.real.images
        if (
            self.renderer
            and images is not None
            and is_strip(self.renderer.shape)
            and not has_few_kinds(images)
        ):
            self.policy.measure(words[is_known], ink_span(images)[1][is_known] / images.shape[3])
        pretraining = Pretraining(
            self.policy, self.sampler, self.game.trees, words[is_known & self._is_held_out]
        )
        for progress in budget.phase("pretraining", self.config.pretraining_share):
            metrics = pretraining.round(progress)
            self.generator.policy.load_state_dict(self.policy.state_dict())
            yield metrics
            if pretraining.is_done:
                break
        if self._folder:
            self._folder.save(PRETRAINED, self.policy)
        self.game.start_warm()
        self._keeper.restart(self.policy)
        return pretraining.is_done

    def _sheet(self, metrics: Metrics) -> Image.Image | None:
        """Real pictures beside their readings while reading, and later beside samples as they come."""
        if not self.renderer:
            return None
        rows = draw(len(self.real.examples), SHOWN_SAMPLES)
        if self._decoding and "read_exactly" in metrics:
            readings = self._decoding.words()
            heading, words = "read as", padded([readings[row] or [PAD] for row in rows.tolist()])
        else:
            heading, words = "generated", self.generator.words(SHOWN_SAMPLES)
        drawn = torch.zeros_like(self.real.examples[rows])
        if (is_known := words[:, 0] != PAD).any():
            drawn[is_known] = self.renderer.render(words[is_known])
        return contact_sheet({self.real.label: self.real.examples[rows], heading: drawn}, self.renderer)

    def _collapse(self) -> str:
        last = self.history[-1]
        kept = next((row["iteration"] for row in reversed(self.history) if row.get("kept", 1)), 0)
        return (
            f"training has collapsed: the policy keeps writing the same trees. {last['distinct']:.0%} of its "
            f"samples differ, against {self._keeper.real_variety:.0%} of the real ones. "
            f"The run keeps the policy of iteration {kept} of {last['iteration']}"
        )


def _log_weights(frequencies: Mapping[str, float], grammar: Grammar) -> Tensor:
    names = [symbol.name for symbol in grammar.alphabet]
    if odd := sorted(set(names) ^ set(frequencies)):
        raise ConfigError(
            f"frequencies must name exactly the grammar's symbols, and differs in {', '.join(odd[:10])}"
        )
    return torch.tensor([float(frequencies[name]) for name in names]).log()
