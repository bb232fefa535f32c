"""From a page's marks to its lines. A line has its fractions, limits and matrices, but not its number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from seqgan_trees.formulas.pdfs.marks import Mark, Rect

# Distances are in ems.
WIDEST_SPACE = 0.45  # within a run; amsmath leaves at least 0.5 before a number
WIDEST_LABEL_GAP = 0.8  # between an item's number and its text
NEXT_TO, WIDEST_JUMP = 1.5, 4  # to another baseline of the same line
TOUCHING, GRAZING = 0.03, 0.35
SCRIPT_SIZE = 0.85  # of the line's font, below which a glyph is a script's
SCRIPT_GAP = 0.7  # between a limit, an accent or a label and its line
FLATTEST_LETTER = 0.4
LONGEST_OVERLINE, LONGEST_LIMIT = 8, 10
USUAL = 0.93  # the share of a page's glyphs that are no larger than its text
NEARBY, PARTS = 4, 200  # lines that a run may belong to, and runs that half a fraction may have
TOMBSTONES, BIG_OPERATORS = frozenset("□■∎"), frozenset("∑∏∫")
NUMBER = re.compile(r"\((?!mod)(?:(?=.*[\d*∗†⋆?])[\w.*∗†⋆?'′’–-]{1,9}|[A-Z][\w.-]{1,7}|[ivx]{2,4})\)")  # noqa: RUF001


@dataclass(eq=False)
class Line:
    marks: list[Mark]
    box: Rect
    size: float
    """Of its largest font."""
    numbers: list[Rect] = field(default_factory=list)
    """The equation numbers that stand beside it."""

    @property
    def glyphs(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.size]

    @property
    def text(self) -> str:
        return "".join(mark.text for mark in self.marks)

    def take(self, other: Line) -> None:
        self.marks += other.marks
        self.box, self.size = Rect.around((self.box, other.box)), max(self.size, other.size)


def lines_of(marks: list[Mark]) -> tuple[list[Line], list[Rect]]:
    """Return the lines in the order of drawing, and the long rules that are part of none."""
    lines: list[Line] = []
    sizes = sorted(mark.size for mark in marks if mark.size)
    em = sizes[int(USUAL * len(sizes))] if sizes else 0
    runs = _runs([*_unscaled(marks, em)])
    if len(runs) > 1 and _is_page_number(runs[-1], runs[-2]):
        runs.pop()
    bars = {
        at
        for at, run in enumerate(runs)
        if not run.size and _is_bar(run.box, runs[max(0, at - PARTS) : at][::-1], runs[at + 1 : at + PARTS])
    }
    spans = {  # of tables, whose inner rules may pass for bars
        run.box.span
        for at, run in enumerate(runs)
        if not run.size and run.box.width > LONGEST_OVERLINE * em
        if at not in bars and not _is_of_root(run.box, runs[at - 1].box)
    }
    numbers, rules = [], []
    for at, run in enumerate(runs):
        if NUMBER.fullmatch(run.text):
            numbers.append(at)
        elif _ends_proof(run, runs[max(0, at - 1) : at + 2]):
            continue
        elif not run.size and run.box.span in spans:
            rules.append(run.box)
        else:  # a bar reaches out to both parts of its fraction
            box = Rect.around(part.box for part in runs[at - 1 : at + 2]) if at in bars else run.box
            _add(lines, Line([*run.marks], box, run.size))
    _attach_scripts(lines)
    owners = {mark: line for line in lines for mark in line.marks}
    for at in numbers:
        around = [run.marks[0] for run in runs[max(0, at - 1) : at + 2]]
        follows_stop = runs[at - 1].marks[-1].text in (",", ".")
        _place(runs[at], [owners[mark] for mark in around if mark in owners], follows_stop)
    return [line for line in lines if line.size], rules


def _unscaled(marks: list[Mark], em: float) -> Iterator[Mark]:
    """Some fonts get their big operators by scaling, which must not make scripts of all else."""
    for at, mark in enumerate(marks):
        around = marks[max(0, at - PARTS) : at + PARTS] if mark.text in BIG_OPERATORS else ()
        largest = min(em, max((other.size for other in around if other.text.isalnum()), default=em))
        yield mark._replace(size=largest) if mark.size > largest else mark


def _runs(marks: list[Mark]) -> list[Line]:
    """A run is a rule, or glyphs that follow each other on one baseline. A number is one by itself."""
    runs: list[list[Mark]] = []
    for before, mark in pairwise([Mark(Rect(0, 0, 0, 0)), *marks]):
        is_next = -mark.size < mark.box.left - before.box.right < WIDEST_SPACE * mark.size
        is_level = before.size and abs(mark.baseline - before.baseline) < 0.1 * mark.size
        if is_next and is_level and before.text + mark.text not in (",(", ".("):
            runs[-1].append(mark)
        else:
            runs.append([mark])
    return [Line(run, Rect.around(mark.box for mark in run), max(mark.size for mark in run)) for run in runs]


def _is_page_number(last: Line, before: Line) -> bool:
    """Close below a display, it would pass for a limit."""
    return last.text.isdigit() and last.box.top > before.box.bottom + GRAZING * last.size


def _ends_proof(run: Line, around: list[Line]) -> bool:
    if run.text not in TOMBSTONES:
        return False
    near = (other.box for other in around if other is not run and other.box.gap_down(run.box) < 0)
    return all(box.gap_across(run.box) > NEXT_TO * run.size for box in near)


def _is_bar(rule: Rect, before: list[Line], after: list[Line]) -> bool:
    """A fraction's bar is drawn between its parts, and the longer one fills it, as no table's cells do."""
    em = max((run.size for run in before[:3] + after[:3]), default=0)

    def is_within(run: Line) -> bool:
        box = run.box
        return rule.left - 1 < box.left and box.right < rule.right + 2 and box.gap_down(rule) < 3 * em

    def fills(part: list[Line]) -> bool:
        boxes = [run.box for run in part]
        return Rect.around(boxes).width > rule.width - 0.8 * em and widest_gap(boxes) < 1.1 * em

    above = [*takewhile(lambda run: is_within(run) and run.box.bottom < rule.bottom, before)]
    below = [*takewhile(lambda run: is_within(run) and run.box.top > rule.top, after)]
    return bool(above and below) and (fills(above) or fills(below))


def widest_gap(boxes: list[Rect]) -> float:
    right, gap = min(boxes).left, 0.0
    for box in sorted(boxes):
        gap, right = max(gap, box.left - right), max(right, box.right)
    return gap


def _is_of_root(rule: Rect, before: Rect) -> bool:
    return abs(before.right - rule.left) < 1 and abs(before.top - rule.top) < 1


def _add(lines: list[Line], run: Line) -> None:
    """What shares any height is one line, since TeX starts the next below all of the last."""
    back = 1
    while back <= min(NEARBY, len(lines)):
        line = lines[-back]
        em = max(run.size, line.size)
        if _is_level(run, line):
            lines.pop(-back).take(run)
            run, back = line, 1
        elif line.box.top > run.box.bottom and line.size > SCRIPT_SIZE * em and line.box.right < run.box.left:
            break  # a new column has begun
        else:
            back += 1
    lines.append(run)


def _is_level(run: Line, line: Line) -> bool:
    em, overlap = max(run.size, line.size), -line.box.gap_down(run.box)
    jump = run.box.left - line.box.right
    if overlap < -TOUCHING * em or -WIDEST_JUMP * em <= jump <= NEXT_TO * em:
        return overlap >= -TOUCHING * em
    if jump < WIDEST_JUMP * em:  # it may be the next line, and graze this one
        return overlap > min(GRAZING * em, run.box.height / 2, line.box.height / 2)
    baselines = {round(mark.baseline, 1) for mark in line.marks[-PARTS:]}
    return any(round(mark.baseline, 1) in baselines for mark in run.glyphs[-PARTS:])


def _attach_scripts(lines: list[Line]) -> None:
    """Limits, accents and braces with their labels go to the nearest line that they can belong to."""
    at = 0
    while at < len(lines):
        line = lines[at]
        hosts = [host for host in lines[max(0, at - NEARBY) : at + NEARBY] if _can_belong(line, host)]
        if hosts:
            min(hosts, key=lambda host: host.box.gap_down(line.box)).take(lines.pop(at))
        at = max(0, at - NEARBY) if hosts else at + 1


def _can_belong(line: Line, host: Line) -> bool:
    em = host.size
    is_slight = line.size < SCRIPT_SIZE * em or line.box.height < FLATTEST_LETTER * em <= host.box.height
    reach = (SCRIPT_GAP if line.size else GRAZING) * em  # a footnote's rule lies further off than an overline
    is_centred = host.box.left - em < line.box.left + line.box.width / 2 < host.box.right + em
    if host is line or not (is_slight and is_centred and host.box.gap_down(line.box) < reach):
        return False
    is_large = line.box.width > LONGEST_LIMIT * em and line.box.height > SCRIPT_SIZE * em
    return not is_large or widest_gap([mark.box for mark in line.marks]) > em  # or it is a shrunk display


def _place(number: Line, neighbours: list[Line], follows_stop: bool) -> None:
    """Give it to the line that is drawn before it or after it: as its number, or else as a part."""
    if not neighbours:
        return
    line = min(neighbours, key=lambda line: line.box.gap_down(number.box))
    if line.box.gap_down(number.box) > 0 and number.box.left > line.box.left + line.box.width / 2:
        line = neighbours[0]  # at the right, it drops below a formula that leaves it no room
    is_last = number.box.right > line.box.right
    least = (WIDEST_SPACE if is_last else WIDEST_LABEL_GAP) * number.size
    is_part = line.box.gap_down(number.box) < 0 and line.box.gap_across(number.box) < least
    if is_part and not (is_last and follows_stop):
        line.take(number)
    else:
        line.numbers.append(number.box)
