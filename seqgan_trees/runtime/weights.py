"""Carrying weights from one network to another."""

from collections.abc import Hashable, Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn


def average_into(average: nn.Module, latest: nn.Module, weight: float) -> None:
    """Take one step of an exponential moving average, in which the `latest` weights have this share."""
    ours, theirs = ([*network.parameters()] for network in (average, latest))
    get_ema_multi_avg_fn(1 - weight)(ours, theirs, 0)
    for own, buffer in zip(average.buffers(), latest.buffers(), strict=True):
        own.copy_(buffer)


def matched(old: Iterable[Hashable], new: Iterable[Hashable]) -> Tensor:
    """Return the index in `old` of each of the `new` names, or -1."""
    indices = {name: index for index, name in enumerate(old)}
    return torch.tensor([indices.get(name, -1) for name in new], dtype=torch.int64)


def transferred[Network: nn.Module](
    source: nn.Module, target: Network, axes: Mapping[str, tuple[int, Tensor]]
) -> Network:
    """Give `target` the source's weights. `axes` has for some an axis, and what `matched` gives along it.

    A new entry starts as the mean of the old ones, and a new bias as the lowest, so its output is rare.
    """
    weights = {name: weight.cpu() for name, weight in source.state_dict().items()}
    for name, (axis, indices) in axes.items():
        old = weights[name].movedim(axis, 0)
        fresh = old.amin(0) if name.endswith("bias") else old.mean(0)
        weights[name] = torch.cat([old, fresh[None]])[indices].movedim(0, axis)
    target.load_state_dict(weights)
    return target
