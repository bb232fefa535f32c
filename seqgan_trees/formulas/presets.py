"""The thesis's five experiments."""

from dataclasses import dataclass, replace
from pathlib import Path

from seqgan_trees.critics import CNNCritic
from seqgan_trees.data import ImageSet
from seqgan_trees.formulas.frequencies import symbol_frequencies
from seqgan_trees.grammar import Grammar
from seqgan_trees.policies import GRUPolicy
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import MonteCarloEstimator
from seqgan_trees.runs import TreeGenerator
from seqgan_trees.runtime.devices import Device
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.training import Config, Trainer


@dataclass(frozen=True)
class Preset:
    """The thesis's networks with one experiment's settings, for `thesis_grammar()`."""

    config: Config
    frequency_bias: bool = True
    iterations: int = 150
    """The experiment's full length."""

    def trainer(
        self,
        grammar: Grammar,
        renderer: Renderer,
        real: ImageSet,
        *,
        start: str | Path | TreeGenerator | None = None,
        out: str | Path | None = None,
        resume: bool = False,
        seed: int = 0,
        device: Device = "auto",
    ) -> Trainer:
        config = self.config
        if self.frequency_bias and not start:
            config = replace(config, frequencies=symbol_frequencies(real.sources))
        with seeded(seed, "weights"):
            policy = GRUPolicy(len(grammar.alphabet), hidden=32, layers=2, dropout=0.2, rectified=True)
            critic = CNNCritic(renderer.shape)
        estimator = MonteCarloEstimator(rollouts=10)
        return Trainer(
            grammar,
            renderer,
            real,
            out=out,
            resume=resume,
            seed=seed,
            device=device,
            start=start,
            policy=None if start else policy,
            critic=critic,
            estimator=estimator,
            config=config,
        )


_FIRST = Config(
    max_length=20,
    constrained=False,
    held_out=0.0,
    warm_start=False,
    rounds=1,
    dropout=True,
    pull=0.0,
    oversize_cost=0.0,
    momentum=(0.9, 0.999),
    batch_size=192,
    policy_steps=10,
    policy_learning_rate=0.05,
    reward="probability",
    baseline=0.0,
    entropy_bonus=0.0,
    critic_steps=1,
    critic_epochs=1,
    critic_samples=2000,
    critic_batch_size=192,
    critic_learning_rate=0.001,
)
_SECOND = replace(_FIRST, critic_reset=True, critic_growth=2000, baseline=0.05, entropy_bonus=0.005)
_THIRD = replace(_SECOND, critic_growth=0, update_each_position=True)
_FOURTH = replace(_THIRD, update_each_position=False, entropy_bonus=0.0)
_FIFTH = replace(
    _FOURTH, baseline=0.1, entropy_bonus=0.01, reward="penalty", critic_growth=2000, policy_learning_rate=0.1
)

PRESETS = {
    "thesis-1": Preset(_FIRST, frequency_bias=False),
    "thesis-2": Preset(_SECOND),
    "thesis-3": Preset(_THIRD),
    "thesis-4": Preset(_FOURTH),
    "thesis-5": Preset(_FIFTH),
}
