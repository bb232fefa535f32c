r"""What `\text` and its kin hold: words in fonts, spaces, and formulas between dollar signs."""

from typing import NamedTuple

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas.spellings import (
    SPACES,
    TEXT_FONTS,
    TEXT_MARKS,
    TEXT_SIZES,
    TEXT_SWITCHES,
    USUAL,
    entries,
)
from seqgan_trees.formulas.tokens import tokeniser

TOKEN = tokeniser(r"\$[^$]+\$", r"\\\(.+?\\\)", r"\\[a-zA-Z]+\s*", r"\s+")
MARKS = {text for _, text in entries(TEXT_MARKS)}
SILENT = r"\/", r"\@", r"\-", r"\relax", r"\protect", r"\unboldmath"
BOLD_ITALIC = {r"\textbf", r"\textit"}, {r"\textbf", r"\emph"}
KEEP_FONT = r"\text", r"\mbox", r"\hbox"
SHAPES = r"\textit", r"\emph", r"\textsl", r"\textsc"
BOLD_MATHS = r"\boldmath"


class Piece(NamedTuple):
    text: str
    """A character, a space, or a formula without its dollar signs."""
    position: int
    font: str
    r"""The `\text` command in force. For a formula it is `\boldmath` or nothing."""
    is_formula: bool = False


def read(source: str, start: int, stop: int) -> tuple[list[Piece], str | None]:
    """Read a text command with its argument. Return its pieces, and the style of any size that it sets."""
    pieces: list[Piece] = []
    fonts, next_font, maths_font, style = [r"\text"], None, "", None
    for found in TOKEN.finditer(source, start, stop):
        token, at = found[0].strip(), found.start()
        if {fonts[-1], TEXT_SWITCHES.get(token, token)} in BOLD_ITALIC:
            raise ParseError("the grammar has no bold italic text", source, at)
        if token in TEXT_FONTS:
            next_font = fonts[-1] if token in KEEP_FONT else token
            continue
        font, next_font = next_font or fonts[-1], None
        if token == "{":
            fonts.append(font)
        elif token == "}":
            fonts[-1:] = fonts[-1:] * (len(fonts) == 1)
        elif token in TEXT_SWITCHES:
            is_upright = token == r"\upshape" and font not in SHAPES
            fonts[-1] = font if is_upright else TEXT_SWITCHES[token]
        elif token in TEXT_SIZES:
            style = TEXT_SIZES[token]
        elif token == BOLD_MATHS:
            maths_font = token
        elif len(token) > 2 and token.startswith(("$", r"\(")):
            edge = 1 if token[0] == "$" else 2
            pieces.append(Piece(token[edge:-edge], at + edge, maths_font, is_formula=True))
        elif (space := USUAL.get(token or "~", token)) in SPACES.values():
            pieces.append(Piece(space, at, font))
        elif token in MARKS or token.isalnum():
            pieces.append(Piece(token, at, font))
        elif token not in SILENT:
            raise ParseError(f"the grammar has no {token} in text", source, at)
    return pieces, style
