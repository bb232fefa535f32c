"""Choosing the policy to keep, by examples that training has not seen."""

import copy
import math

from torch import Tensor
from torch.nn import functional

from seqgan_trees.data.images import spread
from seqgan_trees.grammar import PAD
from seqgan_trees.policies import Policy
from seqgan_trees.renderers.ink import PATTERNS, textures
from seqgan_trees.rewards.scoring import CriticScorer, is_oversize
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, describe, distinct_share
from seqgan_trees.training.real import RealData

AVERAGING = 0.3  # the weight of the latest policy in the candidate
NOISE = 1.1  # a candidate this close to the best so far counts as no worse
COLLAPSED = 0.5  # of the real pictures' variety


class Keeper(Stateful):
    """Keeps in `generator` the latest policy that does as well on the held-out examples as any has.

    The examples are pictures, or words if `score` has no renderer. The candidate is a running average of the
    weights, since a policy in play circles around its goal. Unless it `chooses`, the latest policy is kept.
    """

    SAVED = ("_kept", "_average", "_best")

    def __init__(self, generator: TreeGenerator, score: CriticScorer, real: RealData, chooses: bool) -> None:
        self.generator, self._renderer, self._largest = generator, score.renderer, score.largest
        self._texture = (
            _texture(real.examples[real.is_held_out]) if chooses and real.is_held_out.any() else None
        )
        self._kept, self._average, self._best = generator.policy, copy.deepcopy(generator.policy), math.inf
        rows = spread(len(real.sample), MEASURED_SAMPLES)
        self._sample_size, self.real_variety = len(rows), distinct_share(real.sample[rows])

    def restart(self, policy: Policy) -> None:
        """Keep this policy, as the one to beat."""
        self._best = math.inf
        self.consider(policy, 1)

    def consider(self, policy: Policy, weight: float = AVERAGING) -> dict[str, float]:
        """Move the candidate toward `policy`, and return its metrics."""
        candidate = self._average
        for ours, theirs in zip(candidate.state_dict().values(), policy.state_dict().values(), strict=True):
            is_averaged = self._texture is not None and ours.is_floating_point()
            ours.copy_(theirs.lerp(ours, 1 - weight) if is_averaged else theirs)
        words = TreeGenerator(candidate, self.generator.sampler).words(ranks.quota(MEASURED_SAMPLES))
        words, images = map(ranks.joined, (words, self._renderer.render(words) if self._renderer else words))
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
            self._kept.load_state_dict(candidate.state_dict())
        return metrics


def _texture(examples: Tensor) -> Tensor:
    """Return each pattern's share: of ink in pictures, or of pairs of symbols in (count, length) words."""
    if examples.ndim == 2:
        pairs = 7919 * functional.pad(examples, (1, -1), value=PAD) + examples
        counts = (pairs[examples != PAD] % PATTERNS).bincount(minlength=PATTERNS)
    else:
        counts = textures(examples).sum(0)
    return counts / counts.sum().clamp(min=1)
