"""Fractions, roots, bars, accents, scripts and limits: each makes one box of others."""

from seqgan_trees.formulas.fonts import CODES, NO_GLYPH
from seqgan_trees.formulas.typeset.boxes import (
    Box,
    Page,
    append,
    blank,
    glyph_box,
    half,
    mu,
    parameters,
    place,
    resized,
    rule_box,
    widened,
)
from seqgan_trees.formulas.typeset.delimiters import delimiter, enclose
from seqgan_trees.formulas.typeset.styles import CRAMPED, SUCCESSORS, Change, is_display
from seqgan_trees.runtime.jit import compiled

SCRIPT_SPACE = 32768
RADICAL_SIGN = 0x270370


@compiled
def fraction(page: Page, above: Box, below: Box, ruled: bool, left: int, right: int, style: int) -> Box:
    """Rule 15. `left` and `right` are delimiter codes."""
    font, display = parameters(page, style), is_display(style)
    up = font.num1 if display else font.num2 if ruled else font.num3
    down = font.denom1 if display else font.denom2
    rule_top = font.axis + half(font.rule)
    if ruled:
        gap = font.rule * (3 if display else 1)
        up = max(up, rule_top + gap + above.depth)
        down = max(down, below.height + gap + half(font.rule) - font.axis)
    else:
        gap = font.rule * (7 if display else 3)
        lacking = max(0, half(gap - (up - above.depth) + (below.height - down)))
        up, down = up + lacking, down + lacking
    width = max(above.width, below.width)
    box = place(page, blank(width, 0, 0), above, half(width - above.width), up)
    if ruled:
        box = place(page, box, rule_box(page, width, font.rule), 0, rule_top - font.rule)
    box = place(page, box, below, half(width - below.width), -down)
    return enclose(page, box, left, right, font.delim1 if display else font.delim2, style)


@compiled
def radical(page: Page, body: Box, style: int) -> Box:
    """Rule 11."""
    font = parameters(page, style)
    gap = font.rule + (font.x_height if is_display(style) else font.rule) // 4
    sign = delimiter(page, RADICAL_SIGN, body.height + body.depth + gap + font.rule, style)
    gap += max(0, half(sign.depth - (body.height + body.depth + gap)))
    row = append(page, blank(0, 0, 0), sign, body.height + gap)
    return append(page, row, overline(page, body, gap, sign.height), 0)


@compiled
def root(page: Page, index: Box, sign_and_body: Box, style: int) -> Box:
    """LaTeX's \\sqrt[index]."""
    unit, lift = mu(page, style), (sign_and_body.height - sign_and_body.depth) * 39322 >> 16
    row = widened(append(page, blank(5 * unit, 0, 0), index, lift), -10 * unit)
    return append(page, row, sign_and_body, 0)


@compiled
def overline(page: Page, body: Box, gap: int, thickness: int) -> Box:
    """Rule 9."""
    box = blank(0, body.height + gap + 2 * thickness, 0)
    box = place(page, box, rule_box(page, body.width, thickness), 0, body.height + gap)
    return place(page, box, body, 0, 0)


@compiled
def underline(page: Page, body: Box, thickness: int) -> Box:
    """Rule 10."""
    box = resized(body, max(0, body.width), body.height, body.depth + 5 * thickness)
    return place(page, box, rule_box(page, body.width, thickness), 0, -body.depth - 4 * thickness)


@compiled
def accent(page: Page, glyph: int, base: Box, skew: int) -> Box:
    """Rule 12: return the accent alone, where it belongs over `base`, with no width."""
    glyphs = page.tables.glyphs
    while glyphs[glyph].larger != NO_GLYPH and glyphs[glyphs[glyph].larger].width <= base.width:
        glyph = glyphs[glyph].larger
    sign = glyph_box(page, glyph)
    lift = max(0, base.height - page.tables.fonts[glyph // CODES].x_height) + sign.depth
    box = place(page, blank(0, 0, 0), sign, skew + half(base.width - sign.width), lift)
    return resized(box, 0, box.height, 0)


@compiled
def scripts(
    page: Page,
    nucleus: Box,
    is_glyph: bool,
    italic: int,
    sup: Box,
    sub: Box,
    present: tuple[bool, bool],
    style: int,
) -> Box:
    """Rule 18. `present` says whether there is a superscript and a subscript."""
    has_sup, has_sub = present
    font, small = parameters(page, style), parameters(page, SUCCESSORS[style, Change.SUBSCRIPT.value])
    up = 0 if is_glyph else nucleus.height - small.sup_drop
    down = 0 if is_glyph else nucleus.depth + small.sub_drop
    least_up = font.sup3 if style & CRAMPED else font.sup1 if is_display(style) else font.sup2
    up = max(up, least_up, sup.depth + font.x_height // 4)
    if not has_sup:
        down = max(down, font.sub1, sub.height - font.x_height * 4 // 5)
        return append(page, nucleus, widened(sub, SCRIPT_SPACE), -down)
    if not has_sub:
        return append(page, nucleus, widened(sup, SCRIPT_SPACE), up)
    down = max(down, font.sub2)
    lacking = 4 * font.rule - (up - sup.depth) + (sub.height - down)
    if lacking > 0:
        lift = max(0, font.x_height * 4 // 5 - (up - sup.depth))
        up, down = up + lift, down + lacking - lift
    both = place(page, place(page, blank(0, 0, 0), sup, italic, up), sub, 0, -down)
    return append(page, nucleus, widened(both, SCRIPT_SPACE), 0)


@compiled
def limits(
    page: Page, nucleus: Box, italic: int, sup: Box, sub: Box, present: tuple[bool, bool], style: int
) -> Box:
    """Rule 13a: scripts above and below an operator."""
    has_sup, has_sub = present
    font, width = parameters(page, style), max(nucleus.width, sup.width, sub.width)
    up = nucleus.height + max(font.big_op1, font.big_op3 - sup.depth) + sup.depth
    down = nucleus.depth + max(font.big_op2, font.big_op4 - sub.height) + sub.height
    box = place(page, blank(0, 0, 0), sup, half(width - sup.width) + half(italic), up)
    box = place(page, box, nucleus, half(width - nucleus.width), 0)
    box = place(page, box, sub, half(width - sub.width) - half(italic), -down)
    sup_height = sup.height if sup.width == width else max(0, sup.height)  # centring repacks the box
    height = up + sup_height + font.big_op5 if has_sup else nucleus.height
    depth = down + sub.depth + font.big_op5 if has_sub else nucleus.depth
    return resized(box, width, height, depth)
