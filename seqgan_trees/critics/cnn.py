"""The thesis's convolutional critic."""

import math
from collections.abc import Sequence
from typing import cast, override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.critics.base import Critic
from seqgan_trees.critics.lanes import LANES
from seqgan_trees.critics.layers import FIRST_KERNEL
from seqgan_trees.critics.sparse import sparse_features
from seqgan_trees.errors import DataError

# The compiled layers are built for these two sizes, which are the thesis's 32 and 3.
CHANNELS, KERNELS = LANES, (FIRST_KERNEL, 5, 3)
SHORT_POOLS, LONG_POOLS, LONG_SIDE = (2, 2, 3), (4, 4, 3), 128


class CNNCritic(Critic):
    """Three times convolution, max-pooling and SELU, then three dense layers.

    `shape` is a picture's (channels, height, width). As in the thesis, pooling drops the rows and columns
    that fill no last window. With `whole_canvas`, pictures are padded instead, so that every pixel counts.
    """

    def __init__(self, shape: tuple[int, int, int], *, whole_canvas: bool = False) -> None:
        super().__init__()
        self.settings = {"shape": shape, "whole_canvas": whole_canvas}
        self.shape = tuple(shape)
        channels, *sides = shape
        pools = [LONG_POOLS if side >= LONG_SIDE else SHORT_POOLS for side in sides]
        (rows, height), (columns, width) = map(_fit, sides, pools, [whole_canvas] * 2)
        self.seen = height, width
        self.pools = list(zip(*pools, strict=True))
        self.convolutions = nn.ModuleList(
            nn.Conv2d(inputs, CHANNELS, kernel)
            for inputs, kernel in zip((channels, CHANNELS, CHANNELS), KERNELS, strict=True)
        )
        self._as_built = [*map(str, self.convolutions)]
        self.head = nn.Sequential(
            nn.Linear(CHANNELS * rows * columns, 64),
            nn.SELU(),
            nn.Linear(64, 32),
            nn.SELU(),
            nn.Linear(32, 1),
        )

    @override
    def forward(self, images: Tensor) -> Tensor:
        if images.shape[1:] != self.shape or images.dtype != torch.uint8:
            raise DataError(
                f"the critic takes uint8 pictures of {self.shape}, "
                f"not {images.dtype} of {tuple(images.shape[1:])}"
            )
        logits: Tensor = self.head(self._features(images).flatten(1))
        return logits[:, 0]

    def _features(self, images: Tensor) -> Tensor:
        weight = next(self.parameters())
        if weight.is_cpu and not torch.is_autocast_enabled("cpu") and self._has_plain_layers:
            return sparse_features(
                images, self.seen, cast(Sequence[nn.Conv2d], self.convolutions), self.pools
            )
        padding = (0, self.seen[1] - images.shape[3], 0, self.seen[0] - images.shape[2])
        features = functional.pad(images, padding).to(weight.dtype) / 255
        for convolution, pool in zip(self.convolutions, self.pools, strict=True):
            features = functional.selu(functional.max_pool2d(convolution(features), pool))
        return features

    @property
    def _has_plain_layers(self) -> bool:
        """The compiled path reads the weights and calls no layer, so it would miss any change to one."""
        return [*map(str, self.convolutions)] == self._as_built and all(
            type(layer) is nn.Conv2d
            and isinstance(layer.weight, nn.Parameter)
            and layer.weight.dtype == torch.float32
            and not any(value for name, value in vars(layer).items() if name.endswith(("hooks", "forward")))
            for layer in self.convolutions
        )


def _fit(side: int, pools: tuple[int, ...], round_up: bool) -> tuple[int, int]:
    """Return how many features one axis yields, and how many pixels these cover."""
    smallest = 1
    for kernel, pool in zip(KERNELS[::-1], pools[::-1], strict=True):
        smallest = smallest * pool + kernel - 1
    stride = math.prod(pools)
    further = max(0, (math.ceil if round_up else math.floor)((side - smallest) / stride))
    return 1 + further, smallest + further * stride
