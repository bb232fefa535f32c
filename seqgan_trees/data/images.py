"""Real pictures, in the thesis's format: PNGs with their subject in the middle, and perhaps its source."""

import io
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from seqgan_trees.data.files import open_files
from seqgan_trees.errors import DataError
from seqgan_trees.jit import Array, across_cores
from seqgan_trees.renderers import Renderer, check_images


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Pictures that are indexed like a list, each like one of a renderer's."""

    images: Tensor
    """(count, channels, height, width) uint8."""
    sources: tuple[str, ...] = ()
    """If any are known, each picture's text, empty where it is not: that of the `1.tex` beside a `1.png`."""
    label: str = "real"
    """What a run's files call these pictures."""
    names: tuple[str, ...] = ()
    """The files that they came from, if any."""

    def __post_init__(self) -> None:
        if self.sources and len(self.sources) != len(self.images):
            raise DataError(f"there are {len(self.sources)} sources for {len(self.images)} pictures")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int | slice | list[int] | Tensor) -> Tensor:
        return self.images[index]


class Images(Protocol):
    """Pictures by index, each like one of the renderer's. An `ImageSet` can also give their sources."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Tensor: ...


def as_image_set(real: Images, renderer: Renderer) -> ImageSet:
    """Check pictures against the renderer's, and put them in one tensor."""
    if len(real) == 0:
        raise DataError("there are no real pictures to learn from")
    check_images(real[0][None], renderer)
    if isinstance(real, ImageSet):
        return real
    return ImageSet(
        real if isinstance(real, Tensor) else torch.stack([real[row] for row in range(len(real))])
    )


def load_images(path: str | Path, renderer: Renderer) -> ImageSet:
    """Read one PNG, or all in a folder tree or zip file, and cut the renderer's canvas out of the middle.

    Ink is the alpha channel, or the darkness of an opaque picture. Pictures with no ink on the canvas
    are left out, with a warning.
    """
    path, (channels, height, width) = Path(path), renderer.shape
    if channels != 1:
        raise DataError(f"pictures are loaded as one channel of ink, but the renderer draws {channels}")
    with open_files(path) as files:
        names = [name for name in files if name.suffix.lower() == ".png"]
        if not names:
            raise DataError(f"{path} holds no PNG file")
        images = np.empty((len(names), 1, height, width), np.uint8)

        def load(rows: Array) -> None:
            for row in rows:
                images[row, 0] = _ink(files[names[row]], str(path / names[row]), height, width)

        across_cores(load, len(names), least=64)
        inked = np.array([image.any() for image in images])
        beside = (name.with_suffix(".tex") for name in itertools.compress(names, inked))
        sources = tuple(
            files[name]().decode("utf-8-sig", errors="replace") if name in files else "" for name in beside
        )
    if blank := [str(name) for name in itertools.compress(names, ~inked)]:
        complaint = (
            f"{len(blank)} of the {len(names)} pictures in {path} "
            f"have no ink in their central {width}x{height} pixels"
        )
        if not inked.any():
            raise DataError(complaint)
        warnings.warn(f"{complaint}, and are left out: {', '.join(blank[:10])}", stacklevel=2)
        images = images[inked]
    return ImageSet(
        torch.from_numpy(images),
        sources if any(sources) else (),
        names=tuple(map(str, itertools.compress(names, inked))),
    )


def _ink(read: Callable[[], bytes], name: str, height: int, width: int) -> Array:
    try:
        with Image.open(io.BytesIO(read()), formats=["PNG"]) as image:
            if image.mode.startswith("I"):
                raise DataError(f"{name} has 16 bits a pixel; save it with 8")
            left, top = (image.width - width) // 2, (image.height - height) // 2
            inside = (
                max(left, 0),
                max(top, 0),
                min(left + width, image.width),
                min(top + height, image.height),
            )
            middle = image.crop(inside).convert("LA")
    except (OSError, SyntaxError, Image.DecompressionBombError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name} is not a readable PNG: {type(error).__name__}: {error}") from None
    grey, alpha = middle.split()
    is_opaque = alpha.getextrema()[0] == 255
    ink = ImageOps.invert(grey) if is_opaque else alpha
    if is_opaque and ink.histogram()[0] < ink.width * ink.height / 10:
        raise DataError(f"{name} has no white or transparent background")
    left, top = min(left, 0), min(top, 0)  # a small picture is padded
    return np.asarray(ink.crop((left, top, left + width, top + height)))
