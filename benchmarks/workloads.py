"""What the benchmarks share: fresh trees, clocks and tables."""

import importlib.util
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median
from types import ModuleType

import torch
from torch import Tensor

import seqgan_trees as st

EXAMPLE = Path(__file__).parents[1] / "examples" / "arxiv_formulas.py"


class ExactLengthGrammar(st.ArityGrammar):
    """Only the trees that use up the length limit."""

    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        too_early_to_finish = (state[:, 0] == 1) & (room > 1)
        return super().allowed(state, room) & ~(too_early_to_finish[:, None] & (self.arities == 0))


def different_words(grammar: st.Grammar, count: int, length: int = 20) -> Tensor:
    """Return `count` different trees of exactly `length` symbols, from an untrained policy."""
    sampler = st.Sampler(ExactLengthGrammar(grammar.alphabet, grammar.notation), length)
    words = sampler.sample(st.GRUPolicy(len(grammar.alphabet)), 2 * count + 20).words
    different = list(dict.fromkeys(map(tuple, words.tolist())))
    if len(different) < count:
        raise ValueError(f"there are too few trees of {length} symbols")
    return torch.tensor(different[:count])


def total_variation(first: Counter, second: Counter) -> float:
    totals = first.total(), second.total()
    return sum(abs(first[key] / totals[0] - second[key] / totals[1]) for key in first | second) / 2


def frequency_variation(first: list[st.Tree], second: list[st.Tree]) -> float:
    """Return the total variation between the frequencies of two samples' symbols."""
    return total_variation(
        *(Counter(node.symbol.name for tree in side for node in tree) for side in (first, second))
    )


def import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the median time of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def whole_process(*arguments: object, **environment: str) -> tuple[float, float]:
    """Run Python with these arguments. Return its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command, quiet = [sys.executable, *map(str, arguments)], subprocess.DEVNULL
    process = subprocess.Popen(command, env=os.environ | environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))
