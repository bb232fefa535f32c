"""Gradient steps, and the optimiser for supervised training, where every second counts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, override

import torch
from torch import Tensor, nn

from seqgan_trees.errors import RunError
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import mixed_precision
from seqgan_trees.runtime.state import Stateful

MOMENTUM = 0.9
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315


class Muon(Stateful):
    """Muon (Jordan et al. 2024) for the weight matrices of layers, and AdamW for all else.

    Torch's own always works in bfloat16, which most processors only emulate. This one does so only if
    it may use `mixed` precision, and the processor has it.
    """

    SAVED = ("momenta", "adam")

    def __init__(self, network: nn.Module, weight_decay: float = 0.0, *, mixed: bool = False) -> None:
        self.mixed = mixed
        tables = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
        self.parameters, self.weight_decay = list(network.parameters()), weight_decay
        self.matrices = [w for w in self.parameters if w.ndim > 1 and len(w) >= 16 and w not in tables]
        self.momenta = [torch.zeros_like(weight) for weight in self.matrices]
        others = [parameter for parameter in self.parameters if parameter not in set(self.matrices)]
        self.adam = torch.optim.AdamW(others, betas=(MOMENTUM, 0.98), weight_decay=0, fused=True)

    def descend(self, loss: Tensor, learning_rate: float, *, checked: bool = True) -> None:
        """Take one step. The rate means what it does for Adam. Checking the loss waits for a GPU."""
        _differentiate(loss, self.parameters, "network", checked)
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        alike = defaultdict(list)  # matrices of one shape go through the iteration together
        with torch.no_grad():
            for weight, momentum in zip(self.matrices, self.momenta, strict=True):
                if weight.grad is not None:
                    momentum.lerp_(weight.grad, 1 - MOMENTUM)
                    alike[weight.shape].append((weight, weight.grad.lerp(momentum, MOMENTUM)))
            for pairs in alike.values():
                weights, directions = zip(*pairs, strict=True)
                with mixed_precision(weights[0].device, self.mixed):
                    steps = orthogonalised(torch.stack(directions).flatten(2))
                for weight, step in zip(weights, steps, strict=True):
                    weight.mul_(1 - learning_rate * self.weight_decay)
                    weight.sub_(step.reshape_as(weight), alpha=0.2 * learning_rate * max(step.shape) ** 0.5)

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        pairs = zip(state["momenta"], self.matrices, strict=True)
        super().load_state_dict({**state, "momenta": [saved.to(weight.device) for saved, weight in pairs]})


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, whose: str) -> None:
    _differentiate(loss, [weight for group in optimiser.param_groups for weight in group["params"]], whose)
    optimiser.step()


def _differentiate(loss: Tensor, parameters: Sequence[Tensor], whose: str, checked: bool = True) -> None:
    """Leave on the parameters the gradient of the mean of all ranks' losses."""
    if checked and not loss.isfinite():
        raise RunError(f"the {whose}'s loss is {loss.item()}, so training cannot go on")
    for parameter in parameters:
        parameter.grad = None
    torch.autograd.backward(loss)
    ranks.average_gradients(parameters)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of (batch, rows, columns) close to 1, and keep the singular vectors."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


def warm_then_cool(progress: float) -> float:
    """The share of the full learning rate, at this share of the training time."""
    return max(0.02, min(1.0, 0.3 + progress / 0.02, (1 - progress) / 0.6))
