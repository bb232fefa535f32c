"""Training data as a user has it: pictures of formulas, a list of their LaTeX, or whole papers."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from seqgan_trees.data import ImageSet
from seqgan_trees.data.files import is_archive, open_files, suffix
from seqgan_trees.data.loading import images_of
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import DataError, GrammarError, ParseError
from seqgan_trees.formulas.framing import FormulaRenderer
from seqgan_trees.formulas.papers import holds_pictures, of_file, of_papers
from seqgan_trees.grammar import Grammar, Tree

DRAWN_AT_ONCE, NAMED = 2000, 8
CULPRIT = re.compile(r"\\begin\s*\{[^{}]*\}|\\[a-zA-Z]+")


def load_formulas(path: str | Path, renderer: FormulaRenderer) -> ImageSet:
    """Load pictures, or else parse and draw sources: a .txt file with one formula a line, or LaTeX papers.

    Papers are .tex files, source archives, or a folder of either.
    """
    path = Path(path)
    if suffix(path.name) == ".txt" and not path.is_dir():
        return _drawn(lines_of(path.read_bytes(), str(path)), path, renderer)
    if suffix(path.name) == ".tex" and path.is_file():
        return _drawn(of_file(path), path, renderer)
    with open_files(path, lone_suffix=".tex") as files:
        if holds_pictures(files):
            return images_of(files, path, renderer, ".tex")
        archives = [path / name for name in files if is_archive(name)] if path.is_dir() else []
    return _drawn(of_papers(path, archives), path, renderer)


def lines_of(content: bytes, name: str) -> Iterator[tuple[str, str]]:
    """Yield the place and the text of each line that is not blank."""
    try:
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DataError(f"{name} is not UTF-8 text; save it as that: {error}") from None
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("%"):
            yield f"line {number}", line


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
    return sources, [known[text] for text in sources]


def _missing_command(error: GrammarError) -> list[str]:
    if isinstance(error, ParseError) and error.reason.endswith("is not in the grammar"):
        return [found[0].replace(" ", "")] if (found := CULPRIT.match(error.text, error.position)) else []
    return []
