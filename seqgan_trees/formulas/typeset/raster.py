"""From marks to pixels, rounding as pdfTeX and then Ghostscript do.

pdfTeX writes positions in thousandths of a big point, and steps within a run of one font in thousandths of
its size. Ghostscript stamps each glyph's bitmap at the nearest pixel, and draws rules in quarter pixels.
"""

import math
from typing import NamedTuple

import numpy as np

from seqgan_trees.formulas.fonts import CODES, NO_GLYPH
from seqgan_trees.formulas.typeset.boxes import NO_MARK, Box, Page, half
from seqgan_trees.runtime.jit import Array, Record, compiled

HUNDRED_BIG_POINTS = 6578176
THICKEST_STROKE = 65782  # a big point: pdfTeX fills a rule that is thicker
SMALLEST_MOVE = 66  # a thousandth of a big point
LONGEST_STEP = 32768  # thousandths of the font's size
SNAPPING_BELOW = 150 / 72  # pixels per big point, below which Ghostscript aligns a rule with its grid


class Frame(NamedTuple):
    width: int
    height: int
    columns_per_big_point: float
    rows_per_big_point: float
    as_on_a_page: bool
    """The baseline falls anywhere between two rows, and rules fill whole ones, as in most rasterisers."""


class Pen(NamedTuple):
    """Where text goes next. pdfTeX keeps count in scaled points, and Ghostscript in big points."""

    font: int
    line_x: int
    line_y: int
    x: int
    read_line_x: float
    read_y: float
    read_x: float


@compiled
def paint(page: Page, box: Box, frame: Frame, image: Array) -> None:
    """Draw `box` at the centre of `image` (height, width)."""
    left = half(frame.width - box.width)
    baseline = frame.height - half(frame.height - box.height - box.depth) - box.height
    if frame.as_on_a_page:  # the width's last digits are as good as chance
        baseline += int(box.width % 251 / 251 * HUNDRED_BIG_POINTS / 100 / frame.rows_per_big_point)
    at, scale = box.first, frame.columns_per_big_point
    pen = lifted = Pen(-1, 0, 0, 0, 0.0, 0.0, 0.0)
    while at != NO_MARK:
        mark = page.marks[at]
        at, x, y = mark.next, left + mark.x, baseline + mark.y
        if mark.glyph == NO_GLYPH:
            if mark.width > 0 and mark.height > 0:
                _rule(image, x, y, mark.width, mark.height, frame)
                pen = lifted
            continue
        glyph, font = page.tables.glyphs[mark.glyph], mark.glyph // CODES
        size_digits, size = _rounded(page.tables.fonts[font].size, HUNDRED_BIG_POINTS, 10**6)
        for copy in range(mark.count):
            rise = 0 if mark.width else (mark.count - 1 - copy) * (glyph.height + glyph.depth)
            pen = _move(pen, font, size, size_digits / 1e4, x + copy * mark.width, y + rise)
            column = _fixed(pen.read_x * scale)
            row = _fixed(len(image) - pen.read_y * frame.rows_per_big_point)
            _stamp(image, page.tables.ink, glyph, (row + 128) >> 8, (column + 128) >> 8)
            width_digits, width = _rounded(glyph.width, size, 10**4)
            read_width = int(width_digits / 1e4 * size_digits / 1e4 * scale * 256)  # Ghostscript truncates
            pen = _stepped(pen, width, read_width / 256 / scale)


@compiled
def _rounded(length: int, unit: int, parts: int) -> tuple[int, int]:
    """Return a length in `parts` of `unit`, and the length that this stands for."""
    exact = abs(length) * parts
    count = (2 * exact + unit) // (2 * unit)
    rounded = abs(length) - int((exact - count * unit) / parts)
    return (count, rounded) if length >= 0 else (-count, -rounded)


@compiled
def _big_points(length: int) -> tuple[float, int]:
    thousandths, rounded = _rounded(length, HUNDRED_BIG_POINTS, 10**5)
    return thousandths / 1000, rounded


