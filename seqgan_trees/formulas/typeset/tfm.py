"""TeX's font metric files."""

from typing import NamedTuple

import numpy as np

from seqgan_trees.formulas.fonts import CODES, GLYPH, NO_GLYPH
from seqgan_trees.runtime.jit import Array

HAS_KERNS, HAS_LARGER, IS_EXTENSIBLE = 1, 2, 3
PIECES = ("top", "middle", "bottom", "repeat")


class Metrics(NamedTuple):
    glyphs: Array  # (CODES,) GLYPH, without bitmaps
    kerns: Array  # (CODES, CODES)
    ligatures: Array  # (CODES, CODES)
    parameters: Array  # \fontdimen n at index n - 1


def read_tfm(data: bytes, size: int, first_glyph: int) -> Metrics:
    """Read a font at `size`, numbering the glyphs that its glyphs refer to from `first_glyph`."""
    _, header, first, last, *counts = np.frombuffer(data, ">u2", 12).tolist()
    bounds = np.cumsum([header, last - first + 1, *counts])
    lengths = np.split(np.frombuffer(data, ">i4", offset=24).astype(np.int64) * size >> 20, bounds)
    quartets = np.split(np.frombuffer(data, np.uint8, offset=24).reshape(-1, 4), bounds)
    _, _, widths, heights, depths, italics, _, kern_widths, _, parameters, _ = lengths
    infos, steps, recipes = (quartets[index].tolist() for index in (1, 6, 8))

    glyphs = np.zeros(CODES, GLYPH)
    for link in ("larger", *PIECES):
        glyphs[link] = NO_GLYPH
    kerns, ligatures = np.zeros((CODES, CODES), np.int32), np.zeros((CODES, CODES), np.uint8)
    for code, (width, height_depth, italic_tag, remainder) in zip(range(first, CODES), infos, strict=False):
        glyph, tag = glyphs[code], italic_tag & 3
        glyph["exists"], glyph["width"], glyph["italic"] = width > 0, widths[width], italics[italic_tag >> 2]
        glyph["height"], glyph["depth"] = heights[height_depth >> 4], depths[height_depth & 15]
        if tag == HAS_LARGER:
            glyph["larger"] = first_glyph + remainder
        elif tag == IS_EXTENSIBLE:
            for piece, piece_code in zip(PIECES, recipes[remainder], strict=True):
                if piece_code or piece == "repeat":
                    glyph[piece] = first_glyph + piece_code
        elif tag == HAS_KERNS:
            # Backwards, since the first step that names a follower is the one that counts.
            for _, follower, operation, operand in reversed(_steps_from(steps, remainder)):
                if operation >= 128:
                    kerns[code, follower] = kern_widths[256 * (operation - 128) + operand]
                else:
                    ligatures[code, follower] = operand
    return Metrics(glyphs, kerns, ligatures, parameters)


def _steps_from(steps: list[list[int]], at: int) -> list[list[int]]:
    """Follow one character's ligature and kern program."""
    program = [steps[at]]
    while (skip := steps[at][0]) < 128:
        at += skip + 1
        program.append(steps[at])
    return program
