"""Letting a network know that 12 is near 13."""

from collections.abc import Sequence

import torch
from torch import Tensor

CENTRES = 3, 9, 27  # of the bumps at each scale
FEATURES = sum(CENTRES)


def coarse_coding(values: Sequence[float | None]) -> Tensor:
    """Return (len(values), FEATURES): overlapping Gaussian bumps over each number's rank, and 0 for a `None`.

    Weights that pass through these are shared between near numbers (Hinton et al. 1986).
    """
    ranks = {value: rank for rank, value in enumerate(sorted({*values} - {None}))}  # type: ignore[type-var]
    places = torch.tensor([ranks.get(value, -torch.inf) for value in values]) / max(1, len(ranks) - 1)
    distances = [(places[:, None] * (count - 1) - torch.arange(count)) for count in CENTRES]
    return (-torch.cat(distances, 1).square()).exp()
