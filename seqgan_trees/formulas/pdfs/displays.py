"""Which lines of a paper are displayed formulas: those with maths that stand apart from its paragraphs."""

from collections import Counter, defaultdict
from enum import Enum, auto
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from seqgan_trees.formulas.pdfs.lines import lines_of
from seqgan_trees.formulas.pdfs.marks import Page, Rect
from seqgan_trees.formulas.pdfs.rows import Row, row_of

# Distances are in ems.
FLUSH = 0.3  # from a margin
DEEPEST_INDENT = 3  # of a paragraph or a list
ROW_GAP = 0.8  # between the rows of one display
CELL_GAP = 2.5
TALL = 2.2  # as no line of text is
FEWEST_GLYPHS = 3
SMALLEST = 0.7  # of the text's font, below which it is a figure's
WORDY, VERY_WORDY = 0.4, 0.7  # shares of glyphs that are letters of words
NEIGHBOURS, SAMPLED = 9, 100  # lines of prose that show a column's margins: on its page, or else in the paper


class Layout(NamedTuple):
    rows: list[Row]
    rules: list[Rect]
    drawings: list[Rect]


class Body(NamedTuple):
    """The paper's running text."""

    lines: list[Rect]
    em: float
    leading: float


class Verdict(Enum):
    TEXT = auto()
    DOUBTFUL = auto()
    """It is a row of a display if it lies next to one."""
    DISPLAY = auto()


def layout_of(page: Page) -> Layout:
    lines, rules = lines_of(page.marks)
    return Layout([row_of(line) for line in lines], rules, page.drawings)


