"""How long training goes on, and the bar that shows it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping

from tqdm import tqdm

from seqgan_trees.errors import ConfigError

SHOWN = ("iteration", "reward", "critic_accuracy", "distinct")
BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def budget(
    minutes: float | None, iterations: int | None, show: bool
) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Yield once for each iteration until a limit is reached: a function that shows its metrics."""
    limits = [limit for limit in (minutes, iterations) if limit is not None]
    if not limits or not all(limit > 0 for limit in limits) or not isinstance(iterations, int | None):
        raise ConfigError(f"fit needs positive minutes or iterations, not {minutes=}, {iterations=}")
    start, done, spent = time.monotonic(), 0, 0.0
    with tqdm(total=100, bar_format=BAR, miniters=0, disable=not show) as bar:
        while spent < 1:
            yield lambda metrics: bar.set_postfix({name: metrics[name] for name in SHOWN}, refresh=False)
            done += 1
            spent = max(
                done / (iterations or math.inf), (time.monotonic() - start) / 60 / (minutes or math.inf)
            )
            bar.update(int(100 * min(spent, 1)) - bar.n)
