"""The macros that are known before a paper or a list starts: those of common packages, and the user's own."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from seqgan_trees.errors import ConfigError, DataError
from seqgan_trees.formulas.papers.definitions import macro
from seqgan_trees.formulas.papers.engine import Literal, Macro, Meaning, Parameter
from seqgan_trees.formulas.papers.expansion import PRIMITIVES, Expansion
from seqgan_trees.formulas.papers.inputs import beside
from seqgan_trees.formulas.papers.source import Source, UnfinishedError
from seqgan_trees.formulas.tokens import TOKEN

Macros = Mapping[str, str] | str | Path
"""What each command or character stands for, with `#1` for an argument; or a LaTeX file of definitions."""
NAME = re.compile(r"\\[a-zA-Z]+|\\[^a-zA-Z]|[^\0-\x7f]")


class Preamble:
    def __init__(self, macros: Macros | None = None) -> None:
        if isinstance(macros, str | Path):
            self._own = _of_file(Path(macros))
        elif macros is None or isinstance(macros, Mapping):
            self._own = {name: _macro(name, body) for name, body in (macros or {}).items()}
        else:
            raise ConfigError(f"macros must be a mapping or a file's path, not a {type(macros).__name__}")

    @property
    def meanings(self) -> dict[str, Meaning]:
        return _packages() | self._own

    def expanded(self, formula: str) -> str:
        """Return a formula of a list without the user's macros."""
        if not self._own or self._own.keys().isdisjoint(TOKEN.findall(formula)):
            return formula
        return Expansion(lambda _: None, self.meanings).of_text(formula)


@cache
def _packages() -> dict[str, Meaning]:
    expansion = Expansion(lambda _: None, PRIMITIVES)
    expansion.of_text(Path(__file__).with_name("packages.tex").read_text())
    return expansion.meanings


def _of_file(path: Path) -> dict[str, Meaning]:
    if not path.is_file():
        raise ConfigError(f"the macros {str(path)[:200]} are no file")
    expansion = Expansion(beside(path), known := _packages())
    try:
        expansion.of_file(path.name)
    except DataError as error:
        raise ConfigError(f"the macros in {path} cannot be read: {error}") from None
    for place in expansion.unfinished:
        raise ConfigError(f"the command at {place} never ends; a brace may be missing")
    if not (own := {name: it for name, it in expansion.meanings.items() if it != known.get(name)}):
        raise ConfigError(rf"{path} defines no macro; write them as in \newcommand{{\R}}{{\mathbb{{R}}}}")
    return own


def _macro(name: str, body: str) -> Macro:
    """Within its own body, a name keeps its usual meaning."""
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise ConfigError(
            rf"a macro's name must be a command such as \R, or a character beyond ASCII: {name}"
        )
    if not isinstance(body, str):
        raise ConfigError(f"the macro {name} must stand for a string, not {body!r}")
    try:
        tokens = (source := Source(f"{body}}}")).until("}")
        if source.peek():
            raise UnfinishedError
    except UnfinishedError:
        raise ConfigError(f"the braces of the macro {name} do not match: {body}") from None
    count = max(map(int, re.findall(r"(?<!\\)#([1-9])", body)), default=0)
    return macro([Literal(token) if token == name else token for token in tokens], [Parameter()] * count)
