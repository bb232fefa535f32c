"""The stack machine that turns a formula's instructions into one box."""

from seqgan_trees.formulas.typeset import constructs
from seqgan_trees.formulas.typeset.atoms import box_of, is_bare_glyph, lay_out_row, reset, stored_box
from seqgan_trees.formulas.typeset.boxes import (
    MISPLACED_LIMITS,
    NO_MARK,
    Box,
    Page,
    blank,
    mu,
    on_axis,
    parameters,
    place,
    resized,
)
from seqgan_trees.formulas.typeset.delimiters import fence
from seqgan_trees.formulas.typeset.fonts import ALPHABETS, CODES, NO_GLYPH
from seqgan_trees.formulas.typeset.instructions import (
    KEEP_HEIGHT,
    KEEP_INK,
    KEEP_WIDTH,
    OWN_FAMILY,
    VARIABLE_FAMILY,
    Kind,
    Op,
)
from seqgan_trees.formulas.typeset.styles import SUCCESSORS, Change, face_of, glyph_of, is_script
from seqgan_trees.jit import Array, Record, compiled

WITHOUT_ACCENTS = tuple(ALPHABETS[name] for name in ("mathcal", "mathbb", "mathfrak"))
WIDE_BASE = 20 * 65536 + 2  # two ems, past which amssymb has wider hats and tildes


@compiled
def lay_out(page: Page, program: Array, length: int, atoms: Array, style: int) -> Box:
    """Run program[:length]. `atoms` is the stack, with room for two entries an instruction."""
    top, family = 0, OWN_FAMILY
    for at in range(length):
        op, a, b = program[at].op, program[at].a, program[at].b
        if op == Op.CHARACTER:
            reset(atoms[top], (a >> 12) % VARIABLE_FAMILY, style, blank(0, 0, 0))
            atoms[top].glyph, atoms[top].unslanted = _glyph(a, family, style), b
            top += 1
        elif op == Op.BEGIN:
            is_a_script = a == Change.SUPERSCRIPT or a == Change.SUBSCRIPT
            if is_a_script and (
                top == 0 or atoms[top - 1].kind == Kind.GROUP or atoms[top - 1].kind == Kind.SPACE
            ):
                reset(atoms[top], Kind.ORD.value, style, blank(0, 0, 0))
                top += 1
            reset(atoms[top], Kind.GROUP.value, style, blank(0, 0, 0))
            atoms[top].family, style = family, SUCCESSORS[style, a]
            top += 1
        elif op == Op.END:
            group = top - 1
            while atoms[group].kind != Kind.GROUP:
                group -= 1
            style, family = atoms[group].style, atoms[group].family
            _close_group(page, atoms, group, top, a)
            top = group + 1
        elif op == Op.FAMILY:
            family = a
        elif op == Op.LIMITS:
            _set_limits(page, atoms, top, a)
        elif op == Op.ACCENT:
            own = OWN_FAMILY if family in WITHOUT_ACCENTS else family
            _add_accent(page, atoms[top - 1], _glyph(a, own, style), _glyph(b, own, style))
        elif op > Op.ACCENT:
            operand = box_of(page, atoms[top - 1])
            if op >= Op.FRACTION:
                top -= 1
                box = _of_two(page, op, box_of(page, atoms[top - 1]), operand, style)
            else:
                box = _of_one(page, op, a, b, operand, style)
            reset(atoms[top - 1], Kind.ORD.value, style, box)
            if op == Op.OVERLINE or op == Op.UNDERLINE:
                atoms[top - 1].bar = box.first if op == Op.OVERLINE else box.last
        elif op != Op.CLOSER:
            style = SUCCESSORS[style, a] if op == Op.STYLE else style
            closes = at + 1 == length or program[at + 1].op == Op.CLOSER
            if op != Op.DOTS_SPACE or closes:
                reset(atoms[top], Kind.SPACE.value, style, _space(page, op, a, b, style))
                top += 1
    return lay_out_row(page, atoms, 0, top)


@compiled
def _glyph(code: int, family: int, style: int) -> int:
    if code >> 12 == VARIABLE_FAMILY and family != OWN_FAMILY:
        code = family << 8 | code & 0xFF
    return glyph_of(code, face_of(style))


@compiled
def _close_group(page: Page, atoms: Array, group: int, top: int, kind: int) -> None:
    """Replace atoms[group:top] by one atom. Braces around a lone ordinary glyph leave it a glyph."""
    result, only = atoms[group], atoms[top - 1]
    is_lone = top == group + 2 and only.kind == Kind.ORD
    if is_lone and (kind == Kind.ORD or is_bare_glyph(only)) and not only.unslanted:
        reset(result, kind, result.style, stored_box(only))
        result.glyph = only.glyph
    else:
        reset(result, kind, result.style, lay_out_row(page, atoms, group + 1, top))
    result.bar = only.bar if is_lone else NO_MARK


@compiled
def _set_limits(page: Page, atoms: Array, top: int, placement: int) -> None:
    while top > 0 and (atoms[top - 1].kind == Kind.SUPERSCRIPT or atoms[top - 1].kind == Kind.SUBSCRIPT):
        top -= 1
    if top > 0 and atoms[top - 1].kind == Kind.OP:
        atoms[top - 1].limits = placement
    else:
        page.progress.fault = MISPLACED_LIMITS


@compiled
def _add_accent(page: Page, atom: Record, sign: int, wide_sign: int) -> None:
    """An accented glyph stays a glyph, so that its scripts sit where they would without the accent."""
    glyph, under = atom.glyph, stored_box(atom)
    base, skew = under, 0
    if glyph != NO_GLYPH:
        metrics = page.tables.glyphs[glyph]
        base, skew = blank(metrics.width + metrics.italic, max(under.height, metrics.height), 0), metrics.skew
    box = constructs.accent(page, wide_sign if base.width > WIDE_BASE else sign, base, skew)
    reset(atom, Kind.ORD.value, atom.style, place(page, box, under, 0, 0))
    atom.glyph = glyph


@compiled
def _space(page: Page, op: int, a: int, b: int, style: int) -> Box:
    if op == Op.STRUT:
        return on_axis(page, blank(0, a, 0), style)
    if op == Op.WORD_SPACE:
        return blank(page.tables.fonts[glyph_of(0, face_of(style)) // CODES].space, 0, 0)
    if op == Op.SPACE:
        return blank(a, 0, 0)
    vanishes = op == Op.STYLE or (b and is_script(style))
    return blank(0 if vanishes else a * mu(page, style), 0, 0)


@compiled
def _of_one(page: Page, op: int, a: int, b: int, body: Box, style: int) -> Box:
    thickness = parameters(page, style).rule
    if op == Op.RADICAL:
        return constructs.radical(page, body, style)
    if op == Op.OVERLINE:
        return constructs.overline(page, body, 3 * thickness, thickness)
    if op == Op.UNDERLINE:
        return constructs.underline(page, body, thickness)
    if op == Op.FENCE:
        return fence(page, body, a, b, style)
    height, depth = (body.height, body.depth) if a & KEEP_HEIGHT else (0, 0)
    return resized(
        body if a & KEEP_INK else blank(0, 0, 0), body.width if a & KEEP_WIDTH else 0, height, depth
    )


@compiled
def _of_two(page: Page, op: int, first: Box, second: Box, style: int) -> Box:
    if op == Op.ROOT:
        return constructs.root(page, first, second, style)
    return constructs.fraction(page, first, second, op == Op.FRACTION, style)
