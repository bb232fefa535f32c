"""Data augmentation: what happens to a formula between a rasteriser and someone's folder of crops."""

import io
import math
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from seqgan_trees.formulas.framing.page import cropped
from seqgan_trees.formulas.recognition.scaling import READING_DPI, resized
from seqgan_trees.renderers.framing import Box, bounds, grey_ink
from seqgan_trees.runtime.jit import Array

LOWEST_DPI = 85
FILTERS = Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS


def degraded(ink: Array, dpi: float, chance: Random) -> tuple[Array, float]:
    """Zoom, tilt, blur, embolden, threshold and compress (height, width) uint8. Return it with its dpi."""
    image = Image.fromarray(np.pad(ink, [(chance.randint(3, 10), 4), (chance.randint(3, 10), 4)]))
    if chance.random() < 0.04:
        image = image.rotate(chance.gauss(0, 0.4), Image.Resampling.BILINEAR, expand=True)
    if chance.random() < 0.08:
        image = image.filter(ImageFilter.GaussianBlur(chance.uniform(0.1, 0.55) * dpi / READING_DPI))
    if chance.random() < 0.15:
        zoom = max(LOWEST_DPI / dpi, chance.uniform(0.35, 1.3))
        image = image.resize((round(zoom * image.width), round(zoom * image.height)), chance.choice(FILTERS))
        dpi *= zoom
    levels = np.arange(256) / max(1, np.asarray(image).max())
    if dpi > 170 and chance.random() < 0.1:
        levels = (levels > chance.uniform(0.15, 0.5)).astype(float)
    elif chance.random() < 0.6:
        levels = levels ** math.exp(chance.gauss(-0.1, 0.3))
    paper, pen = (255, 0) if chance.random() < 0.7 else (chance.randint(200, 255), chance.randint(0, 70))
    image = image.point((paper + (pen - paper) * levels.clip(max=1)).astype(np.uint8).tolist())
    if chance.random() < 0.25:
        image.save(file := io.BytesIO(), "JPEG", quality=chance.randint(45, 95))
        image = Image.open(file)
    box = Box(*bounds(worn := grey_ink(image)))
    return cropped(worn, box)[0] if box.height > 0 else ink, dpi


def jittered(ink: Array, dpi: float, chance: Random) -> Array:
    """Bring ink near the reading scale, as an estimate of its dpi would, and anywhere on the cells' grid."""
    factor = dpi / READING_DPI * math.exp(chance.gauss(0, 0.06))
    scaled = resized(ink, factor, factor * math.exp(chance.gauss(0, 0.04)))
    return np.pad(scaled, [(chance.randint(0, 3), 0), (chance.randint(0, 7), 0)])


def scribble(chance: Random) -> Array:
    """Return a picture of no formula: shapes and lines, or clouds as in a photograph."""
    size = chance.randint(12, 500), chance.randint(12, 120)
    if chance.random() < 0.3:
        grain = chance.randint(1, 20)
        noise = np.random.default_rng(chance.getrandbits(32)).random(
            (2 + size[1] // grain, 2 + size[0] // grain)
        )
        clouds = Image.fromarray((255 * noise ** chance.uniform(1, 8)).astype(np.uint8))
        return np.asarray(clouds.resize((min(size[0], 200), size[1]), chance.choice(FILTERS)))
    size = size if chance.random() < 0.5 else (size[1], size[1])
    pen = ImageDraw.Draw(image := Image.new("L", size))
    for _ in range(chance.choice((1, 1, 2, 4, 12))):
        (left, right), (top, bottom) = (sorted(chance.sample(range(side), 2)) for side in size)
        level, fill, width = chance.randint(128, 255), chance.choice((None, 255, 128)), chance.randint(1, 4)
        if chance.random() < 0.6:
            chance.choice((pen.ellipse, pen.rectangle))((left, top, right, bottom), fill, level, width)
        else:
            pen.line([(chance.randrange(size[0]), chance.randrange(size[1])) for _ in range(5)], level, width)
    return cropped(ink := np.asarray(image), Box(*bounds(ink)))[0]
