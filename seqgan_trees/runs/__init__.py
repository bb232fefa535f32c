"""What training leaves behind: a run's folder, its formats, and the generator that it opens as."""

from seqgan_trees.runs.dataset import SampleDataset
from seqgan_trees.runs.generator import TreeGenerator
from seqgan_trees.runs.kinds import register
from seqgan_trees.runs.loading import export, load

__all__ = ["SampleDataset", "TreeGenerator", "export", "load", "register"]
