"""One file's tokens, read as they are needed, without its comments and its verbatim text."""

import re
from collections.abc import Iterable, Sequence

from seqgan_trees.formulas.tokens import tokeniser

Tokens = Sequence[str]
PARAGRAPH = r"\par"
COMMENT = r"%[^\n]*(?:\n(?![ \t]*\n)[ \t]*)?"
TOKEN = tokeniser(COMMENT, r"\s+", r"(\\[a-zA-Z@]+)[ \t]*")
PROSE = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9 ,.()=-]*")

_OPTIONS, _BRACED = r"(?:\[[^]\n]{0,200}\])?", r"\{(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,1000}\}"
DELIMITED = r"([^a-zA-Z\s\\{}\[])[^\n]{0,1000}?\1"
# What follows a command and is not LaTeX, and the tokens that stand in for it.
VERBATIM = {
    command: (re.compile(pattern), stand_in)
    for commands, pattern, stand_in in (
        (r"\verb \Verb \spverb", rf"\*?{_OPTIONS}{DELIMITED}", ""),
        (r"\lstinline", rf"{_OPTIONS}(?:{_BRACED}|{DELIMITED})", ""),
        (r"\mintinline \mint", rf"{_OPTIONS}\{{[\w+-]+\}}(?:{_BRACED}|{DELIMITED})", ""),
        (r"\url \nolinkurl \href", rf"{_OPTIONS}{_BRACED}", "{}"),
    )
    for command in commands.split()
}


class UnfinishedError(Exception):
    """The file ends within an argument or a conditional."""


class Placed(str):
    """The first token of a line. It takes its place along, also through a macro's argument."""

    place: str


class Source:
    """Tokens that were put back come first, and then the text's. At the end, each token is empty."""

    def __init__(self, text: str = "", name: str = "", tokens: Tokens = ()) -> None:
        self.text, self.name = text, name
        self.waiting = list(tokens)[::-1]
        self.position = self.start = 0
        """In the text: after and before the last token that came from it."""
        self._line, self._counted, self._line_end = 1, 0, -1

    def place(self) -> str:
        """Return the file and the line of the last token that came from the text."""
        start, counted = self.start, self._counted
        self._line += self.text.count("\n", counted, start) - self.text.count("\n", start, counted)
        self._counted = start
        return f"{self.name}:{self._line}"

    def put_back(self, tokens: Tokens) -> None:
        self.waiting += reversed(tokens)

    def go_to(self, position: int) -> None:
        self.position, self.waiting, self._line_end = position, [], -1

    def go_past(self, text: str) -> None:
        if (start := self.text.find(text, self.position)) < 0:
            self.position = len(self.text)
            raise UnfinishedError
        self.go_to(start + len(text))

    def next(self, *, prose: bool = False) -> str:
        """With `prose`, a run of characters that have no meaning to TeX is one token, for speed."""
        if self.waiting:
            token = self.waiting.pop()
        else:
            run = prose and PROSE.match(self.text, self.position)
            token, self.start, self.position = (run[0], *run.span()) if run else self._lexed(self.position)
            if self.start > self._line_end and not token.isspace():
                token = Placed(token)
                token.place, self._line_end = (
                    self.place(),
                    self.text.find("\n", self.start) % (len(self.text) + 1),
                )
        if token in VERBATIM and not self.waiting and self.pass_over(VERBATIM[token][0]):
            self.put_back(VERBATIM[token][1])
        return token

    def pass_over(self, pattern: re.Pattern[str]) -> bool:
        """Drop the characters that match from here on, whatever TeX would make of them."""
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return bool(found)

    def following(self) -> str:
        """Return the very next token, and leave it."""
        return self.waiting[-1] if self.waiting else self._lexed(self.position)[0]

    def peek(self) -> str:
        """Return the next token that is no space, and leave it."""
        token = next((token for token in reversed(self.waiting) if not token.isspace()), " ")
        position = self.position
        while token.isspace():
            token, _, position = self._lexed(position)
        return token

    def take(self) -> str:
        """Return the next token that is no space."""
        while (token := self.next()).isspace():
            pass
        return token

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def argument(self) -> list[str]:
        if self.accept("{"):
            return self.until(["}"])
        return [self.take()] if self.peek() not in ("", "}") else []

    def optional(self) -> list[str] | None:
        return self.until(["]"]) if self.accept("[") else None

    def until(self, closer: Iterable[str]) -> list[str]:
        """Return the tokens before the `closer`, which counts only outside braces."""
        tokens, depth, closer = [], 0, list(closer)
        last_depth = closer.count("{") - closer.count("}")
        while depth >= 0 and (token := self.next()):
            tokens.append(token)
            depth += (token == "{") - (token == "}")
            if depth == last_depth and token == closer[-1] and tokens[-len(closer) :] == closer:
                return tokens[: -len(closer)]
        raise UnfinishedError

    def _lexed(self, position: int) -> tuple[str, int, int]:
        while found := TOKEN.match(self.text, position):
            token, position = found[1] or found[0], found.end()
            if token.isspace():
                token = (" ", "\n", PARAGRAPH)[min(token.count("\n"), 2)]
            if token[0] != "%":
                return token, found.start(), position
        return "", position, position
