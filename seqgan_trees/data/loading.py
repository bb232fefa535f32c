"""Loading pictures from files."""

import itertools
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image

from seqgan_trees.data.decoding import SUFFIXES, decode, pages
from seqgan_trees.data.files import DAMAGE, Files, decoded, open_files, suffix
from seqgan_trees.data.images import SURVEYED, ImageSet, Opener, Originals, spread
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import DataError
from seqgan_trees.grammar.base import LONGEST_TEXT
from seqgan_trees.renderers import Renderer

RUN_DESCRIPTION, RUN_SHEET = "run.json", "samples.png"
BATCH_BYTES, BATCH_FILES, NAMED = 2**22, 64, 10

Page = tuple[str, int, Opener | str]  # its name, its bytes in the file, and what opens it or why nothing does


class _Loaded(NamedTuple):
    blob: bytes
    original: Opener | None
    is_cut_off: bool
    unlike: str


def load_images(path: str | Path, renderer: Renderer, *, source_suffix: str = ".tex") -> ImageSet:
    """Read a picture, or all in a folder tree, a zip or a tar file, and frame them as the renderer does.

    They come in the order of their names. One warning counts and names those that cannot be used.
    A file with a picture's name and the `source_suffix` holds that picture's text.
    """
    with open_files(Path(path)) as files:
        return images_of(files, Path(path), renderer, source_suffix)


def open_images(path: str | Path) -> Originals:
    """Return the pictures that `load_images` would find, as they are, for a reader that needs no framing."""
    with open_files(Path(path)) as files:
        return originals_of(files, Path(path))


def originals_of(files: Files, path: Path) -> Originals:
    def checked(opener: Opener) -> Opener:
        opener().load()
        return opener

    usable, skipped = _converted(files, path, pictures_in(files), checked)
    return Originals([*usable.values()], tuple(usable), skipped)


def images_of(files: Files, path: Path, renderer: Renderer, source_suffix: str) -> ImageSet:
    def loaded(opener: Opener) -> _Loaded:
        ink, is_exact, is_cut_off, unlike = frame(opener())
        return _Loaded(pack(ink), None if is_exact else opener, is_cut_off, unlike)

    names = pictures_in(files)
    with _quiet_pillow():
        frame = renderer.framing(_survey(files, {names[row] for row in spread(len(names), SURVEYED)}))
    usable, skipped = _converted(files, path, names, loaded)
    beside = [posixpath.splitext(name)[0] + source_suffix if name in files else "" for name in usable]
    texts = {
        name: decoded(text, "replace")
        for name, text in _contents(files, set(beside))
        if isinstance(text, bytes) and len(text) <= LONGEST_TEXT
    }
    pictures = [*usable.values()]
    return ImageSet(
        Packed([picture.blob for picture in pictures], renderer.shape),
        tuple(texts.get(name, "") for name in beside) if any(texts.values()) else (),
        names=tuple(usable),
        skipped=skipped,
        framed_for=renderer.settings,
        kept={row: picture.original for row, picture in enumerate(pictures) if picture.original},
        cut_off=frozenset(row for row, picture in enumerate(pictures) if picture.is_cut_off),
        unlike=pictures[0].unlike,
    )


def pictures_in(files: Files) -> list[str]:
    """A run may lie in the folder of its data, and its sheet of samples is no part of that."""
    runs = (posixpath.dirname(name) for name in files if posixpath.basename(name) == RUN_DESCRIPTION)
    sheets = {posixpath.join(folder, RUN_SHEET) for folder in runs}
    return sorted(name for name in files if suffix(name) in SUFFIXES and name not in sheets)


def _converted[Result](
    files: Files, path: Path, names: list[str], convert: Callable[[Opener], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """Return by name what `convert` makes of each page, and the reason for each that is left out."""

    def tried(page: Page) -> tuple[str, Result | str]:
        name, _, opener = page
        try:
            return name, opener if isinstance(opener, str) else convert(opener)
        except DataError as error:
            return name, str(error)

    if not names:
        raise DataError(f"{path} holds no picture: no file ends in {', '.join(SUFFIXES)}")
    with _quiet_pillow():
        results = sorted(_in_parallel(tried, _pages(files, set(names))), key=lambda result: result[0])
    skipped = {name: fault for name, fault in results if isinstance(fault, str)}
    if len(skipped) == len(results):
        raise DataError(f"no picture in {path} can be used: {summary(skipped)}")
    if skipped:
        count = f"{len(skipped):,} of the {len(results):,} pictures in {path}"
        warnings.warn(f"{count} are left out: {summary(skipped)}", stacklevel=4)
    return {name: result for name, result in results if not isinstance(result, str)}, skipped


@contextmanager
def _quiet_pillow() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # on sizes and metadata; the summary has what matters
        yield


def _contents(files: Files, wanted: set[str]) -> Iterator[tuple[str, bytes | str]]:
    """Yield each file's name, and its bytes or why it has none."""
    for name, read in files.items():
        if name in wanted:
            try:
                yield name, read()
            except DAMAGE as error:
                yield name, f"broken: {error}"


def _pages(files: Files, wanted: set[str]) -> Iterator[Page]:
    for name, content in _contents(files, wanted):
        if isinstance(content, str):
            yield name, 0, content
            continue
        try:
            for page, number in (found := pages(name, content)).items():
                yield page, len(content) // len(found), partial(decode, content, number)
        except DataError as error:
            yield name, 0, str(error)


def _survey(files: Files, names: set[str]) -> Iterator[Image.Image]:
    for _, _, opener in itertools.islice(_pages(files, names), SURVEYED):
        with suppress(DataError):
            if not isinstance(opener, str):
                yield opener()


def _in_parallel[Result](work: Callable[[Page], Result], contents: Iterator[Page]) -> Iterator[Result]:
    """Files are read in order by this thread, and only a few batches are in memory at once."""
    threads = torch.get_num_threads()
    batches = iter(lambda: list(_batch(contents)), [])
    with ThreadPoolExecutor(threads) as pool:
        jobs = (pool.submit(list, map(work, batch)) for batch in batches)
        waiting = list(itertools.islice(jobs, 2 * threads))
        while waiting:
            yield from waiting.pop(0).result()
            waiting += itertools.islice(jobs, 1)


def _batch(contents: Iterable[Page]) -> Iterator[Page]:
    size = 0
    for page in itertools.islice(contents, BATCH_FILES):
        yield page
        if (size := size + page[1]) > BATCH_BYTES:
            return


def summary(skipped: Mapping[str, str]) -> str:
    """Group the files by the first word of their fault."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for name, fault in skipped.items():
        kind, _, detail = fault.partition(": ")
        kinds[kind].append(name if kinds[kind] or not detail else f"{name} ({detail})")
    return "; ".join(
        f"{len(names):,} {kind}: {', '.join(names[:NAMED])}{', …' * (len(names) > NAMED)}"
        for kind, names in kinds.items()
    )
