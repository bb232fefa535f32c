"""What a person needs to see of a run: figures on its samples, and the samples themselves."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import PATTERNS, fingerprints, textures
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


def texture(examples: Tensor) -> Tensor:
    """Return each pattern's share: of ink in pictures, or of pairs of symbols in (count, length) words."""
    if examples.ndim == 2:
        pairs = 7919 * functional.pad(examples, (1, -1), value=PAD) + examples
        counts = (pairs[examples != PAD] % PATTERNS).bincount(minlength=PATTERNS)
    else:
        counts = textures(examples).sum(0)
    return counts / counts.sum().clamp(min=1)


def verdict(history: Sequence[Mapping[str, float]], real_variety: float) -> str:
    """Say in plain words whether training has collapsed."""
    if not history or "collapsed" not in (last := history[-1]):
        return "the adversarial game has not begun, so nothing can have collapsed"
    variety = f"{last['distinct']:.0%} of its samples differ, against {real_variety:.0%} of the real ones"
    if not last["collapsed"]:
        return f"the policy has not collapsed: {variety}"
    kept = next((row["iteration"] for row in reversed(history) if row.get("kept", 1)), 0)
    return (
        f"training has collapsed: the policy keeps writing the same trees. {variety}. "
        f"The run keeps the policy of iteration {kept} of {last['iteration']}"
    )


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
