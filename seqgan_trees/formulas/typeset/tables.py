"""Tables, as TeX's \\halign sets them.

On the stack an open table is its TABLE entry, the letters that spell its columns, a PART for each finished
cell, and the open CELL with its atoms.
"""

import numpy as np

from seqgan_trees.formulas.fonts import CODES, integer_fields
from seqgan_trees.formulas.typeset.atoms import innermost, push, reset, stored_box
from seqgan_trees.formulas.typeset.boxes import (
    EXTRA_CELL,
    THIN_RULE,
    TOO_LONG,
    UNKNOWN_COLUMN,
    Box,
    Page,
    append,
    blank,
    half,
    has_spare_marks,
    parameters,
    place,
    resized,
    rule_box,
)
from seqgan_trees.formulas.typeset.instructions import OWN_FAMILY, POINT, Kind, Table
from seqgan_trees.formulas.typeset.styles import SUCCESSORS, Change
from seqgan_trees.runtime.jit import Array, Record, compiled

LEFT, CENTRE, RIGHT, BAR = b"lcr|"
STRUT_HEIGHT, STRUT_DEPTH = 550500, 235932
QUAD, THICK_SPACE, DOUBLE_RULE_GAP, JOT, PAIR_GAP = 655361, 181990, 2 * POINT, 3 * POINT, 10 * POINT
NO_ROW = -1  # the column of what follows a final \\

# `strut` is in 65536ths of the usual one. `margin` lies on both sides of each column, `between` between two,
# and the last two after the first, third, ... column and after the second, fourth, ...
SHAPE = integer_fields("style repeats_columns strut margin between after_odd after_even")
SHAPES = np.array(
    [
        {
            Table.ARRAY: (Change.TO_TEXT, False, POINT, 5 * POINT, 0, 0, 0),
            Table.CASES: (Change.TO_TEXT, False, round(1.2 * POINT), 0, 0, QUAD, 0),
            Table.ALIGNED: (Change.TO_DISPLAY, True, POINT, 0, 0, 0, PAIR_GAP),
            Table.GATHERED: (Change.TO_DISPLAY, False, POINT, 0, 0, 0, 0),
            Table.SMALL: (Change.TO_SCRIPT, True, 0, 0, THICK_SPACE, 0, 0),
            Table.SUBARRAY: (Change.TO_SCRIPT, False, 0, 0, 0, 0, 0),
        }[table]
        for table in Table
    ],
    SHAPE,
)


@compiled
def first_cell(atoms: Array, top: int) -> int:
    """Open it, after the letters of the columns. Return the new top."""
    table = atoms[innermost(atoms, top)]
    table.column = 0
    return _open_cell(atoms, top, table, 0, 0)


@compiled
def next_cell(atoms: Array, top: int, in_new_row: bool, gap: int) -> int:
    """Open the cell after the finished one at the top. `gap` is the option of \\\\. Return the new top."""
    table, last = innermost(atoms, top), atoms[top - 1]
    if not in_new_row:
        return _open_cell(atoms, top, atoms[table], last.column + 1, 0)
    if atoms[table].variant == Table.ALIGNED and atoms[table].column % 2 == 0:
        # amsmath takes back the gap after a pair with one more cell. It counts cells on from row to row.
        atoms[top].column = last.column + 1
        atoms[table].column += 1
        top = push(atoms, top, Kind.PART.value, last.style, blank(-PAIR_GAP, 0, 0))
    if gap > 0 and atoms[table].variant <= Table.CASES:  # an array deepens its strut, which a deep row hides
        last.depth, gap = max(last.depth, (STRUT_DEPTH * _strut(atoms, table) >> 16) + gap), 0
    return _open_cell(atoms, top, atoms[table], 0, gap)


@compiled
def close_table(page: Page, atoms: Array, top: int, ends_in_no_row: bool) -> int:
    """Replace the table whose last cell is finished by an atom, centred on the axis. Return the new top."""
    table = innermost(atoms, top)
    if ends_in_no_row:
        atoms[top - 1].column = NO_ROW
    for at in range(table - 1 if atoms[table].variant == Table.GATHERED else 0, 0, -1):
        if atoms[at].kind == Kind.TABLE and atoms[at].variant == Table.ALIGNED:
            atoms[at].column = 0  # a gathered ends by restoring the count of cells, which it never saved
            break
    style, rows = atoms[table].style, _rows(page, atoms, table, top)
    centred = append(page, blank(0, 0, 0), rows, parameters(page, style).axis + half(rows.depth))
    reset(atoms[table], Kind.ORD.value, style, centred)
    return table + 1


@compiled
def _open_cell(atoms: Array, top: int, table: Record, column: int, gap: int) -> int:
    style, cell = SUCCESSORS[table.style, SHAPES[table.variant].style], atoms[top]
    top = push(atoms, top, Kind.CELL.value, style, blank(0, 0, 0))
    cell.variant, cell.column, cell.gap, cell.rules = table.variant, column, gap, 0
    cell.family = OWN_FAMILY
    table.column += 1
    if table.variant == Table.ALIGNED and column % 2:  # so that a leading relation gets its space
        top = push(atoms, top, Kind.ORD.value, style, blank(0, 0, 0))
    return top


@compiled
def _cells_start(atoms: Array, table: int) -> int:
    at = table + 1
    while atoms[at].kind != Kind.PART:
        at += 1
    return at


