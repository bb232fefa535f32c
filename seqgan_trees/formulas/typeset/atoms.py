"""Atoms, and how a list of them becomes one row: scripts, kerns, ligatures and spaces."""

import numpy as np

from seqgan_trees.formulas.fonts import CODES, NO_GLYPH, integer_fields
from seqgan_trees.formulas.typeset import constructs
from seqgan_trees.formulas.typeset.boxes import (
    DOUBLE_SCRIPT,
    NO_MARK,
    Box,
    Page,
    append,
    blank,
    glyph_box,
    mu,
    on_axis,
    widened,
)
from seqgan_trees.formulas.typeset.instructions import LIMITS_ALWAYS, LIMITS_IN_DISPLAY, Kind
from seqgan_trees.formulas.typeset.styles import is_display, is_script
from seqgan_trees.runtime.jit import Array, Record, compiled

# An atom is a box. A lone glyph waits beside an empty box, or its accent's, as its neighbours may alter it.
# `bar` is the rule of a lone \overline or \underline, which TeX stretches with the box.
ATOM = integer_fields(
    "kind style family limits glyph unslanted accented bar first last width height depth "
    "variant "  # a table's or cell's Table, a group's CLASSIFIED kind, or the delimiter after a fence's part
    "column gap rules"  # a cell's, with the space and rules above it. In `column` a table counts its cells
)
ATOMS_PER_INSTRUCTION = 2  # the most that one adds to the stack

# The mu between two kinds of atom. Those written as negative vanish in scripts.
SPACING = np.array(
    [
        # ORD OP BIN REL OPEN CLOSE PUNCT INNER
        [0, 3, -4, -5, 0, 0, 0, -3],
        [3, 3, 0, -5, 0, 0, 0, -3],
        [-4, -4, 0, 0, -4, 0, 0, -4],
        [-5, -5, 0, 0, -5, 0, 0, -5],
        [0, 0, 0, 0, 0, 0, 0, 0],
        [0, 3, -4, -5, 0, 0, 0, -3],
        [-3, -3, 0, -3, -3, -3, -3, -3],
        [-3, 3, -4, -5, -3, 0, -3, -3],
    ]
)
# amsmath's \binrel@ tells what a list is by its width, with relations' spaces at 1 mu and operations' at -1.
PROBE_SPACING = (SPACING == -5).astype(np.int64) - (SPACING == -4)
# By kind: whether a binary operator can take its left operand from it, and its right one.
ENDS_OPERAND = np.array([kind in (Kind.ORD, Kind.CLOSE, Kind.INNER) for kind in Kind])
STARTS_OPERAND = np.array([kind not in (Kind.REL, Kind.CLOSE, Kind.PUNCT) for kind in Kind])


@compiled
def reset(atom: Record, kind: int, style: int, box: Box) -> None:
    atom.kind, atom.style, atom.limits = kind, style, LIMITS_IN_DISPLAY
    atom.glyph, atom.unslanted, atom.accented, atom.bar = NO_GLYPH, False, False, NO_MARK
    atom.first, atom.last, atom.width, atom.height, atom.depth = box


@compiled
def push(atoms: Array, top: int, kind: int, style: int, box: Box) -> int:
    reset(atoms[top], kind, style, box)
    return top + 1


@compiled
def innermost(atoms: Array, top: int) -> int:
    """Where the last thing that is open below `top` starts. The formula itself is a group at 0."""
    at = top - 1
    while atoms[at].kind < Kind.GROUP:
        at -= 1
    return at


@compiled
def stored_box(atom: Record) -> Box:
    return Box(atom.first, atom.last, atom.width, atom.height, atom.depth)


@compiled
def box_of(page: Page, atom: Record) -> Box:
    """The whole atom, without scripts. Like any box, it can be taken only once."""
    box = stored_box(atom)
    if atom.glyph == NO_GLYPH:
        return box
    box = append(page, box, glyph_box(page, atom.glyph), 0)
    return widened(box, -page.tables.glyphs[atom.glyph].italic) if atom.unslanted else box


@compiled
def is_bare_glyph(atom: Record) -> bool:
    return bool(atom.glyph != NO_GLYPH and not atom.accented)


