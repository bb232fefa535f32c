"""LaTeX's and amsmath's environments, as tables with what stands around them."""

from collections.abc import Callable
from functools import partial

from seqgan_trees.formulas.typeset.fragments import conditional, fence, group, kern, mkern, table
from seqgan_trees.formulas.typeset.instructions import NULL_DELIMITER, Condition, Program, Table
from seqgan_trees.formulas.typeset.text import compile_text

MATRIX_COLUMNS = 10
BRACE = 0x266308
FENCED_MATRICES = {  # delimiter codes
    "pmatrix": (0x028300, 0x029301),
    "bmatrix": (0x05B302, 0x05D303),
    "Bmatrix": (BRACE, 0x267309),
    "vmatrix": (0x26A30C, 0x26A30C),
    "Vmatrix": (0x26B30D, 0x26B30D),
}


def _matrix(body: Program) -> Program:
    return [*kern(-5), *table(Table.ARRAY, compile_text("c" * MATRIX_COLUMNS), body), *kern(-5)]


def _fenced_matrix(left: int, right: int, body: Program) -> Program:
    return fence(left, _matrix(body), right)


def _small_matrix(body: Program) -> Program:
    return [*group([]), *mkern(3), *table(Table.SMALL, compile_text("c"), body), *mkern(3)]


def _cases(body: Program) -> Program:
    return fence(BRACE, table(Table.CASES, compile_text("ll"), body), NULL_DELIMITER)


def _equations(kind: Table, columns: str, body: Program) -> Program:
    lead = conditional(Condition.AFTER_NEGATIVE_SPACE, [*group([]), *mkern(3)], group([]))
    return [*lead, *table(kind, compile_text(columns), body)]


ENVIRONMENTS: dict[str, Callable[[Program], Program]] = {
    "matrix": _matrix,
    **{name: partial(_fenced_matrix, *pair) for name, pair in FENCED_MATRICES.items()},
    "smallmatrix": _small_matrix,
    "cases": _cases,
    "aligned": partial(_equations, Table.ALIGNED, "rl"),
    "gathered": partial(_equations, Table.GATHERED, "c"),
}
WITH_COLUMNS = {"array": Table.ARRAY, "subarray": Table.SUBARRAY}  # which take theirs as an argument
