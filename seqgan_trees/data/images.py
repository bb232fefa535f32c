"""Real pictures, from memory or from PNG files, and perhaps their sources."""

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
from PIL import Image
from torch import Tensor

from seqgan_trees.data.files import open_files
from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Tree
from seqgan_trees.jit import Array, across_cores
from seqgan_trees.renderers import Renderer, check_images
from seqgan_trees.renderers.paper import Picture, as_image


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
    trees: tuple[Tree, ...] = ()
    """The trees of all `sources`, if they have been parsed already."""

    def __post_init__(self) -> None:
        if self.sources and len(self.sources) != len(self.images):
            raise DataError(f"there are {len(self.sources)} sources for {len(self.images)} pictures")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int | slice | list[int] | Tensor) -> Tensor:
        return self.images[index]


class Images(Protocol):
    """Pictures by index, each a PIL image, an array, or a tensor like one of the renderer's."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Picture: ...


def as_image_set(real: Images, renderer: Renderer) -> ImageSet:
    """Check pictures against the renderer's, and put them in one tensor."""
    if len(real) == 0:
        raise DataError("there are no real pictures to learn from")
    if isinstance(real, ImageSet | Tensor):
        check_images(real[:1], renderer)
        return real if isinstance(real, ImageSet) else ImageSet(real)
    images = torch.empty(len(real), *renderer.shape, dtype=torch.uint8)
    for row, image in enumerate(images):
        try:
            picture = real[row]
            ink = picture if isinstance(picture, Tensor) else torch.tensor(renderer.ink(as_image(picture)))
            check_images(ink[None], renderer)
        except DataError as error:
            raise DataError(f"real picture {row} cannot be used: {error}") from None
        image.copy_(ink)
    return ImageSet(images)


def load_images(path: str | Path, renderer: Renderer) -> ImageSet:
    """Read one PNG, or all in a folder tree or zip file, and pass each through `renderer.ink`.

    Pictures with no ink on the canvas are left out with a warning, unless the renderer draws such.
    """
    path, (_, height, width) = Path(path), renderer.shape
    with open_files(path) as files:
        names = [name for name in files if name.suffix.lower() == ".png"]
        if not names:
            raise DataError(f"{path} holds no PNG file")
        images = np.empty((len(names), *renderer.shape), np.uint8)

        def load(rows: Array) -> None:
            for row in rows:
                images[row] = _ink(files[names[row]], str(path / names[row]), renderer)

        across_cores(load, len(names), least=64)
        inked = np.array([renderer.draws_blanks or image.any() for image in images])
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


def _ink(read: Callable[[], bytes], name: str, renderer: Renderer) -> Array:
    try:
        with Image.open(io.BytesIO(read()), formats=["PNG"]) as image:
            return renderer.ink(as_image(image))
    except DataError as error:
        raise DataError(f"{name} cannot be used: {error}") from None
    except (OSError, SyntaxError, Image.DecompressionBombError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name} is not a readable PNG: {type(error).__name__}: {error}") from None
