"""From the rows and columns of a display to formulas that say no more than it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from seqgan_trees.formulas.papers.outline import (
    BLANK,
    EQUALITY,
    IMPLICATION,
    LAST,
    MINUS,
    RELATION,
    SIGN,
    UNSEEN_LEFT,
    UNSEEN_RIGHT,
    WIDE_SPACE,
    bare,
    commands,
    ends_open,
    outermost,
    relations,
    starts_open,
    unclosed,
)
from seqgan_trees.formulas.papers.tables import Row, rows_of

MOST_COLUMNS = 20  # of formulas side by side
LONGEST_SIDE = 1000  # characters that are repeated for a further row
PUNCTUATION = re.compile(r"(?<!\\)(?<!\\right)(?<!\\right )[,;.]$")
WORDS = commands("text(?:rm|it|normal)? mbox hbox forall exists")
REMARK = re.compile(rf"(?:\(|\\left\s*\()?\s*(?:{WORDS}|{commands('[vlc]?dots because')})")
ANNOTATION = re.compile(rf"[,;.]?\s*(?:{WIDE_SPACE}){BLANK}{REMARK.pattern}")
DOUBT = re.compile(
    rf"[,;]|{WIDE_SPACE}|{commands('forall exists')}|{WORDS}\s*\{{(?:\s|[^}}]*\s\}})|{IMPLICATION.pattern}"
)
INDENT = re.compile(rf"[\s&]*(?:{WIDE_SPACE}|~|\\[;\s])")
LEAD = re.compile(rf"(?:{UNSEEN_LEFT}{BLANK})?(.*)")
SEAM = re.compile(rf"{UNSEEN_RIGHT}\0((?:{SIGN.pattern})?){BLANK}{UNSEEN_LEFT}{BLANK}")
REPEATED = re.compile(rf"(?<![_^])({SIGN.pattern}|=)\s*\0\s*\1")


@dataclass
class Formula:
    offset: int
    text: str
    chain: int | None
    """Where its relations start: at the one that its row is aligned on, or else at the first."""
    is_aligned: bool
    """Whether the rows below it line up with that relation."""
    unclosed: int

    @property
    def is_punctuated(self) -> bool:
        return bool(PUNCTUATION.search(self.text[-LAST:]))


def formulas_of(maths: str, environment: str = "") -> list[tuple[int, str]]:
    """Return each formula between a `\\begin` and its `\\end`, with its offset from the first."""
    if not environment and not re.search(r"&|\\\\|\\cr|\\begin", maths):  # the usual case, for speed
        return [(len(maths) - len(maths.lstrip()), text)] if (text := bare(maths)) else []
    rows = list(rows_of(maths, environment))
    starts = sorted({0, *(start for row in rows for start in _column_starts(row.cells))})[:MOST_COLUMNS]
    found = [
        formula
        for start, stop in pairwise([*starts, None])
        for formula in _of_column([row._replace(cells=row.cells[start:stop]) for row in rows])
    ]
    return [(formula.offset, formula.text) for formula in sorted(found, key=lambda formula: formula.offset)]


def _column_starts(cells: list[str]) -> Iterator[int]:
    """A column starts with the left side of a relation, where a whole statement stands before it."""
    filled = [(index, text) for index, cell in enumerate(cells) if (text := bare(cell))]
    has_relation = False
    for (_, before), (index, cell), (_, after) in zip(filled, filled[1:], filled[2:], strict=False):
        has_relation = has_relation or bool(relations(before))
        is_side = (not starts_open(cell) or MINUS.match(cell)) and not IMPLICATION.match(cell)
        if has_relation and is_side and not ends_open(before) and _meet_at_relation(cell, after):
            has_relation = False
            yield index


def _meet_at_relation(left: str, right: str) -> bool:
    return bool(RELATION.match(right)) or any(found.end() == len(left) for found in relations(left)[-1:])


def _of_column(rows: list[Row]) -> list[Formula]:
    formulas: list[Formula] = []
    for row in rows:
        if not (formula := _of_row(row)):
            continue
        if formulas and _continues(formulas[-1], formula, row):
            _extend(formulas[-1], formula)
            continue
        if formulas and formula.chain == 0 and (side := _side(formulas[-1])):
            formula.text, formula.chain = f"{side} {formula.text}", len(side) + 1
        formulas.append(formula)
    return formulas


def _of_row(row: Row) -> Formula | None:
    """Cells that are apart on the page stay apart by a `\\quad`."""
    filled = [(index, text) for index, cell in enumerate(row.cells) if (text := bare(cell))]
    if not filled:
        return None
    text = first = filled[0][1]
    for (_, left), (index, right) in pairwise(filled):
        is_apart = index > 1 or left != row.cells[0].strip() or right != row.cells[1].strip()
        is_apart = is_apart or bool(relations(left) and relations(right))
        text += (
            rf" \quad {right}" if is_apart and not ends_open(left) and not starts_open(right) else f" {right}"
        )
    found = relations(text)
    is_aligned = len(filled) > 1 and _meet_at_relation(first, filled[1][1]) and not RELATION.match(text)
    chain = next((at.start() for at in found if not is_aligned or at.end() >= len(first)), None)
    return Formula(row.offset, text, chain, is_aligned or chain == 0, unclosed(text))


def _continues(above: Formula, formula: Formula, row: Row) -> bool:
    """Whether a row is the rest of the formula above it."""
    lead = LEAD.sub(r"\1", formula.text)
    is_within = formula.unclosed < 0 < above.unclosed or SEAM.search(
        f"{above.text[-LAST:]}\0{formula.text[:LAST]}"
    )
    if is_within or ends_open(above.text) or (SIGN.match(lead) and not MINUS.match(lead)):
        return True
    if formula.chain == 0 or IMPLICATION.match(lead):
        return row.is_broken or above.chain is None
    if above.is_punctuated or REMARK.match(lead):
        return False
    is_indented = INDENT.match("&".join(row.cells)) and len(row.cells) > 1
    hangs = row.is_broken or (not bare(row.cells[0]) and (above.is_aligned or bool(is_indented)))
    if MINUS.match(lead):
        return hangs or None in (above.chain, formula.chain)
    return hangs and None in (above.chain, formula.chain)


def _extend(above: Formula, formula: Formula) -> None:
    """What only serves the break goes: `\\right.` with `\\left.`, and a sign that both rows have."""
    start = max(0, len(above.text) - LAST)
    joint = REPEATED.sub("\\1\0", SEAM.sub("\0\\1", f"{above.text[start:]}\0{formula.text}"))
    above.text = above.text[:start] + " ".join(
        part.strip() if at else part.rstrip() for at, part in enumerate(joint.split("\0"))
    )
    above.unclosed += formula.unclosed
    if above.chain is None and (found := relations(above.text) if formula.chain is not None else []):
        above.chain, above.is_aligned = found[0].start(), formula.is_aligned


def _side(above: Formula) -> str:
    """Return the left side for a row that starts with a relation, or none where that would be a guess.

    After `a = b` it is `a`. After `a < b` it is `b`, since the row says nothing of `a` by itself.
    """
    left, chain = above.text[: above.chain], above.text[above.chain :]
    if annotation := next(outermost(ANNOTATION, chain, brackets=True), None):
        chain = chain[: annotation.start()]
    chain = bare(PUNCTUATION.sub("", chain))
    found = relations(chain)
    if left and all(EQUALITY.match(relation[0]) for relation in found):
        side = left
    elif found and not any(outermost(DOUBT, chain, brackets=True)) and not _may_be_brackets(found):
        side = chain[found[-1].end() :]
    else:
        side = ""
    return bare(side) if len(side) <= LONGEST_SIDE else ""


def _may_be_brackets(found: list[re.Match[str]]) -> bool:
    return {"<", ">"} <= {relation[0] for relation in found}
