"""A user's own domain: a Python file with a `grammar`, and a function `draw` or a `renderer`."""

import runpy
import sys
import traceback
from pathlib import Path

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar
from seqgan_trees.renderers import Renderer, TreeRenderer


def open_domain(path: Path) -> tuple[Grammar, Renderer]:
    """Run the file as a module, so that what it does as `__main__` is left out."""
    if not path.is_file():
        raise ConfigError(f"the domain {path} is no file")
    sys.path.insert(0, str(path.resolve().parent))  # as for a script, which may import its neighbours
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f"line {lines[-1]} of " if lines else ""
        raise ConfigError(f"{place}the domain {path} raised {type(error).__name__}: {error}") from error
    if not isinstance(grammar := names.get("grammar"), Grammar):
        raise ConfigError(f"the domain {path} must set grammar to a Grammar, as from TypedGrammar.from_lark")
    if isinstance(renderer := names.get("renderer"), Renderer):
        return grammar, renderer
    if not callable(draw := names.get("draw")):
        raise ConfigError(f"the domain {path} must define draw(tree), or set renderer to a Renderer")
    return grammar, TreeRenderer(grammar, draw)
