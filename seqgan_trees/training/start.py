"""The trained policy that a run starts from, as the one to beat."""

import copy

import torch
from torch import Tensor

from seqgan_trees.policies import Policy, Sampler

STANDARD_ERRORS = 2.0  # by which the mean gain must be above 0
LARGEST_GAIN = 10.0  # nats, so that no one tree decides


class Start:
    def __init__(self, policy: Policy, sampler: Sampler) -> None:
        self.policy, self._sampler = copy.deepcopy(policy).eval().requires_grad_(False), sampler

    def is_beaten_by(self, policy: Policy, held_out: Tensor) -> bool:
        """Whether `policy` makes these (count, length) ids likelier by more than chance: a paired t-test."""
        if len(held_out) < 3:
            return False
        gains = self._sampler.log_likelihoods(policy, held_out) - self._sampler.log_likelihoods(
            self.policy, held_out
        )
        bounded = gains.clamp(max=LARGEST_GAIN)
        return bool(bounded.mean() > STANDARD_ERRORS * bounded.std() / torch.tensor(len(gains)).sqrt())
