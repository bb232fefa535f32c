"""TeX's maths mode as a syntax tree, by the rules of `latex.lark`."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

import lark
from lark import Token

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas.spellings import ALIASES, UNICODE_FONTS

Syntax = lark.Tree[Token] | Token
SMALL_CHARACTERS = "[⁰¹²³⁴-⁾ⁱⁿ]+|[₀-₎ₐ-ₜᵢ-ᵥⱼ]+"
LONE_SCRIPT = r"(?<=[_^])\{(?P<LONE>[a-zA-Z0-9])\}"  # whose braces would cost five steps of the parser
PATTERN_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?!\?)")  # an escape, a set, or a group's start


def read(text: str, start: int = 0, stop: int | None = None) -> Syntax:
    """Return the syntax of a formula, or of a stretch of one."""
    part = text[:stop]
    try:
        return _parser().parse(" " * start + part[start:])
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            reason = "an argument, a }, a \\right or an \\end is missing"
            raise ParseError(reason, text, len(part.rstrip())) from None
        raise ParseError(f"{error.token} cannot stand here", text, error.pos_in_stream or 0) from None


@cache
def _parser() -> lark.Lark:
    return lark.Lark.open("latex.lark", rel_to=__file__, parser="lalr", lexer=_Lexer)


class _Lexer(lark.lexer.Lexer):
    """Replaces aliases as it goes. Lark's own counts lines and columns, and takes several times as long."""

    def __init__(self, settings: lark.common.LexerConf) -> None:
        # Most tokens are one character, so those are tried first.
        terminals = sorted(settings.terminals, key=lambda t: (t.pattern.max_width > 1, -t.priority))
        forms = "|".join(f"(?P<{terminal.name}>{terminal.pattern.to_regexp()})" for terminal in terminals)
        # A match takes time for every group that could capture.
        forms = PATTERN_PART.sub(lambda part: "(?:" if part[0] == "(" else part[0], forms)
        self._pattern = re.compile(rf"(?:{LONE_SCRIPT}|(?P<SMALL>{SMALL_CHARACTERS})|{forms})\s*")
        self._ignored = set(settings.ignore)

    def lex(self, text: str, position: int | None = None) -> Iterator[Token]:  # type: ignore[override]
        for found in self._pattern.finditer(text):
            if (kind := found.lastgroup) and kind not in self._ignored:
                token, start = found[kind], found.start(kind) if position is None else position
                if alias := ALIASES.get(token) or (not token.isascii() and _spelled_out(token)):
                    yield from self.lex(alias, start)
                else:
                    yield Token("CHARACTER" if kind == "LONE" else kind, token, start)


def _spelled_out(characters: str) -> str | None:
    """Return LaTeX for a raised or lowered run such as ⁻¹, or for a letter in a maths font."""
    form, plain = unicodedata.decomposition(characters[0]), unicodedata.normalize("NFKC", characters)
    if form.startswith(("<super>", "<sub>")):
        return f"{'^' if 'super' in form else '_'}{{{plain}}}"
    if form.startswith("<font>"):
        name = unicodedata.name(characters[0])
        return next((f"{font}{{{plain}}}" for word, font in UNICODE_FONTS.items() if word in name), plain)
    return None
