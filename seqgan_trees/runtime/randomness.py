"""Seeds. Sampling passes its generators. Training draws from torch's own, so plug-ins need no plumbing."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def generator(seed: int | None, *stream: int | str) -> torch.Generator:
    """Each `stream` of one seed is independent of the others. `None` takes a fresh seed from the system."""
    if seed is None:
        return torch.Generator().manual_seed(secrets.randbits(64))
    return torch.Generator().manual_seed(
        int.from_bytes(hashlib.sha256(repr((int(seed), *stream)).encode()).digest()[:8])
    )


@contextmanager
def seeded(seed: int | None, *stream: int | str, device: torch.device | None = None) -> Iterator[None]:
    """Run a block on that generator's numbers, and leave the caller's own as they were.

    No accelerator is touched but the `device`, since a forked process cannot use its parent's.
    """
    number = generator(seed, *stream).initial_seed()
    module = torch.get_device_module(device.type) if device and device.type != "cpu" else None
    gpus = [device] if device and module and module.is_available() else []
    with torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cpu"):
        torch.default_generator.manual_seed(number)
        for gpu in gpus:
            torch.get_device_module(gpu.type).set_rng_state(
                torch.Generator(gpu).manual_seed(number).get_state(), gpu
            )
        yield


class Uninitialised(TorchFunctionMode):
    """In this thread, layers are built with no random weights, for saved ones to take their place."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if getattr(func, "__name__", "").endswith(("uniform_", "normal_")):
            return (args[0] if args else (kwargs or {})["tensor"]).detach().zero_()
        return func(*args, **kwargs or {})


def draw(total: int, count: int) -> torch.Tensor:
    """Return `count` indices below `total`, without replacement until they run out."""
    return torch.cat([torch.randperm(total) for _ in range(-(-count // total))])[:count]
