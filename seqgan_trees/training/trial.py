"""The short trial that picks a reader: search, a `StripReader`, and if that is worse a `GridReader`."""

import math
from dataclasses import replace
from statistics import fmean

from torch import Tensor

from seqgan_trees.data.images import spread
from seqgan_trees.grammar import Word
from seqgan_trees.readers import GridReader, Reader, ReaderTraining, ReadingTask, StripReader
from seqgan_trees.readers.distances import SOLVED, mismatches
from seqgan_trees.renderers.ink import fingerprints
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.phase import Metrics

ROUNDS, LONGEST = 4, 0.3  # of a turn, and the share of the phase that search may take where it does well
FEW = 300  # different examples, which search can read and a small network can hold
PROBED, BEAMS = 128, 3
NOTHING = 0.005  # the share of rough readings below which a network has not got started
USEFUL = 0.2  # the share of rough readings from which they are a start for the next reader


class Trial(Stateful):
    """Where search reads little, the `StripReader` has nothing to beat, and stays if it gets started."""

    SAVED = ("passes_on", "_rounds", "_to_beat", "_course")

    def __init__(self, pictures: Tensor, task: ReadingTask) -> None:
        self._rows, self._task = spread(len(pictures), PROBED), task
        self._probe, self._are_few = pictures[self._rows], have_few_kinds(pictures)
        self.passes_on, self._rounds, self._to_beat = False, 0, math.inf
        self._course = [(0.0, 0.0)]  # search's progress and exact share, after each round

    @property
    def is_useful(self) -> bool:
        """Whether the readings so far are."""
        return self._to_beat < math.inf

    def judge(self, reader: Reader, training: ReaderTraining, metrics: Metrics, progress: float) -> None:
        """Decide after each round whether this reader's turn is over."""
        self._rounds, self.passes_on = 1 if self.passes_on else self._rounds + 1, False
        if isinstance(reader, GridReader) or metrics["read_exactly"] >= SOLVED:
            return
        if isinstance(reader, StripReader):
            if self.is_useful and (self._rounds >= ROUNDS or progress > 2 * LONGEST):
                readings = reader.read(self._probe, replace(self._task, effort=BEAMS))
                words = [self._task.grammar.encode(tree) if tree else [] for tree, _ in readings]
                self.passes_on = self._mismatch(words) > self._to_beat
                self._to_beat = self._to_beat if self.passes_on else math.inf
            elif self._rounds >= 3 * ROUNDS and LONGEST < progress < 2 * LONGEST:
                self.passes_on = metrics["read_roughly"] < NOTHING
            return
        does_well = self._are_few or metrics["read_exactly"] >= 0.5
        self._course.append((progress, metrics["read_exactly"]))
        is_slow = progress > LONGEST and not self._is_on_course
        self.passes_on = training.is_done or is_slow or (self._rounds >= ROUNDS and not does_well)
        if self.passes_on and metrics["read_roughly"] >= USEFUL:
            guesses, pace = training.guesses(), progress / max(1, self._rounds - 1)
            self._to_beat = self._mismatch([guesses[row] for row in self._rows])
            self.passes_on = progress + (ROUNDS + 2) * pace < 1  # or the trial would not end in time

    @property
    def _is_on_course(self) -> bool:
        """Whether search would read all in time, at its pace in the second half of its turn so far."""
        (then, before), (now, exact) = self._course[(len(self._course) - 1) // 2], self._course[-1]
        return (exact - before) * (1 - now) >= (SOLVED - exact) * (now - then)

    def _mismatch(self, words: list[Word]) -> float:
        return ranks.of_first(
            fmean(min(1, far) for far in mismatches(self._probe, words, self._task.renderer))
        )


def have_few_kinds(examples: Tensor) -> bool:
    return len(set(fingerprints(examples))) <= FEW
