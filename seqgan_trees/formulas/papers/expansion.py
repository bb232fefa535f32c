"""Inputs and simple macros, expanded token by token, since a macro may open what another closes."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from seqgan_trees.errors import DataError
from seqgan_trees.formulas.tokens import tokeniser

LONGEST_SOURCE = 20_000_000  # characters of one paper, with all its inputs
MOST_TOKENS, MOST_IN_ALL = 20_000, 5_000_000  # that macros may write: from one use, and in one paper
TOKEN = tokeniser("#[1-9#]", r"\s+", "[a-zA-Z ]{12,}", letters="a-zA-Z@")
# Comments and verbatim text, and escapes, which only keep a \% from starting a comment.
UNREAD = re.compile(
    r"\\begin\{(verbatim|comment|lstlisting|minted)\*?\}.*?(?:\\end\{\1\*?\}|\Z)"
    r"|\\verb\*?([^a-zA-Z])[^\n]{0,200}?\2|%[^\n]*\n?[ \t]*|(\\.)",
    re.DOTALL,
)


class Macro(NamedTuple):
    body: list[str]
    arguments: int = 0
    default: list[str] | None = None
    """Of the first argument, if that is optional."""


# Common commands that add nothing to a formula, or that the grammar can spell.
FROM_PACKAGES = {
    r"\xspace": Macro([]),
    r"\ensuremath": Macro(["#1"], 1),
    r"\textcolor": Macro(["#2"], 2),
    **dict.fromkeys((r"\color", r"\intertext", r"\shortintertext"), Macro([], 1)),
    **dict.fromkeys((r"\coloneq", r"\coloneqq"), Macro([":", "="])),
}


class Primitive(str):
    """A command that was taken by `\\let` before any macro of its name, and so stays as it is."""


class Expansion:
    """Reads one paper. `read` returns the text of a file by its name within the paper, or `None`."""

    def __init__(self, read: Callable[[str], str | None]) -> None:
        self._read, self._macros = read, dict(FROM_PACKAGES)
        self._waiting: list[str] = []  # the next token last
        self._characters = self._tokens = 0
        self.included: set[str] = set()
        self.missing: list[str] = []
        """Inputs that are not part of the paper."""

    def text(self, name: str) -> str:
        self._name, written = name, []
        self._include(name)
        outside, budget, first = len(self._waiting), 0, ""
        while self._waiting:
            token = self._waiting.pop()
            if token[0] != "\\" or isinstance(token, Primitive):
                written.append(f"{token} " if token[0] == "\\" and token[-1].isalpha() else token)
            elif macro := self._macros.get(token):
                if len(self._waiting) < outside:  # this use is the author's, not another macro's
                    outside, budget, first = len(self._waiting), MOST_TOKENS, token
                body = self._applied(macro)
                outside, budget = min(outside, len(self._waiting)), budget - 1 - len(body)
                self._count(1 + len(body))
                if budget < 0:  # it stays as an unknown command, which costs only the formulas that use it
                    del self._waiting[outside:]
                    self._macros.pop(first, None)
                    body = [Primitive(first)]
                self._waiting += reversed(body)
            elif self._obeyed(token):
                outside = len(self._waiting) if token in (r"\input", r"\include", r"\usepackage") else outside
            else:
                written.append(f"{token} " if token[-1].isalpha() else token)
        return "".join(written)

    def _obeyed(self, command: str) -> bool:
        """Carry out a command that reads a file or defines a macro."""
        match command[1:]:
            case "input" | "include":
                self._input("".join(self._argument() if self._peek() == "{" else self._word()))
            case "usepackage":
                self._optional()
                for package in "".join(self._argument()).split(",")[::-1]:
                    self._include(posixpath.join(posixpath.dirname(self._name), f"{package.strip()}.sty"))
            case "newcommand" | "renewcommand" | "providecommand" | "DeclareRobustCommand":
                self._accept("*")
                name, count = "".join(self._argument()).strip(), "".join(self._optional() or "0").strip()
                default, body = self._optional(), self._argument()
                if count in list("0123456789") and (
                    command != r"\providecommand" or name not in self._macros
                ):
                    self._macros[name] = Macro(body, int(count), default)
            case "DeclareMathOperator":
                star, name = ["*"] * self._accept("*"), "".join(self._argument()).strip()
                self._macros[name] = Macro([Primitive(r"\operatorname"), *star, "{", *self._argument(), "}"])
            case "DeclarePairedDelimiter":
                name, left, right = "".join(self._argument()).strip(), self._argument(), self._argument()
                self._macros[name] = Macro([*left, "#1", *right], 1)
            case "def" | "gdef" | "edef" | "xdef":
                name, parameters = self._take(), []
                while self._peek() not in ("{", ""):
                    parameters.append(self._take())
                body = self._argument()
                if parameters == [f"#{number + 1}" for number in range(len(parameters))]:
                    self._macros[name] = Macro(body, len(parameters))
            case "let":
                name, _, other = self._take(), self._accept("="), self._take()
                self._macros[name] = self._macros.get(other, Macro([Primitive(other)] if other else []))
            case _:
                return False
        return True

    def _applied(self, macro: Macro) -> list[str]:
        arguments = []
        if macro.default is not None and macro.arguments:
            arguments.append(macro.default if (given := self._optional()) is None else given)
        arguments += [self._argument() for _ in range(macro.arguments - len(arguments))]
        places = {f"#{number}": argument for number, argument in enumerate(arguments, 1)}
        self._count(sum(len(places.get(token, ())) for token in macro.body))
        return [part for token in macro.body for part in places.get(token, [token])]

    def _input(self, name: str) -> None:
        """As in TeX, a name is relative to the main file's folder."""
        path = posixpath.join(posixpath.dirname(self._name), name.strip())
        if not any(self._include(posixpath.normpath(file)) for file in (f"{path}.tex", path)):
            self.missing.append(name.strip())

    def _include(self, name: str) -> bool:
        """Each file is read once, so inputs cannot lead in circles."""
        if name not in self.included:
            if (text := self._read(name)) is None:
                return False
            self.included.add(name)
            if (characters := self._characters + len(text)) > LONGEST_SOURCE:
                raise DataError(f"{self._name} has over {LONGEST_SOURCE:,} characters, with its inputs")
            self._characters = characters
            self._waiting += reversed(TOKEN.findall(UNREAD.sub(lambda found: found[3] or "", text)))
        return True

    def _count(self, tokens: int) -> None:
        self._tokens += tokens
        if self._tokens > MOST_IN_ALL:
            raise DataError(f"the macros of {self._name} expand to over {MOST_IN_ALL:,} tokens")

    def _peek(self) -> str:
        """Return the next token that is not a space, or an empty string at the end."""
        while self._waiting and self._waiting[-1].isspace():
            self._waiting.pop()
        if self._waiting and len(token := self._waiting[-1]) > 1 and token[0] not in "\\#":
            self._waiting[-1:] = reversed(token)  # a run of prose, which is one token for speed
        return self._waiting[-1] if self._waiting else ""

    def _take(self) -> str:
        return self._peek() and self._waiting.pop()

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._take())

    def _word(self) -> list[str]:
        word = []
        while self._peek() and self._waiting[-1][0] != "\\":
            word.append(self._waiting.pop())
            if not self._waiting or self._waiting[-1].isspace():
                break
        return word

    def _argument(self) -> list[str]:
        if self._accept("{"):
            return self._until("}")
        return [self._take()] if self._peek() not in ("", "}") else []

    def _optional(self) -> list[str] | None:
        return self._until("]") if self._accept("[") else None

    def _until(self, closer: str) -> list[str]:
        tokens, depth = [], 0
        while self._waiting and ((token := self._waiting.pop()) != closer or depth > 0):
            depth += (token == "{") - (token == "}")
            tokens.append(token)
        return tokens
