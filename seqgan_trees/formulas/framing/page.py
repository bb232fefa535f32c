"""Telling a formula from the numbers and specks on its page."""

import numpy as np
from PIL import Image

from seqgan_trees.renderers.framing import STRONG, Box, bounds, grey_ink, ink_box
from seqgan_trees.runtime.jit import Array, kernel

MARGIN = 2  # pixels around the strong ink that faint ink may reach
LOWEST_NUMBER = 7  # pixels
FAR_OFF = 2, 8  # heights of the main line, beyond which a dot above it or beside it is a speck


def formula_ink(image: Image.Image) -> Array:
    """Return the (height, width) uint8 ink of the formula alone, or raise `DataError` if there is none."""
    ink = grey_ink(image)
    if np.count_nonzero(ink[::3, ::3] >= STRONG) > ink[::3, ::3].size / 2:  # a frame was taken for the paper
        top, bottom, left, right = ink_box(ink)
        ink = grey_ink(image.crop((left, top, right, bottom)))
    return cropped(ink, formula_box(ink))[0]


def formula_box(ink: Array) -> Box:
    """Return the bounds of the ink, without specks, an equation number at a side, or a page number below."""
    box = _without_specks(ink, ink_box(ink))
    start, stop = _widest_gap(ink.T, box.left, box.right, box.top, box.bottom)
    if stop - start > 5 * LOWEST_NUMBER:
        upper, lower = _within(ink, box._replace(bottom=start)), _within(ink, box._replace(top=stop))
        if stop - start > 5 * lower.height and lower.width < 3 * lower.height:
            box = upper
    start, stop = _widest_gap(ink, *box)
    if stop - start >= max(LOWEST_NUMBER, box.height / 4):
        sides = _within(ink, box._replace(right=start)), _within(ink, box._replace(left=stop))
        for rest, number in (sides, sides[::-1]):
            if _is_number(ink, number, rest, stop - start):
                return rest
    return box


def cropped(ink: Array, box: Box) -> tuple[Array, Box]:
    """Return the ink in and just around a box, and where the box lies in that."""
    top, left = max(0, box.top - MARGIN), max(0, box.left - MARGIN)
    part = np.ascontiguousarray(ink[top : box.bottom + MARGIN, left : box.right + MARGIN])
    return part, Box(box.top - top, box.bottom - top, box.left - left, box.right - left)


def _within(ink: Array, box: Box) -> Box:
    top, bottom, left, right = bounds(np.ascontiguousarray(ink[box.top : box.bottom, box.left : box.right]))
    return Box(box.top + top, box.top + bottom, box.left + left, box.left + right)


def _without_specks(ink: Array, box: Box) -> Box:
    """Peel off tiny outer marks that lie far from the rest, or some way off and out of line or pale."""
    while (smaller := _peeled(ink, box)) != box:
        box = smaller
    return box


def _peeled(ink: Array, box: Box) -> Box:
    is_strong = ink[box.top : box.bottom, box.left : box.right] >= STRONG
    counts = np.count_nonzero(is_strong, 1)
    lines = _runs(counts > 0)
    unit = int(np.diff(lines[np.add.reduceat(counts, lines[:, 0]).argmax()])[0])
    for axis, runs in enumerate((lines + box.top, _runs(is_strong.max(0)) + box.left)):
        before, after = box._fields[2 * axis : 2 * axis + 2]
        for at in {0, len(runs) - 2} if len(runs) > 1 else ():
            stop, start = int(runs[at, 1]), int(runs[at + 1, 0])
            if start - stop <= unit:
                continue
            sides = _within(ink, box._replace(**{after: stop})), _within(ink, box._replace(**{before: start}))
            for rest, mark in (sides, sides[::-1]):
                own, others = (ink[part.top : part.bottom, part.left : part.right] for part in (mark, rest))
                is_odd = own.max() < 0.6 * others.max() or mark.top >= rest.bottom or mark.bottom <= rest.top
                is_far = start - stop > unit * (FAR_OFF[0] if is_odd else FAR_OFF[axis])
                if is_far and np.count_nonzero(own >= STRONG) <= 9 + (unit / 3) ** 2:
                    return rest
    return box


def _runs(flags: Array) -> Array:
    """Return the (runs, 2) starts and stops of the stretches that are true."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _is_number(ink: Array, box: Box, rest: Box, gap: int) -> bool:
    """A number is short. Beside a centred formula it is far off or in brackets, and elsewhere both."""
    height, page = box.height, ink.shape[1]
    if (
        height < max(LOWEST_NUMBER, rest.height / 8)
        or not 0.8 * height < box.width < 4.5 * height
        or gap < height
    ):
        return False
    left, right = min(box.left, rest.left), max(box.right, rest.right)
    offset, offset_with_it = abs(rest.left + rest.right - page), abs(left + right - page)
    if offset_with_it < height < min(offset, left) and gap < 5 * height:  # centred as part of the formula
        return False
    ends = box._replace(right=box.left + height // 3), box._replace(left=box.right - height // 3)
    is_bracketed = all(_within(ink, end).height > 0.8 * height for end in ends)
    return sum([is_bracketed, gap >= 3 * height, offset < height]) >= 2


@kernel
def _widest_gap(ink: Array, top: int, bottom: int, left: int, right: int) -> tuple[int, int]:
    """Return the start and the stop of the longest run of columns that have no ink within this box."""
    widest, start = (left, left), left
    for x in range(left, right):
        for y in range(top, bottom):
            if ink[y, x] >= STRONG:
                if x - start > widest[1] - widest[0]:
                    widest = start, x
                start = x + 1
                break
    return widest
