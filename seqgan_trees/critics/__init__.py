"""From pictures or words to verdicts."""

from seqgan_trees.critics.base import Critic
from seqgan_trees.critics.cnn import CNNCritic
from seqgan_trees.critics.dense import DenseCritic, DenseNetwork
from seqgan_trees.critics.patch import PatchCritic
from seqgan_trees.critics.sequence import SequenceCritic

__all__ = ["CNNCritic", "Critic", "DenseCritic", "DenseNetwork", "PatchCritic", "SequenceCritic"]
