"""The warm start and the adversarial game, and the runs that they leave behind."""

from seqgan_trees.training.config import Config
from seqgan_trees.training.evaluation import Evaluation, evaluate
from seqgan_trees.training.folder import export
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.tensorboard import TensorBoard
from seqgan_trees.training.trainer import Trainer

__all__ = ["Config", "Evaluation", "TensorBoard", "Trainer", "TreeGenerator", "evaluate", "export"]
