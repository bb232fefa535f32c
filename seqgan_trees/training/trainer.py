"""The trainer, which composes all parts."""

import copy
import hashlib
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from seqgan_trees.critics import Critic
from seqgan_trees.data import Samples
from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.readers import Reader, ReadingTask
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.guarded import GuardedRenderer
from seqgan_trees.rewards import Aim, Reward, RewardEstimator
from seqgan_trees.runs import TreeGenerator, load
from seqgan_trees.runs.formats import FORMAT, first_difference
from seqgan_trees.runs.kinds import build, describe
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import Device, cache_kernels, chosen
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.runtime.state import State
from seqgan_trees.runtime.threads import ThreadTuner
from seqgan_trees.training.adversarial import AdversarialPhase
from seqgan_trees.training.best_policy import BestPolicy
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.choices import Choices, log_weights
from seqgan_trees.training.config import Config
from seqgan_trees.training.game import Game
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.phases import Phases
from seqgan_trees.training.pretraining import PretrainingPhase
from seqgan_trees.training.reading import ReadingPhase
from seqgan_trees.training.real import Real, RealData
from seqgan_trees.training.recorder import Recorder, described
from seqgan_trees.training.start import Start
from seqgan_trees.training.verdict import Verdict, verdict

CACHED_KERNELS = 32

Callback = Callable[["Trainer", Metrics], object]
"""Is called after each iteration, on every rank, with its row of metrics."""


