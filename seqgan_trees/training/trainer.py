"""The trainer, which composes all parts."""

import copy
import warnings
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import torch

from seqgan_trees.critics import Critic, PatchCritic, SequenceCritic
from seqgan_trees.data import Samples
from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.watched import Watched
from seqgan_trees.rewards import REWARDS, CriticScorer, RewardEstimator, ValueEstimator
from seqgan_trees.rewards.scoring import largest_extent
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import Device, chosen
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.runtime.state import State
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.config import Config
from seqgan_trees.training.defaults import default_policy, log_weights
from seqgan_trees.training.description import describe_run, first_difference
from seqgan_trees.training.game import Game, Metrics
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import verdict
from seqgan_trees.training.phases import Phases
from seqgan_trees.training.real import Real, RealData
from seqgan_trees.training.recorder import Recorder
from seqgan_trees.training.selection import Keeper

Callback = Callable[["Trainer", Metrics], object]
"""Is called after each iteration, on every rank, with its row of metrics."""


class Trainer:
    """Trains a policy until its trees look like the `real` pictures.

    `real` may also be trees, or the sequences of a `SequenceGrammar`, and these need no `renderer`.
    With `out`, the run is saved to that folder as it goes, and with `resume` it goes on from what is there.
    `seed` fixes all that happens from here on, the first weights of the default networks included.
    The networks move to `device`. Under `torchrun` all ranks train one model, and the first saves it.
    """

    def __init__(
        self,
        grammar: Grammar,
        renderer: Renderer | None,
        real: Real,
        *,
        out: str | Path | None = None,
        resume: bool = False,
        seed: int = 0,
        device: Device = "auto",
        policy: Policy | None = None,
        critic: Critic | None = None,
        estimator: RewardEstimator | None = None,
        config: Config | None = None,
        callbacks: Iterable[Callback] = (),
    ) -> None:
        config, symbols, self.device = config or Config(), len(grammar.alphabet), chosen(device)
        if critic and not critic.reads_words and not renderer:
            raise ConfigError(f"a {type(critic).__name__} judges pictures, so it needs a renderer")
        if resume and out is None:
            raise ConfigError("resume needs the run's folder as out")
        needs_words = config.infilling > 0 or (critic is not None and critic.reads_words)
        with seeded(seed, "held out"):
            self.real = RealData(real, grammar, renderer, config, needs_words)
        self.grammar, self.seed, self.callbacks = grammar, int(seed), list(callbacks)
        self.renderer = renderer = renderer and renderer.settled()
        self.config = config = replace(config, max_length=self.real.max_length)
        self.sampler = Sampler(grammar, self.real.max_length, config.constrained)
        with seeded(seed, "weights"):
            self.policy = policy or default_policy(grammar, self.real.sample)
            self.critic = critic or (PatchCritic(renderer.shape) if renderer else SequenceCritic(symbols))
            self.estimator = estimator or ValueEstimator(symbols)
        self.policy.to(self.device)
        self.critic.to(self.device)
        if config.frequencies is not None:
            self.policy.favour(log_weights(config.frequencies, grammar).to(self.device))

        watched = renderer and Watched(renderer, config.render_timeout)
        largest = largest_extent(self.real.sample) if renderer else None
        score = CriticScorer(
            grammar, watched, self.critic, REWARDS[config.reward], largest, config.oversize_cost
        )
        self.game = Game(self.policy, score, self.estimator, self.sampler, self.real, config)
        self._best = TreeGenerator(copy.deepcopy(self.policy), self.sampler, make_renderer=lambda: renderer)
        self._phases = Phases(
            self.real, self.game, Keeper(self._best, score, self.real, config.keep == "best")
        )
        self.history: list[Metrics] = []
        self._recorder: Recorder | None = None
        with ranks.together():
            self.rank = ranks.rank()
            self._interrupted = self._open(out, resume)

    @property
    def generator(self) -> TreeGenerator:
        """The best policy so far. `policy` is the one in training."""
        return replace(self._best, reader=self._phases.reader)

    def fit(
        self, *, minutes: float | None = None, iterations: int | None = None, progress: bool = True
    ) -> None:
        """Train on until the first limit. The iteration under way at the time limit is finished.

        After `resume`, the limits count what the interrupted call had spent, and default to its own.
        """
        with ExitStack() as stack:
            if self._recorder:
                stack.enter_context(self._recorder.folder.owned())
            budget = Budget(minutes, iterations, progress and not self.rank, self._interrupted)
            stack.enter_context(closing(budget))
            self._interrupted = None
            while budget.spent < 1 and self._iterate(budget):
                if self._recorder and budget.spent < 1 and self._recorder.is_due:
                    self._recorder.save(budget)
                for callback in self.callbacks:
                    callback(self, self.history[-1])
            if self._recorder:
                self._recorder.save(budget)
        with ranks.together():
            ranks.of_first(None)  # so that the run is saved when any rank returns
        if self.rank:
            return
        if all("read_exactly" in row for row in self.history):
            warnings.warn("the budget ran out while reading, so the policy is still untrained", stacklevel=2)
        elif self.history[-1].get("collapsed"):
            warnings.warn(verdict(self.history, self._phases.keeper.real_variety), stacklevel=2)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
    ) -> Samples:
        """Return `count` trees from the best policy so far, as `TreeGenerator.sample` does."""
        return self.generator.sample(count, seed, temperature=temperature, unique=unique, partial=partial)

    def _open(self, out: str | Path | None, resume: bool) -> State | None:
        """Start every rank from the first one's state. Return the budget of the run that it resumes."""
        if out is None and ranks.size() == 1:
            return None
        description, interrupted = describe_run(self.game, self.real, self.renderer, self.seed), None
        first = ranks.of_first(description)
        if self.rank and (difference := first_difference(first, description)):
            raise RunError(f"rank {self.rank} must be set up as rank 0 was, but {difference}")
        if out is not None and not self.rank:
            self._recorder = Recorder(Path(out), self._phases, self.history, description)
            with ranks.together(False):
                interrupted = self._recorder.open(resume)
        ranks.copy_first(self._phases)
        self.history[:], interrupted = ranks.of_first((self.history, interrupted))
        return interrupted

    def _iterate(self, budget: Budget) -> bool:
        """Run and book one iteration, if there is any work left."""
        iteration = len(self.history) + 1
        stream = (iteration, self.rank) if self.rank else (iteration,)
        with ranks.together(), seeded(self.seed, *stream), torch.enable_grad():
            if (metrics := self._phases.step(budget, iteration)) is None:
                return False
            self.history.append({"iteration": iteration, **metrics})
            budget.count(metrics)
        return True
