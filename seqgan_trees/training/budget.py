"""How long training goes on, and the bar that shows it."""

import math
import time
from collections.abc import Mapping

from tqdm import tqdm

from seqgan_trees.errors import ConfigError
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import State

SHOWN = "read_exactly read_roughly search_distance held_out_loss critic_accuracy distance distinct".split()
BAR = "{desc:11} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Budget:
    """Minutes or iterations, whichever run out first, for phases to take their shares of.

    With the `earlier` state of another, it starts from what that had spent, and by default has its limits.
    """

    def __init__(
        self, minutes: float | None, iterations: int | None, show: bool, earlier: State | None = None
    ) -> None:
        if earlier and minutes is None and iterations is None:
            minutes, iterations = earlier["limits"]
        limits = [limit for limit in (minutes, iterations) if limit is not None]
        if not limits or not all(limit > 0 for limit in limits) or not isinstance(iterations, int | None):
            raise ConfigError(f"fit needs positive minutes or iterations, not {minutes=}, {iterations=}")
        self._limits, self._start, self._done = [minutes, iterations], time.monotonic(), 0
        self._phase, self._first, self._last, self._seconds = "", 0.0, 0.0, 0.0
        if earlier:
            self._done, self._seconds = earlier["done"], earlier["seconds"]
            self._start -= self._seconds
            if earlier["limits"] == self._limits:
                self._phase, self._first, self._last = earlier["phase"]
        self._bar = tqdm(total=100, initial=self._percent, bar_format=BAR, miniters=0, disable=not show)

    @property
    def spent(self) -> float:
        minutes, iterations = (limit or math.inf for limit in self._limits)
        return max(self._done / iterations, self._seconds / 60 / minutes)

    @property
    def is_new(self) -> bool:
        """Whether no phase has had a share of it yet."""
        return not self._phase

    def progress(self, phase: str, share: float) -> float | None:
        """Give a phase this share of what is left. Return how much of that has passed, or `None` for all."""
        if phase != self._phase:
            self._phase, self._first, self._last = phase, self.spent, self.spent + share * (1 - self.spent)
        self._bar.set_description_str(phase, refresh=False)
        return (self.spent - self._first) / (self._last - self._first) if self.spent < self._last else None

    def count(self, metrics: Mapping[str, float]) -> None:
        """Book one iteration, and show its metrics."""
        self._done, self._seconds = self._done + 1, ranks.of_first(time.monotonic() - self._start)
        self._bar.set_postfix({name: metrics[name] for name in SHOWN if name in metrics}, refresh=False)
        self._bar.update(self._percent - self._bar.n)

    def state_dict(self) -> State:
        phase = [self._phase, self._first, self._last]
        return {"limits": self._limits, "done": self._done, "seconds": self._seconds, "phase": phase}

    def close(self) -> None:
        self._bar.close()

    @property
    def _percent(self) -> int:
        return int(100 * min(self.spent, 1))
