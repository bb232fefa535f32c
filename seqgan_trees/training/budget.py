"""How long training goes on, and the bar that shows it."""

import math
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile, takewhile
from numbers import Integral, Real

from tqdm import tqdm

from seqgan_trees.errors import ConfigError
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import State
from seqgan_trees.training.phase import Turn

SHOWN = (
    "read_exactly read_roughly confidence search_distance held_out_loss critic_accuracy distance aim distinct"
).split()
BAR = "{desc:11} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def require_limits(minutes: float | None, iterations: int | None) -> None:
    limits = [limit for limit in (minutes, iterations) if limit is not None]
    are_numbers = isinstance(minutes, Real | None) and isinstance(iterations, Integral | None)
    if not limits or not are_numbers or not all(limit > 0 for limit in limits):
        raise ConfigError(f"fit needs positive minutes or iterations, not {minutes=}, {iterations=}")


class Budget:
    """Minutes or iterations, whichever run out first, for phases to take their shares of.

    With the `earlier` state of another, it starts from what that had spent, and by default has its limits.
    """

    def __init__(
        self, minutes: float | None, iterations: int | None, show: bool, earlier: State | None = None
    ) -> None:
        if earlier and minutes is None and iterations is None:
            minutes, iterations = earlier["limits"]
        require_limits(minutes, iterations)
        minutes, iterations = minutes and float(minutes), iterations and int(iterations)
        self._limits, self._start, self._done = [minutes, iterations], time.monotonic(), 0
        self.phase, self._first, self._last, self._seconds = "", 0.0, 0.0, 0.0
        if earlier:
            self._done, self._seconds = earlier["done"], earlier["seconds"]
            self._start -= self._seconds
            if earlier["limits"] == self._limits:
                self.phase, self._first, self._last = earlier["phase"]
        self._logs, self._logged = show and not sys.stderr.isatty(), ("", -1)
        self._bar = tqdm(
            total=100, initial=self._percent, bar_format=BAR, miniters=0, disable=not show or self._logs
        )

    @property
    def is_timed(self) -> bool:
        """Whether only the clock ends it, so that no two runs would be the same anyway."""
        return self._limits[1] is None

    @property
    def spent(self) -> float:
        minutes, iterations = (limit or math.inf for limit in self._limits)
        return max(self._done / iterations, self._seconds / 60 / minutes)

    def remaining(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        """Yield the turn that a resumed run was in, or the first, and the later ones while time is left."""
        later = dropwhile(lambda turn: self.phase not in ("", turn.name), turns)
        return takewhile(lambda turn: self.spent < 1, later)

    def share(self, turn: Turn) -> Iterator[float]:
        """Give a turn its share of what is left. Before each step, yield how much of that has passed."""
        if turn.name != self.phase:
            self.phase, self._first = turn.name, self.spent
            self._last = self.spent + turn.share * (1 - self.spent)
        while self.spent < self._last and not turn.phase.is_done:
            self._bar.set_description_str(turn.name, refresh=False)
            yield (self.spent - self._first) / (self._last - self._first)

    def count(self, metrics: Mapping[str, float]) -> None:
        """Book one iteration, and show its metrics."""
        self._done, self._seconds = self._done + 1, ranks.of_first(time.monotonic() - self._start)
        shown = ", ".join(f"{name}={metrics[name]:.3g}" for name in SHOWN if name in metrics)
        self._bar.set_postfix_str(shown, refresh=False)
        self._bar.update(self._percent - self._bar.n)
        stage = self.phase, self._percent // 10
        if self._logs and self._logged != stage:  # a file gets a few lines
            print(f"{self.phase:11} {self._percent:3}% {shown}", file=sys.stderr)
            self._logged = stage

    def state_dict(self) -> State:
        phase = [self.phase, self._first, self._last]
        return {"limits": self._limits, "done": self._done, "seconds": self._seconds, "phase": phase}

    def close(self) -> None:
        self._bar.close()

    @property
    def _percent(self) -> int:
        return int(100 * min(self.spent, 1))
