"""From pictures back to trees, through the interfaces of a grammar and a renderer alone."""

from seqgan_trees.reading.evolution import Evolution
from seqgan_trees.reading.network import ReaderNetwork
from seqgan_trees.reading.reader import Reader, Reading
from seqgan_trees.reading.wake_sleep import WakeSleep

__all__ = ["Evolution", "Reader", "ReaderNetwork", "Reading", "WakeSleep"]
