"""TeX's eight styles, each also in bold, and how one leads to another."""

from enum import IntEnum, auto

import numpy as np

from seqgan_trees.formulas.fonts import CODES, FAMILIES, SIZES
from seqgan_trees.runtime.jit import compiled

# A style is one of these four, plus either flag.
DISPLAY, TEXT, SCRIPT, SCRIPTSCRIPT = 0, 2, 4, 6
CRAMPED, BOLD = 1, 8


class Change(IntEnum):
    NONE = 0
    CRAMP = auto()
    UNCRAMP = auto()
    EMBOLDEN = auto()
    UNBOLDEN = auto()
    SUPERSCRIPT = auto()
    SUBSCRIPT = auto()
    NUMERATOR = auto()
    DENOMINATOR = auto()
    TO_DISPLAY = auto()
    TO_TEXT = auto()
    TO_SCRIPT = auto()
    TO_SCRIPTSCRIPT = auto()


def _successors(style: int) -> list[int]:
    level, flags, weight = style & SCRIPTSCRIPT, style & (CRAMPED | BOLD), style & BOLD
    in_script = (SCRIPT if level < SCRIPT else SCRIPTSCRIPT) | flags
    in_fraction = min(level + 2, SCRIPTSCRIPT) | flags
    successors = {
        Change.NONE: style,
        Change.CRAMP: style | CRAMPED,
        Change.UNCRAMP: level | weight,
        Change.EMBOLDEN: level | BOLD,
        Change.UNBOLDEN: level,
        Change.SUPERSCRIPT: in_script,
        Change.SUBSCRIPT: in_script | CRAMPED,
        Change.NUMERATOR: in_fraction,
        Change.DENOMINATOR: in_fraction | CRAMPED,
        Change.TO_DISPLAY: DISPLAY | weight,
        Change.TO_TEXT: TEXT | weight,
        Change.TO_SCRIPT: SCRIPT | weight,
        Change.TO_SCRIPTSCRIPT: SCRIPTSCRIPT | weight,
    }
    return [successors[change] for change in Change]


SUCCESSORS = np.array([_successors(style) for style in range(2 * BOLD)])  # (style, change)


@compiled
def is_display(style: int) -> bool:
    return style & SCRIPTSCRIPT == DISPLAY


@compiled
def is_script(style: int) -> bool:
    return style & SCRIPTSCRIPT >= SCRIPT


@compiled
def face_of(style: int) -> int:
    size = max((style & SCRIPTSCRIPT) // 2 - 1, 0)
    return size + SIZES if style & BOLD else size


@compiled
def glyph_of(code: int, face: int) -> int:
    """Look up a TeX code, whose last three hexadecimal digits are a family and a character."""
    return (face * FAMILIES + (code >> 8 & 15)) * CODES + (code & 127)
