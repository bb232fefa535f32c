"""TeX's tokens: a control sequence, or one character."""

import re

from seqgan_trees.grammar.parsing import Lexeme


def tokeniser(*own: str, letters: str = "a-zA-Z") -> re.Pattern[str]:
    """Return the pattern of one token. A caller's `own` patterns come first, for what it takes as one."""
    return re.compile("|".join([*own, rf"\\[{letters}]+", r"\\.?", "."]), re.DOTALL)


TOKEN = tokeniser()


def lex(text: str) -> list[Lexeme]:
    """Return the tokens that are not white space, with their positions."""
    return [Lexeme(found[0], found.start()) for found in TOKEN.finditer(text) if not found[0].isspace()]
