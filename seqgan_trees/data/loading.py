"""Loading pictures from files."""

import io
import itertools
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch
from PIL import Image, ImageOps, UnidentifiedImageError

from seqgan_trees.data.files import DAMAGE, Files, open_files, suffix
from seqgan_trees.data.images import SURVEYED, ImageSet, Opener, Originals, spread
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import DataError
from seqgan_trees.grammar.base import LONGEST_TEXT
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.paper import as_image

FORMATS = "PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"
SUFFIXES = ".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp"
MOST_PIXELS = 50_000_000  # A4 at 600 dpi has 35 million
BATCH_BYTES, BATCH_FILES, NAMED = 2**22, 64, 10

Content = tuple[str, bytes | str]  # a file's name, and its bytes or why it has none
Result = TypeVar("Result")


class _Loaded(NamedTuple):
    blob: bytes
    original: bytes | None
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

    def checked(content: bytes) -> Opener:
        _decoded(content).load()
        return partial(_decoded, content)

    with open_files(Path(path)) as files:
        usable, skipped = _converted(files, Path(path), _pictures_in(files, Path(path)), checked)
    return Originals([*usable.values()], tuple(usable), skipped)


def images_of(files: Files, path: Path, renderer: Renderer, source_suffix: str) -> ImageSet:
    def loaded(content: bytes) -> _Loaded:
        ink, is_exact, is_cut_off, unlike = frame(_decoded(content))
        return _Loaded(pack(ink), None if is_exact else content, is_cut_off, unlike)

    names = _pictures_in(files, path)
    with _quiet_pillow():
        frame = renderer.framing(_survey(files, {names[row] for row in spread(len(names), SURVEYED)}))
    usable, skipped = _converted(files, path, names, loaded)
    beside = [posixpath.splitext(name)[0] + source_suffix for name in usable]
    texts = {
        name: text.decode("utf-8-sig", "replace")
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
        kept={row: partial(_decoded, own.original) for row, own in enumerate(pictures) if own.original},
        cut_off=frozenset(row for row, picture in enumerate(pictures) if picture.is_cut_off),
        unlike=pictures[0].unlike,
    )


def _pictures_in(files: Files, path: Path) -> list[str]:
    if not (names := sorted(name for name in files if suffix(name) in SUFFIXES)):
        raise DataError(f"{path} holds no picture: no file ends in {', '.join(SUFFIXES)}")
    return names


def _converted(
    files: Files, path: Path, names: list[str], convert: Callable[[bytes], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """Return by name what `convert` makes of each file, and the reason for each that is left out."""

    def tried(content: Content) -> tuple[str, Result | str]:
        name, data = content
        try:
            return name, convert(data) if isinstance(data, bytes) else data
        except DataError as error:
            return name, str(error)

    with _quiet_pillow():
        results = dict(_in_parallel(tried, _contents(files, set(names))))
    skipped = {name: fault for name in names if isinstance(fault := results[name], str)}
    if len(skipped) == len(names):
        raise DataError(f"no picture in {path} can be used: {_summary(skipped)}")
    if skipped:
        count = f"{len(skipped):,} of the {len(names):,} pictures in {path}"
        warnings.warn(f"{count} are left out: {_summary(skipped)}", stacklevel=4)
    return {name: result for name in names if not isinstance(result := results[name], str)}, skipped


@contextmanager
def _quiet_pillow() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # on sizes and metadata; the summary has what matters
        yield


def _contents(files: Files, wanted: set[str]) -> Iterator[Content]:
    for name, read in files.items():
        if name in wanted:
            try:
                yield name, read()
            except DAMAGE as error:
                yield name, f"broken: {error}"


def _survey(files: Files, names: set[str]) -> Iterator[Image.Image]:
    for _, content in _contents(files, names):
        with suppress(DataError):
            if isinstance(content, bytes):
                yield _decoded(content)


def _decoded(content: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
        return as_image(image)
    except Image.DecompressionBombError:
        raise DataError(f"oversized: it has over {MOST_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise DataError("broken: it is in no known format") from None
    except Exception as error:  # Pillow's decoders raise all sorts
        raise DataError(f"broken: {error}") from None


def _in_parallel(work: Callable[[Content], Result], contents: Iterator[Content]) -> Iterator[Result]:
    """Files are read in order by this thread, and only a few batches are in memory at once."""
    threads = torch.get_num_threads()
    batches = iter(lambda: list(_batch(contents)), [])
    with ThreadPoolExecutor(threads) as pool:
        jobs = (pool.submit(list, map(work, batch)) for batch in batches)
        waiting = list(itertools.islice(jobs, 2 * threads))
        while waiting:
            yield from waiting.pop(0).result()
            waiting += itertools.islice(jobs, 1)


def _batch(contents: Iterable[Content]) -> Iterator[Content]:
    size = 0
    for content in itertools.islice(contents, BATCH_FILES):
        yield content
        if (size := size + len(content[1])) > BATCH_BYTES:
            return


def _summary(skipped: Mapping[str, str]) -> str:
    """Group the files by the first word of their fault."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for name, fault in skipped.items():
        kind, _, detail = fault.partition(": ")
        kinds[kind].append(name if kinds[kind] or not detail else f"{name} ({detail})")
    return "; ".join(
        f"{len(names):,} {kind}: {', '.join(names[:NAMED])}{', …' * (len(names) > NAMED)}"
        for kind, names in kinds.items()
    )
