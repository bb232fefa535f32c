"""Files that list formulas: one a line, as this library's commands print them, or in a table's column."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqgan_trees.data.decoding import SUFFIXES
from seqgan_trees.data.files import DAMAGE, decoded, open_files, suffix
from seqgan_trees.errors import DataError, GrammarError
from seqgan_trees.formulas.papers import Preamble
from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.grammar.tree import assemble

COLUMNS = "latex", "formula", "equation", "tex", "text", "label"  # a table's first of these counts
PICTURE_NAME = re.compile(
    rf"^[^\t]*(?:\.(?:pdf|{'|'.join(end[1:] for end in SUFFIXES)})(?:#\d+)?|#page=[\w&=,]+)(?:\t|$)",
    re.IGNORECASE,
)
PLACE = {"file", "page", "box"}  # of a formula in a PDF
JSON_LIST = re.compile(r'\s*\[\s*\{?\s*"')
JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:')

Listed = Iterator[tuple[str, str | Tree]]
"""Each formula's place in the file, and its LaTeX, or its tree where the file has that."""


def read_list(
    path: Path, grammar: Grammar, content: bytes | None = None, preamble: Preamble | None = None
) -> Listed:
    """Read a file that may be compressed, or the `content` that goes by its name, and expand its macros."""
    for place, formula in _listed(path, grammar, content):
        try:
            yield place, preamble.expanded(formula) if preamble and isinstance(formula, str) else formula
        except DataError as error:
            raise DataError(f"{place} of {path}: {error}") from None


def _listed(path: Path, grammar: Grammar, content: bytes | None) -> Listed:
    with open_files(path, content) as files:
        if len(files) != 1:
            raise DataError(f"{path} holds {len(files):,} files, and a list of formulas is one")
        [(name, read)] = files.items()
        try:
            text = decoded(read())
        except DAMAGE as error:
            raise DataError(f"{path} is damaged or cannot be read: {error}") from None
        except UnicodeDecodeError as error:
            raise DataError(f"{path} is not text in UTF-8 or UTF-16; save it as that: {error}") from None
    if JSON_LIST.match(text):
        return _records({f"item {at}": item for at, item in enumerate(_json(text, path), 1)}, path, grammar)
    if not JSON_OBJECT.match(text) and (cells := _table(text, path, suffix(name))) is not None:
        return iter(cells)
    lines = {
        f"line {number}": line
        for number, whole in enumerate(text.split("\n"), 1)
        if (line := PICTURE_NAME.sub("", whole)).strip() and not line.lstrip().startswith("%")
    }
    if suffix(name) in (".jsonl", ".ndjson") or JSON_OBJECT.match(next(iter(lines.values()), "")):
        return _records(
            {place: _json(line, f"{place} of {path}") for place, line in lines.items()}, path, grammar
        )
    with suppress(GrammarError):
        trees = {place: _written_tree(line, grammar) for place, line in lines.items()}
        if any(tree.children for tree in trees.values()):
            return iter(trees.items())
    return iter(lines.items())


def _table(text: str, path: Path, ending: str) -> list[tuple[str, str]] | None:
    """Return the cells under the heading of the formulas, if the first row has one."""
    first = text.lstrip("\n ").partition("\n")[0]
    delimiter = max("\t;,", key=first.count)  # a lone column gets tabs, so its commas need no quotes
    heading = [cell.strip(' "').lower() for cell in first.split(delimiter)]
    if not (columns := [heading.index(name) for name in COLUMNS if name in heading]):
        if ending == ".csv" or (ending == ".tsv" and not PICTURE_NAME.match(first)):
            raise DataError(f"{path} is a table, so its first row must call a column latex or formula")
        return None
    rows, cells = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), []
    try:
        for row in itertools.islice(filter(any, rows), 1, None):
            if any(row[len(heading) :]):
                raise csv.Error("it has more cells than the heading; put quotes around the formula")
            cells += [(f"line {rows.line_num}", cell) for cell in row[columns[0] :][:1] if cell.strip()]
    except csv.Error as error:
        raise DataError(f"line {rows.line_num} of {path} is no row of its table: {error}") from None
    return cells


def _json(text: str, place: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{place} is no JSON: {error}") from None


def _records(records: dict[str, Any], path: Path, grammar: Grammar) -> Listed:
    for place, record in records.items():
        fields = (
            {key.lower(): value for key, value in record.items()}
            if isinstance(record, dict)
            else {"text": record}
        )
        texts = [fields[name] for name in COLUMNS if isinstance(fields.get(name), str)]
        try:
            if "symbol" in fields or isinstance(fields.get("tree"), dict):
                yield place, grammar.from_json(json.dumps(fields.get("tree", record)))
            elif texts:
                yield from [(place, texts[0])] * bool(texts[0].strip())
            elif fields.keys() - PLACE != {"confidence"}:  # as `read` prints where it is unsure
                raise GrammarError("it has no text under the key latex or formula")
        except GrammarError as error:
            raise DataError(f"{place} of {path}: {error}") from None


def _written_tree(line: str, grammar: Grammar) -> Tree:
    """The way back from `str(tree)`, for whole trees."""
    symbols = [grammar.alphabet[grammar.alphabet.id_of(name)] for name in re.findall(r"[^\s(),]+", line)]
    if not symbols or str(tree := assemble(symbols)) != line.strip():
        raise GrammarError("it is no tree")
    return grammar.decode(grammar.encode(tree))
