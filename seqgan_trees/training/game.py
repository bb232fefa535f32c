"""The adversarial game: Algorithm 8.1."""

import copy
from dataclasses import replace
from functools import partial
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.critics import Critic
from seqgan_trees.errors import RunError
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import REWARDS, CriticScorer, RewardEstimator
from seqgan_trees.rewards.scoring import largest_extent
from seqgan_trees.training.config import Config
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.objectives import advantages, divergences, entropies, reinforce

Metrics = dict[str, float]


class Game:
    """Plays `policy` against `critic`, on `real` pictures (count, channels, height, width)."""

    def __init__(
        self,
        policy: Policy,
        critic: Critic,
        estimator: RewardEstimator,
        sampler: Sampler,
        renderer: Renderer,
        real: Tensor,
        config: Config,
    ) -> None:
        self.policy, self.critic, self.estimator = policy, critic, estimator
        self.sampler, self.renderer, self.real, self.config = sampler, renderer, real, config
        reward, largest = REWARDS[config.reward], largest_extent(real)
        self.score = CriticScorer(sampler.grammar, renderer, critic, reward, largest, config.oversize_cost)
        adam = partial(torch.optim.Adam, betas=config.momentum)
        self.policy_optimiser = adam(policy.parameters(), config.policy_learning_rate)
        self.critic_optimiser = adam(critic.parameters(), config.critic_learning_rate)
        self.anchor = _frozen(policy)
        self._unused = torch.empty(0, 0)  # the policy's last words, which save the critic sampling its own
        estimator.follow(policy)

    def start_warm(self) -> None:
        """Take the policy as it is now for a good one: stay near it, and move gently."""
        config = self.config
        self.config = replace(config, pull=config.tuning_pull, entropy_bonus=0.0)
        self.policy_optimiser.param_groups[0]["lr"] = config.tuning_learning_rate
        self.anchor = _frozen(self.policy)
        self.estimator.follow(self.policy)

    def play(self, iteration: int) -> Metrics:
        """Play the rounds of one iteration, counted from 1."""
        config, of_policy, of_critic = self.config, [], []
        for _ in range(config.rounds):
            of_policy += [self.policy_step() for _ in range(config.policy_steps)]
            count = config.critic_samples_at(iteration)
            of_critic += [self.critic_step(count) for _ in range(config.critic_steps)]
            self.estimator.follow(self.policy)
        return _mean(of_policy) | _mean(of_critic)

    def policy_step(self) -> Metrics:
        """Sample a batch of words, estimate what each choice was worth, and apply REINFORCE."""
        config, sampler = self.config, self.sampler
        episodes = sampler.sample(self.policy.train(config.dropout), config.batch_size).trimmed()
        expected = self.estimator.expect(episodes)
        values = self.estimator.estimate(episodes, self.score)
        advantage = advantages(values - expected, episodes.chosen, config.baseline)
        reached = range(episodes.words.shape[1])
        for positions in [[position] for position in reached] if config.update_each_position else [reached]:
            log_probabilities = sampler.log_probabilities(self.policy, episodes)
            losses = reinforce(log_probabilities, episodes, advantage, config.entropy_bonus)
            if config.pull:
                anchored = sampler.log_probabilities(self.anchor, episodes)
                losses = losses + config.pull * divergences(log_probabilities, anchored).mean(0)
            descend(self.policy_optimiser, losses[list(positions)].sum(), "policy")
        self._unused = episodes.words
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
        words, self._unused = self._unused[:count], self._unused[:0]
        if len(words) < count:
            words = TreeGenerator(self.policy, self.sampler).words(count)
        learner, rows = (self.critic, self.critic_optimiser), draw(len(self.real), count)
        return _mean(
            [
                train_critic(*learner, self.renderer, words, self.real, rows, config.critic_batch_size)
                for _ in range(config.critic_epochs)
            ]
        )


def train_critic(
    critic: Critic,
    optimiser: torch.optim.Optimizer,
    renderer: Renderer,
    words: Tensor,
    real: Tensor,
    rows: Tensor,
    batch_size: int,
) -> Metrics:
    """Take one pass over the pictures of `words` and as many `rows` of the `real` ones."""
    critic.train()
    count, loss_sum, correct = len(words), 0.0, 0
    for batch in torch.split(torch.randperm(2 * count), batch_size):
        # Generated pictures are drawn a batch at a time, so memory does not grow with their count.
        is_real = batch < count
        images = torch.empty((len(batch), *renderer.shape), dtype=torch.uint8)
        images[is_real] = real[rows[batch[is_real]]]
        if not is_real.all():
            images[~is_real] = renderer.render(words[batch[~is_real] - count])
        loss, logits = critic.lesson(images, is_real)
        descend(optimiser, loss, "critic")
        loss_sum += functional.binary_cross_entropy_with_logits(logits, is_real.float()).item() * len(batch)
        correct += int(((logits > 0) == is_real).sum())
    return {"critic_loss": loss_sum / (2 * count), "critic_accuracy": correct / (2 * count)}


def draw(total: int, count: int) -> Tensor:
    """Return `count` indices below `total`, without replacement until they run out."""
    return torch.cat([torch.randperm(total) for _ in range(-(-count // total))])[:count]


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, whose: str) -> None:
    if not loss.isfinite():
        raise RunError(f"the {whose}'s loss is {loss.item()}; lower the learning rates")
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()


def _frozen(policy: Policy) -> Policy:
    return copy.deepcopy(policy).eval().requires_grad_(False)


def _mean(steps: list[Metrics]) -> Metrics:
    return {name: fmean(step[name] for step in steps) for name in steps[0]}
