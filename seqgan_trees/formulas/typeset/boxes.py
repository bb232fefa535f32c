"""Boxes of glyphs and rules, and the one way to put them together."""

from typing import NamedTuple

from seqgan_trees.formulas.fonts import NO_GLYPH, Tables, integer_fields
from seqgan_trees.formulas.typeset.styles import face_of
from seqgan_trees.runtime.jit import Array, Record, compiled

# A glyph, or with NO_GLYPH a rule. (x, y) is its origin or lower left corner. A glyph's `count` copies are
# stacked upwards, or with a `width` stand that far apart in a row.
MARK = integer_fields("glyph x y count width height next")
MARKS_PER_INSTRUCTION = 10  # the most: a fence of two braces, in five pieces each
NO_MARK = -1
SPARE_MARKS = 20_000  # for the vertical rules of tables
THIN_RULE = 26214  # 0.4 pt

PROGRESS = integer_fields("marks fault")
# Faults
DOUBLE_SCRIPT, MISPLACED_LIMITS, TOO_LONG, MISPLACED_SEPARATOR, EXTRA_CELL, UNKNOWN_COLUMN = range(1, 7)


class Page(NamedTuple):
    """The fonts, and room for one formula's marks."""

    tables: Tables
    marks: Array  # MARK
    progress: Record  # PROGRESS


class Box(NamedTuple):
    """A linked list of marks, in the order in which TeX would ship them. A box can be placed only once."""

    first: int
    last: int
    width: int
    height: int
    depth: int


@compiled
def blank(width: int, height: int, depth: int) -> Box:
    return Box(NO_MARK, NO_MARK, width, height, depth)


@compiled
def resized(box: Box, width: int, height: int, depth: int) -> Box:
    return Box(box.first, box.last, width, height, depth)


@compiled
def widened(box: Box, extra: int) -> Box:
    return resized(box, box.width + extra, box.height, box.depth)


@compiled
def place(page: Page, onto: Box, box: Box, x: int, y: int) -> Box:
    """Add `box` with its origin at (x, y), growing `onto` to hold it."""
    at = box.first if x or y else NO_MARK
    while at != NO_MARK:
        mark = page.marks[at]
        mark.x += x
        mark.y += y
        at = mark.next
    if onto.last != NO_MARK:
        page.marks[onto.last].next = box.first
    return Box(
        box.first if onto.first == NO_MARK else onto.first,
        onto.last if box.last == NO_MARK else box.last,
        max(onto.width, x + box.width),
        max(onto.height, box.height + y),
        max(onto.depth, box.depth - y),
    )


@compiled
def append(page: Page, row: Box, box: Box, y: int) -> Box:
    """Add `box` at the right of `row`, raised by `y`. Widths may be negative."""
    joined = place(page, row, box, row.width, y)
    return resized(joined, row.width + box.width, joined.height, joined.depth)


@compiled
def glyph_box(page: Page, glyph: int) -> Box:
    """A glyph with its italic correction."""
    at, metrics = _new_mark(page, glyph), page.tables.glyphs[glyph]
    return Box(at, at, metrics.width + metrics.italic, metrics.height, metrics.depth)


@compiled
def rule_box(page: Page, width: int, thickness: int) -> Box:
    at = _new_mark(page, NO_GLYPH)
    page.marks[at].width, page.marks[at].height = width, thickness
    return Box(at, at, width, thickness, 0)


@compiled
def parameters(page: Page, style: int) -> Record:
    return page.tables.faces[face_of(style)]


@compiled
def mu(page: Page, style: int) -> int:
    return int(parameters(page, style).quad // 18)


@compiled
def half(length: int) -> int:
    return (length + 1) // 2


@compiled
def on_axis(page: Page, box: Box, style: int) -> Box:
    """Centre a box vertically on the height of a minus sign."""
    y = parameters(page, style).axis - half(box.height - box.depth)
    return append(page, blank(0, 0, 0), box, y)


@compiled
def has_spare_marks(page: Page) -> bool:
    return bool(page.progress.marks < SPARE_MARKS)


@compiled
def _new_mark(page: Page, glyph: int) -> int:
    at: int = page.progress.marks
    page.progress.marks = at + 1
    mark = page.marks[at]
    mark.glyph, mark.x, mark.y, mark.count, mark.width, mark.next = glyph, 0, 0, 1, 0, NO_MARK
    return at
