"""A template as TeX's tokens, with macros expanded as they are read."""

import re
from itertools import pairwise

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.tokens import tokeniser
from seqgan_trees.formulas.typeset.macros import MACROS

TOKEN = tokeniser("#[1-9]")


def tokenise(text: str) -> list[str]:
    """As TeX does, it drops the space after a control word."""
    tokens = TOKEN.findall(re.sub(r"\s+", " ", text))
    return [token for last, token in pairwise(["", *tokens]) if not (token == " " and last[1:].isalpha())]


def is_operand(token: str) -> bool:
    return len(token) == 2 and token[0] == "#"


class Tokens:
    def __init__(self, template: str) -> None:
        self._waiting = tokenise(template)[::-1]

    def push(self, tokens: list[str]) -> None:
        """Put tokens back, to be read next."""
        self._waiting += reversed(tokens)

    def take(self) -> str:
        """Return the next token that is neither a space nor a macro, or an empty string at the end."""
        while (token := self._next()) in MACROS:
            body = tokenise(MACROS[token])
            arguments = {operand: self.argument() for operand in sorted(set(filter(is_operand, body)))}
            self.push([piece for part in body for piece in arguments.get(part, [part])])
        return token

    def accept(self, wanted: str) -> bool:
        """Take the next token if it is this one."""
        token = self._next()
        if token and token != wanted:
            self.push([token])
        return token == wanted

    def argument(self) -> list[str]:
        """Take one token, or what stands between a pair of braces, unexpanded."""
        first = self._next()
        if is_operand(first):
            raise RenderError(f"{first} needs braces around it, or TeX takes only its first character")
        if first in ("", "}", "^", "_"):
            raise RenderError(f"an argument is missing before {first or 'the end'}")
        if first != "{":
            return [first]
        tokens: list[str] = []
        depth = 1
        while self._waiting:
            token = self._waiting.pop()
            depth += (token == "{") - (token == "}")
            if depth == 0:
                return tokens
            tokens.append(token)
        raise RenderError("a } is missing")

    def match(self, pattern: str) -> str:
        """Take the tokens that spell `pattern`, and return its first group."""
        text = ""
        while token := self._next():
            text += token
            if found := re.fullmatch(pattern, text):
                return found[1]
        raise RenderError(f"{text or 'the end'} does not start with a number of the form {pattern}")

    def _next(self) -> str:
        while self._waiting:
            if (token := self._waiting.pop()) != " ":
                return token
        return ""
