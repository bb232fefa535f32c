"""What the user wants of a tree beside looking real, as in ORGAN (Guimaraes et al. 2017)."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from seqgan_trees.errors import ContractError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.runtime.state import Stateful

Reward = Callable[[list[Tree]], Iterable[float]]
"""Gives each tree a number. The higher, the better."""
NEAREST = 0.1  # the share of the real trees among which a sample finds its match


class Aim(Stateful):
    """Brings a `reward` of any unit to the critic's scale, where one standard deviation is worth `weight`."""

    SAVED = ("_level", "_spread")

    def __init__(self, reward: Reward, grammar: Grammar, weight: float) -> None:
        self._reward, self._grammar, self._weight = reward, grammar, weight
        self._level, self._spread = 0.0, 0.0

    def __call__(self, words: Tensor) -> Tensor:
        """Return the (count,) rewards of (count, length) ids, in their own unit."""
        answer = self._reward(self._grammar.unpack(words))
        try:
            values = torch.tensor([float(value) for value in answer], dtype=torch.float64)
        except (TypeError, ValueError) as error:
            raise ContractError(
                f"reward takes a list of trees, and must return a number for each: {error}"
            ) from None
        if len(values) != len(words):
            raise ContractError(f"reward returned {len(values)} numbers for {len(words)} trees")
        for row in (~values.isfinite()).nonzero()[:1, 0]:
            raise ContractError(f"reward returned {values[row]} for {self._grammar.decode(words[row])}")
        return values

    def worth(self, values: Tensor) -> Tensor:
        return self._weight * (values - self._level) / (self._spread or 1)

    def calibrate(self, values: Tensor) -> None:
        """Go by the widest spread so far, since that of a policy's samples vanishes as it succeeds."""
        if (spread := float(values.std())) >= self._spread:
            self._level, self._spread = float(values.mean()), spread


def matches(wanted: Tensor, values: Tensor) -> Tensor:
    """For each of `wanted`, draw the index of one of the nearest `values`."""
    shuffled = torch.randperm(len(values))
    ordered, order = values[shuffled].sort(stable=True)
    above = torch.searchsorted(ordered, wanted).clamp(max=len(values) - 1)
    neighbours = ordered[torch.stack([(above - 1).clamp(min=0), above])]
    nearest = neighbours.gather(0, (neighbours - wanted).abs().argmin(0, keepdim=True))[0]
    first, last = (torch.searchsorted(ordered, nearest, right=side) for side in (False, True))
    size = (last - first).clamp(min=round(NEAREST * len(values)))
    first = ((first + last - size) // 2).clamp(min=0).minimum(len(values) - size)
    return shuffled[order[first + (torch.rand(len(wanted)) * size).long()]]
