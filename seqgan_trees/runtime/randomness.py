"""Seeds. The library draws from torch's global generator, so that plug-ins need no plumbing."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int | None, *stream: int | str) -> Iterator[None]:
    """Run a block on the random numbers of `seed`, and leave the caller's own as they were.

    Each `stream` of one seed is independent of the others. `None` takes a fresh seed from the system.
    """
    gpus = torch.cuda.default_generators  # none until CUDA is in use
    number = secrets.randbits(64)
    if seed is not None:
        number = int.from_bytes(hashlib.sha256(repr((int(seed), *stream)).encode()).digest()[:8])
    with torch.random.fork_rng(devices=range(len(gpus))):
        for generator in (torch.default_generator, *gpus):
            generator.manual_seed(number)
        yield


def draw(total: int, count: int) -> torch.Tensor:
    """Return `count` indices below `total`, without replacement until they run out."""
    return torch.cat([torch.randperm(total) for _ in range(-(-count // total))])[:count]
