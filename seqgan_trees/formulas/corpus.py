"""Training data as a user has it: pictures of formulas, or a file of their LaTeX."""

import warnings
from pathlib import Path

from seqgan_trees.data import ImageSet, load_images
from seqgan_trees.errors import DataError, GrammarError
from seqgan_trees.formulas.typeset import TypesetRenderer


def load_formulas(path: str | Path, renderer: TypesetRenderer) -> ImageSet:
    """Load a folder tree or zip file of PNGs, or draw a .txt file that has one formula a line.

    Lines that the renderer's grammar cannot express are left out, with a warning.
    """
    path, grammar = Path(path), renderer.grammar
    if path.suffix.lower() != ".txt":
        return load_images(path, renderer)
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text; save it as that: {error}") from None
    sources, trees, faults = [], [], []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                trees.append(grammar.parse(line))
                sources.append(line)
        except GrammarError as error:
            faults.append(f"line {number}: {error}")
    if not trees:
        raise DataError(
            f"{path} holds no formula that the grammar can express. {''.join(faults[:1])}".strip()
        )
    if faults:
        complaint = f"{len(faults)} of the {len(faults) + len(trees)} formulas in {path} are left out"
        warnings.warn(
            f"{complaint}, as the grammar cannot express them. The first is {faults[0]}", stacklevel=2
        )
    return ImageSet(renderer.render(grammar.pack(trees)), tuple(sources), trees=tuple(trees))
