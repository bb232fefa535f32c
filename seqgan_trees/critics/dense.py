"""The plainest network: dense layers with tanh."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import override

from torch import Tensor, nn

from seqgan_trees.critics.base import Critic
from seqgan_trees.errors import ConfigError


class DenseNetwork(nn.Sequential):
    """Maps (batch, sizes[0]) to (batch, sizes[-1]), by x → tanh(Wx + b) from each size to the next."""

    def __init__(self, *sizes: int) -> None:
        if len(sizes) < 2 or min(sizes) < 1:
            raise ConfigError(f"a network needs two or more positive sizes, not {sizes}")
        super().__init__(*(layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.Tanh())))


class DenseCritic(Critic):
    """A `DenseNetwork` from the pixels of (channels, height, width) through `hidden` layers to one output y.

    Its belief that a picture is real is (1 + y) / 2.
    """

    def __init__(self, shape: tuple[int, int, int], hidden: Sequence[int] = (40,)) -> None:
        super().__init__()
        self.settings = {"shape": shape, "hidden": list(hidden)}
        self.shape = tuple(shape)
        self.network = DenseNetwork(math.prod(shape), *hidden, 1)

    @override
    def forward(self, images: Tensor) -> Tensor:
        features = images.flatten(1) / 255
        for layer in list(self.network)[:-1]:
            features = layer(features)
        return 2 * features[:, 0]  # the log-odds of (1 + tanh) / 2, which would saturate if taken from y
