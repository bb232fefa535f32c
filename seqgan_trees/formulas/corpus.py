"""Training data as a user has it: pictures of formulas, a list of their LaTeX, papers, or PDFs."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, cast, get_args

from torch import Tensor

from seqgan_trees.data import ImageSet, Originals, as_image_set
from seqgan_trees.data.decoding import SUFFIXES
from seqgan_trees.data.files import PACKING, Files, may_be_archive, open_files, suffix
from seqgan_trees.data.loading import images_of, originals_of, pictures_in
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import ConfigError, DataError, GrammarError
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.lists import read_list
from seqgan_trees.formulas.omissions import Omissions
from seqgan_trees.formulas.papers import Found, Macros, Preamble, figures, is_paper, of_file, of_papers
from seqgan_trees.formulas.pdfs import crops_of, pdfs_in
from seqgan_trees.grammar import Grammar, Tree

DRAWN_AT_ONCE = 2000
FIGURES_A_FORMULA = 4  # that papers have at most
FEW_STRAYS = 5  # pictures, such as a logo, that may lie beside papers which do not show them
Kind = Literal["pictures", "papers", "list", "pdfs"]


def load_formulas(
    path: str | Path, renderer: FormulaRenderer, *, kind: Kind | None = None, macros: Macros | None = None
) -> ImageSet:
    """Load pictures or the displays of PDFs, or else parse and draw a list of formulas or LaTeX papers.

    Papers are .tex files, source archives, or a folder or an archive of either. By default the `kind` is what
    the path holds, and where it could be either, that is an error.

    `macros` says what commands stand for, as in `{r"\\norm": r"\\|#1\\|"}`, or names a LaTeX file of
    definitions. A paper's own come later, and so win. `.skipped` has all that was left out, by place.
    """
    if kind not in (None, *get_args(Kind)):
        raise ConfigError(f"kind must be one of {', '.join(get_args(Kind))}, not {kind!r}")
    preamble = Preamble(macros)
    with open_files(path := Path(path)) as files:
        pictures, formulas = pictures_in(files), None
        if kind == "pdfs" or (not kind and _are_pdfs(files, path, pictures + _sources(files))):
            return _framed(crops_of(files, path), renderer)
        if not kind and pictures:
            formulas = _formulas_beside(pictures, files, path, preamble)
            kind = "papers" if formulas else "pictures"
        if kind == "pictures":
            return images_of(files, path, renderer, ".tex")
        if not kind and len(files) == 1 and not path.is_dir():
            [(name, read)] = files.items()
            if not may_be_archive(name) or name == PACKING.sub("", path.name):
                kind = "papers" if is_paper(name, read) else "list"
    if kind == "list":
        listed = read_list(path, renderer.grammar, preamble=preamble)
        return _drawn(((place, formula, "") for place, formula in listed), path, renderer)
    is_main = suffix(path.name) == ".tex" and path.is_file()
    return _drawn(formulas or (of_file if is_main else of_papers)(path, preamble), path, renderer)


def open_formulas(path: str | Path, *, kind: Literal["pictures", "pdfs"] | None = None) -> Originals:
    """Return pictures as `open_images` does, or those of the displayed formulas in PDFs.

    The name of such a formula tells its place, as in `paper.pdf#page=3&box=72,310,280,334`.
    """
    if kind not in (None, "pictures", "pdfs"):
        raise ConfigError(f"kind must be pictures or pdfs, not {kind!r}")
    with open_files(path := Path(path)) as files:
        if kind == "pdfs" or (not kind and _are_pdfs(files, path, pictures_in(files))):
            return crops_of(files, path)
        return originals_of(files, path)


def load_pictures(path: str | Path, renderer: FormulaRenderer, kind: Kind | None) -> ImageSet:
    """Load pictures or PDFs, whatever LaTeX lies beside them."""
    with open_files(path := Path(path)) as files:
        kind = kind or ("pdfs" if _are_pdfs(files, path, pictures_in(files)) else "pictures")
    return load_formulas(path, renderer, kind=kind)


def _framed(crops: Originals, renderer: FormulaRenderer) -> ImageSet:
    real = ImageSet(cast(Tensor, crops), names=crops.names, skipped=crops.skipped)
    return as_image_set(real, renderer, renderer.grammar)


def _sources(files: Files) -> list[str]:
    """Return the LaTeX files and what may be archives of them. arXiv's have digits in their names."""
    archives = (
        name for name in files if may_be_archive(name) and re.search(r"[.\d]", posixpath.basename(name))
    )
    return [*archives, *(name for name in files if suffix(name) == ".tex")]


