"""The texts that a terminal's regular expression matches, where they are few enough to list."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product

MOST_TEXTS, MOST_REPEATS = 10_000, 100
PIECE = re.compile(
    r"\(\?(?:[a-z]*:|P<\w+>)|\[\^?\]?(?:\\.|[^]])*\]|\{\d+\}|\{\d*,\d+\}|\{\d*,\}|\\(?:x..|u.{4}|U.{8}|.)|.",
    re.DOTALL,
)
MEMBER = re.compile(r"\\(?:x..|u.{4}|U.{8}|.)|.", re.DOTALL)


class OpenEndedError(ValueError):
    """A pattern matches too many texts, or texts that cannot be listed."""


def texts_of(pattern: str) -> list[str]:
    """Return them all, the shortest first."""
    return sorted(dict.fromkeys(_alternatives(iter(PIECE.findall(pattern)))), key=len)


def _alternatives(pieces: Iterator[str]) -> list[str]:
    """Read up to the end of the group."""
    branches: list[list[list[str]]] = [[]]
    for piece in pieces:
        if piece == ")":
            break
        if piece == "|":
            branches.append([])
        elif piece[0] == "(":
            branches[-1].append(_alternatives(pieces))
        elif branches[-1] and (bounds := re.fullmatch(r"\?|\{(\d*),?(\d*)(?<=\d)\}", piece)):
            least, most = (0, 1) if piece == "?" else (int(bounds[1] or 0), int(bounds[2] or bounds[1]))
            if most > MOST_REPEATS:
                raise OpenEndedError
            repeated = branches[-1].pop()
            branches[-1].append(
                _listed(chain.from_iterable(_joined([repeated] * n) for n in range(least, most + 1)))
            )
        elif piece in ("*", "+", "?", ".", "^", "$") or piece.startswith("[^") or piece.endswith(",}"):
            raise OpenEndedError
        else:
            branches[-1].append(_members(piece[1:-1] if piece[0] == "[" else piece))
    return _listed(chain.from_iterable(map(_joined, branches)))


def _members(members: str) -> list[str]:
    """List the characters of a class."""
    found: list[str] = []
    parts = MEMBER.findall(members)[::-1]
    while parts:
        if (part := parts.pop()) == r"\d":
            found += "0123456789"
        elif len(parts) > 1 and parts[-1] == "-":
            _, last = parts.pop(), parts.pop()
            found += _listed(map(chr, range(ord(_character(part)), ord(_character(last)) + 1)))
        else:
            found.append(_character(part))
    return found


def _character(member: str) -> str:
    if len(member) == 1 or not (member[1].isascii() and member[1].isalnum()):
        return member[-1]
    if member[1] not in "afnrtvxuU":
        raise OpenEndedError
    return member.encode().decode("unicode_escape")


def _joined(parts: list[list[str]]) -> Iterator[str]:
    return map("".join, product(*parts))


def _listed(texts: Iterable[str]) -> list[str]:
    if len(found := list(islice(texts, MOST_TEXTS + 1))) > MOST_TEXTS:
        raise OpenEndedError
    return found
