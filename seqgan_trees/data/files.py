"""A folder tree and a zip file, read alike and in place."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from seqgan_trees.errors import DataError

Files = dict[PurePosixPath, Callable[[], bytes]]


@contextmanager
def open_files(path: Path) -> Iterator[Files]:
    """Yield a reader for each file below `path` that is not hidden, sorted by relative name."""
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file())
        yield _visible({file.relative_to(path).as_posix(): file.read_bytes for file in files})
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield _visible(
                {
                    info.filename: partial(archive.read, info)
                    for info in archive.infolist()
                    if not info.is_dir()
                }
            )
    elif path.is_file() and path.suffix.lower() == ".png":
        yield {PurePosixPath(path.name): path.read_bytes}
    else:
        raise DataError(
            f"{path} is neither a folder nor a zip file nor a PNG"
            if path.exists()
            else f"{path} does not exist"
        )


def _visible(readers: dict[str, Callable[[], bytes]]) -> Files:
    files = {PurePosixPath(name): readers[name] for name in sorted(readers)}
    return {
        name: read
        for name, read in files.items()
        if not any(part.startswith((".", "__MACOSX")) for part in name.parts)
    }
