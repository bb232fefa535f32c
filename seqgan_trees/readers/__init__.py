"""From pictures back to trees, through the interfaces of a grammar and a renderer alone."""

from seqgan_trees.readers.evolution import Evolution
from seqgan_trees.readers.network import ReaderNetwork
from seqgan_trees.readers.reader import Reader, Reading
from seqgan_trees.readers.wake_sleep import WakeSleep

__all__ = ["Evolution", "Reader", "ReaderNetwork", "Reading", "WakeSleep"]
