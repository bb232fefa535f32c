"""A PDF through PDFium. This module is imported only when there is one to read."""

import ctypes
import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from seqgan_trees.data.decoding import MOST_PAGES, MOST_PIXELS
from seqgan_trees.errors import DataError
from seqgan_trees.formulas.pdfs.marks import Mark, Page, Rect

MOST_MARKS = 100_000  # glyphs and paths on one page, outside its figures
THICKEST_RULE = 2.5  # points
WHOLE = 0.5  # of a page's glyphs and width, from which a form is its content
SCAN = 0.7  # of a page's area that the pictures of a scan cover
FEWEST_GLYPHS = 200  # of a page of text, as against a stamp or a figure's labels
SMALLEST_FONT, BITMAP_FONT = 2, 10  # points
END_WITHIN = 4096  # bytes of the file's end, where its last line must be
_LOCK = threading.Lock()  # PDFium is not safe in threads


@contextmanager
def opened(content: bytes) -> Iterator[Document]:
    with _LOCK:
        try:
            with closing(pdfium.PdfDocument(content)) as pdf:
                if b"%%EOF" not in content.rstrip(b"\0")[-END_WITHIN:]:  # PDFium would show what is left
                    raise DataError("damaged: its end is missing")
                if len(pdf) > MOST_PAGES:
                    raise DataError(f"oversized: it has over {MOST_PAGES:,} pages")
                yield Document(pdf)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise DataError("encrypted: save a copy without its password") from None
            raise DataError(f"damaged: {error}") from None


class Document:
    def __init__(self, pdf: Any) -> None:
        self._pdf = pdf

    def __len__(self) -> int:
        return len(self._pdf)

    def page(self, index: int) -> Page:
        with closing(self._pdf[index]) as page, closing(page.get_textpage()) as text:
            if text.count_chars() > MOST_MARKS:
                raise DataError(f"oversized: it has over {MOST_MARKS:,} glyphs")
            return _Survey(page, text).page()

    def crops(self, index: int, parts: list[tuple[Rect, float]]) -> list[Image.Image]:
        """Draw these parts of a page in grey, each at so many pixels a point."""
        if sum((box.width * scale + 3) * (box.height * scale + 3) for box, scale in parts) > MOST_PIXELS:
            raise DataError(f"oversized: its formulas take over {MOST_PIXELS:,} pixels")
        with closing(self._pdf[index]) as page:
            crops = []
            for box, scale in parts:
                size = [round(side * scale) for side in page.get_size()]
                left, top = math.floor(box.left * scale) - 1, math.floor(box.top * scale) - 1
                width, height = (
                    math.ceil(box.right * scale) + 1 - left,
                    math.ceil(box.bottom * scale) + 1 - top,
                )
                with closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_Gray)) as bitmap:
                    bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
                    raw.FPDF_RenderPageBitmap(bitmap, page, -left, -top, *size, 0, raw.FPDF_GRAYSCALE)
                    crops.append(bitmap.to_pil().copy())
            return crops


class _Survey:
    """Collects the marks of one page."""

    def __init__(self, page: Any, text: Any) -> None:
        self._page, self._text = page, text
        self._marks: list[Mark] = []
        self._drawings: list[Rect] = []
        self._characters: dict[int, list[int]] = defaultdict(list)  # by the address of their object
        for index in range(text.count_chars()):
            if (owner := raw.FPDFText_GetTextObject(text, index)) and not raw.FPDFText_IsGenerated(
                text, index
            ):
                self._characters[ctypes.addressof(owner.contents)].append(index)
        self._count, self._pictured = sum(map(len, self._characters.values())), 0.0
        left, bottom, right, top = page.get_bbox()
        self._upright = pdfium.PdfMatrix(
            *{
                0: (1, 0, 0, -1, -left, top),
                90: (0, 1, 1, 0, -bottom, -left),
                180: (-1, 0, 0, 1, right, -bottom),
                270: (0, -1, -1, 0, top, right),
            }[page.get_rotation()]
        )

    def page(self) -> Page:
        self._add(None, self._upright)
        width, height = self._page.get_size()
        if len(self._marks) < FEWEST_GLYPHS and self._pictured > SCAN * width * height:
            raise DataError(
                "scanned: it is a picture with no text; crop its formulas, and pass those as pictures"
            )
        sheet = Rect(0, 0, width, height)
        return Page([mark for mark in self._marks if sheet.holds(mark.box, 1)], self._drawings)

    def _add(self, form: Any, matrix: Any) -> None:
        for part in self._page.get_objects(max_depth=1, form=form):
            if len(self._marks) + len(self._drawings) > MOST_MARKS:
                raise DataError(f"oversized: it has over {MOST_MARKS:,} glyphs and paths")
            box = Rect(*matrix.on_rect(*part.get_bounds()))
            if part.type == raw.FPDF_PAGEOBJ_TEXT:
                self._add_text(part, part.get_matrix().multiply(matrix), box)
            elif part.type == raw.FPDF_PAGEOBJ_FORM and self._is_content(part, box):
                self._add(part, part.get_matrix().multiply(matrix))
            elif box.height < min(THICKEST_RULE, box.width):
                self._marks.append(Mark(box))
            else:
                self._drawings.append(box)
                self._pictured += box.width * box.height * (part.type == raw.FPDF_PAGEOBJ_IMAGE)

    def _is_content(self, form: Any, box: Rect) -> bool:
        """Tools that stamp or join PDFs wrap each page in a form. Other forms are figures."""
        width, height = self._page.get_size()
        if box.width < WHOLE * width:
            return False
        parts = self._page.get_objects(form=form)
        inner = sum(len(self._characters.get(ctypes.addressof(part.raw.contents), ())) for part in parts)
        return bool(inner >= WHOLE * self._count) and (
            inner > 2 * FEWEST_GLYPHS or box.height > WHOLE * height
        )

    def _add_text(self, part: Any, matrix: Any, box: Rect) -> None:
        """Turned text is a margin's or an axis's, and unseen text was recognised on a scan."""
        is_turned = matrix.a <= 0 or abs(matrix.b) > 0.1 * matrix.a
        if is_turned or raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return
        size, name = ctypes.c_float(), ctypes.create_string_buffer(256)
        raw.FPDFTextObj_GetFontSize(part, size)
        raw.FPDFFont_GetBaseFontName(raw.FPDFTextObj_GetFont(part), name, len(name))
        style = name.value.decode("latin-1").rpartition("+")[2], abs(size.value * matrix.d), matrix.f
        if style[1] < SMALLEST_FONT:  # a bitmap font has a scale of its own
            style = style[0], BITMAP_FONT, style[2]
        indices = self._characters.get(ctypes.addressof(part.raw.contents), [])
        glyphs = [
            (Rect(*self._upright.on_rect(*self._text.get_charbox(index))), _character(self._text, index))
            for index in indices
        ]
        self._marks += [Mark(own, text, *style) for own, text in glyphs or [(box, "")] if own.height > 0.1]


def _character(text: Any, index: int) -> str:
    code = raw.FPDFText_GetUnicode(text, index)
    return chr(code) if code < 0x110000 else ""
