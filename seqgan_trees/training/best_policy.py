"""Choosing the policy to keep, by examples that training has not seen."""

import copy
import math

from seqgan_trees.policies import Policy
from seqgan_trees.renderers import Renderer
from seqgan_trees.rewards.scoring import is_oversize
from seqgan_trees.runs import TreeGenerator
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.runtime.weights import average_into
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, describe, distinct_share, texture
from seqgan_trees.training.real import RealData
from seqgan_trees.training.start import Start

AVERAGING = 0.3  # the weight of the latest policy in the candidate
NOISE = 1.1  # a candidate this close to the best so far counts as no worse
COLLAPSED = 0.5  # of the real pictures' variety


class BestPolicy(Stateful):
    """Keeps in `generator` the latest policy that does as well on the held-out examples as any has.

    The examples are pictures, or words if there is no renderer. The candidate is a running average of the
    weights, since a policy in play circles around its goal. Where trees are held out, it must also beat the
    `start` on those. Unless it `chooses`, the latest policy is kept.
    """

    SAVED = ("_kept", "_average", "_best")

    def __init__(
        self,
        generator: TreeGenerator,
        renderer: Renderer | None,
        real: RealData,
        chooses: bool,
        start: Start | None,
    ) -> None:
        self.generator, self.start = generator, start
        self._renderer, self._real, self._chooses = renderer, real, chooses
        self._kept, self._average, self._best = generator.policy, copy.deepcopy(generator.policy), math.inf

    def restart(self, policy: Policy) -> None:
        """Keep this policy, as the one to beat."""
        self._best = math.inf
        self._kept.load_state_dict(policy.state_dict())
        self.consider(policy, 1)

    def consider(self, policy: Policy, weight: float = AVERAGING) -> dict[str, float]:
        """Move the candidate toward `policy`, and return its metrics."""
        candidate, real = self._average, self._real.side
        wanted = real.held_out_texture if self._chooses else None
        average_into(candidate, policy, 1 if wanted is None else weight)
        words = TreeGenerator(candidate, self.generator.sampler).words(ranks.quota(MEASURED_SAMPLES))
        words, images = map(ranks.joined, (words, self._renderer.render(words) if self._renderer else words))
        collapsed = distinct_share(images[: len(real.sample)][:MEASURED_SAMPLES]) < COLLAPSED * real.variety
        metrics = describe(self.generator.grammar, words) | {"collapsed": int(collapsed), "kept": 1}
        if real.largest:
            metrics["oversize"] = float(is_oversize(images, real.largest).double().mean())
        if wanted is not None:
            variation = float((texture(images) - wanted).abs().sum()) / 2
            metrics["distance"] = distance = variation + metrics.get("oversize", 0)
            metrics["kept"] = int(distance <= NOISE * self._best)
            self._best = min(self._best, distance)
        if metrics["kept"] and self._chooses and self.start and self._real.words:
            metrics["kept"] = ranks.of_first(
                int(self.start.is_beaten_by(candidate, self._real.held_out_trees))
            )
        if metrics["kept"]:
            self._kept.load_state_dict(candidate.state_dict())
        return metrics
