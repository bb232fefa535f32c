"""Which files make up a paper. Formulas come with the name of their paper's main file."""

import posixpath
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from seqgan_trees.data.files import DAMAGE, PACKING, Files, decoded, may_be_archive, open_files, suffix
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.equations import formulas_in
from seqgan_trees.formulas.papers.expansion import LONGEST_SOURCE, Expansion

DEEPEST = 2  # archives within each other: a folder of arXiv's bulk files, which hold a .gz for each paper
DOCUMENT = re.compile(
    r"^[^%\n]{0,200}\\(?:document(?:class|style)|begin\s*\{document\}|bye\b|input[ {]*(?:harv|lanl)mac)",
    re.MULTILINE,
)


def of_file(path: Path) -> Iterator[tuple[str, str]]:
    return _of_paper(path.name, _beside(path), set())


def is_paper(name: str, read: Callable[[], bytes]) -> bool:
    """Whether a file that comes alone is one. A paper that arXiv has no source of comes as a PDF."""
    if (content := _bytes(read) or b"").startswith(b"%PDF"):
        raise DataError(f"{name} is a PDF, and pictures or LaTeX are needed")
    return suffix(name) == ".tex" or bool(DOCUMENT.search(decoded(content[:LONGEST_SOURCE], "replace")))


def figures(pictures: list[str], files: Files) -> list[str]:
    """Return the pictures that some command of a .tex file names."""
    texts = (_text(read) or "" for name, read in files.items() if suffix(name) == ".tex")
    named = {_stem(argument) for text in texts for argument in re.findall(r"\{([^{}\n]{1,200})\}", text)}
    return [name for name in pictures if _stem(name) in named]


def of_papers(path: Path, content: bytes | None = None, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Read a folder or an archive, which within another archive is given as its `content`."""
    with open_files(path, content, within=True) as files:
        if len(files) == 1 and (content is not None or not path.is_dir()):
            [(name, read)] = files.items()
            if name == PACKING.sub("", path.name):  # it was no archive
                yield from (
                    _of_files({f"{name.removesuffix('.tex')}.tex": read}) if is_paper(name, read) else ()
                )
                return
        yield from _of_files(files)
        for name in filter(may_be_archive, files) if depth < DEEPEST else ():
            try:
                inner = of_papers(path / name, None if path.is_dir() else _bytes(files[name]), depth + 1)
                yield from [(f"{name}/{main}", formula) for main, formula in inner]
            except DataError as error:
                warnings.warn(f"{name} is left out: {error}", stacklevel=4)


def _of_files(files: Files) -> Iterator[tuple[str, str]]:
    found = {name: _text(read) for name, read in files.items() if suffix(name) in (".tex", ".sty")}
    texts = {name: text for name, text in found.items() if text}
    sources = sorted(name for name in texts if suffix(name) == ".tex")
    mains = [name for name in sources if DOCUMENT.search(texts[name])]
    folders = tuple(posixpath.join(posixpath.dirname(name), "") for name in mains)
    done: set[str] = set()

    def read(name: str) -> str | None:
        return found[name] if name in found else _text(files[name]) if name in files else None

    # What a paper's folder holds beside its inputs is no part of it.
    for name in mains + [name for name in sources if not name.startswith(folders)]:
        if name not in done:
            yield from _of_paper(name, read, done)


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


def _bytes(read: Callable[[], bytes]) -> bytes | None:
    try:
        return read()
    except FileNotFoundError:  # a link that leads out of the paper
        return None
    except DAMAGE as error:
        raise DataError(f"a source file cannot be read: {error}") from None


def _text(read: Callable[[], bytes]) -> str | None:
    if (content := _bytes(read)) is None:
        return None
    if len(content) > LONGEST_SOURCE:
        raise DataError(f"a source file has over {LONGEST_SOURCE:,} characters")
    return decoded(content, "replace")


def _stem(name: str) -> str:
    return re.sub(r"\.[a-zA-Z]{3,4}$", "", posixpath.basename(name.strip()))
