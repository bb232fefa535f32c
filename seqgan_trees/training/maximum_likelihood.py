"""Fitting the policy to known trees by maximum likelihood."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.grammar import PAD
from seqgan_trees.policies import Policy, Sampler
from seqgan_trees.policies.sampler import masked
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.randomness import draw
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.runtime.weights import average_into
from seqgan_trees.training.start import Start

BATCH_SIZE, MASKED_TOGETHER = 64, 8  # words, and batches
AVERAGED_STEPS = 100


class Recipe(NamedTuple):
    learning_rate: float = 0.015
    weight_decay: float = 0.15
    round_size: int = 4096
    """The most words in one iteration."""
    patience: int = 4
    """Passes over the words, or rounds if those are longer, with no gain on the held-out ones."""
    fits_canvas: bool = False
    most_watched: int = 1000
    """Held-out words that are scored after each round."""
    noise: float = 0.0
    """The odds that chance alone gives each symbol. The policy need not explain what is rarer than that."""
    repeats: bool = True
    """Whether a word that comes twice counts twice."""
    dropout: bool = True

    def for_approximations(self) -> Recipe:
        """Some symbols of such words are accidents of search, and a policy that allows for all draws junk.

        Ignoring the rare ones favours the common words, so repeats are left out.
        """
        return self._replace(noise=0.004, repeats=False, dropout=False, weight_decay=0.05)


class MaximumLikelihood(Stateful):
    """Leaves in `policy` the running average of weights that gives the `held_out` words most likelihood.

    Both sets of words are (count, length) ids that the sampler can write. With a `start`, the policy stays
    as it is until those show that the average is better.
    """

    SAVED = ("_learner", "_average", "_optimiser", "_waiting", "_best", "_seen_since_best", "_steps")

    def __init__(
        self,
        policy: Policy,
        sampler: Sampler,
        words: Tensor,
        held_out: Tensor,
        recipe: Recipe,
        start: Start | None = None,
    ) -> None:
        self.policy, self.sampler, self.words, self.recipe = policy, sampler, words, recipe
        held_out = held_out[:: max(1, -(-len(held_out) // recipe.most_watched))]
        self._rows = torch.arange(len(words)) if recipe.repeats else _different_rows(words)
        self._start, self._evidence = start, held_out
        self.held_out = held_out if len(held_out) else words[: recipe.round_size]
        self._device = device_of(policy)
        # Moving a copy lays cuDNN's weights in one block again.
        self._learner, self._average = (copy.deepcopy(policy).to(self._device) for _ in range(2))
        for layer in self._learner.modules():
            if isinstance(layer, nn.Dropout) and not recipe.dropout:
                layer.p = 0.0
        self._optimiser = Muon(self._learner, recipe.weight_decay)
        self._waiting = torch.empty(0, dtype=torch.int64)
        self._best, self._seen_since_best, self._steps = torch.inf, 0, 0

    def prepare(self, words: Tensor, pictures: Tensor) -> None:
        """Set what needs no gradient: the widths in these words' pictures, and the symbols' frequencies."""
        self._best = self._held_out_loss(self.policy)
        if self.recipe.fits_canvas:
            self._learner.fit_canvas(words, pictures)
        self._average.load_state_dict(self._learner.state_dict())
        counts = self.words[self.words != PAD].bincount(minlength=len(self.sampler.grammar.alphabet))
        self._learner.set_output_bias((counts + 0.1).log().to(self._device))
        if self._start or self._held_out_loss(self._learner) > self._held_out_loss(self._average):
            self._learner.load_state_dict(self._average.state_dict())  # a trained policy knows better

    @property
    def is_done(self) -> bool:
        return self._seen_since_best >= self.recipe.patience * max(len(self._rows), self.recipe.round_size)

    def step(self, progress: float) -> dict[str, float]:
        """Train on the next words. `progress` is the share of this phase's time that has passed."""
        if not len(self._waiting):
            passes = -(-self.recipe.round_size // 2 // len(self._rows))
            self._waiting = self._rows[ranks.of_first(draw(len(self._rows), passes * len(self._rows)))]
        rows, self._waiting = self._waiting.tensor_split([self.recipe.round_size])
        words, total = self.words[rows], torch.zeros((), device=self._device)
        usual = BATCH_SIZE * int((words != PAD).sum()) / len(words)
        for loss in self._losses(self._learner.train(), words):
            # Not the batch's own mean, which would weigh a short word's symbols above a long one's.
            self._optimiser.descend(loss / usual, self.recipe.learning_rate * warm_then_cool(progress))
            self._steps, total = self._steps + 1, total + loss.detach()
            average_into(self._average, self._learner, 1 / min(AVERAGED_STEPS, 1 + self._steps / 5))
        held_out = self._held_out_loss(self._average)
        self._seen_since_best += len(words)
        if held_out < self._best:
            self._best, self._seen_since_best = held_out, 0
            if not self._start or ranks.of_first(self._start.is_beaten_by(self._average, self._evidence)):
                self.policy.load_state_dict(self._average.state_dict())
        return {
            "policy_loss": ranks.mean(float(total)) / int((words != PAD).sum()),
            "held_out_loss": held_out,
        }

    @torch.no_grad()
    def _held_out_loss(self, policy: Policy) -> float:
        total = ranks.mean(float(sum(self._losses(policy.eval(), self.held_out))))
        return total / int((self.held_out != PAD).sum())

    def _losses(self, policy: Policy, words: Tensor) -> Iterator[Tensor]:
        """Yield the summed nats of batches of words with like lengths, in random order.

        Each rank yields its own share's, scaled so that their mean is the batch's.
        """
        lengths = (words != PAD).sum(1)
        # Lengths are blurred: batches that are all short or all long pull the choice to stop to and fro.
        blurred = lengths * (1 + 0.5 * torch.rand(len(words)))
        count = -(-len(words) // BATCH_SIZE)
        by_length, order = ranks.of_first((blurred.argsort(), torch.randperm(count)))
        batches = by_length.tensor_split(count)
        for group in order.split(MASKED_TOGETHER):
            shares = [ranks.share(batches[index]) for index in group.tolist()]
            together, sizes = torch.cat(shares), [len(rows) for rows in shares]
            own = words[together, : lengths[together].max()].to(self._device)
            masks = self.sampler.grammar.masks(own, self.sampler.max_length)
            for index, rows, batch, mask in zip(
                group, shares, own.split(sizes), masks.split(sizes), strict=True
            ):
                length = int(lengths[rows].max())
                logits = masked(policy.sequence_logits(batch[:, :length]), mask[:, :length])
                nats = functional.cross_entropy(
                    logits.flatten(0, 1), batch[:, :length].flatten(), ignore_index=PAD, reduction="none"
                )
                if noise := self.recipe.noise:
                    nats = -(((-nats).exp() + noise) / (1 + noise)).log()
                yield nats.sum() * (ranks.size() if len(rows) < len(batches[index]) else 1)


def _different_rows(words: Tensor) -> Tensor:
    return torch.tensor([*{tuple(word): row for row, word in enumerate(words.tolist())}.values()])
