"""The files of one paper, and the commands that read one within another."""

import posixpath
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from seqgan_trees.data.files import DAMAGE, decoded
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.papers.engine import Engine, Meaning, Primitive
from seqgan_trees.formulas.papers.source import Source

LONGEST_SOURCE = 20_000_000  # characters of one paper, with all its inputs
TOKENS_AN_INPUT = 200  # as which each counts toward the limit on macros
MOST_FOLDERS = 8  # in which an input is looked for
Read = Callable[[str], str | None]


class Inputs(Engine):
    """`read` returns the text of a file by its name within the paper, or `None`."""

    def __init__(self, read: Read, meanings: Mapping[str, Meaning]) -> None:
        super().__init__(meanings)
        self.read = read
        self.included: set[str] = set()
        self.missing: list[tuple[str, str]] = []
        """The place and the name of each input that is not part of the paper."""
        self.outer: list[tuple[Source, list[str]]] = []
        """The files that wait for this one, each with its folders."""
        self.folders = [""]
        """In which inputs are looked for. The last is the main file's."""
        self._characters = 0

    def input(self) -> None:
        source = self.source
        if source.peek() == "{":
            name = source.argument()
        else:
            name = [source.take()]
            while (token := source.following()) == r"\_" or token[:1].strip(" \n\\}"):
                name.append(source.next())
        self.open("".join(self.expanded(name)), self.folders)

    def import_(self, *, is_relative: bool) -> None:
        """The inputs of an imported file are looked for in its own folder first."""
        self.source.accept("*")
        folder = posixpath.join(self.folders[0 if is_relative else -1], self.word())
        self.open(self.word(), [folder, *self.folders])

    def subfile(self) -> None:
        folder, name = posixpath.split(self.word())
        self.open(name, [*(posixpath.join(outer, folder) for outer in self.folders), *self.folders])

    def usepackage(self) -> None:
        self.source.optional()
        for package in self.word().split(",")[::-1]:
            if (name := _path(self.folders[-1], package, ".sty")) not in self.included:
                self.open_file(name, self.folders)

    def endinput(self) -> None:
        """The rest of the line is still read."""
        source = self.source
        source.text = source.text[: source.text.find("\n", source.position) + 1 or None]

    def open(self, name: str, folders: list[str]) -> None:
        folders = [*dict.fromkeys(folders[:-1])][:MOST_FOLDERS] + folders[-1:]
        paths = (_path(folder, name, ending) for folder in folders for ending in (".tex", ""))
        if not any(self.open_file(path, folders) for path in paths):
            self.missing.append((self.source.place(), name.strip()))

    def open_file(self, name: str, folders: list[str]) -> bool:
        """A file is not read within itself, so inputs cannot lead in circles."""
        self.count_in_all(TOKENS_AN_INPUT + len(self.outer))
        if name in (self.source.name, *(source.name for source, _ in self.outer)):
            return True
        if (text := self.read(name)) is None:
            return False
        self.included.add(name)
        self._characters += len(text)
        if self._characters > LONGEST_SOURCE:
            raise DataError(f"it has over {LONGEST_SOURCE:,} characters, with its inputs")
        self.outer.append((self.source, self.folders))
        self.source, self.folders = Source(text, name), folders
        return True


def beside(main: Path) -> Read:
    """Return what reads the files in and below the folder of this one."""
    folder = main.parent.resolve()

    def read(name: str) -> str | None:
        file = folder / name
        is_inside = name == main.name or ("\0" not in name and file.resolve().is_relative_to(folder))
        return text_of(file.read_bytes) if is_inside and len(name) < 255 and file.is_file() else None

    return read


def bytes_of(read: Callable[[], bytes]) -> bytes | None:
    try:
        return read()
    except FileNotFoundError:  # a link that leads out of the paper
        return None
    except DAMAGE as error:
        raise DataError(f"a source file cannot be read: {error}") from None


def text_of(read: Callable[[], bytes]) -> str | None:
    if (content := bytes_of(read)) is None:
        return None
    if len(content) > LONGEST_SOURCE:
        raise DataError(f"a source file has over {LONGEST_SOURCE:,} characters")
    return decoded(content, "replace")


def _path(folder: str, name: str, ending: str) -> str:
    path = posixpath.join(folder, name.replace('"', "").strip() + ending)
    return posixpath.normpath(path.replace(r"\_", "_"))


INPUTS = {
    **dict.fromkeys(r"\input \include \@input".split(), Primitive(Inputs.input)),
    **dict.fromkeys(
        r"\import \inputfrom \includefrom".split(), Primitive(partial(Inputs.import_, is_relative=False))
    ),
    **dict.fromkeys(
        r"\subimport \subinputfrom \subincludefrom".split(),
        Primitive(partial(Inputs.import_, is_relative=True)),
    ),
    **dict.fromkeys((r"\subfile", r"\subfileinclude"), Primitive(Inputs.subfile)),
    **dict.fromkeys((r"\usepackage", r"\RequirePackage"), Primitive(Inputs.usepackage)),
    r"\endinput": Primitive(Inputs.endinput),
}
