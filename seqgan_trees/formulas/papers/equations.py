"""Finding the maths in a paper's expanded text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.expansion import DISPLAYS, Expansion
from seqgan_trees.formulas.papers.outline import ends_open, starts_open
from seqgan_trees.formulas.papers.rows import formulas_of
from seqgan_trees.grammar.base import LONGEST_TEXT

BEGIN = rf"\\begin\{{({'|'.join(map(re.escape, DISPLAYS))})\}}"
START = re.compile(rf"{BEGIN}|\$\$?|\\.", re.DOTALL)
CLOSERS = {"$": "$", "$$": "$$", r"\[": r"\]", r"\(": r"\)"}
INLINE = "$", r"\)", r"\end{math}"  # by their closers
PARAGRAPH = re.compile(r"\\par(?![a-zA-Z])")
BOXED = re.compile(r"^([\s{]*)\$([^$]*)\$")  # as within \resizebox
LINE = re.compile(r"\S.*")
NESTING = re.compile(r"(\{|\\(?:begin|left)(?![a-zA-Z]))|(\}|\\(?:end|right)(?![a-zA-Z]))|\\.")
MOST_UNCLOSED, SHOWN = 100, 60  # formulas that never end, and the characters of each in the report
FEWEST_INLINE = 3  # marks, below which maths in the text is only a name, such as x_i
MARK = re.compile(r"\\(?!math|bold|bm|text|hat|bar|tilde|vec)[a-zA-Z]+|\\[a-zA-Z]+()|[^\s{}_^]")


class Found(NamedTuple):
    place: str
    formula: str
    """It is empty where the fault is a whole file's."""
    fault: str = ""
    """Why it cannot be used."""


def formulas_in(text: str, expansion: Expansion) -> Iterator[Found]:
    """Yield the displayed formulas row by row, and those in the text that are more than a name.

    A text with no document and no maths at all is formulas itself, as in the `1.tex` beside a `1.png`.
    """

    def found(start: int, stop: int, environment: str = "") -> Iterator[Found]:
        maths = BOXED.sub(r"\1 \2 ", PARAGRAPH.sub("    ", text[start:stop]))
        for offset, formula in formulas_of(maths, environment):
            yield Found(expansion.place(start + offset), formula)

    position, unclosed, has_maths = 0, 0, False
    while start := START.search(text, position):
        position, closer = start.end(), rf"\end{{{start[1]}}}" if start[1] else CLOSERS.get(start[0])
        if not closer:
            continue
        if (stop := _end(text, position, closer)) is None:
            if (unclosed := unclosed + 1) > MOST_UNCLOSED:
                raise DataError(f"it has over {MOST_UNCLOSED} formulas that never end")
            shown = " ".join(PARAGRAPH.split(text[start.start() : position + SHOWN])[0].split())
            yield Found(expansion.place(start.start()), shown, f"no {closer} ends it")
            continue
        marks = (mark for mark in MARK.finditer(text, position, stop) if mark[1] is None)
        if closer not in INLINE or sum(1 for _ in marks) >= FEWEST_INLINE:
            yield from found(position, stop, start[1] or "")
        position, has_maths = stop + len(closer), True
    if not expansion.is_document and not has_maths and not unclosed:
        lines = PARAGRAPH.sub("\n   ", text)
        for span in _lines(lines) if re.search(r"[\\=^_+<>-]", lines) else ():
            yield from found(*span)


def _lines(text: str) -> list[tuple[int, int]]:
    """Each line is a formula, unless a bracket, a sign, a relation or a row's end ties it to the last."""
    spans: list[tuple[int, int]] = []
    depth, last = 0, ""
    for found in LINE.finditer(text):
        line = found[0].rstrip()
        leads_on = last.endswith(("&", r"\\")) or ends_open(last)
        follows = line.startswith(("&", r"\\")) or (starts_open(line) and line[0] != "-")
        if spans and (depth > 0 or leads_on or follows) and found.start() - spans[-1][0] < LONGEST_TEXT:
            spans[-1] = spans[-1][0], found.end()
        else:
            spans.append(found.span())
            depth = 0
        depth += sum(bool(opener) - bool(closer) for opener, closer in NESTING.findall(line))
        last = line
    return spans


def _end(text: str, start: int, closer: str) -> int | None:
    """Find the closer outside braces: a `\\text{…}` may hold maths of its own.

    As in TeX, maths in the text ends with its paragraph at the latest, so a stray `$` does no harm beyond.
    """
    depth = 0
    marks = re.compile(rf"{re.escape(closer)}|{BEGIN}|{PARAGRAPH.pattern}|\\.|[{{}}]")
    for found in marks.finditer(text, start, start + 10 * LONGEST_TEXT):
        depth += (found[0] == "{") - (found[0] == "}")
        if found[0] == closer and depth == 0:
            return found.start()
        is_past = (found[0], closer) == (r"\[", r"\]") or (found[0] in (r"\par", r"\[") and closer in INLINE)
        if depth < 0 or (depth == 0 and (is_past or (found[1] and "gather" not in closer))):
            break
    return None
