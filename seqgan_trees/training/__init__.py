"""The adversarial game, and the runs that it leaves behind."""

from seqgan_trees.training.config import Config
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.saving import load
from seqgan_trees.training.trainer import Trainer

__all__ = ["Config", "Trainer", "TreeGenerator", "load"]
