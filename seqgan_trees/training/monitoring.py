"""What a person needs to see of a run: figures on its samples, and the samples themselves."""

import hashlib

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.rewards.scoring import distinct_trees

MARGIN, HEADING = 4, 16  # pixels
MEASURED_SAMPLES = 500


def describe(grammar: Grammar, words: Tensor) -> dict[str, float]:
    """Measure the trees of (batch, length) ids. A collapse shows in `distinct` and `top_symbol`."""
    trimmed = grammar.trim(words)
    used = trimmed != PAD
    missing = 1 + ((grammar.arities[trimmed] - 1) * used).sum(1)
    return {
        "length": int(used.sum()) / len(words),
        "complete": int((missing == 0).sum()) / len(words),
        "distinct": len(distinct_trees(grammar, trimmed)[0]) / len(words),
        "top_symbol": int(trimmed[used].bincount().max()) / int(used.sum()),
    }


def fingerprints(images: Tensor) -> list[bytes]:
    """Return a key for each picture, which equal pictures share."""
    return [hashlib.sha1(image).digest() for image in images.contiguous().numpy()]


def distinct_share(images: Tensor) -> float:
    return len(set(fingerprints(images))) / len(images)


def contact_sheet(columns: dict[str, Tensor]) -> Image.Image:
    """Set batches of (count, channels, height, width) pictures side by side, each under its heading."""
    count, _, height, width = next(iter(columns.values())).shape
    pitch = max(width, 64) + MARGIN
    sheet = Image.new(
        "RGB", (MARGIN + len(columns) * pitch, HEADING + count * (height + MARGIN)), "gainsboro"
    )
    for column, (heading, images) in enumerate(columns.items()):
        left = MARGIN + column * pitch
        ImageDraw.Draw(sheet).text((left, 2), heading, "black")
        for row, image in enumerate(images):
            shown = image.permute(1, 2, 0) if len(image) == 3 else 255 - torch.amax(image, 0)
            sheet.paste(Image.fromarray(shown.numpy()), (left, HEADING + row * (height + MARGIN)))
    return sheet
