"""The contract of a phase of training."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from seqgan_trees.runtime.state import Stateful

Metrics = dict[str, float]


class Phase(Stateful, ABC):
    """Each call of `fit` begins it, steps it until it is done or its time is up, and ends it.

    A run that resumes within it restores its state, and does not begin it again.
    """

    name: str
    share: float
    """The most that it gets of the budget that is left."""

    def begin(self) -> None:
        """Take up what the phases before it have left."""

    @abstractmethod
    def step(self, progress: float, iteration: int) -> Metrics:
        """Run one iteration, counted from 1 over all phases. `progress` is the share of its own time gone."""

    @property
    @abstractmethod
    def is_done(self) -> bool:
        """Whether it has no work left."""

    def end(self) -> None:
        """Hand on its result."""


class Turn(NamedTuple):
    """One stretch of a phase's work, which may have this `share` of the budget that is left."""

    phase: Phase
    name: str
    share: float
