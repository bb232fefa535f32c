"""Real pictures in memory, and perhaps their sources."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast, overload

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.data.packed import Index, Packed, pack
from seqgan_trees.errors import DataError
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.renderers import Renderer, check_images
from seqgan_trees.renderers.base import leaves_paper, on_paper
from seqgan_trees.renderers.paper import Picture, as_image

SURVEYED = 200  # pictures from which a renderer learns how to frame them all
Opener = Callable[[], Image.Image]


@dataclass(frozen=True, eq=False)
class Originals:
    """Pictures as they came, each decoded when it is asked for. A list of rows selects some."""

    openers: Sequence[Opener]
    names: tuple[str, ...] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.openers)

    @overload
    def __getitem__(self, index: int) -> Image.Image: ...
    @overload
    def __getitem__(self, index: list[int]) -> Originals: ...
    def __getitem__(self, index: int | list[int]) -> Image.Image | Originals:
        return (
            Originals([self.openers[row] for row in index])
            if isinstance(index, list)
            else self.openers[index]()
        )


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Pictures that are indexed like a list or a tensor, each like one of a renderer's."""

    images: Tensor | Packed
    """(count, channels, height, width) uint8. Whatever takes the set also takes any other `Images` here."""
    sources: tuple[str, ...] = ()
    """If any are known, each picture's text, empty where it is not: that of a source file beside it."""
    label: str = "real"
    """What a run's files call these pictures."""
    names: tuple[str, ...] = ()
    """The files that they came from, if any."""
    trees: tuple[Tree, ...] = ()
    """The trees of all `sources`, if they have been parsed already."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The files or the places in them that could not be used, each with the reason."""
    framed_for: Mapping[str, Any] | None = None
    """The renderer's settings when they were loaded."""
    kept: Mapping[int, Opener] = field(default_factory=dict)
    """By row, the originals of the pictures that framing has changed."""
    cut_off: frozenset[int] = frozenset()
    """The rows whose pictures the canvas cannot hold."""
    unlike: str = ""
    """Why the renderer cannot resemble them, if it cannot."""

    def __post_init__(self) -> None:
        if self.sources and len(self.sources) != len(self.images):
            raise DataError(f"there are {len(self.sources)} sources for {len(self.images)} pictures")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Index) -> Tensor:
        return self.images[index]

    def originals(self, renderer: Renderer) -> Originals:
        def opened(row: int) -> Image.Image:
            if row in self.kept:
                return self.kept[row]()
            is_ink = isinstance(picture := self[row], Tensor) and picture.ndim == 3
            return renderer.picture(picture) if is_ink else as_image(picture)

        return Originals([partial(opened, row) for row in range(len(self))], self.names, self.skipped)

    def comparable(self) -> ImageSet:
        """Return those that can be compared with the renderer's, and warn of what stands in the way."""
        if self.unlike:
            warnings.warn(f"the renderer cannot resemble the pictures: {self.unlike}", stacklevel=4)
        if not self.cut_off or not isinstance(self.images, Packed):
            return self
        named = ", ".join(self.names[row] if self.names else str(row) for row in sorted(self.cut_off)[:10])
        fault = "{:,} of the {:,} pictures do not fit the canvas of {}x{} pixels".format(
            len(self.cut_off), len(self), *self.images.shape[:0:-1]
        )
        if not (rows := [row for row in range(len(self)) if row not in self.cut_off]):
            raise DataError(f"{fault}: {named}")
        warnings.warn(f"{fault}, and are left out: {named}", stacklevel=4)
        images = Packed([self.images.blobs[row] for row in rows], self.images.shape)
        sources, names = (part and tuple(part[row] for row in rows) for part in (self.sources, self.names))
        return replace(self, images=images, sources=sources, names=names, kept={}, cut_off=frozenset())


class Images(Protocol):
    """Pictures by index, each a PIL image, an array, or a tensor like one of the renderer's."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Picture: ...


def as_image_set(real: Images, renderer: Renderer, grammar: Grammar) -> ImageSet:
    """Check tensors of ink against the renderer's pictures, and pass any others through its framing."""
    _refuse_path(real)
    if len(real) == 0:
        raise DataError("there are no real pictures to learn from")
    given = real if isinstance(real, ImageSet) else ImageSet(cast(Tensor, real))
    if given.framed_for and renderer.settings and given.framed_for != renderer.settings:
        raise DataError(
            f"the pictures were loaded for {given.framed_for}, but this renderer has {renderer.settings}; "
            "use the one that loaded them, and a new one for each set of pictures"
        )
    if not isinstance(given.images, Tensor | Packed) and isinstance(given[0], Tensor):
        for row in range(len(given)):
            check_images(given[row][None], renderer)
        given = replace(given, images=torch.stack([given[row] for row in range(len(given))]))
    if isinstance(given.images, Tensor | Packed):
        check_images(given[:1], renderer)
        if given.framed_for is not None or not _have_background(given, renderer, grammar):
            return given
    originals = Originals([partial(_picture, given.images, row) for row in range(len(given))])
    frame = renderer.framing(originals[row] for row in spread(len(given), SURVEYED))
    blobs, kept, cut_off = [], {}, set()
    for row, opener in enumerate(originals.openers):
        try:
            framed = frame(opener())
        except DataError as error:
            raise DataError(f"real picture {row} is {error}") from None
        blobs.append(pack(framed.ink))
        if not framed.is_exact:
            kept[row] = opener
        if framed.is_cut_off:
            cut_off.add(row)
    return replace(
        given,
        images=Packed(blobs, renderer.shape),
        framed_for=renderer.settings,
        kept=kept,
        cut_off=frozenset(cut_off),
        unlike=framed.unlike,
    )


def as_originals(real: Images, renderer: Renderer) -> Originals:
    """Take tensors for the renderer's ink, and any other pictures as they are."""
    _refuse_path(real)
    if isinstance(real, Originals):
        return real
    return (real if isinstance(real, ImageSet) else ImageSet(cast(Tensor, real))).originals(renderer)


def _picture(images: Images, row: int) -> Image.Image:
    return as_image(images[row])


def _have_background(real: ImageSet, renderer: Renderer, grammar: Grammar) -> bool:
    """Whether these tensors are pictures as people see them, on white for one, and not yet ink on 0."""
    sample = real[spread(len(real), SURVEYED)]
    return sample.shape[1] in (1, 3) and on_paper(sample) < 0.1 and leaves_paper(renderer, grammar)


def _refuse_path(real: object) -> None:
    if isinstance(real, str | Path):
        raise DataError(f"pictures are needed, and not the path {real}; pass st.load_images(path, renderer)")


def spread(count: int, most: int) -> list[int]:
    """Return up to `most` indices below `count`, evenly spaced."""
    return [row * count // min(count, most) for row in range(min(count, most))]