def _are_pdfs(files: Files, path: Path, others: list[str]) -> bool:
    """Whether PDFs are the data. Beside `others` they may be figures, or what was made of those."""
    pdfs = pdfs_in(files)
    if not pdfs or not (others := [*set(others) - set(pdfs)]):
        return bool(pdfs)
    stems = {posixpath.splitext(name)[0] for name in others}
    apart = [name for name in pdfs if posixpath.splitext(name)[0] not in stems]
    has_latex = any(suffix(name) not in SUFFIXES for name in others)
    if apart and (count := len(apart) - len(figures(apart, files))) >= len(others) + FEW_STRAYS * has_latex:
        raise DataError(
            f"{path} holds both PDFs ({count:,}) and pictures or LaTeX ({len(others):,}), and either could "
            "be the data; choose with --as pdfs, --as pictures or --as papers, or in Python with kind="
        )
    return False


def _formulas_beside(pictures: list[str], files: Files, path: Path, preamble: Preamble) -> list[Found]:
    """Return those of the papers that these pictures belong to, or none if the pictures are the data."""
    paired = {f"{posixpath.splitext(name)[0]}.tex" for name in pictures} & files.keys()
    has_papers = any(suffix(name) == ".tex" or may_be_archive(name) for name in files.keys() - paired)
    if 2 * len(paired) > len(pictures) or not has_papers:
        return []
    formulas = list(of_papers(path, preamble))
    if not (count := sum(bool(found.formula) for found in formulas)):
        return []
    strays = len(pictures) - len(figures(pictures, files))
    are_few = strays <= max(len(pictures) / 2, min(FEW_STRAYS, count / 2))
    if are_few and len(pictures) <= FIGURES_A_FORMULA * count:
        return formulas
    raise DataError(
        f"{path} holds both pictures ({len(pictures):,}) and formulas in LaTeX ({count:,}), and "
        "either could be the data; choose with --as pictures or --as papers, or in Python with kind="
    )


def _drawn(listed: Iterable[tuple[str, str | Tree, str]], path: Path, renderer: FormulaRenderer) -> ImageSet:
    grammar, (sources, trees, skipped) = renderer.grammar, _parsed(listed, path, renderer.grammar)
    batches = (trees[first : first + DRAWN_AT_ONCE] for first in range(0, len(trees), DRAWN_AT_ONCE))
    blobs = [pack(ink) for batch in batches for ink in renderer.render(grammar.pack(batch)).numpy()]
    return ImageSet(
        Packed(blobs, renderer.shape),
        tuple(sources),
        trees=tuple(trees),
        skipped=skipped,
        framed_for=renderer.settings,
    )


def _parsed(
    listed: Iterable[tuple[str, str | Tree, str]], path: Path, grammar: Grammar
) -> tuple[list[str], list[Tree], dict[str, str]]:
    """Return the formulas that the grammar can express with their trees, and by place why others are not."""
    known: dict[str, Tree] = {}
    sources, trees, omissions = [], [], Omissions()
    for place, formula, fault in listed:
        if fault:
            omissions.add(place, str(formula), fault)
        elif isinstance(formula, Tree):
            trees.append(formula)
            sources.append(grammar.to_text(formula))
        else:
            try:
                known[formula] = known.get(formula) or grammar.parse(formula)
                trees.append(known[formula])
                sources.append(formula)
            except GrammarError as error:
                omissions.add(place, formula, error)
    omissions.report(len(trees), path)
    return sources, trees, omissions.by_place
