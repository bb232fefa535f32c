"""Real pictures in memory, and perhaps their sources."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from torch import Tensor

from seqgan_trees.data.packed import Index, Packed, pack
from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Tree
from seqgan_trees.renderers import Renderer, check_images
from seqgan_trees.renderers.paper import Picture, as_image

SURVEYED = 200  # pictures from which a renderer learns how to frame them all


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Pictures that are indexed like a list or a tensor, each like one of a renderer's."""

    images: Tensor | Packed
    """(count, channels, height, width) uint8."""
    sources: tuple[str, ...] = ()
    """If any are known, each picture's text, empty where it is not: that of the `1.tex` beside a `1.png`."""
    label: str = "real"
    """What a run's files call these pictures."""
    names: tuple[str, ...] = ()
    """The files that they came from, if any."""
    trees: tuple[Tree, ...] = ()
    """The trees of all `sources`, if they have been parsed already."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The files that could not be used, each with the reason."""
    framed_for: Mapping[str, Any] | None = None
    """The renderer's settings when they were loaded."""

    def __post_init__(self) -> None:
        if self.sources and len(self.sources) != len(self.images):
            raise DataError(f"there are {len(self.sources)} sources for {len(self.images)} pictures")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Index) -> Tensor:
        return self.images[index]


class Images(Protocol):
    """Pictures by index, each a PIL image, an array, or a tensor like one of the renderer's."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Picture: ...


def as_image_set(real: Images, renderer: Renderer) -> ImageSet:
    """Check tensors against the renderer's pictures, and pass any others through its framing."""
    if len(real) == 0:
        raise DataError("there are no real pictures to learn from")
    if isinstance(real, ImageSet | Tensor):
        real = real if isinstance(real, ImageSet) else ImageSet(real)
        if real.framed_for and renderer.settings and real.framed_for != renderer.settings:
            raise DataError(
                f"the pictures were loaded for {real.framed_for}, but this renderer has {renderer.settings}; "
                "use the one that loaded them, and a new one for each set of pictures"
            )
        check_images(real[:1], renderer)
        return real
    if isinstance(real[0], Tensor):
        images = [torch.as_tensor(real[row]) for row in range(len(real))]
        for image in images:
            check_images(image[None], renderer)
        return ImageSet(torch.stack(images))
    frame, blobs = renderer.framing(as_image(real[row]) for row in spread(len(real), SURVEYED)), []
    for row in range(len(real)):
        try:
            blobs.append(pack(frame(as_image(real[row]))))
        except DataError as error:
            raise DataError(f"real picture {row} is {error}") from None
    return ImageSet(Packed(blobs, renderer.shape), framed_for=renderer.settings)


def spread(count: int, most: int) -> list[int]:
    """Return up to `most` indices below `count`, evenly spaced."""
    return [row * count // min(count, most) for row in range(min(count, most))]
