"""Loading pictures from files."""

import io
import itertools
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from PIL import Image, ImageOps, UnidentifiedImageError

from seqgan_trees.data.files import DAMAGE, Files, open_files, suffix
from seqgan_trees.data.images import SURVEYED, ImageSet, spread
from seqgan_trees.data.packed import Packed, pack
from seqgan_trees.errors import DataError
from seqgan_trees.grammar.base import LONGEST_TEXT
from seqgan_trees.renderers import Framing, Renderer
from seqgan_trees.renderers.paper import as_image

FORMATS = "PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"
SUFFIXES = ".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp"
MOST_PIXELS = 50_000_000  # A4 at 600 dpi has 35 million
BATCH_BYTES, BATCH_FILES, NAMED = 2**22, 64, 10

Content = tuple[str, bytes | str]  # a file's name, and its bytes or why it has none


def load_images(path: str | Path, renderer: Renderer) -> ImageSet:
    """Read a picture, or all in a folder tree, a zip or a tar file, and frame them as the renderer does.

    They come in the order of their names. One warning counts and names those that cannot be used.
    """
    with open_files(Path(path)) as files:
        return images_of(files, Path(path), renderer)


def images_of(files: Files, path: Path, renderer: Renderer) -> ImageSet:
    names = sorted(name for name in files if suffix(name) in SUFFIXES)
    if not names:
        raise DataError(f"{path} holds no picture: no file ends in {', '.join(SUFFIXES)}")
    beside = {name: tex for name in names if (tex := f"{posixpath.splitext(name)[0]}.tex") in files}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # on sizes and metadata; the summary has what matters
        frame = renderer.framing(_survey(files, {names[row] for row in spread(len(names), SURVEYED)}))
        results = dict(_in_parallel(partial(_converted, frame), _contents(files, {*names, *beside.values()})))
    skipped = {name: fault for name in names if isinstance(fault := results[name], str)}
    if skipped:
        count = f"{len(skipped):,} of the {len(names):,} pictures in {path}"
        if len(skipped) == len(names):
            raise DataError(f"no picture in {path} can be used: {_summary(skipped)}")
        warnings.warn(f"{count} are left out: {_summary(skipped)}", stacklevel=3)
    usable = {name: blob for name in names if isinstance(blob := results[name], bytes)}
    texts = (results.get(beside.get(name, "")) for name in usable)
    sources = tuple(text.decode("utf-8-sig", "replace") if isinstance(text, bytes) else "" for text in texts)
    return ImageSet(
        Packed(list(usable.values()), renderer.shape),
        sources if any(sources) else (),
        names=tuple(usable),
        skipped=skipped,
        framed_for=renderer.settings,
    )


def _contents(files: Files, wanted: set[str]) -> Iterator[Content]:
    for name, read in files.items():
        if name in wanted:
            try:
                content = read()
                yield name, b"" if suffix(name) == ".tex" and len(content) > LONGEST_TEXT else content
            except DAMAGE as error:
                yield name, f"broken: {error}"


def _survey(files: Files, names: set[str]) -> Iterator[Image.Image]:
    for _, content in _contents(files, names):
        with suppress(DataError):
            if isinstance(content, bytes):
                yield _decoded(content)


def _converted(frame: Framing, content: Content) -> Content:
    """Turn a picture's file into its packed ink."""
    name, data = content
    try:
        return (
            (name, pack(frame(_decoded(data))))
            if isinstance(data, bytes) and suffix(name) != ".tex"
            else content
        )
    except DataError as error:
        return name, str(error)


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


def _in_parallel(work: Callable[[Content], Content], contents: Iterator[Content]) -> Iterator[Content]:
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
