"""The instructions that templates compile to. They run on a stack of atoms, operands first."""

from enum import IntEnum, auto
from typing import NamedTuple

from seqgan_trees.formulas.fonts import integer_fields


class Op(IntEnum):
    """What to do, with the meaning of the operands `a` and `b`."""

    OPERAND = 0  # run the tree's operand a, in brackets if its precedence is below b
    CHARACTER = auto()  # push the math code a; with b, leave off its italic correction
    BEGIN = auto()  # open a group, with the style change a
    END = auto()  # lay the group out as one atom of kind a; b may be PRIME or BRACES
    STYLE = auto()  # apply the style change a
    FAMILY = auto()  # set letters and digits in family a, or in their own for -1
    LIMITS = auto()  # place the last operator's scripts as a says
    MU_SPACE = auto()  # push a mu of space; with b, not in scripts
    SPACE = auto()  # push a scaled points of space
    WORD_SPACE = auto()
    DOTS_SPACE = auto()  # push a thin space if a CLOSER or the formula's end comes next
    CLOSER = auto()
    STRUT = auto()  # push an empty box of size a, centred on the axis
    # The rest replace the top atom, or from FRACTION on the top two, by an ordinary atom.
    ACCENT = auto()  # with the math code a, or over a wide base b
    RADICAL = auto()
    OVERLINE = auto()
    UNDERLINE = auto()
    FENCE = auto()  # between the delimiter codes a and b
    RESIZE = auto()  # keeping only the parts a
    FRACTION = auto()
    BINOMIAL = auto()
    ROOT = auto()


class Kind(IntEnum):
    """TeX's eight kinds of atom, numbered as in a math code, and the stack's other entries."""

    ORD = 0
    OP = auto()
    BIN = auto()
    REL = auto()
    OPEN = auto()
    CLOSE = auto()
    PUNCT = auto()
    INNER = auto()
    SPACE = auto()
    SUPERSCRIPT = auto()  # of the atom before
    SUBSCRIPT = auto()
    GROUP = auto()  # where an open group starts; it remembers the style and family outside


class Instruction(NamedTuple):
    op: int
    a: int = 0
    b: int = 0


INSTRUCTION = integer_fields("op a b")

LIMITS_IN_DISPLAY, LIMITS_ALWAYS, LIMITS_NEVER = range(3)
PRIME, BRACES = 1, 2  # a group that a following superscript joins, and one that is nobody's argument
KEEP_INK, KEEP_WIDTH, KEEP_HEIGHT = 1, 2, 4
OWN_FAMILY = -1
VARIABLE_FAMILY = 7  # in place of a math code's kind: an ordinary atom that follows \mathbf and the like
NULL_DELIMITER, NO_DELIMITER = 0, -1  # the first leaves a little space
