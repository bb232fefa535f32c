"""From PDF files to a picture of each display, which is named by its page and box."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from seqgan_trees.data import Originals
from seqgan_trees.data.decoding import decode
from seqgan_trees.data.files import DAMAGE, PACKING, Files, may_be_archive, suffix
from seqgan_trees.data.loading import summary
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.pdfs.displays import Layout, displays_of, layout_of
lazy from seqgan_trees.formulas.pdfs.document import opened  # it loads PDFium

PIXELS_AN_EM = 200 / 72.27 * 10  # as 10 pt has at 200 dpi, whatever the paper's font
MARGIN = 48  # pixels of paper around a crop, which so lies centred on a page of its own
PALEST = 200  # grey level of a crop that has ink
NAME = re.compile(r"(?P<file>.*)#page=(?P<page>\d+)&box=(?P<box>\d+(?:,\d+){3})", re.DOTALL)


def pdfs_in(files: Files) -> list[str]:
    """Those from arXiv may have a name such as `2401.00001`, and are known by their first bytes."""

    def is_pdf(name: str) -> bool:
        if suffix(name) == ".pdf" or not may_be_archive(name) or PACKING.search(name):
            return suffix(name) == ".pdf"
        try:
            return files[name]().startswith(b"%PDF-")
        except DAMAGE:
            return False

    return list(filter(is_pdf, files))


def place_of(name: str) -> dict[str, Any]:
    """Return the `file`, `page` and `box` in the name of a PDF's formula, and nothing for any other name.

    Pages count from 1. The box is left, top, right and bottom, in points from the page's top left corner.
    """
    if not (found := NAME.fullmatch(name)):
        return {}
    return {"file": found["file"], "page": int(found["page"]), "box": [*map(int, found["box"].split(","))]}


def crops_of(files: Files, path: Path) -> Originals:
    """Return the displays of all PDFs, by the files' names and then in the order of reading."""
    if not (names := pdfs_in(files)):
        raise DataError(f"{path} holds no PDF")
    crops: dict[str, dict[str, bytes]] = {}
    skipped: dict[str, str] = {}
    for name in names:
        try:
            crops[name], faults = _of_pdf(name, files[name])
            skipped |= faults
        except DataError as error:
            skipped[name] = str(error)
    found = {place: content for name in sorted(crops) for place, content in crops[name].items()}
    if not found:
        raise DataError(f"no PDF in {path} can be used: {summary(skipped)}")
    if skipped:
        warnings.warn(f"some PDFs or pages in {path} are left out: {summary(skipped)}", stacklevel=3)
    return Originals([partial(decode, content) for content in found.values()], tuple(found), skipped)


def _of_pdf(name: str, read: Callable[[], bytes]) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return a PNG file for each display, and the reason for each page that is left out."""
    try:
        content = read()
    except DAMAGE as error:
        raise DataError(f"damaged: {error}") from None
    layouts, crops, faults = [], {}, {}
    with opened(content) as document:
        for index in range(len(document)):
            try:
                layouts.append(layout_of(document.page(index)))
            except DataError as error:
                layouts.append(Layout([], [], []))
                faults[f"{name}#page={index + 1}"] = str(error)
        if not any(layout.rows for layout in layouts):
            raise DataError(next(iter(faults.values()), "without text: its letters may be drawn as outlines"))
        for index, rows in enumerate(displays_of(layouts)):
            try:
                pictures = (
                    document.crops(index, [(row.box, PIXELS_AN_EM / row.em) for row in rows]) if rows else []
                )
            except DataError as error:
                faults[f"{name}#page={index + 1}"] = str(error)
                continue
            for row, picture in zip(rows, pictures, strict=True):
                if any(picture.histogram()[:PALEST]):
                    box = ",".join(str(max(0, round(side))) for side in row.box)
                    crops[f"{name}#page={index + 1}&box={box}"] = _png(picture)
    if not crops and not faults:
        raise DataError("without displayed formulas")
    return crops, faults


def _png(picture: Image.Image) -> bytes:
    ImageOps.expand(picture, MARGIN, 255).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
