"""From pictures to verdicts."""

from seqgan_trees.critics.base import Critic
from seqgan_trees.critics.cnn import CNNCritic

__all__ = ["CNNCritic", "Critic"]
