"""Training one model in several processes, as under `torchrun`.

Every rank holds the whole state and takes the same steps, and works on its own share of each batch. Outside
`together()` a process counts as the only rank, so code that calls these functions needs no second version.
"""

import atexit
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, distributed, nn

from seqgan_trees.errors import RunError
from seqgan_trees.runtime.state import Stateful, decode, encode

_group: ContextVar[Any] = ContextVar("group", default=None)
_groups: dict[object, Any] = {}  # by the job's default group, which a script may end and start again


@contextmanager
def together(joins: bool = True) -> Iterator[None]:
    """Run a block with the job's other ranks, if there are any. They must all make the same calls in it."""
    token = _group.set(_job() if joins else None)
    try:
        yield
    finally:
        _group.reset(token)


def rank() -> int:
    return distributed.get_rank() if _group.get() else 0


def size() -> int:
    return distributed.get_world_size() if _group.get() else 1


def quota(count: int) -> int:
    """Return how many of `count` each rank makes, rounded up."""
    return -(-count // size())


def share[Items: (Tensor, list[Any])](items: Items) -> Items:
    """Return this rank's items. If there are too few to go round, every rank gets all."""
    return items[rank() :: size()] if len(items) >= size() else items


def gathered[Value](value: Value) -> list[Value]:
    """Return each rank's value, in their order."""
    values = [value] * size()
    if group := _group.get():
        with _in_touch():
            distributed.all_gather_object(values, value, group)
    return values


def of_first[Value](value: Value) -> Value:
    """Return the first rank's value."""
    values = [value]
    if group := _group.get():
        with _in_touch():
            distributed.broadcast_object_list(values, 0, group)
    return values[0]


def mean(number: float) -> float:
    return fmean(gathered(number))


def joined(batch: Tensor) -> Tensor:
    """Return all ranks' rows of a batch on the host, one rank after the other."""
    return torch.cat(gathered(batch))


def own(batch: Tensor) -> Tensor:
    """The way back from `joined`, where the ranks gave equally many rows."""
    return batch.tensor_split(size())[rank()]


def average_gradients(parameters: Sequence[Tensor]) -> None:
    if group := _group.get():
        learning = [weight for weight in parameters if weight.requires_grad]
        parts = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in learning]
        total = torch.cat([part.flatten() for part in parts]).cpu()
        with _in_touch():
            distributed.all_reduce(total, group=group)
        means = (total.to(parts[0].device) / size()).split([part.numel() for part in parts])
        for weight, part, gradient in zip(learning, parts, means, strict=True):
            weight.grad = part.copy_(gradient.view(part.shape))


def copy_first(part: Stateful | nn.Module) -> None:
    """Give every rank the first one's state of something that chance has had a hand in."""
    if size() > 1:
        content = of_first(b"" if rank() else encode(part.state_dict()))
        if rank():
            with together(False):
                part.load_state_dict(decode(io.BytesIO(content)))


def _job() -> Any:
    if not distributed.is_available():
        return None
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        # The launcher's store outlives a restart, with the dead ranks' addresses in it.
        store, own, count = next(distributed.rendezvous("env://"))  # type: ignore[attr-defined]
        prefix = f"attempt {os.environ.get('TORCHELASTIC_RESTART_COUNT')}"
        attempt = distributed.PrefixStore(prefix, store)  # type: ignore[attr-defined]
        try:
            distributed.init_process_group("gloo", store=attempt, rank=own, world_size=count)
        except RuntimeError as error:
            raise RunError(
                f"rank {own} cannot reach the others; on several machines, set GLOO_SOCKET_IFNAME to the "
                f"network interface that they share: {error}"
            ) from error
        atexit.register(lambda: distributed.destroy_process_group() if distributed.is_initialized() else None)
    if not distributed.is_initialized() or distributed.get_world_size() == 1:
        return None
    if distributed.group.WORLD not in _groups:
        # A group of the library's own, since a script's may take only tensors on a GPU.
        _groups[distributed.group.WORLD] = distributed.new_group(backend="gloo")
    return _groups[distributed.group.WORLD]


@atexit.register
def _leave() -> None:
    """End the groups' threads in good time: one that frees a tensor while Python shuts down aborts it."""
    if _groups and distributed.group.WORLD in _groups:
        distributed.destroy_process_group(_groups[distributed.group.WORLD])
    _groups.clear()  # the threads live as long as any reference


@contextmanager
def _in_touch() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"rank {rank()} has lost touch with another, so training cannot go on") from error
