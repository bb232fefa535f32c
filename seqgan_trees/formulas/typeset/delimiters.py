"""Brackets that grow with what they enclose."""

from seqgan_trees.formulas.fonts import NO_GLYPH, SIZES
from seqgan_trees.formulas.typeset.boxes import (
    Box,
    Page,
    append,
    blank,
    glyph_box,
    on_axis,
    parameters,
    place,
    resized,
)
from seqgan_trees.formulas.typeset.instructions import NO_DELIMITER
from seqgan_trees.formulas.typeset.styles import face_of, glyph_of
from seqgan_trees.runtime.jit import Record, compiled

NULL_DELIMITER_SPACE = 78643
DELIMITER_FACTOR = 901
DELIMITER_SHORTFALL = 5 * 65536


@compiled
def fence_size(page: Page, height: int, depth: int, style: int) -> int:
    """Rule 19: the size of \\left, \\middle and \\right."""
    axis = parameters(page, style).axis
    reach = max(height - axis, depth + axis)
    return int(max(reach // 500 * DELIMITER_FACTOR, 2 * reach - DELIMITER_SHORTFALL))


@compiled
def enclose(page: Page, body: Box, left: int, right: int, size: int, style: int) -> Box:
    row = append(page, delimited(page, blank(0, 0, 0), left, size, style), body, 0)
    return delimited(page, row, right, size, style)


@compiled
def delimited(page: Page, row: Box, code: int, size: int, style: int) -> Box:
    """Add a delimiter at the right of `row`."""
    return append(page, row, on_axis(page, delimiter(page, code, size, style), style), 0)


@compiled
def delimiter(page: Page, code: int, size: int, style: int) -> Box:
    """The first variant that is at least `size` tall, or else the tallest."""
    if code == NO_DELIMITER:
        return blank(0, 0, 0)
    best, best_size, face = NO_GLYPH, 0, face_of(style)
    for variant in (code >> 12, code & 0xFFF):
        for sizes_up in range(face % SIZES + 1 if variant else 0):
            glyph = glyph_of(variant, face - sizes_up)
            while glyph != NO_GLYPH and page.tables.glyphs[glyph].exists:
                metrics = page.tables.glyphs[glyph]
                if metrics.repeat != NO_GLYPH:
                    return _extended(page, metrics, size)
                if _size(page, glyph) > best_size:
                    best, best_size = glyph, _size(page, glyph)
                    if best_size >= size:
                        return glyph_box(page, best)
                glyph = metrics.larger
    return blank(NULL_DELIMITER_SPACE, 0, 0) if best == NO_GLYPH else glyph_box(page, best)


@compiled
def _extended(page: Page, recipe: Record, size: int) -> Box:
    """Stack a delimiter's pieces. Its baseline is that of the top one."""
    lower_repeat = NO_GLYPH if recipe.middle == NO_GLYPH else recipe.repeat
    step = _size(page, recipe.repeat) + _size(page, lower_repeat)
    fixed = _size(page, recipe.top) + _size(page, recipe.middle) + _size(page, recipe.bottom)
    repeats = max(0, -((fixed - size) // step))
    stack, width = blank(0, 0, 0), 0
    for glyph, count in (
        (recipe.top, 1),
        (recipe.repeat, repeats),
        (recipe.middle, 1),
        (lower_repeat, repeats),
        (recipe.bottom, 1),
    ):
        if glyph == NO_GLYPH or count == 0:
            continue
        piece = glyph_box(page, glyph)
        page.marks[piece.first].count = count
        if width == 0:
            stack = blank(0, piece.height, -piece.height)
        stack = place(page, stack, piece, 0, piece.depth - stack.depth - count * _size(page, glyph))
        width = page.tables.glyphs[recipe.repeat].width + page.tables.glyphs[recipe.repeat].italic
    return resized(stack, width, stack.height, stack.depth)


@compiled
def _size(page: Page, glyph: int) -> int:
    if glyph == NO_GLYPH:
        return 0
    return int(page.tables.glyphs[glyph].height + page.tables.glyphs[glyph].depth)
