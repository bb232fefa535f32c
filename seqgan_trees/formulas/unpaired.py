"""Brackets with no partner, as in one line of a formula that runs over several."""

import re

from seqgan_trees.formulas import spellings
from seqgan_trees.grammar.parsing import Lexeme

SHORTEST_LINE = 16  # lexemes. A shorter formula needs no second line, so its open bracket is a mistake.
LONGEST_INTERVAL = 20  # lexemes in (a, b]
MOST_OPEN = 8  # brackets that a closing one looks back over
MEANT = re.compile(r"\\(mathopen|mathclose|[bB]igg?[lr])")
OPENER_OF = {closer: opener for opener, closer in spellings.BRACKETS.values()}
SIZES = {f"\\{size}" for size in spellings.SIZES}
GROUP_STARTS = "{", r"\left", r"\begin"
GROUP_ENDS = "}", r"\right", r"\end"
CELL_ENDS = "&", r"\\", r"\middle"


def marked(lexemes: list[Lexeme], source: str) -> list[Lexeme] | None:
    r"""Spell each such bracket as its own symbol does: `\mathopen(` or `\bigr]`. With none, return `None`."""
    texts = [text for text, _ in lexemes]
    if (len(texts) < SHORTEST_LINE and not MEANT.search(source)) or not (places := _unpaired(texts)):
        return None
    lexemes = lexemes.copy()
    for at in sorted(places, reverse=True):
        size = _size(texts, at)
        command = spellings.unpaired_command(size, opens=texts[at] not in OPENER_OF)
        lexemes[at - bool(size) : at] = [Lexeme(command, lexemes[at].position)]
    return lexemes


def _unpaired(texts: list[str]) -> list[int]:
    """Brackets pair within one group or cell, and at one size."""
    unpaired: list[int] = []
    groups: list[list[int]] = [[]]  # the open brackets of each open group
    text_end = 0
    for at, text in enumerate(texts):
        if text in spellings.TEXT_FONTS:
            text_end = texts.index("}", at)
        elif text in GROUP_STARTS:
            groups.append([])
        elif text in GROUP_ENDS:
            unpaired += groups.pop()
        elif text in CELL_ENDS:
            unpaired += groups[-1]
            groups[-1] = []
        elif at < text_end or texts[at - 1] in (r"\left", r"\right"):
            continue
        elif text in OPENER_OF.values():
            groups[-1].append(at)
        elif text in OPENER_OF:
            waiting = groups[-1]
            depths = reversed(range(len(waiting))[-MOST_OPEN:])
            if (depth := next((d for d in depths if _are_pair(texts, waiting[d], at)), None)) is None:
                unpaired.append(at)
            else:
                unpaired += waiting[depth + 1 :]
                del waiting[depth:]
    return unpaired + groups[0]


def _are_pair(texts: list[str], start: int, stop: int) -> bool:
    if _size(texts, start) != _size(texts, stop) or stop - start == 1:
        return False
    if texts[start] + texts[stop] in ("(]", "[)"):
        return stop - start < LONGEST_INTERVAL and texts[start:stop].count(",") == 1
    return texts[start] == OPENER_OF[texts[stop]]


def _size(texts: list[str], at: int) -> str:
    return texts[at - 1] if at and texts[at - 1] in SIZES else ""
