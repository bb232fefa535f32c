"""A second device for machines that have none. It computes on the CPU, and keeps a GPU's rules.

Tensors on it cannot meet the host's or become arrays, and it counts how often the host would wait for it.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)  # a name for which torch takes no special paths
PROPERTIES = {"device": DEVICE, "is_cpu": False}
WAITS = {"item", "tolist", "nonzero", "bincount", "equal", "__bool__", "__int__", "__float__", "__index__"}
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "backward"}


def is_there(tensor):
    with torch._C.DisableTorchFunction():
        return not tensor.is_mkldnn and getattr(tensor.untyped_storage(), "is_there", False)


def put_there(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().is_there = True
    return result


class MockGPU(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        tensors = [part for part in tree_leaves((arguments, options)) if isinstance(part, Tensor)]
        there = [tensor for tensor in tensors if is_there(tensor)]
        if name in ("to", "cpu"):
            return self.moved(arguments[0], *(arguments[1:] if name == "to" else ["cpu"]), **options)
        if options.get("device") is not None:
            goes_there = torch.device(options["device"]).type == DEVICE.type
            result = function(*arguments, **options | {"device": "cpu"})
            return put_there(result) if goes_there else result
        if not there or name in MAY_MIX:
            return function(*arguments, **options)
        if name == "__get__" and function.__self__.__name__ in PROPERTIES:
            return PROPERTIES[function.__self__.__name__]
        if name in ("numpy", "__array__"):
            if not options.get("force"):
                raise TypeError("a tensor on the device cannot become an array")
            return self.moved(arguments[0].detach(), "cpu").numpy()
        indices = tree_leaves(arguments[1]) if name in ("__getitem__", "__setitem__") else []
        exempt = set(map(id, indices)) if indices and is_there(arguments[0]) else set()
        if any(tensor.ndim and not is_there(tensor) and id(tensor) not in exempt for tensor in tensors):
            raise RuntimeError(f"{name} got tensors on two devices")
        self.waits += name in WAITS or any(
            isinstance(index, Tensor) and (index.dtype == torch.bool or not is_there(index))
            for index in indices
        )
        return put_there(function(*arguments, **options))

    def moved(self, tensor, *arguments, **options):
        device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        goes_there = is_there(tensor) if device is None else device.type == DEVICE.type
        crosses = goes_there != is_there(tensor)
        self.waits += crosses
        result = tensor.to(dtype or tensor.dtype, copy=crosses)
        return put_there(result) if goes_there else result
