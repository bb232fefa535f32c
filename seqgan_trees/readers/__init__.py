"""From pictures back to trees, through the interfaces of a grammar and a renderer alone."""

from seqgan_trees.readers.base import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.readers.grid import GridReader
from seqgan_trees.readers.search import SearchReader
from seqgan_trees.readers.wake_sleep import StripReader

__all__ = ["GridReader", "Reader", "ReaderTraining", "Reading", "ReadingTask", "SearchReader", "StripReader"]
