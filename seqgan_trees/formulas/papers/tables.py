"""A display's rows and cells. A table within a formula, such as a matrix, stays whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seqgan_trees.formulas.papers.outline import LENGTH, SPACE, outermost

CELL_END = re.compile(rf"&|\\cr(?![a-zA-Z])|\\\\\*?(?:\s*\[\s*{LENGTH}\s*\])?")
# What follows `\begin{name}` and is no maths.
OPTIONS = {
    re.compile(names): re.compile(options)
    for names, options in {
        "x*alignat|alignedat|IEEEeqnarray": r"(?:\s*\[[^]]*\])*\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\d)",
        "dmath|multlined": r"(?:\s*\[[^]]*\])*",
        "aligned|gathered": r"(?:\s*\[[tbc]\])?",
    }.items()
}
WRAPPED = re.compile(
    rf"(?:{SPACE}|[&{{$]|\\displaystyle)*+\\begin\{{(?P<name>split|align\*?|aligned(?:at)?|gathered|multlined|IEEEeqnarraybox\*?)\}}"
    rf"(?P<body>(?:(?!\\end\{{(?P=name)\}}).)*+)\\end\{{(?P=name)\}}(?P<after>(?:{SPACE}|[&}}$,;.])*+)",
    re.DOTALL,
)
DEEPEST = 3  # such environments within each other
AS_TABLES = {"{split}": "{aligned}", "{multlined}": "{gathered}"}  # where they are only a part of a formula


class Row(NamedTuple):
    offset: int
    cells: list[str]
    is_broken: bool
    """Whether its environment is for one long formula, as `multline` is."""


def rows_of(maths: str, environment: str, offset: int = 0, depth: int = 0) -> Iterator[Row]:
    """A row that holds nothing but an environment such as `split` stands for the rows of that."""
    for names, options in OPTIONS.items():
        if names.match(environment) and (found := options.match(maths)):
            maths, offset = maths[found.end() :], offset + found.end()
            break
    for start, cells in _split(maths):
        text = "&".join(cells)
        if depth < DEEPEST and (inner := WRAPPED.fullmatch(text)):
            rows = list(
                rows_of(inner["body"], inner["name"], offset + start + inner.start("body"), depth + 1)
            )
            if rows:
                rows[-1].cells[-1] += "".join(re.findall(r"(?<!\\)[,;.]", inner["after"]))
            yield from rows
        elif text.strip():
            for name, other in AS_TABLES.items():
                cells = [re.sub(rf"(\\begin|\\end){name}", rf"\1{other}", cell) for cell in cells]
            yield Row(
                offset + start + len(text) - len(text.lstrip()), cells, environment.startswith("multline")
            )


def _split(maths: str) -> Iterator[tuple[int, list[str]]]:
    """Yield where each row starts, and its cells."""
    start, position, cells = 0, 0, []
    for end in outermost(CELL_END, maths):
        cells.append(maths[position : end.start()])
        position = end.end()
        if end[0] != "&":
            yield start, cells
            start, cells = position, []
    yield start, [*cells, maths[position:]]
