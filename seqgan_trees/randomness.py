"""Seeds. The library draws from torch's global generator, so that plug-ins need no plumbing."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int | None, *stream: int | str) -> Iterator[None]:
    """Run a block on the random numbers of `seed`, and leave the caller's own as they were.

    Each `stream` of one seed is independent of the others. `None` takes a fresh seed from the system.
    """
    with torch.random.fork_rng(devices=[]):
        if seed is None:
            torch.default_generator.seed()
        else:
            digest = hashlib.sha256(repr((int(seed), *stream)).encode()).digest()
            torch.default_generator.manual_seed(int.from_bytes(digest[:8]))
        yield
