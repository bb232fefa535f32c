"""What pictures of formulas reveal about how they were drawn. It compares their glyphs with the fonts'."""

from collections.abc import Iterator

import numpy as np
import torch

from seqgan_trees.formulas.fonts import CODES, FAMILIES, Fonts
from seqgan_trees.formulas.framing.soft import PIXEL_VARIANCE, resampled
from seqgan_trees.renderers.ink import components, patches
from seqgan_trees.runtime.jit import Array

USUAL_FAMILIES = 3  # roman, italic and symbols
GRID, MOST_GLYPHS, MOST_PICTURES, PATCHES_EACH = 14, 4000, 40, 40
ALIKE, FEWEST_ALIKE = 0.95, 0.15  # a cosine between shapes, and the share of all that must reach it
AGREEING = 0.85  # the share of the pictures that must have a glyph at the common size
SCRIPT_SIZE = 0.75  # of a script glyph beside a text glyph of its shape
SAME_BITMAP, REACH = 0.12, 3  # a relative error that JPEG stays below, in patches of this reach
EXACT = 0.004  # a relative error that rounding stays below
TALL, MANY_TALL = 18.5, 0.15  # points, which only displayed fractions and operators pass; and their share


def has_bitmaps_of(inks: list[Array], fonts: Fonts) -> bool:
    """Whether these pictures were drawn at the fonts' resolution, and by the same rasteriser."""
    each = (_patches([ink]) for ink in inks[:MOST_PICTURES])  # each counts alike, however large
    theirs = torch.cat([own[:: 1 + len(own) // PATCHES_EACH] for own in each])
    ours = _patches([*_glyphs(fonts, 0), *_glyphs(fonts, 1)])
    errors = torch.cdist(theirs, ours).amin(1) / theirs.norm(dim=1)
    exact, near = ((errors < bound).double().mean() for bound in (EXACT, SAME_BITMAP / 2))
    # Compression leaves no glyph exact. Another build of Ghostscript leaves some, and just misses others.
    is_other_build = exact > 0.05 and near > 1.2 * exact
    return bool(errors.quantile(0.2) < SAME_BITMAP and not is_other_build)


def common_resolution(inks: list[Array], fonts: Fonts) -> float | None:
    """Return the dpi at which 10 pt has these pictures' size, if they share one and their glyphs are TeX's.

    It is exact enough to learn to read from scratch, and owes nothing to any trained network.
    """
    by_picture = [list(_shapes(ink)) for ink in inks[: MOST_GLYPHS // 20]]
    if not (found := [shape for shapes in by_picture for shape in shapes]):
        return None
    known = [shapes[0] for glyph in _glyphs(fonts, 0) if len(shapes := list(_shapes(glyph))) == 1]
    (looks, sizes), (our_looks, our_sizes) = (
        map(np.array, zip(*side, strict=True)) for side in (found, known)
    )
    likeness = looks @ our_looks.T
    ratios = np.log(sizes / our_sizes[likeness.argmax(1)])[is_known := likeness.max(1) > ALIKE]
    if len(ratios) <= FEWEST_ALIKE * len(found):
        return None
    # The likeliest scale has many glyphs at its size, and more at the size of its scripts.
    offsets = ratios - ratios[:: 1 + len(ratios) // 500, None]
    is_text, is_script = abs(offsets) < 0.04, abs(offsets - np.log(SCRIPT_SIZE)) < 0.08
    support = is_text.sum(1) + 0.5 * is_script.sum(1)
    owners = np.repeat(range(len(by_picture)), list(map(len, by_picture)))[is_known]
    if len(set(owners[abs(offsets[support.argmax()]) < 0.06])) < AGREEING * len(set(owners)):
        return None
    dpi = fonts.dpi * float(np.exp(np.median(ratios[abs(offsets[support.argmax()]) < 0.06])))
    usual = min((step * round(dpi / step) for step in (10, 24)), key=lambda usual: abs(usual - dpi))
    return usual if abs(usual / dpi - 1) < 0.01 else dpi


def is_display(heights: Array) -> bool:
    """Judge by the formulas' heights in points."""
    return bool(np.mean(heights > TALL) > MANY_TALL)


def _glyphs(fonts: Fonts, size: int) -> Iterator[Array]:
    first = size * FAMILIES * CODES
    bitmaps = map(fonts.bitmap, fonts.tables.glyphs[first : first + USUAL_FAMILIES * CODES])
    return (bitmap for bitmap in bitmaps if bitmap.size)


def _patches(inks: list[Array]) -> torch.Tensor:
    parts = (
        np.pad(ink[:100, left : left + 100], REACH)[:108, :108]
        for ink in inks
        for left in range(0, ink.shape[1], 100)
    )
    return torch.cat([patches(torch.from_numpy(part)[None, None], REACH).pixels for part in parts])


def _shapes(ink: Array) -> Iterator[tuple[Array, float]]:
    """Yield each connected shape, apart from dots and rules, at a standard size; and its own size."""
    labels, boxes = components(ink >= 64)
    for label, (top, bottom, left, right) in enumerate(boxes[:100], 1):
        area = np.s_[max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1]
        part = (ink[area] * ((labels[area] == label) | (labels[area] == 0))).astype(np.float32)
        means, variances = [], []
        for weights in (part.sum(1), part.sum(0)):
            places = np.arange(len(weights))
            means.append(float(weights @ places / weights.sum()))
            variances.append(float(weights @ (places - means[-1]) ** 2 / weights.sum()) - PIXEL_VARIANCE)
        size = max(0, sum(variances)) ** 0.5
        is_solid = part.sum() / 255 > 3.5 * size**2
        if size > 1.2 and min(variances) > max(variances) / 16 and not is_solid:
            look = resampled(part, means[0], means[1], 3.6 * size / GRID, 0.2 * size, GRID, GRID).ravel()
            look -= look.mean()
            yield look / np.linalg.norm(look), size
