"""Arrows and braces that grow sideways, piles of two boxes, and frames."""

from seqgan_trees.formulas.typeset.boxes import (
    THIN_RULE,
    Box,
    Page,
    append,
    blank,
    glyph_box,
    half,
    mu,
    place,
    resized,
    rule_box,
    widened,
)
from seqgan_trees.formulas.typeset.instructions import LEFT_HEAD, POINT, RIGHT_HEAD
from seqgan_trees.formulas.typeset.styles import SUCCESSORS, Change, face_of, glyph_of
from seqgan_trees.runtime.jit import compiled

MINUS, LEFT_ARROW, RIGHT_ARROW = 0x200, 0x220, 0x221
OVERBRACE, UNDERBRACE = (0x37A, 0x37D, 0x37C, 0x37B), (0x37C, 0x37B, 0x37A, 0x37D)  # tips, from left to right
LEADERS_TOLERANCE = 10  # what TeX adds to the room for leaders, against rounding
FRAME_GAP = 3 * POINT


@compiled
def arrow(page: Page, heads: int, width: int, style: int) -> Box:
    """amsmath's \\arrowfill@: two ends, and between them as many minus signs as fit."""
    unit, face = mu(page, style), face_of(style)
    left = _arrow_end(page, LEFT_ARROW if heads & LEFT_HEAD else MINUS, face)
    right = _arrow_end(page, RIGHT_ARROW if heads & RIGHT_HEAD else MINUS, face)
    room = max(0, width - (left.width + right.width - 14 * unit))
    shaft = _arrow_end(page, MINUS, face)
    step = shaft.width - 4 * unit
    count, rest = divmod(room + LEADERS_TOLERANCE, step)
    page.marks[shaft.first].count, page.marks[shaft.first].width = count, step
    shaft = resized(place(page, blank(0, 0, 0), shaft, rest // 2 - 2 * unit, 0), room, 0, 0)
    row = append(page, widened(append(page, blank(0, 0, 0), left, 0), -7 * unit), shaft, 0)
    return append(page, widened(row, -7 * unit), right, 0)


@compiled
def _arrow_end(page: Page, code: int, face: int) -> Box:
    box = glyph_box(page, glyph_of(code, face))
    return resized(box, box.width, 0, 0) if code == MINUS else box


@compiled
def brace(page: Page, is_under: bool, width: int, style: int) -> Box:
    """\\upbracefill and \\downbracefill: four tips and two rules."""
    face, tips = face_of(SUCCESSORS[style, Change.TO_TEXT.value]), UNDERBRACE if is_under else OVERBRACE
    tip = page.tables.glyphs[glyph_of(OVERBRACE[0], face)]
    room, row = max(0, width - 4 * tip.width), blank(0, 0, 0)
    for index in range(4):
        row = append(page, row, glyph_box(page, glyph_of(tips[index], face)), 0)
        if index % 2 == 0:
            row = append(page, row, rule_box(page, room // 2 if index else half(room), tip.height), 0)
    return row


@compiled
def pile(page: Page, first: Box, first_y: int, second: Box, second_y: int) -> Box:
    """Centre two boxes on each other, with their baselines at these heights."""
    width = max(first.width, second.width)
    box = place(page, blank(0, 0, 0), first, half(width - first.width), first_y)
    return place(page, box, second, half(width - second.width), second_y)


@compiled
def frame(page: Page, body: Box) -> Box:
    """\\fbox."""
    margin = FRAME_GAP + THIN_RULE
    width, top, bottom = body.width + 2 * margin, body.height + FRAME_GAP, -body.depth - FRAME_GAP
    box = place(page, blank(0, 0, 0), rule_box(page, width, THIN_RULE), 0, top)
    box = place(page, box, rule_box(page, THIN_RULE, top - bottom), 0, bottom)
    box = place(page, box, body, margin, 0)
    box = place(page, box, rule_box(page, THIN_RULE, top - bottom), width - THIN_RULE, bottom)
    return place(page, box, rule_box(page, width, THIN_RULE), 0, bottom - THIN_RULE)
