"""The trained policy that a run starts from, as the one to beat."""

import copy

from torch import Tensor

from seqgan_trees.policies import Policy, Sampler

STANDARD_ERRORS = 2.0  # by which the mean gain must be above 0
LEAST_GAIN = 0.01  # of a usual tree's nats, since the test is repeated on the same trees
LARGEST_GAIN = 10.0  # nats, so that no one tree decides


class Start:
    def __init__(self, policy: Policy, sampler: Sampler) -> None:
        self.policy, self._sampler = copy.deepcopy(policy).eval().requires_grad_(False), sampler

    def is_beaten_by(self, policy: Policy, held_out: Tensor) -> bool:
        """Whether `policy` makes these (count, length) ids likelier by more than chance: a paired t-test."""
        if len(held_out) < 3:
            return False
        before, after = (self._sampler.log_likelihoods(side, held_out) for side in (self.policy, policy))
        gains = (after - before).clamp(max=LARGEST_GAIN)
        chance = STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
        return bool(gains.mean() > max(chance, -LEAST_GAIN * before.median()))
