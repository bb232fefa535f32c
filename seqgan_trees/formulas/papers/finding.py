"""Which files make up a paper. Formulas come with the name of their paper's main file."""

import posixpath
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from seqgan_trees.data.files import DAMAGE, Files, is_archive, open_files, suffix
from seqgan_trees.data.loading import SUFFIXES
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.equations import formulas_in
from seqgan_trees.formulas.papers.expansion import LONGEST_SOURCE, Expansion

FIGURES_A_PAPER = 100


def of_file(path: Path) -> Iterator[tuple[str, str]]:
    return _of_paper(path.name, _beside(path), set())


def holds_pictures(files: Files) -> bool:
    """A paper has figures too, but few, and no .tex file of the same name beside them."""
    pictures = [name for name in files if suffix(name) in SUFFIXES]
    sources = [name for name in files if suffix(name) == ".tex"]
    if not pictures:
        return not sources and not any(map(is_archive, files))
    paired = sum(f"{posixpath.splitext(name)[0]}.tex" in files for name in pictures)
    if 2 * paired > len(pictures):
        return True
    documents = sum(_is_document(_text(files[name])) for name in sources)
    return len(pictures) > FIGURES_A_PAPER * documents


def of_papers(path: Path, archives: list[Path]) -> Iterator[tuple[str, str]]:
    with open_files(path, within=True, lone_suffix=".tex") as files:
        names = [name for name in files if suffix(name) in (".tex", ".sty")]
        texts = {name: _text(files[name]) for name in names}
        done: set[str] = set()
        mains = sorted(name for name in names if suffix(name) == ".tex" and _is_document(texts[name]))
        folders = tuple(posixpath.join(posixpath.dirname(name), "") for name in mains)
        # What a paper's folder holds beside its inputs is no part of it.
        loose = sorted(name for name in names if suffix(name) == ".tex" and not name.startswith(folders))
        for name in mains + loose:
            if name not in done:
                yield from _of_paper(
                    name, lambda name: texts.get(name, _text(files[name])) if name in files else None, done
                )
    for archive in archives:
        try:
            yield from [(f"{archive.name}/{name}", text) for name, text in of_papers(archive, [])]
        except DataError as error:
            warnings.warn(f"{archive.name} is left out: {error}", stacklevel=4)


def _of_paper(name: str, read: Callable[[str], str | None], done: set[str]) -> Iterator[tuple[str, str]]:
    expansion = Expansion(read)
    text = expansion.text(name)
    done |= expansion.included
    if expansion.missing:
        missing = ", ".join(dict.fromkeys(expansion.missing))[:200]
        warnings.warn(f"{name} has inputs outside the paper, which are not read: {missing}", stacklevel=5)
    return ((name, formula) for formula in formulas_in(text))


def _beside(main: Path) -> Callable[[str], str | None]:
    folder = main.parent.resolve()

    def read(name: str) -> str | None:
        file = folder / name
        is_inside = name == main.name or ("\0" not in name and file.resolve().is_relative_to(folder))
        return _text(file.read_bytes) if is_inside and len(name) < 255 and file.is_file() else None

    return read


def _text(read: Callable[[], bytes]) -> str:
    try:
        content = read()
    except DAMAGE as error:
        raise DataError(f"a source file cannot be read: {error}") from None
    if len(content) > LONGEST_SOURCE:
        raise DataError(f"a source file has over {LONGEST_SOURCE:,} characters")
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def _is_document(text: str) -> bool:
    return bool(
        re.search(r"^[^%\n]{0,200}\\(?:documentclass|documentstyle|begin\s*\{document\})", text, re.MULTILINE)
    )