class Trainer:
    """Trains a policy until its trees look like the `real` pictures.

    `real` may also be trees, or the sequences of a `SequenceGrammar`, and these need no `renderer`.
    `start` is a run, by its path or opened, whose policy and reader are tuned. Symbols are matched by name.
    `reward` gives each of a list of trees a number, which the game adds to the critic's reward.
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
        start: str | Path | TreeGenerator | None = None,
        out: str | Path | None = None,
        resume: bool = False,
        seed: int = 0,
        device: Device = "auto",
        reader: Reader | None = None,
        policy: Policy | None = None,
        critic: Critic | None = None,
        estimator: RewardEstimator | None = None,
        reward: Reward | None = None,
        config: Config | None = None,
        callbacks: Iterable[Callback] = (),
    ) -> None:
        cache_kernels(CACHED_KERNELS)
        config, self.device = config or Config(), chosen(device)
        if critic and not critic.reads_words and not renderer:
            raise ConfigError(f"a {type(critic).__name__} judges pictures, so it needs a renderer")
        if resume and out is None:
            raise ConfigError("resume needs the run's folder as out")
        if start and policy:
            raise ConfigError(
                "a start brings its own policy; for a class of your own, pass st.load(path, policy=...)"
            )
        if reader and config.reader != "auto":
            raise ConfigError(
                f"a {type(reader).__name__} is given, but the config asks for the reader '{config.reader}'"
            )
        if reward is not None and not callable(reward):
            raise ConfigError(f"reward must be a function from a list of trees to numbers, not {reward!r}")
        if reward and (config.objective == "ddo" or (config.warm_start and config.pretraining_share == 1)):
            raise ConfigError("a reward needs the game: a pretraining_share below 1, and no ddo objective")
        start = load(start, device="cpu") if isinstance(start, str | Path) else start
        with ranks.together():
            self.rank = ranks.rank()
            resumed = ranks.of_first(described(Path(out)) if out and resume and not self.rank else None)
        if resumed and renderer:
            grammar, renderer = _as_saved(resumed, grammar, renderer)
        self.choices = choices = Choices(grammar, renderer, config, start, resumed)
        with seeded(seed, "reader"):
            reader = reader or choices.inherited_reader()
        needs_words = config.infilling > 0 or config.objective == "ddo" or bool(critic and critic.reads_words)
        with seeded(seed, "held out"):
            self.real = RealData(real, choices, needs_words, bool(reader and reader.reads_originals))
        self.grammar, self.seed, self.callbacks = grammar, int(seed), list(callbacks)
        self.renderer = renderer and renderer.settled()
        self.config = replace(config, max_length=self.real.max_length)
        self.sampler = Sampler(grammar, self.real.max_length, config.constrained)
        with seeded(seed, "weights"):
            self.policy = (policy or choices.policy(self.real.sample, len(self.real.words))).to(self.device)
            self.critic = (critic or choices.critic()).to(self.device)
            self.estimator = estimator or choices.estimator()
            self.phases = self._composed(
                reader, Aim(reward, grammar, config.reward_weight) if reward else None
            )
        self.game = self.phases.adversarial.game
        self.history: list[Metrics] = []
        self.verdict: Verdict | None = None
        """What the evidence said at the end of the last `fit`, or at the last save since."""
        self._recorder: Recorder | None = None
        with ranks.together():
            self._interrupted = self._open(out, resume)

    @property
    def generator(self) -> TreeGenerator:
        """The best policy so far. `policy` is the one in training."""
        best, failure = self.phases.adversarial.best.generator, self.verdict.failure if self.verdict else None
        return replace(best, reader=self.phases.reading.reader, failure=failure)

    def fit(
        self, *, minutes: float | None = None, iterations: int | None = None, progress: bool = True
    ) -> None:
        """Train on until the first limit, or until no phase gains. An iteration under way is finished.

        After `resume`, the limits count what the interrupted call had spent, and default to its own.
        """
        with ExitStack() as stack:
            if self._recorder:
                stack.enter_context(self._recorder.folder.owned())
            is_shown = progress and not self.rank
            if is_shown:
                print(self.choices, file=sys.stderr)
            budget = stack.enter_context(closing(Budget(minutes, iterations, is_shown, self._interrupted)))
            self._interrupted = None
            self._threads = stack.enter_context(ThreadTuner(budget.is_timed))
            for turn in budget.remaining(self.phases.turns()):
                if turn.name != budget.phase:
                    with self._working("begin", turn.name):
                        turn.phase.begin()
                for elapsed in budget.share(turn):
                    with self._working():
                        metrics = turn.phase.step(elapsed, len(self.history) + 1)
                        budget.count(metrics)
                    self._record(metrics, budget)
                with self._working("end", turn.name):
                    turn.phase.end()
            if self._recorder:
                self._recorder.save(budget, self._judge)
            elif not self.rank:
                self._judge()
        with ranks.together():  # and so the run is saved when any rank returns
            self.verdict = ranks.of_first(self.verdict)
        if is_shown and len(self.phases.reading.readers) > 1:
            print(
                f"{'reader':11} {type(self.phases.reading.reader).__name__}, after the trial", file=sys.stderr
            )
        if self.verdict and self.verdict.is_alarming and not self.rank:
            warnings.warn(self.verdict.text, stacklevel=2)
        elif self.verdict and is_shown:
            print(f"{'verdict':11} {self.verdict.text}", file=sys.stderr)

    def sample(
        self,
        count: int,
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        unique: bool = False,
        partial: Tree | str | None = None,
        max_length: int | None = None,
        forbid: Iterable[str] = (),
    ) -> Samples:
        """Return `count` trees from the best policy so far, as `TreeGenerator.sample` does."""
        steered = self.generator.steered(temperature=temperature, max_length=max_length, forbid=forbid)
        return steered.sample(count, seed, unique=unique, partial=partial)

    def _composed(self, reader: Reader | None, aim: Aim | None) -> Phases:
        config, real, choices, policy = self.config, self.real, self.choices, self.policy
        if config.frequencies is not None:
            policy.set_output_bias(log_weights(config.frequencies, self.grammar).to(self.device))
        renderer = self.renderer and GuardedRenderer(self.renderer, config.render_timeout)
        readers, task = [reader] if reader else [], None
        if renderer and config.warm_start and not real.words:
            readers, task = (
                readers or choices.readers(real.sample),
                ReadingTask(self.grammar, renderer, real.max_length),
            )
        kept = TreeGenerator(copy.deepcopy(policy), self.sampler, make_renderer=self.renderer)
        start = Start(policy, self.sampler) if choices.start else None
        game = Game(policy, self.critic, self.estimator, self.sampler, renderer, real, config, aim)
        adversarial = AdversarialPhase(game, BestPolicy(kept, game), start)
        reading = ReadingPhase([own.to(self.device) for own in readers], task, real, config.reading_share)
        recipe = choices.recipe(real.sample)
        return Phases(
            reading, PretrainingPhase(reading, adversarial, recipe, config.pretraining_share), adversarial
        )

    def _described(self) -> State:
        """Return what `run.json` says: enough to build the generator again, and to tell runs apart."""
        real, config = self.real, self.config
        digest = hashlib.sha256(real.sample.contiguous().numpy().data).hexdigest()[:16]
        names = "policy", "critic", "estimator", "renderer", "grammar"
        return {
            "format": FORMAT,
            "seed": self.seed,
            "start": self.choices.start is not None,
            "reward": self.game.aim is not None,
            "data": {"label": real.label, "count": len(real.examples), "digest": digest},
            "config": vars(config) | {"frequencies": config.frequencies and dict(config.frequencies)},
            "readers": [describe(reader) for reader in self.phases.reading.readers],
            **{name: (part := getattr(self, name)) and describe(part) for name in names},
        }

    def _open(self, out: str | Path | None, resume: bool) -> State | None:
        """Start every rank from the first one's state. Return the budget of the run that it resumes."""
        if out is None and ranks.size() == 1:
            return None
        description, interrupted = self._described(), None
        first = ranks.of_first(description)
        if self.rank and (difference := first_difference(first, description)):
            raise RunError(f"rank {self.rank} must be set up as rank 0 was, but {difference}")
        if out is not None and not self.rank:
            self._recorder = Recorder(Path(out), self.phases, self.history, description)
            with ranks.together(False):
                interrupted = self._recorder.open(resume)
        for reader in self.phases.reading.readers:
            ranks.copy_first(reader)
        ranks.copy_first(self.phases)
        self.history[:], interrupted = ranks.of_first((self.history, interrupted))
        return interrupted

    @contextmanager
    def _working(self, *stream: str) -> Iterator[None]:
        """Join the other ranks, on random numbers that only the iteration sets, so a run resumes exactly."""
        self._threads.tune()
        iteration = len(self.history) + 1
        own = (iteration, self.rank) if self.rank else (iteration,)
        with ranks.together(), seeded(self.seed, *own, *stream, device=self.device), torch.enable_grad():
            yield

    def _judge(self) -> Verdict:
        with seeded(self.seed, "verdict", len(self.history)):
            self.verdict = verdict(self.phases, self.history)
        return self.verdict

    def _record(self, metrics: Metrics, budget: Budget) -> None:
        self.history.append({"iteration": len(self.history) + 1, **metrics})
        if self._recorder and budget.spent < 1 and self._recorder.is_due:
            self._recorder.save(budget, self._judge)
        for callback in self.callbacks:
            callback(self, self.history[-1])


def _as_saved(resumed: State, grammar: Grammar, renderer: Renderer) -> tuple[Grammar, Renderer]:
    """A run goes on in its own grammar if the one given has grown since, and the renderer can follow."""
    saved = build(resumed["grammar"])
    has_grown = saved and set(saved.names) < set(grammar.names)
    if has_grown and (twin := renderer.for_grammar(saved)) is not renderer:
        return saved, twin
    return grammar, renderer
