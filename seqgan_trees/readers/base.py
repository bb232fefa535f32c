"""The contract of a reader."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple, Self, override

import torch
from torch import Tensor, nn

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree, Word
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Part, Stateful

EFFORT = 64


class Reading(NamedTuple):
    tree: Tree | None
    """The best guess, if there is any."""
    confidence: float
    """From 0 to 1: how likely that tree is to be the picture's."""


@dataclass(frozen=True)
class ReadingTask:
    """What a reader may use, beside the pictures."""

    grammar: Grammar
    renderer: Renderer
    max_length: int
    """The most symbols in a tree that the policy can learn from."""
    effort: int = EFFORT
    """A bound on the work for one picture, in the reader's own unit: beams, or rounds of search."""
    sample: Callable[[int], Tensor] | None = None
    """Draws (count, length) ids from a trained policy, where there is one."""

    def __post_init__(self) -> None:
        if self.effort < 1:
            raise ConfigError(f"effort must be at least 1, not {self.effort}")


class Reader(nn.Module, Part, ABC):
    """Finds the tree behind each picture. A run saves its `state_dict`, as it does a policy's.

    Its `pictures` are (count, channels, height, width) uint8 on the host, like the renderer's.
    """

    reads_originals = False
    """If true, its pictures are PIL images as they came, in a sequence that lists of rows can index.
    The critic is then shown the readings drawn again, since no renderer could resemble the originals."""
    noise_floor = 0.0
    """The confidence below which a guess is worth nothing, and `TreeGenerator.read` gives `None`."""

    @abstractmethod
    def read(self, pictures: Any, task: ReadingTask) -> list[Reading]:
        """Return a reading for each picture, with a whole tree of the task's grammar or `None`."""

    def learn(self, pictures: Any, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        """Start on a trainer's pictures. `known` may have an earlier reader's guess at each."""
        return SinglePass(self, pictures, task)

    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        """Return a copy of a reader of the `old` grammar that reads the `new` one."""
        return copy.deepcopy(self)


class ReaderTraining(Stateful, ABC):
    """A reader at work on a trainer's pictures, one iteration at a time. Its state is in each checkpoint."""

    @abstractmethod
    def step(self, progress: float) -> dict[str, float]:
        """Read or learn for a few seconds, and return metrics. `progress` is the share of the time gone."""

    @abstractmethod
    def words(self) -> list[Word]:
        """Return each picture's reading if the policy should learn from it, and else an empty word."""

    @property
    @abstractmethod
    def is_done(self) -> bool:
        """Whether more time would gain nothing."""

    @property
    def is_approximate(self) -> bool:
        """Whether the `words` are of many kinds, and each only one of many that come about as near."""
        return False

    def guesses(self) -> list[Word]:
        """Return the doubtful readings too, for a reader that takes over."""
        return self.words()


class SinglePass(ReaderTraining):
    """Reads each picture once, and trusts the readings that are likelier right than wrong."""

    SAVED: tuple[str, ...] = ("_words", "_confidences", "_read")
    AT_ONCE, TRUSTED = 256, 0.5

    def __init__(self, reader: Reader, pictures: Any, task: ReadingTask) -> None:
        self.reader, self.pictures, self.task = reader, pictures, task
        self._words: list[Word] = [[] for _ in range(len(pictures))]
        self._confidences, self._read = [0.0] * len(pictures), 0

    @override
    def step(self, progress: float) -> dict[str, float]:
        first, self._read = self._read, min(len(self.pictures), self._read + self.AT_ONCE)
        return self._revise(list(range(first, self._read)))

    @override
    def words(self) -> list[Word]:
        pairs = zip(self._words, self._confidences, strict=True)
        return [word if confidence >= self.TRUSTED else [] for word, confidence in pairs]

    @property
    @override
    def is_done(self) -> bool:
        return self._read == len(self.pictures)

    @torch.no_grad()
    def _revise(self, rows: list[int]) -> dict[str, float]:
        """Read these pictures, each rank its share."""
        own, encode = ranks.share(rows), self.task.grammar.encode
        readings = zip(own, self.reader.eval().read(self.pictures[own], self.task), strict=True)
        found = [
            (row, encode(tree), float(sure)) if tree else (row, [], 0.0) for row, (tree, sure) in readings
        ]
        for row, word, confidence in chain(*ranks.gathered(found)):
            self._words[row], self._confidences[row] = word, confidence
        tried = self._confidences[: self._read]
        return {"read_roughly": fmean(sure >= self.TRUSTED for sure in tried), "confidence": fmean(tried)}