def displays_of(layouts: list[Layout]) -> list[list[Row]]:
    """Return each page's displays in the order of reading, row by row."""
    prose = [row for layout in layouts for row in layout.rows if row.is_prose]
    steps = [b.baseline - a.baseline for a, b in pairwise(prose) if b.baseline > a.baseline]
    em = median(row.em for row in prose) if prose else 0
    lines = _justified([row.box for row in prose])
    body = Body(lines[:: 1 + len(lines) // SAMPLED], em, median(steps) if steps else 1.2 * em)
    return [_of_page(layout, body) for layout in layouts]


def _of_page(layout: Layout, body: Body) -> list[Row]:
    rows, prose = layout.rows, [row.box for row in layout.rows if row.is_prose]
    tables, figures = _tables(layout), _figures(layout.drawings, prose)
    justified = _justified(prose)
    verdicts: list[Verdict] = []
    paragraph, is_full = None, False  # the line above if it is text, and whether it fills its column
    for row in rows:
        left, right = _margins(row.box, justified, body)
        indent, rest = (row.box.left - left) / row.em, (right - row.box.right) / row.em
        is_numbered = row.number_gap is not None and row.wordiness < (1 if row.number_gap > 1.5 else WORDY)
        runs_on = (
            paragraph and _runs_on(paragraph, is_full, row, body) and not (is_numbered and row.number_gap > 1)
        )
        if not row.has_maths or row.is_caption or runs_on:
            verdict = Verdict.TEXT
        elif is_numbered:
            verdict = Verdict.DISPLAY
        elif any(box.holds(row.box, row.em) for box in tables) or any(_is_part(row, box) for box in figures):
            verdict = Verdict.TEXT
        else:
            verdict = _verdict(row, indent, rest, body)
        verdicts.append(verdict)
        paragraph, is_full = row if verdict == Verdict.TEXT else None, rest < 2 * FLUSH
    forward = [*pairwise(range(len(rows)))]
    for known, other in forward + [(b, a) for a, b in reversed(forward)]:
        is_next = rows[known].box.gap_down(rows[other].box) < ROW_GAP * rows[known].em
        if is_next and (verdicts[known], verdicts[other]) == (Verdict.DISPLAY, Verdict.DOUBTFUL):
            verdicts[other] = Verdict.DISPLAY
    return [row for row, verdict in zip(rows, verdicts, strict=True) if verdict == Verdict.DISPLAY]


def _verdict(row: Row, indent: float, rest: float, body: Body) -> Verdict:
    """Judge a line with maths and no number by its words, and by its distances from the two margins."""
    slack = (
        DEEPEST_INDENT if indent > 2 * DEEPEST_INDENT else 2 * FLUSH
    )  # a paragraph's indent is no centring
    is_centred = min(indent, rest) > 2 * FLUSH and -slack < indent - rest < DEEPEST_INDENT
    is_at_margin = indent < DEEPEST_INDENT and not is_centred
    is_tall = row.box.height > TALL * row.em and (row.has_relation or not row.words) and indent > FLUSH
    is_tall &= not (row.starts_with_word and row.words > 2 and abs(rest) < FLUSH)  # text with limits
    is_wordy = row.wordiness > (VERY_WORDY if row.has_relation and (is_centred or is_tall) else WORDY)
    is_sentence = row.starts_with_word and row.words > 2 and (is_wordy or indent < DEEPEST_INDENT)
    starts_as_text = row.starts_with_label or row.starts_with_word or (row.words > 1 and rest > -FLUSH)
    if (is_sentence or (is_at_margin and starts_as_text)) and not is_tall:
        return Verdict.TEXT
    if is_wordy:
        return Verdict.TEXT if indent < 2 * DEEPEST_INDENT else Verdict.DOUBTFUL
    is_slight = row.glyphs < FEWEST_GLYPHS or (row.em < SMALLEST * body.em and not row.has_relation)
    stands_apart = (is_centred or is_tall) and row.widest_gap < CELL_GAP
    if is_slight or row.starts_with_label or not (row.has_relation or stands_apart):
        return Verdict.DOUBTFUL
    return Verdict.DISPLAY


def _runs_on(above: Row, is_full: bool, row: Row, body: Body) -> bool:
    """Whether a line continues a paragraph: at its usual distance, or as close as its height allows."""
    step, gap = row.baseline - above.baseline, row.box.top - above.box.bottom
    is_flush = abs(row.box.left - above.box.left) < FLUSH * row.em
    is_close = step < 1.1 * body.leading or ((is_full or is_flush) and gap < 0.2 * row.em)
    return step > 0 and is_close and row.box.left < above.box.left + DEEPEST_INDENT * row.em


def _justified(prose: list[Rect]) -> list[Rect]:
    """Return the lines that end where others do, unless the text is ragged."""
    ends = Counter(round(line.right) for line in prose)
    full = [line for line in prose if ends[round(line.right)] > 1 + len(prose) / 20]
    return full if 3 * len(full) > len(prose) else prose


def _margins(box: Rect, prose: list[Rect], body: Body) -> tuple[float, float]:
    """Return the left and the right edge of the column that a line stands in."""
    near = sorted((line for line in prose if line.gap_across(box) < 0), key=box.gap_down)[:NEIGHBOURS]
    if 2 * len(near) < NEIGHBOURS:
        near += [line for line in body.lines if line.gap_across(box) < 0]
    if not near:
        return box.left - DEEPEST_INDENT * box.height, box.right + DEEPEST_INDENT * box.height
    quarter = len(near) // 4
    return sorted(line.left for line in near)[quarter], sorted(line.right for line in near)[-1 - quarter]


def _tables(layout: Layout) -> list[Rect]:
    """Return what lies between two like rules, as a table or an algorithm does, and is no running text."""
    alike = defaultdict(list)
    for rule in layout.rules:
        alike[rule.span].append(rule)
    tables = []
    for rules in alike.values():
        for pair in pairwise(sorted(rules, key=lambda rule: rule.top)):
            box = Rect.around(pair)
            rows = [row for row in layout.rows if box.holds(row.box, row.em)]
            full = sum(
                row.is_prose and row.widest_gap < 1 and row.box.width > 0.95 * box.width for row in rows
            )
            is_frame = len(rules) == 2 and len(rows) == 1
            tables += [box] * (not is_frame and full <= len(rows) / 4)
    return tables


def _figures(drawings: list[Rect], prose: list[Rect]) -> list[Rect]:
    """What lies behind prose is a frame or a background."""
    return [box for box in drawings if not any(box.holds(line) for line in prose)]


def _is_part(row: Row, figure: Rect) -> bool:
    """A drawing that lies within an equation, such as an arrow, is a part of that instead."""
    box, em = row.box, row.em
    return (
        figure.gap_across(box) < em
        and figure.gap_down(box) < 0.3 * em
        and not (row.has_relation and box.holds(figure, em))
    )
