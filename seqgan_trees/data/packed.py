"""Pictures that stay compressed in memory. A formula takes about a fifteenth of its canvas."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.runtime.jit import Array

Index = int | slice | list[int] | Tensor


def pack(ink: Array) -> bytes:
    return zlib.compress(ink.tobytes(), 1)


@dataclass(frozen=True, eq=False)
class Packed:
    """Indexed like a (count, *shape) uint8 tensor, along its first axis."""

    blobs: list[bytes]
    shape: tuple[int, int, int]

    def __len__(self) -> int:
        return len(self.blobs)

    def __getitem__(self, index: Index) -> Tensor:
        if isinstance(index, slice):
            rows = np.arange(*index.indices(len(self)))
        elif (rows := np.asarray(index)).dtype == bool:
            rows = rows.nonzero()[0]
        images = np.empty((rows.size, int(np.prod(self.shape))), np.uint8)
        for image, row in zip(images, rows.flat, strict=True):
            image[:] = np.frombuffer(zlib.decompress(self.blobs[row]), np.uint8)
        return torch.from_numpy(images.reshape(*rows.shape, *self.shape))
