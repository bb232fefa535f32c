"""Writing words, one symbol at a time."""

from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.gru import GRUPolicy
from seqgan_trees.policies.lstm import LSTMPolicy
from seqgan_trees.policies.sampler import Episodes, Sampler
from seqgan_trees.policies.sequence import SequencePolicy
from seqgan_trees.policies.transformer import TransformerPolicy

__all__ = ["Episodes", "GRUPolicy", "LSTMPolicy", "Policy", "Sampler", "SequencePolicy", "TransformerPolicy"]
