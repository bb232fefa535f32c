"""Between pictures as people make them and ink as the library takes it, where the background is 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image
from torch import Tensor

from seqgan_trees.errors import DataError
from seqgan_trees.runtime.jit import Array

Picture = Image.Image | Array | Tensor
OTHER_MODES = {"La": "LA", "PA": "RGBA", "RGBa": "RGBA"}


def as_image(picture: Picture) -> Image.Image:
    """Take an array as (height, width) or with channels last: bool, 0 to 255, or floats from 0 to 1."""
    if isinstance(picture, Image.Image) and (image := _in_usual_mode(picture)):
        return image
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


def _in_usual_mode(image: Image.Image) -> Image.Image | None:
    """Return 8-bit grey, palette or RGB, perhaps with alpha, or `None` for plain integers and floats."""
    clear = image.info.get("transparency")
    if image.mode.startswith("I;") or (image.mode == "I" and np.asarray(image).max() > 255):
        grey = (pixels := np.asarray(image)).clip(0, 65535) >> 8
        levels = grey if clear is None else np.dstack([grey, 255 * (pixels != clear)])
        return Image.fromarray(levels.astype(np.uint8))
    if (
        isinstance(clear, tuple) and max(clear) > 255
    ):  # Pillow brings 16-bit colours down to 8, but not this one
        image = image.copy()
        image.info["transparency"] = tuple(level >> 8 for level in clear)
    if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        return image
    return None if image.mode in "IF" else image.convert(OTHER_MODES.get(image.mode, "RGB"))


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
        pixels = np.frombuffer((image if image.mode == mode else image.convert(mode)).tobytes(), np.uint8)
        return self.ink_of(pixels.reshape(image.height, image.width, -1).transpose(2, 0, 1))

    def ink_of(self, pixels: Array) -> Array:
        """Take and return (channels, height, width) uint8."""
        return self._traded(np.bitwise_xor(pixels, self._inversion, order="C"))

    def picture(self, ink: Array) -> Image.Image:
        """The way back from `ink`."""
        return as_image((self._traded(ink) ^ self._inversion).transpose(1, 2, 0))

    @cached_property
    def _inversion(self) -> int:
        return 255 * (sum(self.colour) > 127 * len(self.colour))

    def _traded(self, ink: Array) -> Array:
        if not any(tint := [level ^ self._inversion for level in self.colour]):
            return ink
        colour = np.array(tint, np.uint8)[:, None, None]
        traded: Array = ink ^ colour * ((ink == colour).all(0) | ~ink.any(0))
        return traded
