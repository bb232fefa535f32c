"""The errors that the library raises for bad input."""

import re


class SeqGANError(Exception):
    """The root of them all."""


class GrammarError(SeqGANError):
    """A symbol, template, word or tree breaks the grammar's rules."""


class ParseError(GrammarError):
    """A text spells no tree. `position` is the index of the character at fault."""

    SHOWN = 60  # characters on either side

    def __init__(self, reason: str, text: str, position: int) -> None:
        super().__init__(reason, text, position)
        self.reason, self.text, self.position = reason, text, position

    def __str__(self) -> str:
        start = max(0, self.position - self.SHOWN)
        line = re.sub(r"\s", " ", self.text[start : self.position + self.SHOWN])
        return f"{self.reason}, at column {self.position + 1}:\n  {line}\n  {' ' * (self.position - start)}^"


class RenderError(SeqGANError):
    """A renderer cannot be made, or cannot draw what it was given."""


class DataError(SeqGANError):
    """Training images cannot be read, or do not suit the renderer."""


class ConfigError(SeqGANError):
    """A setting is out of range."""


class RunError(SeqGANError):
    """A run's folder cannot be written or opened, or its training cannot go on."""


class ContractError(SeqGANError):
    """A component does not do what its abstract class promises."""
