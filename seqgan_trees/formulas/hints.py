r"""What a bar, a colon, a `\wedge` or a sign most likely means, by the text around it."""

from dataclasses import dataclass, field
from itertools import pairwise

from seqgan_trees.formulas import latex, spellings
from seqgan_trees.grammar.parsing import Lexeme

Hints = dict[int, set[str]]
"""For a lexeme's index, the names of the symbols that are tried first."""

NO_TEXT = ""  # before the first lexeme and after the last
OPENS = {"{", *spellings.OPENERS}
CLOSES = {"}", *spellings.CLOSERS}
CONNECTIVES = {r"\wedge": "and", r"\vee": "or"}
BETWEEN_STATEMENTS = {
    ",",
    ";",
    r"\quad",
    r"\qquad",
    r"\\",
    *(text for _, text in spellings.entries(spellings.IMPLICATIONS)),
}
RELATIONS = {*spellings.RELATION_TEXTS, r"\not", r"\stackrel"}
NOTED = {*CONNECTIVES, *BETWEEN_STATEMENTS, *RELATIONS, ":", "|", r"\mid"}
PREFIXES = {
    "-": "negate",
    "+": "positive",
    r"\pm": "plus_or_minus",
    r"\mp": "minus_or_plus",
    "*": "dual",
    r"\star": "star_dual",
    **{text: f"{name}_space_before" for name, text in spellings.SPACES.items()},
    **{text: f"{name}_before" for name, text in spellings.STYLES.items()},
}
OPERATORS = {*latex.OPERATORS, r"\operatorname", r"\operatorname*", r"\mathop"}
UNSEEN = {*latex.SPACES, *latex.STYLES}
LAST = {NO_TEXT, *CLOSES, r"\right", "&", r"\\", r"\end"}
BETWEEN_OPERANDS = {*RELATIONS, *PREFIXES, ",", ":", "&", r"\\"}
NO_OPERANDS = {-1: {NO_TEXT, *OPENS, *BETWEEN_OPERANDS}, 1: {".", *LAST, *BETWEEN_OPERANDS}}  # on each side
NARROW = UNSEEN - BETWEEN_STATEMENTS
TRIGGERS = {*CONNECTIVES, ":", "|", r"\mid"}


def preferred_symbols(lexemes: list[Lexeme], source: str) -> Hints:
    """Return hints for a normalised formula. A wrong one costs time only, unless its reading succeeds."""
    texts = [*(text for text, _ in lexemes), NO_TEXT]
    hints = _after_operators(texts) if not OPERATORS.isdisjoint(texts) else {}
    hints |= _periods(texts) if "." in texts else {}
    for level in _levels(texts) if not TRIGGERS.isdisjoint(texts) else ():
        hints |= _bars(texts, level) | _colons(texts, level) | _connectives(lexemes, level, source)
    return hints


def seen(texts: list[str], at: int, step: int) -> str:
    """Return the nearest lexeme in this direction that leaves a mark. `texts` ends in `NO_TEXT`."""
    at += step
    while texts[at] in UNSEEN:
        at += step
    return texts[at]


@dataclass(slots=True)
class _Level:
    """What stands between one pair of brackets or braces, and inside no further pair."""

    start: int
    stop: int
    noted: list[int] = field(default_factory=list)


def _levels(texts: list[str]) -> list[_Level]:
    levels = [_Level(0, len(texts) - 1)]
    open_levels = levels.copy()
    for at, text in enumerate(texts):
        if text in OPENS:
            levels.append(_Level(at + 1, len(texts) - 1))
            open_levels.append(levels[-1])
        elif text in CLOSES:
            # The end of a ket closes no bracket.
            if len(open_levels) > 1 and (
                text != r"\rangle" or texts[open_levels[-1].start - 1] == r"\langle"
            ):
                open_levels.pop().stop = at
        elif text in NOTED:
            open_levels[-1].noted.append(at)
    return [level for level in levels if level.noted]


def _bars(texts: list[str], level: _Level) -> Hints:
    r"""In `\{x | x > 0\}` and `\langle a | b \rangle` the bar divides, though it could start a ket."""
    bars = [at for at in level.noted if texts[at] in ("|", r"\mid")]
    if len(bars) % 2 == 0 or level.start in (0, bars[0]):
        return {}
    if len(bars) == 1 and texts[level.start - 1] == r"\langle" and texts[level.stop] == r"\rangle":
        return {bars[0]: {"given", "mid"}}
    if texts[level.start - 1] not in ("(", "[", r"\{"):
        return {}
    is_ket = any(texts[at] == ">" and texts[at + 1 : at + 2] in AFTER_KET for at in level.noted)
    return {} if is_ket or not any(texts[at] == ">" for at in level.noted) else {bars[0]: {"given", "mid"}}


AFTER_KET = [[text] for text in (*CLOSES, "_", "^", ",", r"\right")]


def _colons(texts: list[str], level: _Level) -> Hints:
    r"""In `f: A \to B, g: B \to C` each colon belongs to one item, and `a:b:c` encloses nothing."""
    marks = [
        at for at in level.noted if texts[at] == ":" and "=" not in (texts[at - 1], *texts[at + 1 : at + 2])
    ]
    breaks = [at for at in level.noted if texts[at] in BETWEEN_STATEMENTS]
    if len(marks) > 1 and all(any(a < at < b for at in breaks) for a, b in pairwise(marks)):
        return {at: {"declares"} for at in marks}
    is_infix = all(seen(texts, at, step) not in NO_OPERANDS[step] for at in marks for step in (-1, 1))
    return {at: {"colon"} for at in marks if is_infix}


def _connectives(lexemes: list[Lexeme], level: _Level, source: str) -> Hints:
    r"""A `\wedge` between two relations joins statements, unless it looks like an exterior product."""
    hints = {}
    noted = [(at, lexemes[at].text) for at in level.noted if lexemes[at].text not in ("|", ":")]
    for (_, left), (at, text), (stop, right) in zip(noted, noted[1:], noted[2:], strict=False):
        if text in CONNECTIVES and left in RELATIONS and right in RELATIONS:
            before, after = lexemes[at - 1].text, "".join(text for text, _ in lexemes[at + 1 : stop])
            is_said = source.startswith((*spellings.CONNECTIVES,), lexemes[at].position)
            is_chain = (
                left == "=" and right in ("=", r"\in") and not (before.isdigit() or before in latex.SPACES)
            )
            if is_said or not (is_chain or after.startswith(("d", r"\mathrm{d}"))):
                hints[at] = {CONNECTIVES[text]}
    return hints


def _periods(texts: list[str]) -> Hints:
    """A dot with nothing after it ends a sentence, and is no product that lacks its right side."""
    return {at: {"period"} for at, text in enumerate(texts) if text == "." and seen(texts, at, 1) in LAST}


def _after_operators(texts: list[str]) -> Hints:
    r"""An operator may stand alone, as in `\operatorname{id} - P`, but `\sum_i -a_i` is no difference."""
    hints = {}
    for start in (at for at, text in enumerate(texts) if text in OPERATORS):
        at, depth = start + 1, 0
        while texts[at] != NO_TEXT and (depth or texts[at] in ("{", "_", "^", r"\limits", r"\nolimits")):
            depth += (texts[at] == "{") - (texts[at] == "}")
            at += 1
        if texts[at] in PREFIXES and (texts[start] != r"\operatorname" or texts[at] in NARROW):
            hints[at] = {PREFIXES[texts[at]]}
    return hints
