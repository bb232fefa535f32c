"""The order of training: read the pictures, fit the policy to the readings, and play the game."""

from collections.abc import Iterator
from dataclasses import dataclass

from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.adversarial import AdversarialPhase
from seqgan_trees.training.phase import Turn
from seqgan_trees.training.pretraining import PretrainingPhase
from seqgan_trees.training.reading import ReadingPhase


@dataclass
class Phases(Stateful):
    SAVED = ("reading", "pretraining", "adversarial")

    reading: ReadingPhase
    pretraining: PretrainingPhase
    adversarial: AdversarialPhase

    def turns(self) -> Iterator[Turn]:
        """A game that gains nothing leaves its time to the phases that were cut short, if any was."""
        for phase in (self.reading, self.pretraining, self.adversarial):
            yield Turn(phase, phase.name, phase.share)
        if self.adversarial.was_in_vain:
            yield Turn(self.reading, "rereading", self.reading.share)
            yield Turn(self.pretraining, "refitting", 1.0)
