"""The order of training: read the pictures, fit the policy to the readings, and play the game."""

from collections.abc import Iterator
from dataclasses import dataclass

from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.adversarial import AdversarialPhase
from seqgan_trees.training.phase import Phase
from seqgan_trees.training.pretraining import PretrainingPhase
from seqgan_trees.training.reading import ReadingPhase


@dataclass
class Phases(Stateful):
    SAVED = ("reading", "pretraining", "adversarial")

    reading: ReadingPhase
    pretraining: PretrainingPhase
    adversarial: AdversarialPhase

    def __iter__(self) -> Iterator[Phase]:
        return iter((self.reading, self.pretraining, self.adversarial))
