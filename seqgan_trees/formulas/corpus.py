"""Training data as a user has it: pictures of formulas, a list of their LaTeX, or whole papers."""

import posixpath
import re
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Literal, get_args

from seqgan_trees.data import ImageSet
from seqgan_trees.data.files import PACKING, Files, may_be_archive, open_files, suffix
from seqgan_trees.data.loading import images_of, pictures_in
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import ConfigError, DataError, GrammarError, ParseError
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.lists import Listed, read_list
from seqgan_trees.formulas.papers import figures, is_paper, of_file, of_papers
from seqgan_trees.grammar import Grammar, Tree

DRAWN_AT_ONCE, NAMED = 2000, 8
FIGURES_A_FORMULA = 4  # that papers have at most
FEW_STRAYS = 5  # pictures, such as a logo, that may lie beside papers which do not show them
CULPRIT = re.compile(r"\\begin\s*\{[^{}]*\}|\\[a-zA-Z]+")
Kind = Literal["pictures", "papers", "list"]


def load_formulas(path: str | Path, renderer: FormulaRenderer, *, kind: Kind | None = None) -> ImageSet:
    """Load pictures, or else parse and draw sources: a file that lists formulas, or LaTeX papers.

    Papers are .tex files, source archives, or a folder or an archive of either. By default the `kind` is what
    the path holds, and where it could be either, that is an error.
    """
    if kind not in (None, *get_args(Kind)):
        raise ConfigError(f"kind must be one of {', '.join(get_args(Kind))}, not {kind!r}")
    with open_files(path := Path(path)) as files:
        pictures, formulas = pictures_in(files), None
        if not kind and pictures:
            formulas = _formulas_beside(pictures, files, path)
            kind = "papers" if formulas else "pictures"
        if kind == "pictures":
            return images_of(files, path, renderer, ".tex")
        if not kind and len(files) == 1 and not path.is_dir():
            [(name, read)] = files.items()
            if not may_be_archive(name) or name == PACKING.sub("", path.name):
                kind = "papers" if is_paper(name, read) else "list"
    if kind == "list":
        return _drawn(read_list(path, renderer.grammar), path, renderer)
    is_main = suffix(path.name) == ".tex" and path.is_file()
    return _drawn(
        iter(formulas) if formulas else of_file(path) if is_main else of_papers(path), path, renderer
    )


def _formulas_beside(pictures: list[str], files: Files, path: Path) -> list[tuple[str, str]]:
    """Return those of the papers that these pictures belong to, or none if the pictures are the data."""
    paired = {f"{posixpath.splitext(name)[0]}.tex" for name in pictures} & files.keys()
    has_papers = any(suffix(name) == ".tex" or may_be_archive(name) for name in files.keys() - paired)
    if 2 * len(paired) > len(pictures) or not has_papers:
        return []
    if not (formulas := list(of_papers(path))):
        return []
    strays = len(pictures) - len(figures(pictures, files))
    are_few = strays <= max(len(pictures) / 2, min(FEW_STRAYS, len(formulas) / 2))
    if are_few and len(pictures) <= FIGURES_A_FORMULA * len(formulas):
        return formulas
    raise DataError(
        f"{path} holds both pictures ({len(pictures):,}) and formulas in LaTeX ({len(formulas):,}), and "
        "either could be the data; choose with --as pictures or --as papers, or in Python with kind="
    )


def _drawn(formulas: Listed, path: Path, renderer: FormulaRenderer) -> ImageSet:
    grammar, (sources, trees) = renderer.grammar, _parsed(formulas, path, renderer.grammar)
    batches = (trees[first : first + DRAWN_AT_ONCE] for first in range(0, len(trees), DRAWN_AT_ONCE))
    blobs = [pack(ink) for batch in batches for ink in renderer.render(grammar.pack(batch)).numpy()]
    return ImageSet(
        Packed(blobs, renderer.shape), tuple(sources), trees=tuple(trees), framed_for=renderer.settings
    )


def _parsed(formulas: Listed, path: Path, grammar: Grammar) -> tuple[list[str], list[Tree]]:
    """Return the formulas that the grammar can express with their trees, and report on the others."""
    known: dict[str, Tree] = {}
    sources, trees, first, count = [], [], "", 0
    culprits: Counter[str] = Counter()
    for place, formula in formulas:
        count += 1
        try:
            if isinstance(formula, str) and formula not in known:
                known[formula] = grammar.parse(formula)
            trees.append(known[formula] if isinstance(formula, str) else formula)
            sources.append(formula if isinstance(formula, str) else grammar.to_text(formula))
        except GrammarError as error:
            first = first or f" The first is in {place}: {str(error).splitlines()[0].rstrip(':')}."
            culprits.update(_missing_command(error))
    report = f"grammar can express {len(sources):,} of the {count:,} formulas in {path}.{first}"
    if culprits:
        costs = ", ".join(f"{command} ({times})" for command, times in culprits.most_common(NAMED))
        report += f" The missing commands that cost most: {costs}."
    if not sources:
        raise DataError(f"the {report}" if count else f"{path} holds no picture and no formula")
    if first:
        warnings.warn(f"the {report}", stacklevel=4)
    else:
        print(f"The {report}", file=sys.stderr)
    return sources, trees


def _missing_command(error: GrammarError) -> list[str]:
    if isinstance(error, ParseError) and error.reason.endswith("is not in the grammar"):
        return [found[0].replace(" ", "")] if (found := CULPRIT.match(error.text, error.position)) else []
    return []
