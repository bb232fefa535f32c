"""What a person needs to see of a run: figures on its samples, and the samples themselves."""

from PIL import Image, ImageDraw
from torch import Tensor

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import fingerprints
from seqgan_trees.rewards.scoring import distinct_trees

MARGIN, HEADING, SHEET_COLUMN = 4, 16, 400  # pixels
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


def distinct_share(images: Tensor) -> float:
    return len(set(fingerprints(images))) / len(images)


def contact_sheet(columns: dict[str, Tensor], renderer: Renderer) -> Image.Image:
    """Set batches of pictures side by side, each under its heading. Narrow ones share a row."""
    _, height, width = renderer.shape
    across = max(1, min(4, SHEET_COLUMN // width))
    pitch, rows = max(across * (width + MARGIN), 64), -(-max(map(len, columns.values())) // across)
    size = MARGIN + len(columns) * (pitch + MARGIN), HEADING + rows * (height + MARGIN)
    sheet = Image.new("RGB", size, "gainsboro")
    for column, (heading, images) in enumerate(columns.items()):
        left = MARGIN + column * (pitch + MARGIN)
        ImageDraw.Draw(sheet).text((left, 2), heading, "black")
        for index, image in enumerate(images):
            row, place = divmod(index, across)
            sheet.paste(
                renderer.picture(image), (left + place * (width + MARGIN), HEADING + row * (height + MARGIN))
            )
    return sheet
