"""A folder tree, a zip file, a tar file or a lone file, read alike and in place."""

import gzip
import lzma
import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from seqgan_trees.errors import DataError

LARGEST_FILE, LARGEST_ARCHIVE = 2**28, 2**38  # bytes, unpacked
HARMLESS, MOST_COMPRESSION = 2**30, 200  # up to so many bytes, an archive may be compressed more than this
# What reading a damaged or encrypted file raises.
DAMAGE = OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError

Files = dict[str, Callable[[], bytes]]
"""A reader for each relative name. A compressed tar file is quick to read only in this order."""
Entry = tuple[str, int, Callable[[], bytes]]


@contextmanager
def open_files(path: Path, *, within: bool = False, lone_suffix: str = "") -> Iterator[Files]:
    """Yield the files that are not hidden. With `within`, links that lead out of a folder are left out.

    A gzip file that holds no archive is one file, whose name ends in `lone_suffix`.
    """
    if not path.exists():
        raise DataError(f"{path} does not exist")
    with ExitStack() as stack:
        try:
            files = _visible(_entries(path, stack, within, lone_suffix), path)
        except DAMAGE as error:
            raise DataError(f"{path} is damaged or cannot be read: {error}") from None
        yield files


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def is_archive(name: str) -> bool:
    return suffix(name) in (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")


def _entries(path: Path, stack: ExitStack, within: bool, lone_suffix: str) -> Iterator[Entry]:
    if path.is_dir():
        yield from _in_folder(path, within)
    elif suffix(path.name) == ".zip" or (suffix(path.name) != ".tar" and zipfile.is_zipfile(path)):
        archive = stack.enter_context(zipfile.ZipFile(path))
        infos = (info for info in archive.infolist() if not info.is_dir())
        yield from ((info.filename, info.file_size, partial(archive.read, info)) for info in infos)
    elif suffix(path.name) == ".gz" and suffix(path.stem) != ".tar" and not tarfile.is_tarfile(path):
        yield path.stem.removesuffix(lone_suffix) + lone_suffix, 0, partial(_unzipped, path)
    elif is_archive(path.name) or (not suffix(path.name)[1:].isalpha() and tarfile.is_tarfile(path)):
        tape = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        yield from ((info.name, info.size, partial(_extracted, tape, info)) for info in tape if info.isfile())
    else:
        yield path.name, 0, partial(_content, str(path))


def _in_folder(root: Path, within: bool) -> Iterator[Entry]:
    seen = set()
    for folder, inner, names in os.walk(root, followlinks=not within):
        is_new = (place := os.path.realpath(folder)) not in seen  # links may lead in circles
        seen.add(place)
        inner[:] = sorted(name for name in inner if is_new and not name.startswith("."))
        prefix = Path(folder).relative_to(root).as_posix()
        for name in sorted(names) if is_new else ():
            file = f"{folder}/{name}"
            if not within or Path(file).resolve().is_relative_to(root.resolve()):
                yield f"{prefix}/{name}", 0, partial(_content, file)


def _content(name: str) -> bytes:
    file = Path(name)
    if not file.is_file() or file.stat().st_size > LARGEST_FILE:
        raise OSError(f"it is no plain file of up to {LARGEST_FILE >> 20} MB")
    return file.read_bytes()


def _unzipped(path: Path) -> bytes:
    with gzip.open(path) as file:
        return file.read(LARGEST_FILE)


def _extracted(tape: tarfile.TarFile, info: tarfile.TarInfo) -> bytes:
    file = tape.extractfile(info)
    return file.read() if file else b""


def _visible(entries: Iterable[Entry], path: Path) -> Files:
    files, total, most = {}, 0, min(LARGEST_ARCHIVE, max(HARMLESS, MOST_COMPRESSION * path.stat().st_size))
    for name, size, read in entries:
        if size > LARGEST_FILE:
            raise DataError(
                f"{name} in {path} unpacks to {size >> 20:,} MB; the limit is {LARGEST_FILE >> 20}"
            )
        if (total := total + size) > most:
            raise DataError(
                f"{path} unpacks to over {most >> 20:,} MB, the limit for its size; unpack it first"
            )
        name = posixpath.normpath(name.replace("\\", "/"))
        if "/." not in f"/{name}" and "__MACOSX" not in name:
            files[name] = read
    return files
