"""The instructions that templates compile to. They run on a stack of atoms, operands first."""

from enum import IntEnum, auto
from typing import NamedTuple

from seqgan_trees.formulas.fonts import integer_fields


class Op(IntEnum):
    """What to do, with the meaning of the operands `a` and `b`."""

    OPERAND = 0  # run the tree's operand a, in brackets if its precedence is below b
    TEXT_OPERAND = auto()  # run it as text
    CHARACTER = auto()  # push the math code a; with b, leave off its italic correction
    BEGIN = auto()  # open a group, with the style change a
    END = auto()  # lay the group out as one atom of kind a, or CLASSIFIED; b may be PRIME or BRACES
    STYLE = auto()  # apply the style change a
    FAMILY = auto()  # set letters and digits in family a, or in their own for -1
    LIMITS = auto()  # place the last operator's scripts as a says
    CLASSIFY = auto()  # tell the group around this one whether its atoms pass for a relation or an operation
    IF = auto()  # skip b instructions, of which the last is a SKIP, unless the Condition a holds
    SKIP = auto()  # skip b instructions
    CLOSER = auto()  # nothing, but see Condition.BEFORE_CLOSER
    OPEN = auto()  # start the kind a: a SEGMENT after \left, or a TABLE b, whose columns follow as text
    FENCE = auto()  # put the segments of this group between the delimiter codes a and b
    FIRST_ROW = auto()
    RULE = auto()  # above this row
    # These close the open segment or cell.
    MIDDLE = auto()  # before the delimiter code a
    NEXT_CELL = auto()
    NEXT_ROW = auto()  # with a scaled points more between the two
    END_TABLE = auto()
    # These push a space. In text, b says that a typed space after it is dropped.
    SPACE = auto()  # of a scaled points
    MU_SPACE = auto()  # of a / POINT mu
    EM_SPACE = auto()  # of a / POINT em
    WORD_SPACE = auto()  # with a, a typed one
    STRUT = auto()  # an empty box of size a, centred on the axis
    UNDERSCORE = auto()  # a rule of a / POINT em
    # These push an atom at least as wide as the top one.
    ARROW = auto()  # with the heads a, after the style change b
    BRACE = auto()  # with a, one that goes underneath
    # The rest replace the top atom, or from FRACTION on the top two, by an ordinary atom.
    ACCENT = auto()  # with the math code a, or over a wide base b
    RADICAL = auto()
    OVERLINE = auto()
    UNDERLINE = auto()
    FRAME = auto()
    RAISE = auto()  # by a scaled points and b / POINT mu
    PAD = auto()  # with a more height and b more depth; it alone keeps its kind
    RESIZE = auto()  # keeping only the parts a
    FRACTION = auto()
    ATOP = auto()  # a fraction without its rule, between the delimiter codes a and b
    ROOT = auto()
    OVER = auto()  # the top atom over the other, with the gap a
    UNDER = auto()
    OVERLAY = auto()


class Condition(IntEnum):
    IN_DISPLAY = 0
    IN_SCRIPT = auto()
    AFTER_NEGATIVE_SPACE = auto()
    BEFORE_LIMITS = auto()
    BEFORE_CLOSER = auto()  # or before the end of the formula, where amsmath puts a thin space after \cdots


class Table(IntEnum):
    ARRAY = 0
    CASES = auto()
    ALIGNED = auto()
    GATHERED = auto()
    SMALL = auto()
    SUBARRAY = auto()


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
    PART = auto()  # a finished cell, or what stands before a \middle
    # The rest mark where something open starts. They keep the style and family outside, a cell its own.
    GROUP = auto()
    SEGMENT = auto()
    TABLE = auto()
    CELL = auto()


class Instruction(NamedTuple):
    op: int
    a: int = 0
    b: int = 0


Program = list[Instruction]
INSTRUCTION = integer_fields("op a b")

POINT = 65536
CLASSIFIED = -1  # in place of a kind: the one that CLASSIFY found
LEFT_HEAD, RIGHT_HEAD = 1, 2
LIMITS_IN_DISPLAY, LIMITS_ALWAYS, LIMITS_NEVER = range(3)
PRIME, BRACES = 1, 2  # a group that a following superscript joins, and one that is nobody's argument
KEEP_INK, KEEP_WIDTH, KEEP_HEIGHT, KEEP_DEPTH = 1, 2, 4, 8
OWN_FAMILY = -1
VARIABLE_FAMILY = 7  # in place of a math code's kind: an ordinary atom that follows \mathbf and the like
NULL_DELIMITER, NO_DELIMITER = 0, -1  # the first leaves a little space
