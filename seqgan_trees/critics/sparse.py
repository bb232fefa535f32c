"""The compiled layers as one differentiable torch function, with the results of torch's own layers."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.critics.gradients import (
    Gradients,
    through_activation,
    through_first_layer,
    through_hidden_layer,
)
from seqgan_trees.critics.lanes import LANES
from seqgan_trees.critics.layers import Layer, Map, first_layer, hidden_layer
from seqgan_trees.runtime.jit import Array, across_cores, compiled, kernel

POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)  # with infinity, where Winograd's polynomials are evaluated
Pools = Sequence[tuple[int, int]]


def sparse_features(
    images: Tensor, size: tuple[int, int], convolutions: Sequence[nn.Conv2d], pools: Pools
) -> Tensor:
    """Run (batch, channels, height, width) uint8 through three layers.

    Pictures are cut or padded at the bottom and right to `size`, of which the layers leave no remainder.
    """
    parameters: list[Tensor] = []
    blank = torch.zeros(images.shape[1])
    for convolution in convolutions:
        level = functional.linear(blank, convolution.weight.sum((2, 3)), convolution.bias)
        blank = functional.selu(level)
        order = (0, 2, 3, 1) if parameters else (1, 2, 3, 0)
        parameters += [convolution.weight.permute(order), level, blank]
    differences: Tensor = _Layers.apply(images.contiguous().numpy(), size, pools, *parameters)
    return (differences + blank).permute(0, 3, 1, 2)


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Array, size: tuple[int, int], pools: Pools, *parameters: Tensor) -> Tensor:
        arrays = [_aligned(parameter.detach().numpy()) for parameter in parameters]
        layers = tuple(map(_layer, arrays[0::3], arrays[1::3], arrays[2::3], pools))
        ctx.images, ctx.size, ctx.layers = images, size, layers
        features = np.empty((len(images), *_sizes(layers, size)[-1], LANES), np.float32)

        def run(rows: Array) -> None:
            _forward(layers, _maps(layers, size), _zeros(images.shape[1], *size), images, rows, features)

        across_cores(run, len(images), least=8)
        return torch.from_numpy(features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        images, size, layers, gradients = ctx.images, ctx.size, ctx.layers, gradient.contiguous().numpy()

        def run(rows: Array) -> list[Array]:
            sums = tuple(Gradients(*(_zeros(*part.shape) for part in layer[:3])) for layer in layers)
            _backward(
                layers, _maps(layers, size), _zeros(images.shape[1], *size), images, rows, gradients, sums
            )
            return [part for layer_sums in sums for part in layer_sums]

        shares = across_cores(run, len(images), least=8)
        return None, None, None, *(torch.from_numpy(np.sum(parts, 0)) for parts in zip(*shares, strict=True))


def _zeros(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no lanes straddle one more than they must."""
    size = math.prod(shape)
    room = np.zeros(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _aligned(array: Array) -> Array:
    copy = _zeros(*array.shape)
    copy[...] = array
    return copy


def _layer(weight: Array, level: Array, blank: Array, pool: tuple[int, int]) -> Layer:
    side, (pool_height, pool_width) = weight.shape[1], pool
    points = pool_width + side - 1

    def evaluation(terms: int) -> Array:
        return np.vstack([np.vander(POINTS[: points - 1], terms, increasing=True), np.eye(terms)[-1]])

    point_weight = np.einsum("pr,odri->pdio", evaluation(side), weight)
    winograd = np.linalg.inv(evaluation(points)).T, point_weight, evaluation(pool_width).T
    return Layer(weight, level, blank, pool_height, pool_width, *map(_aligned, winograd))


def _sizes(layers: tuple[Layer, ...], size: tuple[int, int]) -> list[tuple[int, int]]:
    """The (height, width) of the picture and of each layer's output."""
    sizes = [size]
    for layer in layers:
        (height, width), side = sizes[-1], layer.weight.shape[1]
        sizes.append(((height - side + 1) // layer.pool_height, (width - side + 1) // layer.pool_width))
    return sizes


def _maps(layers: tuple[Layer, ...], size: tuple[int, int]) -> tuple[Map, ...]:
    maps: list[Map] = []
    for layer, ((height, width), (rows, columns)) in zip(layers, pairwise(_sizes(layers, size)), strict=True):
        points = len(layer.to_points) if maps else 0  # the first layer has no use for Winograd
        maps.append(
            Map(
                values=_zeros(rows, columns, LANES),
                inked=np.zeros((rows, columns), bool),
                winners=_zeros(rows, columns, LANES),
                gradient=_zeros(rows, columns, LANES),
                line=np.zeros(width, bool),
                tiles=np.zeros(height * columns, np.int64),
                tile_points=_zeros(points, height * columns, LANES),
                sums=_zeros(points, rows * layer.pool_height * columns + 1, LANES),
            )
        )
    return tuple(maps)


@kernel
def _forward(
    layers: tuple[Layer, ...],
    maps: tuple[Map, ...],
    pixels: Array,
    images: Array,
    rows: Array,
    features: Array,
) -> None:
    for index in rows:
        _run_layers(layers, maps, images[index], pixels)
        _copy(maps[2].values, features[index])


@kernel
def _backward(
    layers: tuple[Layer, ...],
    maps: tuple[Map, ...],
    pixels: Array,
    images: Array,
    rows: Array,
    gradients: Array,
    sums: tuple[Gradients, ...],
) -> None:
    for index in rows:
        _run_layers(layers, maps, images[index], pixels)  # again, so that no picture's maps need keeping
        _copy(gradients[index], maps[2].gradient)
        for depth in (2, 1):
            through_activation(layers[depth], maps[depth], sums[depth])
            through_hidden_layer(layers[depth], maps[depth - 1], maps[depth], sums[depth])
        through_activation(layers[0], maps[0], sums[0])
        through_first_layer(layers[0], pixels, maps[0], sums[0])


@compiled
def _run_layers(layers: tuple[Layer, ...], maps: tuple[Map, ...], image: Array, pixels: Array) -> None:
    for channel in range(len(image)):
        for y in range(min(image.shape[1], pixels.shape[1])):
            for x in range(min(image.shape[2], pixels.shape[2])):
                pixels[channel, y, x] = np.float32(image[channel, y, x]) * np.float32(1 / 255)
    first_layer(layers[0], pixels, maps[0])
    for depth in (1, 2):
        hidden_layer(layers[depth], maps[depth - 1], maps[depth])


@compiled
def _copy(source: Array, target: Array) -> None:
    for at in range(source.size):
        target.flat[at] = source.flat[at]
