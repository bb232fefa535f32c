"""Between pictures as people make them and ink as the library takes it, where the background is 0."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageOps
from torch import Tensor

from seqgan_trees.errors import DataError
from seqgan_trees.jit import Array

Picture = Image.Image | Array | Tensor


def as_image(picture: Picture) -> Image.Image:
    """Take an array as (height, width) or with channels last: bool, 0 to 255, or floats from 0 to 1."""
    if isinstance(picture, Image.Image):
        if picture.mode[0] not in "IF":
            return picture
        if picture.mode.startswith("I;"):
            raise DataError("it has 16 bits a pixel; save it with 8")
    pixels = np.asarray(picture)
    if (
        pixels.ndim == 3
        and pixels.shape[0] in (1, 3)
        and (isinstance(picture, Tensor) or pixels.shape[2] > 4)
    ):
        pixels = pixels.transpose(1, 2, 0)
    if (
        pixels.dtype.kind not in "biuf"
        or not pixels.size
        or pixels.shape[2:] > (4,)
        or pixels.ndim not in (2, 3)
    ):
        raise DataError(
            "a picture is a PIL image, or an array of (height, width) or (height, width, channels), "
            f"not {type(picture).__name__} of shape {pixels.shape}"
        )
    if pixels.dtype != np.uint8:
        most = 255 if pixels.dtype.kind in "iu" else 1
        if not -0.001 <= pixels.min() <= pixels.max() <= most + 0.001:
            raise DataError(
                f"pixels of {pixels.dtype} must lie from 0 to {most}, not {pixels.min()} to {pixels.max()}"
                + "; turn levels up to 255 into uint8" * (most == 1)
            )
        pixels = (pixels * (255 / most)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


@dataclass(frozen=True)
class Paper:
    """A background's colour, as one level of grey or as three of red, green and blue.

    Light paper is inverted, and what is then left of its colour trades places with black. So nothing is lost.
    """

    colour: tuple[int, ...]

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        """Take the commonest colour at the edge. Where that is transparent, contrast with the ink."""
        rgba = np.asarray(image.convert("RGBA"))
        edge = np.concatenate([rgba[0], rgba[-1], rgba[:, 0], rgba[:, -1]])
        colours, counts = np.unique(edge, axis=0, return_counts=True)
        *colour, alpha = colours[counts.argmax()].tolist()
        if alpha < 255:
            is_light = (rgba[..., :3].mean(2) * rgba[..., 3]).sum() > 200.0 * rgba[..., 3].sum()
            colour = [0 if is_light else 255] * 3
        return cls(tuple(colour[:1] if image.mode in ("1", "L", "LA") else colour))

    def ink(self, image: Image.Image) -> Array:
        """Return (channels, height, width) uint8."""
        mode = "L" if len(self.colour) == 1 else "RGB"
        if image.has_transparency_data:
            sheet = Image.new(mode, image.size, self.colour).convert("RGBA")
            image = Image.alpha_composite(sheet, image.convert("RGBA"))
        pixels = np.atleast_3d(np.asarray(image.convert(mode))) ^ self._inversion
        return np.ascontiguousarray(self._traded(pixels).transpose(2, 0, 1))

    def picture(self, ink: Array) -> Image.Image:
        """The way back from `ink`."""
        return as_image(self._traded(ink.transpose(1, 2, 0)) ^ self._inversion)

    @property
    def _inversion(self) -> int:
        return 255 * (sum(self.colour) > 127 * len(self.colour))

    def _traded(self, pixels: Array) -> Array:
        tint = [level ^ self._inversion for level in self.colour]
        if not any(tint):
            return pixels
        colour = np.array(tint, np.uint8)
        traded: Array = pixels ^ colour * ((pixels == colour).all(2) | ~pixels.any(2))[..., None]
        return traded


def middle_ink(image: Image.Image, shape: tuple[int, int, int]) -> Array:
    """Cut `shape` out of the middle of a picture on white or transparent paper. A small one is padded."""
    channels, height, width = shape
    left, top = (image.width - width) // 2, (image.height - height) // 2
    box = max(left, 0), max(top, 0), min(left + width, image.width), min(top + height, image.height)
    if channels == 1:
        grey, alpha = image.crop(box).convert("LA").split()
        is_opaque = alpha.getextrema()[0] == 255
        ink = ImageOps.invert(grey) if is_opaque else alpha
        if is_opaque and ink.histogram()[0] < ink.width * ink.height / 10:
            raise DataError("it has no white or transparent background")
    elif channels == 3:
        middle = image.crop(box).convert("RGBA")
        ink = as_image(Paper.of(middle).ink(middle).transpose(1, 2, 0))
    else:
        raise DataError(f"pictures have 1 or 3 channels, but the renderer draws {channels}")
    left, top = min(left, 0), min(top, 0)
    return np.atleast_3d(np.asarray(ink.crop((left, top, left + width, top + height)))).transpose(2, 0, 1)
