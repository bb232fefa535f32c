"""The adversarial game: Algorithm 8.1."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.critics import Critic
from seqgan_trees.data import ImageSet
from seqgan_trees.errors import ConfigError, RunError
from seqgan_trees.grammar import padded, unpadded
from seqgan_trees.policies import Episodes, Policy, Sampler
from seqgan_trees.policies.filling import fill, hide
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards import REWARDS, Aim, CriticScorer, RewardEstimator
from seqgan_trees.rewards.aim import matches
from seqgan_trees.runs.generator import TreeGenerator
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.optimiser import descend
from seqgan_trees.runtime.randomness import draw
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training import objectives
from seqgan_trees.training.config import Config
from seqgan_trees.training.critic_training import train_critic
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.real import RealData

MOST_LOGITS = 2**31
MEASURED = 6  # the entropy of one in so many words is logged
LENGTH_GROUPS = 0.5, 0.8, 0.95  # the shares of a batch, by length, at which it is cut


class Game(Stateful):
    """Plays `policy` against `critic`, on the `real` pictures or on their trees."""

    SAVED = (
        *("policy", "critic", "estimator", "aim", "anchor", "policy_optimiser", "critic_optimiser"),
        *("_pull", "_entropy_bonus", "_head_start", "_unused"),
    )

    def __init__(
        self,
        policy: Policy,
        critic: Critic,
        estimator: RewardEstimator,
        sampler: Sampler,
        renderer: Renderer | None,
        real: RealData,
        config: Config,
        aim: Aim | None = None,
    ) -> None:
        self.policy, self.critic, self.estimator, self.renderer = policy, critic, estimator, renderer
        self.sampler, self.real, self.config, self.aim = sampler, real, config, aim
        self._pull, self._entropy_bonus = config.pull, config.entropy_bonus
        if (logits := config.batch_size * sampler.max_length * len(sampler.grammar.alphabet)) > MOST_LOGITS:
            raise ConfigError(
                f"batch_size x max_length x symbols is {logits:,}, and a step can hold {MOST_LOGITS:,}; "
                "lower batch_size"
            )
        adam = partial(torch.optim.Adam, betas=config.momentum)
        self.policy_optimiser = adam(policy.parameters(), config.policy_learning_rate)
        self.critic_optimiser = adam(self.critic.parameters(), config.critic_learning_rate)
        self.anchor = _frozen(policy)
        self._head_start = config.critic_head_start
        self._unused = torch.empty(0, 0)  # the policy's last words, which save the critic sampling its own
        self._aims: tuple[Tensor, Tensor] | None = None  # the real trees, and their rewards
        estimator.require(self.score, config.infilling > 0)
        estimator.update_policy(policy)

    @property
    def score(self) -> CriticScorer:
        config, largest = self.config, self.real.side.largest
        return CriticScorer(
            self.sampler.grammar,
            self.renderer,
            self.critic,
            REWARDS[config.reward],
            largest,
            config.oversize_cost,
            self.aim,
        )

    def start_warm(self) -> None:
        """Take the policy as it is now for a good one: stay near it, and move gently."""
        self._pull, self._entropy_bonus = self.config.tuning_pull, 0.0
        self.policy_optimiser.param_groups[0]["lr"] = self.config.tuning_learning_rate
        self.anchor = _frozen(self.policy)
        self.estimator.update_policy(self.policy)

    def play(self, iteration: int) -> Metrics:
        """Play the rounds of one iteration, counted from 1."""
        config, of_policy, of_critic = self.config, [], []
        if config.objective == "ddo":
            return _mean(ranks.gathered(_mean([self.discriminative_step() for _ in range(config.rounds)])))
        while self._head_start:
            self.critic_step(config.critic_samples)
            self._head_start -= 1
        for _ in range(config.rounds):
            of_policy += [self.policy_step() for _ in range(config.policy_steps)]
            count = config.critic_samples_at(iteration)
            of_critic += [self.critic_step(count) for _ in range(config.critic_steps)]
            self.estimator.update_policy(self.policy)
        return _mean(ranks.gathered(_mean(of_policy) | _mean(of_critic)))

    def policy_step(self) -> Metrics:
        """Sample a batch of words, estimate what each choice was worth, and apply REINFORCE."""
        config = self.config
        episodes = self._episodes(ranks.quota(config.batch_size))
        (values, weights), free = self._weighed(episodes), ranks.joined(episodes.free)
        advantage = ranks.own(objectives.advantages(weights * free, free, config.baseline))
        reached = torch.arange(episodes.words.shape[1])
        for positions in reached.split(1 if config.update_each_position else len(reached)):
            parts = [self._losses(part, advantage[rows]) for rows, part in _by_length(episodes)]
            losses, bits = zip(*parts, strict=True)
            descend(self.policy_optimiser, torch.stack(losses)[:, positions].sum() / len(advantage), "policy")
        self._unused = episodes.words
        return {"reward": float(values[:, 0].mean()), "entropy": float(torch.cat(bits).mean())}

    def discriminative_step(self) -> Metrics:
        """Raise the policy above its anchor on real trees, and lower it on the anchor's samples."""
        sampler, trees = self.sampler, self._known_trees()
        count = ranks.quota(-(-self.config.batch_size // 2))
        sides = trees[draw(len(trees), count)], sampler.sample(self.anchor, count).words
        episodes = Episodes(padded([word for side in sides for word in unpadded(side)]), sampler)
        ours, anchored = (
            objectives.chosen_log_probabilities(sampler.log_probabilities(side, episodes), episodes).sum(1)
            for side in (self.policy.eval(), self.anchor)
        )
        log_ratios, is_real = ours - anchored, torch.arange(2 * count, device=ours.device) < count
        loss = objectives.discriminative_loss(log_ratios, is_real)
        descend(self.policy_optimiser, loss, "policy")
        return {"reward": float(log_ratios.detach()[count:].mean()), "critic_loss": float(loss.detach())}

    def critic_step(self, count: int) -> Metrics:
        """Train the critic on `count` generated pictures and as many real ones."""
        config, count = self.config, ranks.quota(count)
        if config.critic_reset:
            self.critic.reset()
            ranks.copy_first(self.critic)
            self.critic_optimiser.state.clear()
        words, self._unused = self._unused[:count], self._unused[:0]
        if len(words) < count:
            free = TreeGenerator(self.policy, self.sampler)
            words = self._episodes(count).words if config.infilling else free.words(count)
        real, rows = self._counterparts(words)
        # Pictures are drawn and unpacked a batch at a time, so memory does not grow with their count.
        sides = (lambda at: real[rows[at]]), (lambda at: self.score.show(words[at]))
        training = self.critic, self.critic_optimiser, count, *sides, ranks.quota(config.critic_batch_size)
        return _mean([train_critic(*training) for _ in range(config.critic_epochs)])

    def _losses(self, episodes: Episodes, advantage: Tensor) -> tuple[Tensor, Tensor]:
        """Return the words' summed loss at each position of `advantage`, and the bits of some choices."""
        log_probabilities = self.sampler.log_probabilities(self.policy, episodes)
        count, length = episodes.words.shape
        losses = objectives.reinforce(log_probabilities, episodes, advantage[:, :length], self._entropy_bonus)
        if self._pull:
            anchored = self.sampler.log_probabilities(self.anchor, episodes)
            losses = losses + self._pull * objectives.divergences(log_probabilities, anchored).mean(0)
        bits = objectives.entropies(log_probabilities.detach()[::MEASURED]).cpu()
        return functional.pad(count * losses, (0, advantage.shape[1] - length)), bits[
            episodes.free[::MEASURED]
        ]

    def _weighed(self, episodes: Episodes) -> tuple[Tensor, Tensor]:
        """Return Q, and for all ranks' words what weighs each choice: both (batch, length) or (batch, 1)."""
        if self.config.objective == "dpg":
            rewards = self.score(episodes.words)
            return rewards[:, None], objectives.tempered_weights(ranks.joined(rewards))[:, None]
        if self.config.objective == "maligan":
            values = self.estimator.estimate(episodes, self.score)
            return values, objectives.importance_weights(ranks.joined(values), ranks.joined(episodes.chosen))
        expected = self.estimator.baseline(episodes, self.score)
        values = self.estimator.estimate(episodes, self.score)
        return values, ranks.joined(values - expected)

    def _counterparts(self, words: Tensor) -> tuple[ImageSet | Tensor, Tensor]:
        """Return what the critic takes for real, and one of its rows for each of the words.

        Where their trees are known, the rows serve the aim as well as the words do. Otherwise the critic
        would learn that the aim is overdone, and work against it. The worse half of the words is matched as
        their median is, since a word that fails by a slip is no call for real trees that oppose the aim.
        """
        real, trees = self.real, self.real.trees
        examples, rows = real.side.examples, real.side.training_rows
        if self.critic.reads_words:
            examples, rows = self._known_trees(), torch.arange(len(trees))
        if not self.aim or not len(trees):
            return examples, rows[draw(len(rows), len(words))]
        if not self._aims or self._aims[0] is not trees:
            self._aims = trees, self.aim(trees)
        rows = rows if self.critic.reads_words else real.tree_rows
        earned = self.aim(words)
        return examples, rows[matches(earned.clamp(min=earned.median()), self._aims[1])]

    def _episodes(self, count: int) -> Episodes:
        if self.config.infilling:
            trees = self._known_trees()
            partials = hide(self.sampler.grammar, trees[draw(len(trees), count)], self.config.infilling)
            episodes, _ = fill(self.sampler, self.policy, partials)
        else:
            episodes = self.sampler.sample(self.policy.train(self.config.dropout), count)
        return episodes.trimmed(max(ranks.gathered(episodes.length)))

    def _known_trees(self) -> Tensor:
        if not len(self.real.trees):
            raise RunError("no picture has been read, so there is no real tree to fill or to show the critic")
        return self.real.trees


def _by_length(episodes: Episodes) -> Iterator[tuple[Tensor, Episodes]]:
    """Yield groups of words with like lengths, and their rows. One long word would pad all the others."""
    lengths, order = episodes.chosen.sum(1).sort(stable=True)
    if episodes.noise_seed is not None or lengths[-1] < 1.5 * lengths.median():  # dropout replays as a whole
        yield torch.arange(len(order)), episodes
        return
    for rows in filter(len, order.tensor_split([int(share * len(order)) for share in LENGTH_GROUPS])):
        limits = None if episodes.limits is None else episodes.limits[rows]
        yield rows, replace(episodes, words=episodes.words[rows], limits=limits).trimmed()


def _frozen(policy: Policy) -> Policy:
    return copy.deepcopy(policy).eval().requires_grad_(False)


def _mean(steps: list[Metrics]) -> Metrics:
    return {name: fmean(step[name] for step in steps) for name in steps[0]}
