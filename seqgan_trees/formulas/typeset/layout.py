"""The stack machine that turns a formula's instructions into one box."""

from seqgan_trees.formulas.fonts import ALPHABETS, CODES, NO_GLYPH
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
from seqgan_trees.formulas.typeset.instructions import (
    BRACES,
    KEEP_HEIGHT,
    KEEP_INK,
    KEEP_WIDTH,
    OWN_FAMILY,
    VARIABLE_FAMILY,
    Kind,
    Op,
)
from seqgan_trees.formulas.typeset.styles import SUCCESSORS, Change, face_of, glyph_of, is_script
from seqgan_trees.runtime.jit import Array, Record, compiled

WITHOUT_ACCENTS = tuple(ALPHABETS[name] for name in ("mathcal", "mathbb", "mathfrak"))


@compiled
def lay_out(page: Page, program: Array, length: int, atoms: Array, style: int) -> Box:
    """Run program[:length]. `atoms` is the stack, with room for two entries an instruction."""
    top, family = 0, OWN_FAMILY
    for at in range(length):
        op, a, b = program[at].op, program[at].a, program[at].b
        if op == Op.CHARACTER:
            top = _push(atoms, top, (a >> 12) % VARIABLE_FAMILY, style, blank(0, 0, 0))
            atoms[top - 1].glyph, atoms[top - 1].unslanted = _glyph(a, family, style), b
        elif op == Op.BEGIN:
            top = _open_group(atoms, top, a, style, family)
            style = SUCCESSORS[style, a]
        elif op == Op.END:
            group = top - 1
            while atoms[group].kind != Kind.GROUP:
                group -= 1
            style, family = atoms[group].style, atoms[group].family
            top = _close_group(page, atoms, group, top, a, b == BRACES)
        elif op == Op.FAMILY:
            family = a
        elif op == Op.STYLE:
            style = SUCCESSORS[style, a]
            top = _push(atoms, top, Kind.SPACE.value, style, blank(0, 0, 0))
        elif op == Op.LIMITS:
            _set_limits(page, atoms, top, a)
        elif op == Op.ACCENT:
            own = OWN_FAMILY if family in WITHOUT_ACCENTS else family
            _add_accent(page, atoms[top - 1], _glyph(a, own, style), _glyph(b, own, style))
        elif op >= Op.FRACTION:
            box = _of_two(page, op, box_of(page, atoms[top - 2]), box_of(page, atoms[top - 1]), style)
            top = _push(atoms, top - 2, Kind.ORD.value, style, box)
        elif op >= Op.RADICAL:
            _wrap(page, atoms[top - 1], op, a, b, style)
        elif op != Op.CLOSER and (op != Op.DOTS_SPACE or at + 1 == length or program[at + 1].op == Op.CLOSER):
            top = _push(atoms, top, Kind.SPACE.value, style, _space(page, op, a, b, style))
    return lay_out_row(page, atoms, 0, top)


@compiled
def _push(atoms: Array, top: int, kind: int, style: int, box: Box) -> int:
    reset(atoms[top], kind, style, box)
    return top + 1


@compiled
def _glyph(code: int, family: int, style: int) -> int:
    if code >> 12 == VARIABLE_FAMILY and family != OWN_FAMILY:
        code = family << 8 | code & 0xFF
    return glyph_of(code, face_of(style))


@compiled
def _open_group(atoms: Array, top: int, change: int, style: int, family: int) -> int:
    no_nucleus = top == 0 or atoms[top - 1].kind == Kind.GROUP or atoms[top - 1].kind == Kind.SPACE
    if no_nucleus and (change == Change.SUPERSCRIPT or change == Change.SUBSCRIPT):
        top = _push(atoms, top, Kind.ORD.value, style, blank(0, 0, 0))
    atoms[top].family = family
    return _push(atoms, top, Kind.GROUP.value, style, blank(0, 0, 0))


@compiled
def _close_group(page: Page, atoms: Array, group: int, top: int, kind: int, is_braces: bool) -> int:
    """Replace atoms[group:top] by one atom, and return the new top. A lone ordinary glyph stays a glyph."""
    result, last = atoms[group], atoms[top - 1]
    if is_braces and _before_scripts(atoms, top) == group + 1 and atoms[group + 1].accented:
        # TeX drops the braces around an accented atom, even one with scripts.
        for at in range(group, top - 1):
            atoms[at] = atoms[at + 1]
        return top - 1
    is_lone = top == group + 2 and last.kind == Kind.ORD
    if is_lone and is_bare_glyph(last):
        reset(result, kind, result.style, blank(0, 0, 0))
        result.glyph = last.glyph
    elif is_lone and last.accented and kind == Kind.ORD:
        reset(result, kind, result.style, stored_box(last))
        result.glyph, result.accented = last.glyph, True
    else:
        reset(result, kind, result.style, lay_out_row(page, atoms, group + 1, top))
    result.bar = last.bar if is_lone else NO_MARK
    return group + 1


@compiled
def _before_scripts(atoms: Array, top: int) -> int:
    """The last entry that is not a script, or -1."""
    at = top - 1
    while at >= 0 and (atoms[at].kind == Kind.SUPERSCRIPT or atoms[at].kind == Kind.SUBSCRIPT):
        at -= 1
    return at


@compiled
def _set_limits(page: Page, atoms: Array, top: int, placement: int) -> None:
    at = _before_scripts(atoms, top)
    if at >= 0 and atoms[at].kind == Kind.OP:
        atoms[at].limits = placement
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
    is_wide = base.width > 2 * parameters(page, atom.style).quad
    box = constructs.accent(page, wide_sign if is_wide else sign, base, skew)
    reset(atom, Kind.ORD.value, atom.style, place(page, box, under, 0, 0))
    atom.glyph, atom.accented = glyph, True


@compiled
def _space(page: Page, op: int, a: int, b: int, style: int) -> Box:
    if op == Op.STRUT:
        return on_axis(page, blank(0, a, 0), style)
    if op == Op.WORD_SPACE:
        return blank(page.tables.fonts[glyph_of(0, face_of(style)) // CODES].space, 0, 0)
    if op == Op.SPACE:
        return blank(a, 0, 0)
    return blank(0 if b and is_script(style) else a * mu(page, style), 0, 0)


@compiled
def _wrap(page: Page, atom: Record, op: int, a: int, b: int, style: int) -> None:
    box, thickness, bar = box_of(page, atom), parameters(page, style).rule, NO_MARK
    if op == Op.RADICAL:
        box = constructs.radical(page, box, style)
    elif op == Op.OVERLINE:
        box = constructs.overline(page, box, 3 * thickness, thickness)
        bar = box.first
    elif op == Op.UNDERLINE:
        box = constructs.underline(page, box, thickness)
        bar = box.last
    elif op == Op.FENCE:
        box = fence(page, box, a, b, style)
    else:
        height, depth = (box.height, box.depth) if a & KEEP_HEIGHT else (0, 0)
        box = resized(
            box if a & KEEP_INK else blank(0, 0, 0), box.width if a & KEEP_WIDTH else 0, height, depth
        )
    reset(atom, Kind.ORD.value, style, box)
    atom.bar = bar


@compiled
def _of_two(page: Page, op: int, first: Box, second: Box, style: int) -> Box:
    if op == Op.ROOT:
        return constructs.root(page, first, second, style)
    return constructs.fraction(page, first, second, op == Op.FRACTION, style)
