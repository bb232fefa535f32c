"""Algorithm 8.1."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.critics import CNNCritic, Critic
from seqgan_trees.errors import ConfigError, DataError, RunError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.policies import GRUPolicy, Policy, Sampler
from seqgan_trees.randomness import seeded
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import REWARDS, CriticScorer, MonteCarloEstimator, RewardEstimator
from seqgan_trees.training.budget import budget
from seqgan_trees.training.config import Config
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import contact_sheet, describe
from seqgan_trees.training.objectives import advantages, entropies, reinforce
from seqgan_trees.training.saving import RunFolder

Metrics = dict[str, float]
MEASURED_SAMPLES, SHOWN_SAMPLES = 500, 16


class Images(Protocol):
    """Pictures by index, each like one of the renderer's. A `label` attribute names them in a run's files."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Tensor: ...


class Trainer:
    """Plays a policy against a critic, until the policy's trees look like the `real` pictures.

    With `out`, every iteration is saved to that folder. `seed` fixes all that happens from here on,
    the first weights of the default policy and critic included.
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
        _check_images(real, renderer)
        self.grammar, self.renderer, self.real, self.seed = grammar, renderer, real, seed
        self.config = config = config or Config()
        with seeded(seed, "weights"):
            self.policy = policy or GRUPolicy(len(grammar.alphabet))
            self.critic = critic or CNNCritic(renderer.shape, whole_canvas=True)
        if config.frequencies is not None:
            self.policy.favour(_log_weights(config.frequencies, grammar))
        self.estimator = estimator or MonteCarloEstimator()
        self.estimator.follow(self.policy)
        self.sampler = Sampler(grammar, config.max_length, config.constrained)
        self.generator = TreeGenerator(self.policy, self.sampler)
        self.score = CriticScorer(grammar, renderer, self.critic, REWARDS[config.reward])
        self.policy_optimiser = torch.optim.Adam(self.policy.parameters(), config.policy_learning_rate)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), config.critic_learning_rate)
        self.history: list[Metrics] = []
        self._label: str = getattr(real, "label", "real")
        self._folder = None if out is None else RunFolder(out, self.generator, config, seed, self._label)

    def fit(
        self, *, minutes: float | None = None, iterations: int | None = None, progress: bool = True
    ) -> None:
        """Train on until the first limit. The iteration under way at the time limit is finished."""
        for report in budget(minutes, iterations, progress):
            report(self._iterate(len(self.history) + 1))

    def sample(self, count: int, seed: int | None = None) -> list[Tree]:
        """Return `count` trees from the policy as it is now."""
        return self.generator.sample(count, seed)

    def policy_step(self) -> Metrics:
        """Sample a batch of words, estimate what each choice was worth, and apply REINFORCE."""
        config = self.config
        episodes = self.sampler.sample(self.policy.train(), config.batch_size)
        values = self.estimator.estimate(episodes, self.score)
        advantage = advantages(values, episodes.chosen, config.baseline)
        reached = range(int(episodes.chosen.sum(1).max()))
        for positions in [[position] for position in reached] if config.update_each_position else [reached]:
            log_probabilities = self.sampler.log_probabilities(self.policy, episodes)
            losses = reinforce(log_probabilities, episodes, advantage, config.entropy_bonus)
            _descend(self.policy_optimiser, losses[list(positions)].sum(), "policy")
        return {
            "reward": float(values[:, 0].mean()),
            "entropy": float(entropies(log_probabilities.detach())[episodes.chosen].mean()),
        }

    def critic_step(self, count: int) -> Metrics:
        """Train the critic on `count` generated pictures and as many real ones."""
        config = self.config
        if config.critic_reset:
            self.critic.reset()
            self.critic_optimiser.state.clear()
        words, chosen = self.generator.words(count), self._real_indices(count)
        self.critic.train()
        loss_sum = correct = 0.0
        for _ in range(config.critic_epochs):
            for batch in torch.split(torch.randperm(2 * count), config.critic_batch_size):
                # Generated pictures are drawn a batch at a time, so memory does not grow with `count`.
                is_real = batch < count
                images = torch.empty((len(batch), *self.renderer.shape), dtype=torch.uint8)
                if is_real.any():
                    images[is_real] = self._real_images(chosen[batch[is_real]])
                if not is_real.all():
                    images[~is_real] = self.renderer.render(words[batch[~is_real] - count])
                logits = self.critic(images)
                loss = functional.binary_cross_entropy_with_logits(logits, is_real.float())
                _descend(self.critic_optimiser, loss, "critic")
                loss_sum += loss.item() * len(batch)
                correct += int(((logits > 0) == is_real).sum())
        seen = 2 * count * config.critic_epochs
        return {"critic_loss": loss_sum / seen, "critic_accuracy": correct / seen}

    def _iterate(self, iteration: int) -> Metrics:
        config = self.config
        with seeded(self.seed, iteration):
            of_policy = [self.policy_step() for _ in range(config.policy_steps)]
            of_critic = [
                self.critic_step(config.critic_samples_at(iteration)) for _ in range(config.critic_steps)
            ]
            self.estimator.follow(self.policy)

            words = self.generator.words(MEASURED_SAMPLES)
            metrics = {
                "iteration": iteration,
                **_mean(of_policy),
                **_mean(of_critic),
                **describe(self.grammar, words),
            }
            self.history.append(metrics)
            if self._folder:
                real = self._real_images(self._real_indices(SHOWN_SAMPLES))
                sheet = contact_sheet(
                    {self._label: real, "generated": self.renderer.render(words[:SHOWN_SAMPLES])}
                )
                self._folder.record(metrics, sheet)
        return metrics

    def _real_indices(self, count: int) -> Tensor:
        """Draw without replacement, starting over when the pictures run out."""
        return torch.cat([torch.randperm(len(self.real)) for _ in range(-(-count // len(self.real)))])[:count]

    def _real_images(self, indices: Tensor) -> Tensor:
        return torch.stack([self.real[index] for index in indices.tolist()])


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor, whose: str) -> None:
    if not loss.isfinite():
        raise RunError(f"the {whose}'s loss is {loss.item()}; lower the learning rates")
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def _mean(steps: list[Metrics]) -> Metrics:
    return {name: fmean(step[name] for step in steps) for name in steps[0]}


def _check_images(real: Images, renderer: Renderer) -> None:
    if len(real) == 0:
        raise DataError("there are no real pictures to learn from")
    if real[0].shape != renderer.shape or real[0].dtype != torch.uint8:
        raise DataError(
            f"the renderer draws torch.uint8 of {renderer.shape}, but a real picture is {real[0].dtype} of "
            f"{tuple(real[0].shape)}; load them with load_images(path, renderer)"
        )


def _log_weights(frequencies: Mapping[str, float], grammar: Grammar) -> Tensor:
    names = [symbol.name for symbol in grammar.alphabet]
    if odd := sorted(set(names) ^ set(frequencies)):
        raise ConfigError(
            f"frequencies must name exactly the grammar's symbols, and differs in {', '.join(odd[:10])}"
        )
    return torch.tensor([float(frequencies[name]) for name in names]).log()