@compiled
def _move(pen: Pen, font: int, size: int, read_size: float, x: int, y: int) -> Pen:
    on_the_line = abs(y - pen.line_y) < SMALLEST_MOVE
    if font == pen.font and on_the_line:
        thousandths, step = _rounded(x - pen.x, size, 1000)
        if abs(thousandths) < LONGEST_STEP:
            return _stepped(pen, step if thousandths else 0, thousandths / 1000 * read_size)
    read_right, right = _big_points(x - pen.line_x)
    read_up, up = _big_points(0 if on_the_line else y - pen.line_y)
    x, read_x = pen.line_x + right, pen.read_line_x + read_right
    return Pen(font, x, pen.line_y + up, x, read_x, pen.read_y + read_up, read_x)


@compiled
def _stepped(pen: Pen, step: int, read_step: float) -> Pen:
    return Pen(
        pen.font, pen.line_x, pen.line_y, pen.x + step, pen.read_line_x, pen.read_y, pen.read_x + read_step
    )


@compiled
def _fixed(pixels: float) -> int:
    """Ghostscript's coordinates are 256ths of a pixel."""
    return math.floor(pixels * 256 + 0.5)


@compiled
def _stamp(image: Array, ink: Array, glyph: Record, row: int, column: int) -> None:
    top, left = row - glyph.above, column + glyph.left
    for y in range(max(0, -top), min(glyph.rows, image.shape[0] - top)):
        for x in range(max(0, -left), min(glyph.columns, image.shape[1] - left)):
            _blend(image, top + y, left + x, ink[np.uintp(glyph.ink + y * glyph.columns + x)])


@compiled
def _rule(image: Array, x: int, y: int, width: int, height: int, frame: Frame) -> None:
    """Draw a rule from its lower left corner. It inks every quarter pixel that it touches."""
    across, down = frame.columns_per_big_point, frame.rows_per_big_point
    left, right = _span(0, across, x, width)
    top, bottom = _span(len(image), -down, y, height)
    if height <= THICKEST_STROKE:
        middle, reach = _stroke(len(image), -down, y, height)
        top, bottom = (middle - reach) >> 8, (middle + reach + 255) >> 8
        if frame.as_on_a_page:
            top = (middle - reach + 1024) >> 10 << 2  # half a row lower, as poppler rounds glyphs upward
            bottom = top + 4 * max(1, (2 * reach + 512) >> 10)
    elif width <= THICKEST_STROKE:
        middle, reach = _stroke(0, across, x, width)
        left, right = (middle - reach) >> 8, (middle + reach + 255) >> 8
    for row in range(max(0, top >> 2), min(image.shape[0], (bottom + 3) >> 2)):
        high = min(bottom, 4 * row + 4) - max(top, 4 * row)
        for column in range(max(0, left >> 2), min(image.shape[1], (right + 3) >> 2)):
            wide = min(right, 4 * column + 4) - max(left, 4 * column)
            _blend(image, row, column, (high * wide * 15 + 8) // 16 * 17)


@compiled
def _span(origin: int, scale: float, start: int, length: int) -> tuple[int, int]:
    """The quarter pixels from and up to which a length reaches, on an axis that has pixel `origin` at 0."""
    read_start = _big_points(start)[0]
    one, other = (
        _fixed(origin + read_start * scale),
        _fixed(origin + (read_start + _big_points(length)[0]) * scale),
    )
    return min(one, other) >> 6, (max(one, other) + 63) >> 6


@compiled
def _stroke(origin: int, scale: float, start: int, thickness: int) -> tuple[int, int]:
    """The middle of a stroke and half its thickness, in 256ths of a quarter pixel."""
    middle = 4 * _fixed(origin + _big_points(start + half(thickness))[0] * scale)
    reach = int(_big_points(thickness)[0] * abs(scale) * 512)
    if abs(scale) < SNAPPING_BELOW:
        is_odd = max(1, (2 * reach + 128) >> 8) % 2
        middle = (middle + 128) & -256 if is_odd else (middle & -256) + 128
    return middle, reach


@compiled
def _blend(image: Array, row: int, column: int, ink: int) -> None:
    at = np.uintp(row), np.uintp(column)  # unsigned, or Numba checks for indices from the end
    image[at] = ink + np.uint32(image[at] * (255 - ink)) // np.uint32(255)
