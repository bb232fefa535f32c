"""Everything that the typesetter knows from TeX and Ghostscript, and the file that holds it."""

import json
import math
import zipfile
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.runtime.jit import Array

BUNDLED = {dpi: Path(__file__).parent / "typeset" / f"fonts-{dpi}dpi.npz" for dpi in (90, 270)}

# Families 0 to 5 are LaTeX's own: roman, italic, symbols, extensions and the two of the AMS.
# The last two, small capitals and slanted, serve text alone.
FURTHER_ALPHABETS = {
    f"math{name}": family
    for family, name in enumerate(("bf", "sf", "it", "tt", "frak", "scr", "sc", "sl"), 6)
}
ALPHABETS = {"mathrm": 0, "mathnormal": 1, "mathcal": 2, "mathbb": 5, **FURTHER_ALPHABETS}
FAMILIES = 6 + len(FURTHER_ALPHABETS)
SIZES = 3  # text, script and scriptscript
# A face is a size in normal weight, or after those in bold.
CODES = 128  # a font is `face * FAMILIES + family`, and a glyph is `font * CODES + code`
NO_GLYPH = -1


def integer_fields(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()], align=True)


BITMAP = "ink left above rows columns"  # where a glyph's bitmap starts in `ink`, and its place in pixels
GLYPH = integer_fields(
    "exists width height depth italic skew "
    "larger top middle bottom repeat "  # glyphs: the next size up, or the pieces of an extensible one
    + BITMAP
)
FONT = integer_fields("size space x_height quad extra_space")
FACE = integer_fields(
    "x_height quad extra_space num1 num2 num3 denom1 denom2 sup1 sup2 sup3 sub1 sub2 sup_drop sub_drop "
    "delim1 delim2 axis "  # so far the parameters 5 to 22 of the symbols' font
    "rule big_op1 big_op2 big_op3 big_op4 big_op5"  # 8 to 13 of the extensions' font
)


class Tables(NamedTuple):
    glyphs: Array  # (glyphs,) GLYPH
    fonts: Array  # (fonts,) FONT
    faces: Array  # (2 * SIZES,) FACE
    kerns: Array  # (glyphs, CODES): the kern before the code that follows
    ligatures: Array  # (glyphs, CODES): the code that replaces the pair, or 0
    ink: Array  # (pixels,) uint8: all bitmaps, row by row


@dataclass(frozen=True)
class Fonts:
    """Metrics, a glyph atlas for one resolution, and TeX's codes for characters and commands."""

    dpi: int
    tables: Tables
    math_codes: dict[str, int]
    delimiter_codes: dict[str, int]
    accent_codes: dict[str, int]
    families: int = FAMILIES
    """How many have bitmaps. A file from an earlier version has fewer."""

    def with_rows_at(self, dpi: float) -> Tables:
        """Return tables whose glyphs have this vertical resolution, by averaging their rows."""
        if dpi != self.dpi and dpi not in self._coarser:
            glyphs, parts, start, step = self.tables.glyphs.copy(), [], 0, self.dpi / dpi
            for index in glyphs["rows"].nonzero()[0]:
                glyph = glyphs[index]
                bitmap = self.bitmap(glyph)
                above = math.ceil(glyph["above"] / step)
                edges = (
                    np.arange(-above, math.ceil((len(bitmap) - glyph["above"]) / step) + 1) * step
                    + glyph["above"]
                )
                covered = np.diff((edges[:, None] - np.arange(len(bitmap))).clip(0, 1), axis=0)
                parts.append((covered @ bitmap / step).round().astype(np.uint8).ravel())
                glyph["ink"], glyph["above"], glyph["rows"] = start, above, len(covered)
                start += len(parts[-1])
            self._coarser[dpi] = self.tables._replace(glyphs=glyphs, ink=np.concatenate(parts))
        return self._coarser.get(dpi, self.tables)

    def bitmap(self, glyph: Array) -> Array:
        shape = glyph["rows"], glyph["columns"]
        return self.tables.ink[glyph["ink"] :][: shape[0] * shape[1]].reshape(shape)

    @cached_property
    def _coarser(self) -> dict[float, Tables]:
        return {}

    def save(self, path: Path) -> None:
        header = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "tables"}
        with path.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header, sort_keys=True), **self.tables._asdict())

    @classmethod
    def load(cls, path: Path) -> Fonts:
        try:
            with np.load(path) as arrays:
                tables = Tables(*(arrays[name] for name in Tables._fields))
                fonts = cls(tables=tables, **json.loads(arrays["header"].item()))
            return fonts if len(tables.fonts) == len(tables.faces) * FAMILIES else _upgraded(fonts)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise RenderError(f"{path} is not a file made by `seqgan-trees build-fonts`: {error}") from None


@cache
def bundled(dpi: int) -> Fonts:
    return Fonts.load(BUNDLED[dpi])


def _upgraded(old: Fonts) -> Fonts:
    """Give the bitmaps of a file with fewer families today's metrics and codes, which know no resolution."""
    new, bitmap = bundled(90), BITMAP.split()
    drawn = old.tables.glyphs.reshape(2 * SIZES, -1, CODES)
    glyphs = new.tables.glyphs.reshape(2 * SIZES, FAMILIES, CODES).copy()
    glyphs[bitmap] = 0
    glyphs[bitmap][:, : drawn.shape[1]] = drawn[bitmap]
    tables = new.tables._replace(glyphs=glyphs.ravel(), ink=old.tables.ink)
    return replace(new, dpi=old.dpi, tables=tables, families=drawn.shape[1])
