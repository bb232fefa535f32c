"""Choosing the policy to keep, by examples that training has not seen."""

import copy
import math

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import PAD
from seqgan_trees.ink import PATTERNS, textures
from seqgan_trees.policies import Policy
from seqgan_trees.rewards.scoring import CriticScorer, is_oversize
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, describe, distinct_share

AVERAGING = 0.3  # the weight of the latest policy in the candidate
NOISE = 1.1  # a candidate this close to the best so far counts as no worse
COLLAPSED = 0.5  # of the real pictures' variety


class Keeper:
    """Keeps in `generator` the latest policy that does as well on the `held_out` examples as any has.

    The examples are pictures, or words if `score` has no renderer. The candidate is a running average of the
    weights, since a policy in play circles around its goal. With nothing held out, the latest policy is kept.
    """

    def __init__(self, generator: TreeGenerator, score: CriticScorer, held_out: Tensor, real: Tensor) -> None:
        self.generator, self._renderer, self._largest = generator, score.renderer, score.largest
        self._texture = _texture(held_out) if len(held_out) else None
        self._candidate = TreeGenerator(copy.deepcopy(generator.policy), generator.sampler)
        self._best, self._sample_size = math.inf, min(MEASURED_SAMPLES, len(real))
        self.real_variety = distinct_share(real[torch.linspace(0, len(real) - 1, self._sample_size).long()])

    def restart(self, policy: Policy) -> None:
        """Keep this policy, as the one to beat."""
        self._best = math.inf
        self.consider(policy, 1)

    def consider(self, policy: Policy, weight: float = AVERAGING) -> dict[str, float]:
        """Move the candidate toward `policy`, and return its metrics."""
        candidate = self._candidate.policy
        for ours, theirs in zip(candidate.state_dict().values(), policy.state_dict().values(), strict=True):
            is_averaged = self._texture is not None and ours.is_floating_point()
            ours.copy_(theirs.lerp(ours, 1 - weight) if is_averaged else theirs)
        words = self._candidate.words(MEASURED_SAMPLES)
        images = self._renderer.render(words) if self._renderer else words
        collapsed = distinct_share(images[: self._sample_size]) < COLLAPSED * self.real_variety
        metrics = describe(self.generator.grammar, words) | {"collapsed": int(collapsed), "kept": 1}
        if self._largest:
            metrics["oversize"] = float(is_oversize(images, self._largest).double().mean())
        if self._texture is not None:
            variation = float((_texture(images) - self._texture).abs().sum()) / 2
            metrics["distance"] = distance = variation + metrics.get("oversize", 0)
            metrics["kept"] = int(distance <= NOISE * self._best)
            self._best = min(self._best, distance)
        if metrics["kept"]:
            self.generator.policy.load_state_dict(candidate.state_dict())
        return metrics


def _texture(examples: Tensor) -> Tensor:
    """Return each pattern's share: of ink in pictures, or of pairs of symbols in (count, length) words."""
    if examples.ndim == 2:
        pairs = 7919 * functional.pad(examples, (1, -1), value=PAD) + examples
        counts = (pairs[examples != PAD] % PATTERNS).bincount(minlength=PATTERNS)
    else:
        counts = textures(examples).sum(0)
    return counts / counts.sum().clamp(min=1)
