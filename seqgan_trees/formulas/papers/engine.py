"""What commands mean within their groups, and how macros expand (Knuth, The TeXbook, chapter 20)."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.source import Source, Tokens, UnfinishedError

MOST_TOKENS, MOST_IN_ALL = 20_000, 5_000_000  # that macros may write: from one use, and in one paper
TOKENS_A_CHARACTER = 20  # that one use may write besides, for its arguments, which can be whole pages
GIVEN, NOT_GIVEN = r"\BooleanTrue", r"\BooleanFalse"


class Literal(str):
    """A token that stands for itself, whatever its name has come to mean."""


class Parameter(NamedTuple):
    """With no field set, a token or a group."""

    opener: str = ""
    """The token that shows that an optional argument is there."""
    closer: Tokens = ()
    default: Tokens = ()

    def read(self, source: Source) -> Tokens:
        if self.opener and not source.accept(self.opener):
            return self.default
        if self.closer:
            return source.until(self.closer)
        return [GIVEN] if self.default == (NOT_GIVEN,) else source.argument()


class Macro(NamedTuple):
    body: tuple[str | int, ...]
    """Tokens, and the indices of arguments."""
    parameters: tuple[Parameter, ...] = ()
    prefix: Tokens = ()
    """Tokens that must follow the name."""


class Primitive(NamedTuple):
    run: Callable[[Any], object]
    """Takes the engine, which may be of a subclass."""
    expands: bool = False
    """Whether it also runs where only macros do, as in `\\edef`."""
    is_conditional: bool = False


Meaning = Macro | Primitive


class RunawayError(Exception):
    """One use of a macro has written too much, and may never end."""


class Engine:
    def __init__(self, meanings: Mapping[str, Meaning]) -> None:
        self.source, self.meanings = Source(), dict(meanings)
        self.is_global = False
        """Whether the next definition outlasts its group."""
        self._groups: list[tuple[str, dict[str, Meaning | None]]] = []  # each kind, and what to restore
        self._open: Counter[str] = Counter()
        self._in_all = self._in_use = self._use_start = 0

    def meaning(self, token: str) -> Meaning | None:
        return None if isinstance(token, Literal) else self.meanings.get(token)

    def define(self, name: str, meaning: Meaning, *, is_global: bool = False) -> None:
        if is_global or self.is_global:
            self.count(len(self._groups))
            for _, saved in self._groups:
                saved.pop(name, None)
        elif self._groups:
            self._groups[-1][1].setdefault(name, self.meanings.get(name))
        self.meanings[name], self.is_global = meaning, False

    @property
    def group(self) -> str:
        """The kind of the innermost one."""
        return self._groups[-1][0] if self._groups else ""

    def is_within(self, kind: str) -> bool:
        return self._open[kind] > 0

    def enter(self, kind: str) -> None:
        self._groups.append((kind, {}))
        self._open[kind] += 1

    def leave(self, kind: str) -> None:
        """Close the innermost group of this kind, if there is one, and any that were left open in it."""
        depth = self._open[kind]
        while depth and self._open[kind] == depth:
            closed, saved = self._groups.pop()
            self._open[closed] -= 1
            for name, meaning in saved.items():
                if meaning is None:
                    self.meanings.pop(name, None)
                else:
                    self.meanings[name] = meaning

    def expand(self, token: str) -> bool:
        """Put the token's expansion in its place, if it has one."""
        meaning = self.meaning(token)
        if isinstance(meaning, Macro):
            self.call(meaning)
        elif meaning and meaning.expands:
            meaning.run(self)
        else:
            return False
        return True

    def call(self, macro: Macro) -> None:
        if not all(map(self.source.accept, macro.prefix)):
            raise UnfinishedError
        arguments = [parameter.read(self.source) for parameter in macro.parameters]
        self.count(1 + sum(len(arguments[part]) if isinstance(part, int) else 1 for part in macro.body))
        waiting = self.source.waiting
        for part in reversed(macro.body):
            if isinstance(part, int):
                waiting += reversed(arguments[part])
            else:
                waiting.append(part)

    def expanded(self, tokens: Tokens) -> list[str]:
        """Expand these tokens by themselves, as far as they go."""
        outer, self.source, written = self.source, Source(tokens=tokens), []
        self.source.position = outer.position
        try:
            while token := self.source.next():
                if token == r"\noexpand":
                    written.append(self.source.next())
                elif not self.expand(token):
                    written.append(token)
        finally:
            self.source = outer
        return list(filter(None, written))

    def word(self) -> str:
        """Read an argument that is a name."""
        return "".join(self.expanded(self.source.argument())).strip()

    def start_use(self) -> None:
        """What is written from now on comes from the next command of the text."""
        self._in_use, self._use_start = 0, self.source.position

    def count(self, tokens: int) -> None:
        self.count_in_all(tokens)
        self._in_use += tokens
        if self._in_use > MOST_TOKENS + TOKENS_A_CHARACTER * (self.source.position - self._use_start):
            raise RunawayError

    def count_in_all(self, tokens: int) -> None:
        self._in_all += tokens
        if self._in_all > MOST_IN_ALL:
            raise DataError(f"its macros expand to over {MOST_IN_ALL:,} tokens")