@compiled
def lay_out_row(page: Page, atoms: Array, start: int, stop: int) -> Box:
    """Set atoms[start:stop] side by side."""
    row, previous, at = blank(0, 0, 0), Kind.OPEN.value, start
    while at < stop:
        atom = atoms[at]
        at += 1
        if atom.kind == Kind.SPACE:
            row = append(page, row, box_of(page, atom), 0)
            continue
        if atom.kind == Kind.BIN and not ENDS_OPERAND[previous]:  # rule 5
            atom.kind = Kind.ORD.value
        kern = 0
        if at < stop and _in_one_word(atom, atoms[at]):  # rule 14
            follower, font = atoms[at], atom.glyph // CODES
            ligature = page.tables.ligatures[atom.glyph, follower.glyph % CODES]
            if ligature:
                follower.kind, follower.glyph = Kind.ORD.value, font * CODES + ligature
                continue
            kern = page.tables.kerns[atom.glyph, follower.glyph % CODES]
            atom.unslanted |= page.tables.fonts[font].space != 0
        if atom.kind == Kind.BIN and not _operand_follows(atoms, at, stop):  # rule 6
            atom.kind = Kind.ORD.value
        space = SPACING[previous, atom.kind]
        if space > 0 or (space < 0 and not is_script(atom.style)):  # rule 20
            row = widened(row, abs(space) * mu(page, atom.style))
        box, at = _with_scripts(page, atom, atoms, at, stop)
        row, previous = append(page, row, widened(box, kern), 0), atom.kind
    return row


@compiled
def classify(atoms: Array, start: int, top: int) -> int:
    """The kind that amsmath gives atoms[start:top] when it decorates them: REL, BIN or ORD."""
    alone = _probe(atoms, start, top, Kind.OPEN.value)
    between_letters = _probe(
        atoms, start, push(atoms, top, Kind.ORD.value, 0, blank(0, 0, 0)), Kind.ORD.value
    )
    return (
        Kind.REL.value
        if between_letters > alone
        else Kind.BIN.value
        if between_letters < alone
        else Kind.ORD.value
    )


@compiled
def _probe(atoms: Array, start: int, stop: int, previous: int) -> int:
    width = 0
    for at in range(start, stop):
        kind = atoms[at].kind
        if kind == Kind.BIN and not (ENDS_OPERAND[previous] and _operand_follows(atoms, at + 1, stop)):
            kind = Kind.ORD.value
        if kind < Kind.SPACE:
            width, previous = width + PROBE_SPACING[previous, kind], kind
    return width


@compiled
def _in_one_word(atom: Record, follower: Record) -> bool:
    return bool(
        atom.kind == Kind.ORD
        and follower.kind <= Kind.PUNCT
        and is_bare_glyph(atom)
        and is_bare_glyph(follower)
        and atom.glyph // CODES == follower.glyph // CODES
    )


@compiled
def _operand_follows(atoms: Array, at: int, stop: int) -> bool:
    while at < stop and atoms[at].kind >= Kind.SPACE:
        at += 1
    return bool(at < stop and STARTS_OPERAND[atoms[at].kind])


@compiled
def _with_scripts(page: Page, atom: Record, atoms: Array, at: int, stop: int) -> tuple[Box, int]:
    """Set an atom with the scripts that start at atoms[at]. Also return where they stop."""
    style, is_operator, is_glyph = atom.style, atom.kind == Kind.OP, atom.glyph != NO_GLYPH
    as_limits = is_operator and (
        atom.limits == LIMITS_ALWAYS or (atom.limits == LIMITS_IN_DISPLAY and is_display(style))
    )
    sup, sub, has_sup, has_sub = blank(0, 0, 0), blank(0, 0, 0), False, False
    while at < stop and atoms[at].kind > Kind.SPACE:
        if atoms[at].kind == Kind.SUPERSCRIPT and not has_sup:
            sup, has_sup = box_of(page, atoms[at]), True
        elif atoms[at].kind == Kind.SUBSCRIPT and not has_sub:
            sub, has_sub = box_of(page, atoms[at]), True
        else:
            page.progress.fault = DOUBLE_SCRIPT
        if atoms[at].bar != NO_MARK and not as_limits:
            page.marks[atoms[at].bar].width += constructs.SCRIPT_SPACE
        at += 1

    if is_operator and is_glyph and is_display(style) and page.tables.glyphs[atom.glyph].larger != NO_GLYPH:
        atom.glyph = page.tables.glyphs[atom.glyph].larger
    italic = page.tables.glyphs[atom.glyph].italic if is_glyph and not atom.unslanted else 0
    box = box_of(page, atom)
    if is_operator and is_glyph:  # rule 13
        box = on_axis(page, box, style)
    if as_limits:
        box = constructs.limits(page, box, italic, sup, sub, (has_sup, has_sub), style)
    elif has_sup or has_sub:
        box = widened(box, -italic) if has_sub else box
        box = constructs.scripts(
            page, box, is_glyph and not is_operator, italic, sup, sub, (has_sup, has_sub), style
        )
    return box, at
