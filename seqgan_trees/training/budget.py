"""How long training goes on, and the bar that shows it."""

import math
import time
from collections.abc import Iterator, Mapping

from tqdm import tqdm

from seqgan_trees.errors import ConfigError

SHOWN = (
    "read_exactly",
    "read_roughly",
    "search_distance",
    "held_out_loss",
    "critic_accuracy",
    "distance",
    "distinct",
)
BAR = "{desc:11} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


class Budget:
    """Minutes or iterations, whichever run out first, for phases to take their shares of."""

    def __init__(self, minutes: float | None, iterations: int | None, show: bool) -> None:
        limits = [limit for limit in (minutes, iterations) if limit is not None]
        if not limits or not all(limit > 0 for limit in limits) or not isinstance(iterations, int | None):
            raise ConfigError(f"fit needs positive minutes or iterations, not {minutes=}, {iterations=}")
        self._seconds, self._iterations = 60 * (minutes or math.inf), iterations or math.inf
        self._start, self._done, self.spent = time.monotonic(), 0, 0.0
        self._bar = tqdm(total=100, bar_format=BAR, miniters=0, disable=not show)

    def phase(self, name: str, share: float) -> Iterator[float]:
        """Yield once for each iteration in this share of what is left: how much of the phase has passed."""
        first, last = self.spent, self.spent + share * (1 - self.spent)
        self._bar.set_description_str(name, refresh=False)
        while self.spent < min(last, 1):
            yield (self.spent - first) / (last - first)

    def count(self, metrics: Mapping[str, float]) -> None:
        """Book one iteration, and show its metrics."""
        self._done += 1
        self.spent = max(self._done / self._iterations, (time.monotonic() - self._start) / self._seconds)
        self._bar.set_postfix({name: metrics[name] for name in SHOWN if name in metrics}, refresh=False)
        self._bar.update(int(100 * min(self.spent, 1)) - self._bar.n)

    def close(self) -> None:
        self._bar.close()
