"""Where the networks run. Words, pictures and rewards stay on the host between the parts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from seqgan_trees.errors import ConfigError

Device = str | torch.device


def chosen(device: Device) -> torch.device:
    """Return a device that works. `"auto"` is CUDA if there is one, and under `torchrun` this rank's own."""
    if device == "auto":
        gpus = torch.cuda.is_available() and torch.cuda.device_count()
        device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % gpus}" if gpus else "cpu"
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:  # as torch reports one that it lacks
        raise ConfigError(f"the device '{device}' cannot be used: {str(error).splitlines()[0]}") from None


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


@contextmanager
def without_cudnn() -> Iterator[None]:
    """cuDNN's recurrent layers have no gradient in eval mode, and a dropout that no seed replays."""
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """Multiply matrices in bfloat16 on a processor that has it in hardware, where that is far faster."""
    is_native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", enabled=enabled and is_native)
