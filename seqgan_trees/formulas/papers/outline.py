"""What can be seen of a formula without parsing it: its outermost relations, its signs and its ends."""

import re
from collections.abc import Iterator


def commands(names: str) -> str:
    return rf"\\(?:{'|'.join(names.split())})(?![a-zA-Z])"


def _dressed(symbol: str) -> re.Pattern[str]:
    """Return the pattern of a symbol that may be in braces, or have a label above or below it."""
    label = rf"\s*(?:{GROUP}|\\[a-zA-Z]+|[^\s{{}}\\])"
    before = (
        rf"(?:(?:{commands('mathrel mathop mathbin')}|{commands('overset underset stackrel')}{label})\s*)?"
    )
    for _ in range(2):
        symbol = rf"{before}(?:{symbol}|\{{{BLANK}(?:{symbol}){BLANK}\}})"
    return re.compile(rf"{symbol}(?:\s*(?:\\limits\s*)?[_^]{label}){{0,2}}")


GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
LENGTH = r"[-+]?[\d.]*\s*(?:[a-z]{2}|\\[a-zA-Z]+)"
WIDE_SPACE = (
    rf"{commands('q?quad hfill?')}|\\(?:[hm]space\*?|h?phantom)\s*{GROUP}"
    rf"|{commands('m?kern [hm]skip')}\s*{LENGTH}"
)
SPACE = rf"[\s~]|\\(?:[,;:!>\s]|$)|{commands('enspace thinspace')}|{WIDE_SPACE}"
BLANK = rf"(?:{SPACE}|\{{\}}(?!\s*[_^']))*+"
_EQUALITY = (
    rf":*=:?|≔|{commands('[cC]oloneqq? eqq?colon triangleq doteq')}|{commands('colon vcentcolon')}\s*="
)
_OTHERS = commands(
    "n?[lg]eq?q? n?[lg]eqslant neq? ll gg approx(?:eq)? equiv n?sim(?:eq)? (?:less|gtr)(?:sim|approx) "
    "n?cong asymp propto n?(?:prec|succ)(?:eq|curlyeq|sim)? (?:not)?in ni n?(?:sq)?su[bp]set(?:n?eq)? "
    "to gets (?:long)?mapsto (?:long|hook|twohead)?(?:left|right)arrow"
)
_ARROW = rf"{commands('x(?:left|right)arrow')}\s*(?:\[[^]]*\]\s*)?{GROUP}"
EQUALITY = _dressed(_EQUALITY)
RELATION = _dressed(rf"(?:\\not\s*)?(?:{_EQUALITY}|[<>≤≥≠≈≡∈→]|{_OTHERS}|{_ARROW})")
IMPLICATION = re.compile(commands("(?:Longr|R|Longleftr|Leftr)ightarrow implies iff therefore"))
MINUS = re.compile(rf"[-−]|{commands('pm mp')}")  # noqa: RUF001
SIGN = re.compile(rf"{MINUS.pattern}|[+*/×]|{commands('o?times oplus cdot circ cup cap wedge vee div')}")  # noqa: RUF001
# A bracket that spans two rows is closed and opened again, unseen.
UNSEEN_LEFT, UNSEEN_RIGHT = r"\\left\s*\.", r"\\right\s*\."
LAST = 200  # characters in which a formula's end is looked for

_TOKEN = re.compile(
    r"(?P<open>(?:[_^]\s*)?\{|\\begin\s*\{[^{}]*\})|(?P<close>\}|\\end\s*\{[^{}]*\})"
    rf"|(?P<left>{commands('left')}\s*(?:\\[a-zA-Z]+|\\?.)|[(\[]|\\\{{|{commands('lbrace lbrack')})"
    rf"|(?P<right>{commands('right')}\s*(?:\\[a-zA-Z]+|\\?.)|[)\]]|\\\}}|{commands('rbrace rbrack')})"
    rf"|(?:[_^]|\\[bB]igg?[lrm]?(?=\s*[<>]))\s*[-+*<>=]|[_^]\s*\\[a-zA-Z]+|\\[a-zA-Z]+|\\.|\S",
    re.DOTALL,
)
_START = re.compile(BLANK)
_END = re.compile(rf"(?<!\\)(?:{SPACE}|(?<![_^}}])(?<!text|mbox|thrm)\{{\}})+$")
_OPEN_START = re.compile(rf"(?:{UNSEEN_LEFT}{BLANK})?(?:{RELATION.pattern}|{SIGN.pattern})")
_OPEN_END = re.compile(rf"(?![>*])(?:{RELATION.pattern}|{SIGN.pattern})(?:{BLANK}{UNSEEN_RIGHT})?$")


def outermost(pattern: re.Pattern[str], text: str, *, brackets: bool = False) -> Iterator[re.Match[str]]:
    """Yield the matches outside all groups and environments, and perhaps outside all `brackets` too."""
    depth = enclosed = position = 0
    for token in _TOKEN.finditer(text):
        is_outside = not depth and not enclosed and token.start() >= position
        if is_outside and (found := pattern.match(text, token.start())):
            position = found.end()
            yield found
        if kind := token.lastgroup:
            depth = max(0, depth + (kind == "open") - (kind == "close"))
            if brackets and not depth:
                enclosed = max(0, enclosed + (kind == "left") - (kind == "right"))


def relations(text: str) -> list[re.Match[str]]:
    return list(outermost(RELATION, text, brackets=True))


def unclosed(text: str) -> int:
    """Return how many more brackets open than close."""
    return sum((token.lastgroup == "left") - (token.lastgroup == "right") for token in _TOKEN.finditer(text))


def bare(text: str) -> str:
    """Return it on one line, and without spaces of any kind at its ends."""
    text = " ".join(_START.sub("", text, count=1).split())
    end = _END.search(text, max(0, len(text) - LAST))
    return text[: end.start()] if end else text


def starts_open(text: str) -> bool:
    """Whether a bare formula starts with a sign or a relation."""
    return bool(_OPEN_START.match(text))


def ends_open(text: str) -> bool:
    """Whether it ends with one, other than as a script or an argument."""
    found = _OPEN_END.search(text, max(0, len(text) - LAST))
    if not found or (found[0][0] == "{" and not RELATION.fullmatch(text)):
        return False
    return not text[: found.start()].rstrip().endswith(("_", "^", "\\"))
