"""Tuning the recogniser to a user's fonts and rasterisers, with no labels."""

from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, override

import torch

from seqgan_trees.data import Originals
from seqgan_trees.formulas.recognition.batches import Example, batches, losses, strays
from seqgan_trees.formulas.recognition.exercises import Exercises
from seqgan_trees.formulas.recognition.redrawing import DRAWN_DPI, drawn
from seqgan_trees.readers.base import ReadingTask, SinglePass
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of, mixed_precision
from seqgan_trees.runtime.optimiser import Muon

if TYPE_CHECKING:
    from seqgan_trees.formulas.recognition.reader import FormulaReader

LEARNING_RATE = 0.0002
TAUGHT = 0.7  # the confidence from which a reading labels its picture
OWN, DRAWN, REVISED = 256, 96, 96  # pictures in a round
PASSES, MOST_ROUNDS = 4, 40  # over the labelled pictures


class SelfTraining(SinglePass):
    """Noisy student (Xie et al. 2020): confident readings label their pictures, which are then degraded.

    Variations of those readings are drawn too, so that their labels are right, and it forgets no symbol.
    Each round then reads some of the doubtful pictures again.
    """

    SAVED = (*SinglePass.SAVED, "reader", "_optimiser", "_rounds", "_revised")
    reader: FormulaReader

    def __init__(self, reader: FormulaReader, pictures: Originals, task: ReadingTask) -> None:
        super().__init__(reader, pictures, task)
        self._optimiser, self._rounds = Muon(reader.network, mixed=True), 0
        self._revised = [0] * len(pictures)  # the round of each picture's last reading

    @override
    def step(self, progress: float) -> dict[str, float]:
        if not super().is_done:
            return super().step(progress)
        rate = LEARNING_RATE * min(1, 2 * (1 - max(progress, self._rounds / self._planned)))
        loss = self._practise(rate)
        self._rounds += 1
        doubtful = [row for row, confidence in enumerate(self._confidences) if confidence < TAUGHT]
        rows = sorted(doubtful, key=lambda row: (self._revised[row], -self._confidences[row]))[:REVISED]
        for row in rows:
            self._revised[row] = self._rounds
        return {"reader_loss": loss} | self._revise(rows)

    @property
    @override
    def is_done(self) -> bool:
        return super().is_done and self._rounds >= self._planned

    @property
    def _labelled(self) -> list[int]:
        return [row for row, confidence in enumerate(self._confidences) if confidence >= TAUGHT]

    @property
    def _planned(self) -> int:
        return min(MOST_ROUNDS, -(-PASSES * len(self._labelled) // OWN))

    def _practise(self, learning_rate: float) -> float:
        grammar, network, labelled = self.task.grammar, self.reader.network, self._labelled
        chance = Random(int(torch.randint(2**62, ())))
        rows = chance.choices(labelled, k=ranks.quota(min(OWN, PASSES * len(labelled))))
        found, exercises = self.reader.formulas(self.pictures, rows), Exercises(grammar, (), chance)
        examples = [Example(*found[row], self._words[row]) for row in rows]
        words = [exercises.varied(self._words[row]).word for row in rows[: ranks.quota(DRAWN)]]
        inks = drawn(grammar, words, [chance.random() < 0.75 for _ in words])
        examples += [Example(ink, DRAWN_DPI, word) for ink, word in zip(inks, words, strict=True)]
        own, nats = batches(grammar, examples + strays(examples, chance), chance), []
        for batch in own[: min(ranks.gathered(len(own)))]:
            with mixed_precision(device_of(network)):
                terms = losses(network.train(), batch._replace(rescaled=[]))
            self._optimiser.descend(terms["transcript"] + terms["legible"], learning_rate)
            nats.append(float(terms["transcript"].detach()))
        return ranks.mean(fmean(nats))
