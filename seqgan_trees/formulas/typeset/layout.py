"""The stack machine that turns a formula's instructions into one box."""

from seqgan_trees.formulas.fonts import ALPHABETS, CODES, NO_GLYPH
from seqgan_trees.formulas.typeset import constructs, stretching, tables
from seqgan_trees.formulas.typeset.atoms import (
    box_of,
    classify,
    innermost,
    is_bare_glyph,
    lay_out_row,
    push,
    reset,
    stored_box,
)
from seqgan_trees.formulas.typeset.boxes import (
    MISPLACED_LIMITS,
    MISPLACED_SEPARATOR,
    NO_MARK,
    THIN_RULE,
    Box,
    Page,
    append,
    blank,
    mu,
    on_axis,
    parameters,
    place,
    resized,
    rule_box,
)
from seqgan_trees.formulas.typeset.delimiters import delimited, fence_size
from seqgan_trees.formulas.typeset.instructions import (
    BRACES,
    CLASSIFIED,
    KEEP_DEPTH,
    KEEP_HEIGHT,
    KEEP_INK,
    KEEP_WIDTH,
    LIMITS_NEVER,
    OWN_FAMILY,
    POINT,
    VARIABLE_FAMILY,
    Condition,
    Kind,
    Op,
    Table,
)
from seqgan_trees.formulas.typeset.styles import SUCCESSORS, Change, face_of, glyph_of, is_display, is_script
from seqgan_trees.formulas.typeset.text import word_space
from seqgan_trees.runtime.jit import Array, Record, compiled

WITHOUT_ACCENTS = tuple(ALPHABETS[name] for name in ("mathcal", "mathbb", "mathfrak", "mathscr"))


@compiled
def lay_out(page: Page, program: Array, length: int, atoms: Array, style: int) -> Box:
    """Run program[:length]. `atoms` is the stack."""
    top, family, at = _open(atoms, 0, Kind.GROUP.value, style, OWN_FAMILY), OWN_FAMILY, 0
    while at < length:
        op, a, b = program[at].op, program[at].a, program[at].b
        if op == Op.CHARACTER:
            top = push(atoms, top, (a >> 12) % VARIABLE_FAMILY, style, blank(0, 0, 0))
            atoms[top - 1].glyph, atoms[top - 1].unslanted = _glyph(a, family, style), b
        elif op == Op.BEGIN:
            top = _open_group(atoms, top, a, style, family)
            style = SUCCESSORS[style, a]
        elif op == Op.END:
            group = innermost(atoms, top)
            style, family = atoms[group].style, atoms[group].family
            top = _close_group(
                page, atoms, group, top, atoms[group].variant if a == CLASSIFIED else a, b == BRACES
            )
        elif op == Op.FAMILY:
            family = a
        elif op == Op.STYLE:
            style = SUCCESSORS[style, a]
            top = push(atoms, top, Kind.SPACE.value, style, blank(0, 0, 0))
        elif op == Op.LIMITS:
            _set_limits(page, atoms, top, a)
        elif op == Op.ACCENT:
            own = OWN_FAMILY if family in WITHOUT_ACCENTS else family
            _add_accent(page, atoms[top - 1], _glyph(a, own, style), _glyph(b, own, style))
        elif op >= Op.FRACTION:
            box = _of_two(
                page, program[at], box_of(page, atoms[top - 2]), box_of(page, atoms[top - 1]), style
            )
            top = push(atoms, top - 2, Kind.ORD.value, style, box)
        elif op >= Op.RADICAL:
            _wrap(page, atoms[top - 1], op, a, b, style)
        elif op == Op.BRACE:
            top = push(
                atoms, top, Kind.ORD.value, style, stretching.brace(page, a != 0, atoms[top - 1].width, style)
            )
        elif op == Op.ARROW:
            box = stretching.arrow(page, a, atoms[top - 1].width, SUCCESSORS[style, b])
            top = push(atoms, top, Kind.ORD.value, style, box)
        elif op >= Op.SPACE:
            top = push(atoms, top, Kind.SPACE.value, style, _space(page, program, at, style, family))
        elif op >= Op.MIDDLE:
            top = _close_part(page, atoms, top, Kind.SEGMENT.value if op == Op.MIDDLE else Kind.CELL.value)
            if top == 0:
                page.progress.fault = MISPLACED_SEPARATOR
                return blank(0, 0, 0)
            if op == Op.MIDDLE:
                atoms[top - 1].variant = a
                top = _open(atoms, top, Kind.SEGMENT.value, atoms[top - 1].style, atoms[top - 1].family)
            elif op == Op.END_TABLE:
                top = tables.close_table(page, atoms, top, _starts_row(program, at))
            else:
                top = tables.next_cell(atoms, top, op == Op.NEXT_ROW, a)
            latest = atoms[top - 1 if op == Op.END_TABLE else innermost(atoms, top)]
            style, family = latest.style, latest.family
        elif op == Op.FIRST_ROW:
            top = tables.first_cell(atoms, top)
            style, family = atoms[top - 1].style, OWN_FAMILY
        elif op == Op.RULE:
            if _starts_row(program, at):
                atoms[innermost(atoms, top)].rules += 1
            else:
                page.progress.fault = MISPLACED_SEPARATOR
        elif op == Op.FENCE:
            top = _close_fence(page, atoms, top, a, b, style)
        elif op == Op.OPEN:
            atoms[top].variant = b
            top = _open(atoms, top, a, style, family)
        elif op == Op.CLASSIFY:
            group = innermost(atoms, top)
            atoms[innermost(atoms, group)].variant = classify(atoms, group + 1, top)
        elif op == Op.SKIP or (op == Op.IF and not _holds(program, at, length, atoms, top, style)):
            at += b
        at += 1
    return lay_out_row(page, atoms, 1, top)


