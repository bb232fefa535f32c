"""Which files make up a paper."""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from seqgan_trees.data.files import PACKING, Files, decoded, may_be_archive, open_files, suffix
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.equations import Found, formulas_in
from seqgan_trees.formulas.papers.expansion import Expansion
from seqgan_trees.formulas.papers.inputs import LONGEST_SOURCE, Read, beside, bytes_of, text_of
from seqgan_trees.formulas.papers.preamble import Preamble

DEEPEST = 2  # archives within each other: a folder of arXiv's bulk files, which hold a .gz for each paper
DOCUMENT = re.compile(
    r"^[^%\n]{0,200}\\(?:document(?:class|style)|begin\s*\{document\}|bye\b|input[ {]*(?:harv|lanl)mac)",
    re.MULTILINE,
)
PART = re.compile(r"\\documentclass[^{}]{0,200}\{(?:subfiles|standalone)\}")


def of_file(path: Path, preamble: Preamble) -> list[Found]:
    return of_paper(path.name, beside(path), preamble)[0]


def is_paper(name: str, read: Callable[[], bytes]) -> bool:
    """Whether a file that comes alone is one. A paper that arXiv has no source of comes as a PDF."""
    if (content := bytes_of(read) or b"").startswith(b"%PDF"):
        raise DataError(f"{name} is a PDF, and not LaTeX")
    return suffix(name) == ".tex" or bool(DOCUMENT.search(decoded(content[:LONGEST_SOURCE], "replace")))


def figures(pictures: list[str], files: Files) -> list[str]:
    """Return the pictures that some command of a .tex file names."""
    texts = (text_of(read) or "" for name, read in files.items() if suffix(name) == ".tex")
    named = {_stem(argument) for text in texts for argument in re.findall(r"\{([^{}\n]{1,200})\}", text)}
    return [name for name in pictures if _stem(name) in named]


def of_papers(
    path: Path, preamble: Preamble, content: bytes | None = None, depth: int = 0
) -> Iterator[Found]:
    """Read a folder or an archive, which within another archive is given as its `content`."""
    with open_files(path, content, within=True) as files:
        if len(files) == 1 and (content is not None or not path.is_dir()):
            [(name, read)] = files.items()
            if name == PACKING.sub("", path.name):  # it was no archive
                if is_paper(name, read):
                    yield from _of_files({f"{name.removesuffix('.tex')}.tex": read}, preamble)
                return
        yield from _of_files(files, preamble)
        for name in filter(may_be_archive, files) if depth < DEEPEST else ():
            try:
                inner = of_papers(
                    path / name, preamble, None if path.is_dir() else bytes_of(files[name]), depth + 1
                )
                yield from [found._replace(place=f"{name}/{found.place}") for found in inner]
            except DataError as error:
                yield Found(name, "", str(error))


def of_paper(name: str, read: Read, preamble: Preamble) -> tuple[list[Found], set[str]]:
    """Return what the paper with this main file has, and the names of its other files."""
    expansion = Expansion(read, preamble.meanings)
    try:
        found = list(formulas_in(expansion.of_file(name), expansion))
    except DataError as error:
        return [Found(name, "", str(error))], expansion.included - {name}
    missing = [
        Found(place, "", f"its input {file} is outside the paper") for place, file in expansion.missing
    ]
    return missing + found, expansion.included - {name}


def _of_files(files: Files, preamble: Preamble) -> Iterator[Found]:
    loaded = {name: text_of(read) for name, read in files.items() if suffix(name) in (".tex", ".sty")}
    sources = {name: text for name, text in sorted(loaded.items()) if text and suffix(name) == ".tex"}
    mains = [name for name, text in sources.items() if DOCUMENT.search(text)]
    mains.sort(key=lambda name: bool(PART.search(sources[name])))
    folders = tuple(posixpath.join(posixpath.dirname(name), "") for name in mains)

    def read(name: str) -> str | None:
        return loaded[name] if name in loaded else text_of(files[name]) if name in files else None

    papers: dict[str, list[Found]] = {}
    parts: set[str] = set()
    # What a paper's folder holds beside its inputs is no part of it.
    for name in mains + [name for name in sources if not name.startswith(folders)]:
        if name not in parts:
            papers[name], included = of_paper(name, read, preamble)
            parts |= included
    seen: set[Found] = set()  # two versions of a paper may share files
    for name, paper in papers.items():
        if name not in parts:
            yield from (found for found in paper if found not in seen)
            seen.update(paper)


def _stem(name: str) -> str:
    return re.sub(r"\.[a-zA-Z]{3,4}$", "", posixpath.basename(name.strip()))