@compiled
def _rows(page: Page, atoms: Array, table: int, stop: int) -> Box:
    """Stack the rows downwards from y = 0."""
    first, strut = _cells_start(atoms, table), _strut(atoms, table)
    baselines, gap, least_gap = _leading(page, atoms, table)
    columns, width = 0, 0
    for at in range(first, stop):
        columns = max(columns, atoms[at].column + 1)
    for column in range(columns):
        _, _, width = _column(page, atoms, table, stop, column, width)

    box, y, start, depth_above = blank(0, 0, 0), 0, first, -1
    while start < stop:
        y -= atoms[start].gap
        for rule in range(atoms[start].rules):
            y -= DOUBLE_RULE_GAP if rule else THIN_RULE
            box, depth_above = place(page, box, rule_box(page, width, THIN_RULE), 0, y), -1
        if atoms[start].column == NO_ROW:
            break
        end, height, depth = start, STRUT_HEIGHT * strut >> 16, STRUT_DEPTH * strut >> 16
        while end == start or (end < stop and atoms[end].column > 0):
            end, height, depth = end + 1, max(height, atoms[end].height), max(depth, atoms[end].depth)
        if depth_above >= 0:
            spare = baselines - depth_above - height
            y -= spare if spare >= least_gap else gap
        row = _row(page, atoms, table, stop, start, end, blank(0, height, depth))
        box, y, start, depth_above = place(page, box, row, 0, y - height), y - height - depth, end, depth
    return resized(box, width, 0, -y)


@compiled
def _row(page: Page, atoms: Array, table: int, stop: int, start: int, end: int, row: Box) -> Box:
    """Add the cells atoms[start:end], and the rules beside them, to a row of their height."""
    left = 0
    for column in range(end - start):
        letter, bars_before, bars_after = _specification(page, atoms, table, column)
        x, width, right = _column(page, atoms, table, stop, column, left)
        cell = stored_box(atoms[start + column])
        x += half(width - cell.width) if letter == CENTRE else width - cell.width if letter == RIGHT else 0
        row = place(page, _bars(page, row, left, bars_before), cell, x, 0)
        row, left = _bars(page, row, right - _extent(bars_after), bars_after), right
    return row


@compiled
def _column(page: Page, atoms: Array, table: int, stop: int, column: int, left: int) -> tuple[int, int, int]:
    """For a column that starts at `left`: where its cells start, their greatest width, and where it ends."""
    shape, width = SHAPES[atoms[table].variant], -(1 << 40)
    for at in range(_cells_start(atoms, table), stop):
        if atoms[at].column == column:
            width = max(width, atoms[at].width)
    _, bars_before, bars_after = _specification(page, atoms, table, column)
    x = left + _extent(bars_before) + shape.margin + (shape.between if column else 0)
    after = shape.margin + (shape.after_even if column % 2 else shape.after_odd) + _extent(bars_after)
    return x, width, x + width + after


@compiled
def _specification(page: Page, atoms: Array, table: int, column: int) -> tuple[int, int, int]:
    """A column's letter, and how many vertical rules it has before and after it."""
    first = _cells_start(atoms, table)
    if SHAPES[atoms[table].variant].repeats_columns:
        column %= first - table - 1
    letter, before, after, current = 0, 0, 0, -1
    for at in range(table + 1, first):
        code = atoms[at].glyph % CODES
        if code == BAR:
            before += current == -1 and column == 0
            after += current == column
        elif code in (LEFT, CENTRE, RIGHT):
            current += 1
            letter = code if current == column else letter
        elif atoms[at].kind != Kind.SPACE:
            page.progress.fault = UNKNOWN_COLUMN
    if not letter and not page.progress.fault:
        page.progress.fault = EXTRA_CELL
    return letter, before, after


@compiled
def _extent(bars: int) -> int:
    """Vertical rules take no room, only the gaps between them do."""
    return max(0, bars - 1) * DOUBLE_RULE_GAP


@compiled
def _bars(page: Page, row: Box, x: int, count: int) -> Box:
    for index in range(count):
        if not has_spare_marks(page):  # their number is a product, which the program's length does not bound
            page.progress.fault = TOO_LONG
            break
        bar = rule_box(page, THIN_RULE, row.height + row.depth)
        row = place(page, row, bar, x + index * DOUBLE_RULE_GAP - THIN_RULE // 2, -row.depth)
    return row


@compiled
def _strut(atoms: Array, table: int) -> int:
    """An array inside cases inherits their \\arraystretch."""
    for at in range(table if atoms[table].variant == Table.ARRAY else 0):
        if atoms[at].kind == Kind.TABLE and atoms[at].variant == Table.CASES:
            return int(SHAPES[Table.CASES.value].strut)
    return int(SHAPES[atoms[table].variant].strut)


@compiled
def _leading(page: Page, atoms: Array, table: int) -> tuple[int, int, int]:
    """TeX's \\baselineskip, \\lineskip and \\lineskiplimit, which a table inherits from those around it."""
    baselines, gap, least_gap, is_opened_up = 12 * POINT, POINT, 0, False
    for at in range(table + 1):
        if atoms[at].kind != Kind.TABLE:
            continue
        variant, style = atoms[at].variant, atoms[at].style
        if variant == Table.ARRAY or variant == Table.CASES:
            baselines, gap = 0, 0
        elif variant == Table.SMALL:
            baselines, gap, least_gap = 6 * POINT, 3 * POINT // 2, 3 * POINT // 2
        elif variant == Table.SUBARRAY:
            font = parameters(page, SUCCESSORS[style, Change.TO_SCRIPT.value])
            baselines, gap, least_gap = font.num3 + font.denom2, 3 * font.rule, 3 * font.rule
        elif not is_opened_up:
            baselines, gap, least_gap, is_opened_up = baselines + JOT, gap + JOT, least_gap + JOT, True
    return baselines, gap, least_gap
