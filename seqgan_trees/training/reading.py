"""The first phase: finding the trees behind the pictures."""

from collections.abc import Mapping, Sequence
from typing import Any, override

from seqgan_trees.grammar import Word, padded
from seqgan_trees.readers import Reader, ReaderTraining, ReadingTask
from seqgan_trees.readers.tidying import tidied
from seqgan_trees.runtime import ranks
from seqgan_trees.training.phase import Metrics, Phase
from seqgan_trees.training.real import RealData
from seqgan_trees.training.trial import Trial


class ReadingPhase(Phase):
    """Each of the `readers` starts from the guesses of the one before, if the `Trial` ends that one's turn.

    Without a `task` there is nothing to read, and the run only keeps its reader, if it has one.
    """

    name = "reading"
    SAVED = ("_training", "_turn", "_begun", "_trial")

    def __init__(
        self, readers: Sequence[Reader], task: ReadingTask | None, real: RealData, share: float
    ) -> None:
        self.readers, self._task, self._real, self.share = readers, task, real, share
        self._training: ReaderTraining | None = None
        self._trial = Trial(real.sample, task) if task and len(readers) > 1 else None
        self._turn, self._begun = 0, 0.0

    @property
    def reader(self) -> Reader | None:
        return self.readers[self._turn] if self.readers else None

    @property
    def is_approximate(self) -> bool:
        return bool(self._training and self._training.is_approximate)

    def words(self) -> list[Word]:
        """Return the reading of each sampled picture, which is empty if there is none to learn from."""
        if not (self._training and self._task):
            return [[] for _ in self._real.sampled_rows]
        words = self._training.words()
        words = tidied(words, self._task) if self.is_approximate else words
        fits = self._task.grammar.admits(padded(words), self._task.max_length).tolist()
        return [word if fit else [] for word, fit in zip(words, fits, strict=True)]

    @override
    def begin(self) -> None:
        self._begun = 0.0
        if self._task and not self._training:
            self._training = self._started()
            ranks.copy_first(self._training)

    @override
    def step(self, progress: float, iteration: int) -> Metrics:
        assert self._training
        if self._trial and self._trial.passes_on:
            self._turn, self._begun = self._turn + 1, progress
            self._training = self._started(self._training.guesses() if self._trial.is_useful else ())
            ranks.copy_first(self._training)
        metrics = self._training.step((progress - self._begun) / (1 - self._begun))
        if self._trial:
            self._trial.judge(self.readers[self._turn], self._training, metrics, progress)
        return metrics

    @property
    @override
    def is_done(self) -> bool:
        return not self._training or (self._training.is_done and not (self._trial and self._trial.passes_on))

    @override
    def end(self) -> None:
        if self._training and self._task and self.reader:
            self._real.adopt(self.words(), self._task.renderer if self.reader.reads_originals else None)

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state["_training"]:
            self._turn = state["_turn"]
            self._training = self._training or self._started()
        super().load_state_dict(state)
        self.end()

    def _started(self, known: Sequence[Word] = ()) -> ReaderTraining:
        assert self.reader
        assert self._task
        pictures = (
            self._real.originals(self._task.renderer) if self.reader.reads_originals else self._real.sample
        )
        return self.reader.learn(pictures, self._task, known)
