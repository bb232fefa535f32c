"""Clocks and tables. This imports no torch, since a child's peak memory starts from its parent's."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import NamedTuple


class Process(NamedTuple):
    seconds: float
    peak_gb: float
    last_line: str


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


def whole_process(*arguments: object, **environment: str) -> Process:
    """Run Python with these arguments."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=errors
        )
        last_line = b"".join(deque(process.stdout, 1)).decode()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode()[-2000:]}")
    return Process(time.perf_counter() - start, usage.ru_maxrss / 1e6, last_line)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))
