"""The errors that the library raises for bad input."""


class SeqGANError(Exception):
    """The root of them all."""


class GrammarError(SeqGANError):
    """A symbol, template, word or tree breaks the grammar's rules."""


class RenderError(SeqGANError):
    """A renderer cannot be made, or cannot draw what it was given."""


class DataError(SeqGANError):
    """Training images cannot be read, or do not suit the renderer."""


class ConfigError(SeqGANError):
    """A setting is out of range."""


class RunError(SeqGANError):
    """A run's folder cannot be written or opened, or its training cannot go on."""
