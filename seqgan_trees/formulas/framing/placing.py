"""Setting a formula on the canvas."""

import numpy as np
from PIL import Image

from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.framing.page import MARGIN, cropped, formula_box
from seqgan_trees.formulas.framing.soft import softened
from seqgan_trees.renderers.framing import Box, corner, cut, grey_ink, ink_box, require_fit
from seqgan_trees.runtime.jit import Array


def placed(canvas: Canvas, scale: float, is_boxed: bool, image: Image.Image) -> Array:
    """Frame a real picture that has `scale` pixels for each of the canvas's."""
    ink = grey_ink(image)
    box = formula_box(ink)
    require_fit(box, canvas.height, canvas.width, scale, MARGIN)
    if is_boxed:
        top, left = (image.height - canvas.height) // 2, (image.width - canvas.width) // 2
        reach = (
            top - box.top,
            box.bottom - top - canvas.height,
            left - box.left,
            box.right - left - canvas.width,
        )
        if max(reach) <= MARGIN:
            part, inner = cropped(ink, box)
            return cut(part, top - box.top + inner.top, left - box.left + inner.left, *canvas.shape[1:])[None]
    return centred(ink, box, canvas, (scale, scale))


def centred(ink: Array, box: Box, canvas: Canvas, scales: tuple[float, float]) -> Array:
    """The step that real and drawn formulas share."""
    ink, box = cropped(ink, box)
    if canvas.framing == "soft":
        return softened(ink, box, scales, canvas.height, canvas.width)[None]
    if scales != (1, 1):
        height, width = (max(1, round(side / scale)) for side, scale in zip(ink.shape, scales, strict=True))
        box = ink_box(ink := np.array(Image.fromarray(ink).resize((width, height), Image.Resampling.BOX)))
    return cut(ink, *corner(box, canvas.height, canvas.width), canvas.height, canvas.width)[None]
