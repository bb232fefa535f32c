"""Training data as a user has it: pictures of formulas, a list of their LaTeX, or whole papers."""

import posixpath
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from seqgan_trees.data import ImageSet
from seqgan_trees.data.files import DAMAGE, Files, is_archive, open_files, suffix
from seqgan_trees.data.loading import SUFFIXES, images_of
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import DataError, GrammarError, ParseError
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.grammar import Grammar, Tree

FIGURES_A_PAPER, DRAWN_AT_ONCE, NAMED = 100, 2000, 8
CULPRIT = re.compile(r"\\begin\s*\{[^{}]*\}|\\[a-zA-Z]+")


def load_formulas(path: str | Path, renderer: FormulaRenderer) -> ImageSet:
    """Load pictures, or else parse and draw sources: a .txt file with one formula a line, or LaTeX papers.

    Papers are .tex files, source archives, or a folder of either.
    """
    path = Path(path)
    if suffix(path.name) == ".txt" and not path.is_dir():
        return _drawn(lines_of(path.read_bytes(), str(path)), path, renderer)
    if suffix(path.name) == ".tex" and path.is_file():
        return _drawn(_of_paper(path.name, _beside(path), set()), path, renderer)
    with open_files(path) as files:
        if _holds_pictures(files):
            return images_of(files, path, renderer)
        archives = [path / name for name in files if is_archive(name)] if path.is_dir() else []
    return _drawn(_of_papers(path, archives), path, renderer)


def lines_of(content: bytes, name: str) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each line that is not blank."""
    try:
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DataError(f"{name} is not UTF-8 text; save it as that: {error}") from None
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("%"):
            yield f"line {number}", line


def _holds_pictures(files: Files) -> bool:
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


def _of_papers(path: Path, archives: list[Path]) -> Iterator[tuple[str, str]]:
    with open_files(path, within=True) as files:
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
            yield from [(f"{archive.name}/{name}", text) for name, text in _of_papers(archive, [])]
        except DataError as error:
            warnings.warn(f"{archive.name} is left out: {error}", stacklevel=4)


def _of_paper(name: str, read: Callable[[str], str | None], done: set[str]) -> Iterator[tuple[str, str]]:
    from seqgan_trees.formulas.papers import Expansion, formulas_in  # sampling need not import its parser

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
        return read().decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    except DAMAGE as error:
        raise DataError(f"a source file cannot be read: {error}") from None


def _is_document(text: str) -> bool:
    return bool(
        re.search(r"^[^%\n]{0,200}\\(?:documentclass|documentstyle|begin\s*\{document\})", text, re.MULTILINE)
    )


def _drawn(formulas: Iterable[tuple[str, str]], path: Path, renderer: FormulaRenderer) -> ImageSet:
    grammar, (sources, trees) = renderer.grammar, _parsed(formulas, path, renderer.grammar)
    batches = (trees[first : first + DRAWN_AT_ONCE] for first in range(0, len(trees), DRAWN_AT_ONCE))
    blobs = [pack(ink) for batch in batches for ink in renderer.render(grammar.pack(batch)).numpy()]
    return ImageSet(
        Packed(blobs, renderer.shape), tuple(sources), trees=tuple(trees), framed_for=renderer.settings
    )


def _parsed(
    formulas: Iterable[tuple[str, str]], path: Path, grammar: Grammar
) -> tuple[list[str], list[Tree]]:
    """Return the formulas that the grammar can express with their trees, and report on the others."""
    known: dict[str, Tree] = {}
    sources, first, count = [], "", 0
    culprits: Counter[str] = Counter()
    for place, text in formulas:
        count += 1
        try:
            known[text] = known.get(text) or grammar.parse(text)
            sources.append(text)
        except GrammarError as error:
            first = first or f" The first is in {place}: {str(error).splitlines()[0].rstrip(':')}."
            is_missing = isinstance(error, ParseError) and error.reason.endswith("is not in the grammar")
            if is_missing and (culprit := CULPRIT.match(text, error.position)):  # type: ignore[attr-defined]
                culprits[culprit[0].replace(" ", "")] += 1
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
    return sources, [known[text] for text in sources]
