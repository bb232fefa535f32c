"""The texts of a terminal: all that its pattern matches, those that a user lists, or a few examples."""

import re
import string
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, product

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.symbol import numeral

MOST_TEXTS, MOST_REPEATS = 10_000, 100
PIECE = re.compile(
    r"\(\?(?:[a-z]*:|P<\w+>|<?[=!])|\[\^?\]?(?:\\.|[^]])*\]|(?:[*+?]|\{\d+\}|\{\d*,\d*\})[?+]?"
    r"|\\(?:x..|u.{4}|U.{8}|.)|.",
    re.DOTALL,
)
REPETITION = re.compile(r"(?:([*+?])|\{(\d*)(,?)(\d*)\})[?+]?")
MEMBER = re.compile(r"\\(?:x..|u.{4}|U.{8}|.)|.", re.DOTALL)
# An open-ended terminal gets the first of these that it matches.
USUAL = (
    [*"abcde"],
    [*"ABCDE"],
    [*string.digits],
    ["0.5", "1.0", "1.5", "2.0", "2.5"],
    ['"a"', '"b"', '"c"'],
    [" "],
)
CHARACTERS, FEW = string.ascii_letters + string.digits + " \n" + string.punctuation, 5


class OpenEndedError(ValueError):
    """A pattern matches too many texts, or texts that cannot be listed."""


def vocabulary(
    name: str, pattern: str | None, given: Mapping[str, Iterable[str | float]], is_kept: bool
) -> list[str]:
    """Return a terminal's texts, and print them if it `is_kept` in the tree and they are only examples.

    One that is only declared has no pattern, and no texts unless they are given.
    """
    if name in given:
        return _checked(name, pattern, given[name])
    if pattern is None:
        return []
    with suppress(OpenEndedError):
        return sorted(
            dict.fromkeys(_Lister(is_exact=True).alternatives(iter(PIECE.findall(pattern)))), key=len
        )
    examples = sorted(
        dict.fromkeys(_Lister(is_exact=False).alternatives(iter(PIECE.findall(pattern)))), key=len
    )
    matching = ([text for text in texts if _matches(pattern, text)] for texts in (*USUAL, examples))
    texts = next(filter(None, matching), [])[: len(string.digits)]
    texts = texts[:1] if texts and texts[0].isspace() else texts
    if is_kept:
        print(
            f"The terminal {name} is open-ended, so it gets {texts}; terminals= replaces them.",
            file=sys.stderr,
        )
    return texts


def _checked(name: str, pattern: str | None, given: Iterable[str | float]) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise GrammarError(f"the terminal {name} needs a list of texts or numbers, not {given!r}")
    texts = [one if isinstance(one, str) else numeral(one) for one in islice(given, MOST_TEXTS + 1)]
    if not 0 < len(texts) <= MOST_TEXTS:
        raise GrammarError(f"the terminal {name} needs 1 to {MOST_TEXTS:,} texts")
    for text in texts:
        if not text or (pattern is not None and not _matches(pattern, text)):
            raise GrammarError(f"the terminal {name} does not match {text!r}; its pattern is {pattern}")
    return list(dict.fromkeys(texts))


def _matches(pattern: str, text: str) -> bool:
    return bool(text and re.fullmatch(pattern, text))


class _Lister:
    """Lists all texts of a pattern, or unless it `is_exact` some short ones, of which most will match."""

    def __init__(self, is_exact: bool) -> None:
        self.is_exact = is_exact

    def alternatives(self, pieces: Iterator[str]) -> list[str]:
        """Read up to the end of the group."""
        branches: list[list[list[str]]] = [[]]
        for piece in pieces:
            if piece == ")":
                break
            if piece == "|":
                branches.append([])
            elif piece[0] == "(":
                inner = self.alternatives(pieces)
                branches[-1].append(self._guess([""]) if piece[-1] in "=!" else inner)
            elif branches[-1] and (bounds := REPETITION.fullmatch(piece)):
                branches[-1].append(self._repeated(branches[-1].pop(), *bounds.groups()))
            else:
                branches[-1].append(self._characters(piece))
        return self._listed(
            chain.from_iterable(self._listed(_joined(branch)) for branch in branches), 20 * FEW
        )

    def _repeated(self, texts: list[str], sign: str | None, low: str, comma: str, high: str) -> list[str]:
        least = int(sign == "+" or low or 0)
        most = 1 if sign == "?" else int(high) if high else least if low and not comma else None
        if most is None or most > MOST_REPEATS or not self.is_exact:
            return self._guess([*[""] * (not least), *(text * max(1, least) for text in texts)])
        return self._listed(chain.from_iterable(_joined([texts] * n) for n in range(least, most + 1)))

    def _characters(self, piece: str) -> list[str]:
        if piece in ("^", "$", r"\b", r"\B", r"\A", r"\Z"):
            return self._guess([""])
        with suppress(OpenEndedError):
            if piece != "." and not piece.startswith("[^"):
                return self._listed(_members(piece[1:-1] if piece[0] == "[" else piece))
        with suppress(re.error):
            return self._guess([letter for letter in CHARACTERS if re.fullmatch(piece, letter)])
        return self._guess([""])  # a reference to a group

    def _guess(self, texts: list[str]) -> list[str]:
        if self.is_exact:
            raise OpenEndedError
        return texts[:FEW]

    def _listed(self, texts: Iterable[str], few: int = FEW) -> list[str]:
        found = list(islice(texts, MOST_TEXTS + 1 if self.is_exact else few))
        if len(found) > MOST_TEXTS:
            raise OpenEndedError
        return found


def _members(members: str) -> Iterator[str]:
    """Yield the characters of a class."""
    parts = MEMBER.findall(members)[::-1]
    while parts:
        if (part := parts.pop()) == r"\d":
            yield from string.digits
        elif len(parts) > 1 and parts[-1] == "-":
            _, last = parts.pop(), parts.pop()
            yield from map(chr, range(ord(_character(part)), ord(_character(last)) + 1))
        else:
            yield _character(part)


def _character(member: str) -> str:
    if len(member) == 1 or not (member[1].isascii() and member[1].isalnum()):
        return member[-1]
    if member[1] not in "afnrtvxuU":
        raise OpenEndedError
    return member.encode().decode("unicode_escape")


def _joined(parts: list[list[str]]) -> Iterator[str]:
    return map("".join, product(*parts))
