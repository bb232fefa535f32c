"""The trainer, and its phases: reading, pretraining and the adversarial game."""

from seqgan_trees.training.config import Config
from seqgan_trees.training.evaluation import Evaluation, evaluate
from seqgan_trees.training.tensorboard import TensorBoard
from seqgan_trees.training.trainer import Trainer

__all__ = ["Config", "Evaluation", "TensorBoard", "Trainer", "evaluate"]
