"""Where the networks run. Words, pictures and rewards stay on the host between the parts."""

import os
import warnings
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
        try:
            return chosen(f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % gpus}" if gpus else "cpu")
        except ConfigError as error:  # as with a GPU that this build of torch has no kernels for
            warnings.warn(f"{error}; using the CPU", stacklevel=3)
            return chosen("cpu")
    try:
        (probe := torch.zeros(1, device=device)).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # as torch reports one that it lacks
        raise ConfigError(f"the device '{device}' cannot be used: {str(error).splitlines()[0]}") from None
    if probe.device.type == "cuda" and "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(probe.device)  # or every rank also takes memory on the first GPU
    return probe.device


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


@contextmanager
def without_cudnn(network: nn.Module) -> Iterator[None]:
    """cuDNN's recurrent layers have no gradient in eval mode, and a dropout that no seed replays.

    The switch is global, so it is touched only for training on CUDA.
    """
    if device_of(network).type != "cuda" or not (network.training or torch.is_grad_enabled()):
        yield
        return
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    """Multiply matrices in bfloat16 on a device that has it in hardware, where that is far faster."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled and torch.cuda.is_bf16_supported(False))
    is_native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", enabled=enabled and is_native)


def cache_kernels(count: int) -> None:
    """Limit how many shapes oneDNN keeps code and buffers for. In training, its usual 1,024 take gigabytes.

    It reads the limit once, from the environment, so this does nothing after the process's first kernel.
    """
    if (name := "ONEDNN_PRIMITIVE_CACHE_CAPACITY") not in os.environ and torch.backends.mkldnn.is_available():
        os.environ[name] = str(count)
        try:
            torch.ones(1, dtype=torch.float32, device="cpu").to_mkldnn().relu()
        finally:
            del os.environ[name]
