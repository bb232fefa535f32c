"""From a picture file's bytes to its pages."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from seqgan_trees.errors import DataError
from seqgan_trees.renderers.paper import as_image

FORMATS = "PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"
SUFFIXES = ".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp"
MOST_PIXELS, MOST_PAGES = 50_000_000, 2000  # A4 at 600 dpi has 35 million pixels


def pages(name: str, content: bytes) -> dict[str, int]:
    """Name each page: a TIFF's are `scan.tif#1` and so on. Thumbnails and an animation's frames are none."""
    if not content.startswith((b"II", b"MM")):
        return {name: 0}
    numbers = []
    with _opened(content) as image:
        for number, frame in enumerate(ImageSequence.Iterator(image)):
            if number == MOST_PAGES:
                raise DataError(f"oversized: it has over {MOST_PAGES:,} pages")
            if not number or not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
                numbers.append(number)
    if len(numbers) == 1:
        return {name: 0}
    return {f"{name}#{at:0{len(str(len(numbers)))}}": number for at, number in enumerate(numbers, 1)}


def decode(content: bytes, page: int = 0) -> Image.Image:
    with _opened(content) as image:
        image.seek(page)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        ImageOps.exif_transpose(image, in_place=True)
        return as_image(image)


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    try:
        yield Image.open(io.BytesIO(content), formats=FORMATS)
    except DataError:
        raise
    except Image.DecompressionBombError:
        raise DataError(f"oversized: it has over {MOST_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise DataError("broken: it is in no known format") from None
    except Exception as error:  # Pillow's decoders raise all sorts
        raise DataError(f"broken: {error}") from None
