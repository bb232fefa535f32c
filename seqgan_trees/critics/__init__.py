"""From pictures to verdicts."""

from seqgan_trees.critics.base import Critic
from seqgan_trees.critics.cnn import CNNCritic
from seqgan_trees.critics.patch import PatchCritic

__all__ = ["CNNCritic", "Critic", "PatchCritic"]
