"""What the policy is trained on."""

import math
from typing import Literal

from torch import Tensor
from torch.nn import functional

from seqgan_trees.policies import Episodes

WIDEST_LOG_WEIGHTS = 1.0  # their standard deviation, at which a third of a batch still counts


def advantages(values: Tensor, chosen: Tensor, baseline: float | Literal["mean"]) -> Tensor:
    """Take the baseline off Q (batch, length), where symbols were `chosen`."""
    if isinstance(baseline, str):
        # Leaving out a word's own value keeps the gradient unbiased.
        others = (chosen.sum(0) - 1).clamp(min=1)
        return (values - (values.sum(0) - values) / others) * chosen
    return (values - baseline) * chosen


def importance_weights(log_odds: Tensor, chosen: Tensor) -> Tensor:
    """MaliGAN's and BGAN's D / (1 - D), from Q (batch, length), scaled to a mean of 1 at each position.

    A word that has ended goes on counting with its last value, as it is still part of the batch.
    """
    last = log_odds.gather(1, chosen.sum(1, keepdim=True) - 1)
    return len(log_odds) * log_odds.where(chosen, last).softmax(0)


def tempered_weights(log_odds: Tensor) -> Tensor:
    """DPG's weights (Parshakova et al. 2019) for (batch,) whole words: their odds, scaled to a mean of 1.

    Under them, the policy's samples stand for the data. They are tempered where a few would take all weight.
    """
    temperature = (log_odds.std(correction=0) / WIDEST_LOG_WEIGHTS).clamp(min=1)
    return len(log_odds) * (log_odds / temperature).softmax(0)


def discriminative_loss(log_ratios: Tensor, is_real: Tensor) -> Tensor:
    """DDO's loss (Zheng et al. 2025): a critic's, whose log-odds are (batch,) log(policy / anchor).

    The words that are not real are the anchor's, so the loss is least where the policy equals the data.
    """
    return functional.binary_cross_entropy_with_logits(log_ratios, is_real.float())


def chosen_log_probabilities(log_probabilities: Tensor, episodes: Episodes) -> Tensor:
    """Return those (batch, length) of the words' own symbols, from distributions (batch, length, symbols)."""
    words = episodes.words.to(log_probabilities.device)
    return log_probabilities.gather(2, words.clamp(min=0)[..., None])[..., 0]


def entropies(log_probabilities: Tensor) -> Tensor:
    """Return the bits (batch, length) of distributions (batch, length, symbols), masked or not."""
    finite = log_probabilities.where(log_probabilities.isfinite(), 0)
    return -(finite.exp() * finite).sum(2) / math.log(2)


def divergences(log_probabilities: Tensor, anchors: Tensor) -> Tensor:
    """Return KL(anchor ‖ policy) in nats (batch, length), for distributions with the same masks.

    In this direction it pulls hardest on the symbols that the policy is about to give up.
    """
    ours, theirs = (side.where(anchors.isfinite(), 0) for side in (log_probabilities, anchors))
    return (theirs.exp() * (theirs - ours)).sum(2)


def reinforce(
    log_probabilities: Tensor, episodes: Episodes, advantage: Tensor, entropy_bonus: float
) -> Tensor:
    """Return each position's loss (length,), as a mean over the batch. Their sum is REINFORCE's loss."""
    of_choices = chosen_log_probabilities(log_probabilities, episodes)
    bonus = entropy_bonus * entropies(log_probabilities) if entropy_bonus else 0
    return -(of_choices * advantage.to(of_choices.device) + bonus).mean(0)