@compiled
def _holds(program: Array, at: int, length: int, atoms: Array, top: int, style: int) -> bool:
    """Test the condition of the IF at program[at]."""
    condition, skip = program[at].a, at + program[at].b
    if condition == Condition.IN_DISPLAY:
        return is_display(style)
    if condition == Condition.IN_SCRIPT:
        return is_script(style)
    if condition == Condition.AFTER_NEGATIVE_SPACE:
        return bool(atoms[top - 1].kind == Kind.SPACE and atoms[top - 1].width < 0)
    following = skip + program[skip].b + 1
    if following == length:
        return bool(condition == Condition.BEFORE_CLOSER)
    op = program[following].op
    if condition == Condition.BEFORE_LIMITS:
        return bool(op == Op.LIMITS and program[following].a != LIMITS_NEVER)
    # An & ends a cell's formula, and so shows amsmath its $, unless the table has braces around the cell.
    return bool(
        op == Op.CLOSER or (op == Op.NEXT_CELL and atoms[innermost(atoms, top)].variant != Table.ALIGNED)
    )


@compiled
def _close_part(page: Page, atoms: Array, top: int, kind: int) -> int:
    """Replace the open cell or segment by a PART, and return the new top, or 0 if something else is open."""
    start = innermost(atoms, top)
    if atoms[start].kind != kind:
        return 0
    if kind == Kind.SEGMENT:  # it is spaced as if the delimiter stood in its list
        top = push(atoms, top, Kind.CLOSE.value, atoms[start].style, blank(0, 0, 0))
    reset(atoms[start], Kind.PART.value, atoms[start].style, lay_out_row(page, atoms, start + 1, top))
    return start + 1


@compiled
def _starts_row(program: Array, at: int) -> bool:
    """Whether nothing but rules has come since a row began."""
    before = program[max(0, at - 1)].op
    return bool(at > 0 and (before == Op.FIRST_ROW or before == Op.NEXT_ROW or before == Op.RULE))


@compiled
def _close_fence(page: Page, atoms: Array, top: int, left: int, right: int, style: int) -> int:
    """Replace the atoms of the innermost group by one, with a delimiter around and between them."""
    first, height, depth = innermost(atoms, top) + 1, 0, 0
    reset(atoms[top - 1], Kind.PART.value, style, box_of(page, atoms[top - 1]))
    atoms[top - 1].variant = right
    for at in range(first, top):
        height, depth = max(height, atoms[at].height), max(depth, atoms[at].depth)
    size = fence_size(page, height, depth, style)
    row = delimited(page, blank(0, 0, 0), left, size, style)
    for at in range(first, top):
        row = delimited(page, append(page, row, stored_box(atoms[at]), 0), atoms[at].variant, size, style)
    return push(atoms, first, Kind.ORD.value, style, row)


