"""What all checks share: calling a method under watch, and random words to call it on."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from seqgan_trees.errors import ContractError
from seqgan_trees.grammar import Grammar

BATCH = 24


def require(holds: bool | Tensor, advice: str) -> None:
    if not holds:
        raise ContractError(advice)


def call(name: str, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a method that must neither raise nor change the tensors that it is given."""
    copies = [part.clone() if isinstance(part, Tensor) else part for part in arguments]
    try:
        result = method(*copies)
    except ContractError:
        raise
    except Exception as error:
        shown = ", ".join(describe(part) for part in arguments)
        raise ContractError(f"{name}({shown}) raised {error!r}") from error
    for before, after in zip(arguments, copies, strict=True):
        if isinstance(before, Tensor):
            require(alike(before, after), f"{name} changes its argument in place; clone it first")
    return result


def tensor(name: str, result: Any, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """Return a method's result if it is a finite tensor of this shape and type."""
    if not isinstance(result, Tensor) or result.shape != shape or result.dtype != dtype:
        raise ContractError(f"{name} must return {dtype} of shape {shape}, not {describe(result)}")
    require(result.isfinite().all(), f"{name} returns values that are not finite")
    return result


def alike(first: Tensor, second: Tensor) -> bool:
    if first.shape != second.shape or not first.is_floating_point():
        return first.equal(second)
    return torch.allclose(first, second, atol=1e-3, rtol=1e-3, equal_nan=True)


def describe(value: Any) -> str:
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return f"{value.dtype} of shape {tuple(value.shape)}" + " from NumPy" * (
            not isinstance(value, Tensor)
        )
    return repr(value) if isinstance(value, int) else type(value).__name__


def random_words(grammar: Grammar) -> Tensor:
    return grammar.random_words(BATCH)
