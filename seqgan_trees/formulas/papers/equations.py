"""From a paper's expanded text to its formulas, by pylatexenc's parser."""

import re
from collections.abc import Iterator
from typing import Any

from pylatexenc import latexwalker, macrospec

from seqgan_trees.errors import DataError
from seqgan_trees.grammar.base import LONGEST_TEXT

DISPLAYS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math|dmath"
ROWS = "split", "aligned", "gathered", "alignedat"
START = re.compile(rf"\\begin\s*\{{((?:{DISPLAYS})\*?)\}}|\$\$?|\\.", re.DOTALL)
CLOSERS = {"$": "$", "$$": "$$", r"\[": r"\]", r"\(": r"\)"}
RELATION = re.compile(r"\s*(?:[=<>]|:=|\\(?:[lg]eq?|neq?|approx|equiv|sim|simeq|propto)(?![a-zA-Z]))")
CONTINUATION = re.compile(r"\s*(?:\\q?quad\s*|\\[,;]\s*)*(?:[-+]|\\(?:times|cdot|pm)(?![a-zA-Z]))")
OPEN_START = re.compile(rf"{RELATION.pattern}|\s*(?:[+&]|\\\\|\\(?:times|cdot)(?![a-zA-Z]))")
OPEN_END = re.compile(r"(?:(?<![\^_])[-+=&]|\\\\|\\times|\\cdot)\s*$")
NESTING = re.compile(r"(\{|\\(?:begin|left)(?![a-zA-Z]))|(\}|\\(?:end|right)(?![a-zA-Z]))|\\.")
MOST_UNCLOSED = 100
FEWEST_INLINE = 3  # marks, below which maths in the text is only a name, such as x_i
MARK = re.compile(r"\\(?!math|bold|bm|text|hat|bar|tilde|vec)[a-zA-Z]+|\\[a-zA-Z]+()|[^\s{}_^]")


def formulas_in(text: str) -> Iterator[str]:
    """Yield the displayed formulas row by row, and those in the text that are more than a name.

    A text with no document and no maths at all is formulas itself, as in the `1.tex` beside a `1.png`.
    """
    _, is_document, body = text.partition(r"\begin {document}")
    text, position, has_maths = (body or text).partition(r"\end {document}")[0], 0, False
    unclosed = 0
    while start := START.search(text, position):
        position, closer = start.end(), rf"\end {{{start[1]}}}" if start[1] else CLOSERS.get(start[0])
        if not closer:
            continue
        if (stop := _end(text, position, closer)) is None:
            if (unclosed := unclosed + 1) > MOST_UNCLOSED:
                raise DataError(f"a paper has over {MOST_UNCLOSED} formulas that never end")
        else:
            maths, position, has_maths = text[position:stop], stop + len(closer), True
            if (
                start[0] in ("$", r"\(")
                and sum(found[1] is None for found in MARK.finditer(maths)) < FEWEST_INLINE
            ):
                continue
            yield from _rows(re.sub(r"^\s*\{\d+\}", "", maths) if "alignat" in closer else maths)
    if not is_document and not has_maths and re.search(r"[\\=^_+<>-]", text):
        yield from (row for formula in _lines(text) for row in _rows(formula))


def _lines(text: str) -> list[str]:
    """Each line is a formula, unless a bracket, a sign, a relation or a row's end ties it to the last."""
    formulas: list[str] = []
    depth = 0
    for line in filter(str.strip, text.split("\n")):
        is_tied = formulas and (depth > 0 or OPEN_END.search(formulas[-1][-20:]) or OPEN_START.match(line))
        if is_tied and len(formulas[-1]) < LONGEST_TEXT:
            formulas[-1] += f" {line}"
        else:
            formulas.append(line)
            depth = 0
        depth += sum(bool(opener) - bool(closer) for opener, closer in NESTING.findall(line))
    return formulas


def _end(text: str, start: int, closer: str) -> int | None:
    """Find the closer outside braces: a `\\text{…}` may hold maths of its own."""
    depth = 0
    for found in re.compile(rf"{re.escape(closer)}|\\.|[{{}}]").finditer(
        text, start, start + 10 * LONGEST_TEXT
    ):
        depth += (found[0] == "{") - (found[0] == "}")
        if found[0] == closer and depth == 0:
            return found.start()
        if depth < 0:
            break
    return None


def _rows(maths: str) -> Iterator[str]:
    """A row that starts with a relation gets the left side of the one above, and one with a sign joins it."""
    rows: list[str] = []
    left = ""
    for cells in _table(maths):
        row = " ".join(" ".join(cells).split())
        if rows and not cells[0].strip() and CONTINUATION.match(row):
            rows[-1] += f" {row}"
        elif RELATION.match(row):
            rows.append(f"{left} {row}".strip())
        elif row:
            rows.append(row)
            left = " ".join(cells[0].split()) if RELATION.match("".join(cells[1:])) else ""
    return iter(rows)


def _table(maths: str) -> list[list[str]]:
    if "&" not in maths and r"\\" not in maths and r"\begin" not in maths:
        return [[maths]]
    try:
        walker = latexwalker.LatexWalker(maths, macrospec.LatexContextDb(), tolerant_parsing=False)
        nodes = walker.get_latex_nodes()[0]
    except (latexwalker.LatexWalkerError, RecursionError):
        return [[maths]]  # the grammar will say what is wrong with it
    table = [[""]]
    for piece in _pieces(nodes):
        if piece == r"\\":
            table.append([""])
        else:
            first, *others = [piece] if piece[:1] in "\\{" else piece.split("&")
            table[-1][-1] += (
                first if any(table[-1]) else re.sub(r"^\*?\[[^]]*(?:pt|em|ex|mm|cm)\]", "", first)
            )
            table[-1] += others
    return table


def _pieces(nodes: Any) -> Iterator[str]:
    for node in nodes:
        if getattr(node, "environmentname", None) in ROWS:
            yield from _pieces(node.nodelist)
        else:
            yield node.latex_verbatim()