@compiled
def _glyph(code: int, family: int, style: int) -> int:
    if code >> 12 == VARIABLE_FAMILY and family != OWN_FAMILY:
        code = family << 8 | code & 0xFF
    return glyph_of(code, face_of(style))


@compiled
def _open_group(atoms: Array, top: int, change: int, style: int, family: int) -> int:
    no_nucleus = atoms[top - 1].kind >= Kind.GROUP or atoms[top - 1].kind == Kind.SPACE
    if no_nucleus and (change == Change.SUPERSCRIPT or change == Change.SUBSCRIPT):
        top = push(atoms, top, Kind.ORD.value, style, blank(0, 0, 0))
    return _open(atoms, top, Kind.GROUP.value, style, family)


@compiled
def _open(atoms: Array, top: int, kind: int, style: int, family: int) -> int:
    atoms[top].family = family
    return push(atoms, top, kind, style, blank(0, 0, 0))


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
    """The last entry that is not a script."""
    at = top - 1
    while atoms[at].kind == Kind.SUPERSCRIPT or atoms[at].kind == Kind.SUBSCRIPT:
        at -= 1
    return at


@compiled
def _set_limits(page: Page, atoms: Array, top: int, placement: int) -> None:
    at = _before_scripts(atoms, top)
    if atoms[at].kind == Kind.OP:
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
def _space(page: Page, program: Array, at: int, style: int, family: int) -> Box:
    op, a = program[at].op, program[at].a
    if op == Op.SPACE:
        return blank(a, 0, 0)
    if op == Op.MU_SPACE:
        return blank(_times(a, mu(page, style)), 0, 0)
    if op == Op.STRUT:
        return on_axis(page, blank(0, a, 0), style)
    font = page.tables.fonts[_glyph(VARIABLE_FAMILY << 12, family, style) // CODES]
    if op == Op.UNDERSCORE:
        return rule_box(page, _times(a, font.quad), THIN_RULE)
    return blank(word_space(font, program, at) if op == Op.WORD_SPACE else _times(a, font.quad), 0, 0)


@compiled
def _times(factor: int, unit: int) -> int:
    """`factor` / POINT units, rounded towards zero."""
    return int(factor * unit / POINT)


@compiled
def _wrap(page: Page, atom: Record, op: int, a: int, b: int, style: int) -> None:
    box, thickness, bar, kind = box_of(page, atom), parameters(page, style).rule, NO_MARK, Kind.ORD.value
    if op == Op.RADICAL:
        box = constructs.radical(page, box, style)
    elif op == Op.OVERLINE:
        box = constructs.overline(page, box, 3 * thickness, thickness)
        bar = box.first
    elif op == Op.UNDERLINE:
        box = constructs.underline(page, box, thickness)
        bar = box.last
    elif op == Op.FRAME:
        box = stretching.frame(page, box)
    elif op == Op.RAISE:
        box = append(page, blank(0, 0, 0), box, a + _times(b, mu(page, style)))
    elif op == Op.PAD:
        box, kind = resized(box, box.width, box.height + a, box.depth + b), atom.kind
    else:
        height, depth = box.height if a & KEEP_HEIGHT else 0, box.depth if a & KEEP_DEPTH else 0
        box = resized(
            box if a & KEEP_INK else blank(0, 0, 0), box.width if a & KEEP_WIDTH else 0, height, depth
        )
    reset(atom, kind, style, box)
    atom.bar = bar


@compiled
def _of_two(page: Page, step: Record, first: Box, second: Box, style: int) -> Box:
    if step.op <= Op.ATOP:
        return constructs.fraction(page, first, second, step.op == Op.FRACTION, step.a, step.b, style)
    if step.op == Op.ROOT:
        return constructs.root(page, first, second, style)
    if step.op == Op.OVER:
        return stretching.pile(page, second, first.height + step.a + second.depth, first, 0)
    drop = first.depth + step.a + second.height if step.op == Op.UNDER else 0
    return stretching.pile(page, first, 0, second, -drop)
