"""A folder tree, a zip file, a tar file or a lone file, read alike and in place."""

import bz2
import gzip
import io
import json
import lzma
import os
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from seqgan_trees.errors import DataError

LARGEST_FILE, LARGEST_ARCHIVE = 2**28, 2**38  # bytes, unpacked
HARMLESS, MOST_COMPRESSION = 2**30, 200  # up to so many bytes, an archive may be compressed more than this
MOST_LINKS = 8  # in a row
# What reading a damaged or encrypted file raises.
DAMAGE = OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError
PACKING = re.compile(r"(\.(zip|tar|tgz|gz|bz2|xz))+$", re.IGNORECASE)
COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}

Files = dict[str, Callable[[], bytes]]
"""A reader for each relative name. A compressed tar file is quick to read only in this order."""
Entry = tuple[str, int, Callable[[], bytes]]


@contextmanager
def open_files(path: Path, content: bytes | None = None, *, within: bool = False) -> Iterator[Files]:
    """Yield the files that are not hidden. With `within`, links that lead out of a folder are left out.

    An archive is known by its bytes, whatever its name. One that lies in another is given as its `content`.
    """
    if content is None and not path.exists():
        raise DataError(f"{path} does not exist")
    with ExitStack() as stack:
        try:
            if content is None and path.is_dir():
                files = _visible(_in_folder(path, within), path, 0)
            else:
                file: IO[bytes] = (
                    stack.enter_context(path.open("rb")) if content is None else io.BytesIO(content)
                )
                file = file if file.seekable() else io.BytesIO(file.read(LARGEST_FILE + 1))
                files = _visible(_in_file(path.name, file, stack), path, file.seek(0, os.SEEK_END))
        except DAMAGE as error:
            raise DataError(f"{path} is damaged or cannot be read: {error}") from None
        yield files


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def may_be_archive(name: str) -> bool:
    """arXiv's are named like `2401.00001` or `hep-th9901001`."""
    return bool(PACKING.search(name)) or not suffix(name)[1:].isalpha()


def decoded(content: bytes, errors: str = "strict") -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32, with plain line ends."""
    return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors).read()


def _in_file(name: str, file: IO[bytes], stack: ExitStack) -> Iterator[Entry]:
    def rewound() -> IO[bytes]:
        file.seek(0)
        return file

    head = rewound().read(512)
    if tarfile.is_tarfile(rewound()):
        yield from _in_tar(stack.enter_context(tarfile.open(fileobj=rewound())))  # noqa: SIM115
    elif head.startswith((b"PK\3\4", b"PK\5\6")) or suffix(name) == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(rewound()))
        infos = (info for info in archive.infolist() if not info.is_dir())
        yield from ((info.filename, info.file_size, partial(archive.read, info)) for info in infos)
    elif PACKING.search(name) and b"\0" in head and head[:3] not in COMPRESSIONS:
        raise OSError("it is no archive, in spite of its name")
    else:
        unpack = COMPRESSIONS.get(head[:3])
        content = (unpack(rewound()) if unpack else rewound()).read(LARGEST_FILE + 1)
        yield PACKING.sub("", name).lstrip(".") or "file", len(content), lambda: content


def _in_tar(tape: tarfile.TarFile) -> Iterator[Entry]:
    """Links come last, in the order of their targets, so that a compressed file is wound back only once."""

    @lru_cache(1)
    def read(info: tarfile.TarInfo | None) -> bytes:
        if not (file := info and info.isfile() and tape.extractfile(info)):
            raise FileNotFoundError("it is a link to no file in the archive")
        return file.read()

    def target(info: tarfile.TarInfo | None) -> tarfile.TarInfo | None:
        for _ in range(MOST_LINKS):
            if info and (info.islnk() or info.issym()):
                folder = posixpath.dirname(info.name) * info.issym()
                info = members.get(posixpath.normpath(posixpath.join(folder, info.linkname)))
        return info

    yield from ((info.name, info.size, partial(read, info)) for info in tape if info.isfile())
    members = {posixpath.normpath(info.name): info for info in tape}
    links = [(info.name, target(info)) for info in tape if info.islnk() or info.issym()]
    for name, info in sorted(links, key=lambda link: link[1].offset if link[1] else 0):
        yield name, info.size if info else 0, partial(read, info)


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


def _visible(entries: Iterable[Entry], path: Path, packed: int) -> Files:
    files, total, most = {}, 0, min(LARGEST_ARCHIVE, max(HARMLESS, MOST_COMPRESSION * packed))
    for name, size, read in entries:
        if size > LARGEST_FILE:
            raise DataError(f"{name} in {path} unpacks to over {LARGEST_FILE >> 20} MB, the limit for a file")
        if (total := total + size) > most:
            raise DataError(
                f"{path} unpacks to over {most >> 20:,} MB, the limit for its size; unpack it first"
            )
        name = posixpath.normpath(name.replace("\\", "/"))
        if "/." not in f"/{name}" and "__MACOSX" not in name:
            files[name] = read
    return files
