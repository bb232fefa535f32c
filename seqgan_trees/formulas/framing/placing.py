"""Setting a formula on the canvas."""

import numpy as np
from PIL import Image

from seqgan_trees.formulas.canvas import Canvas
from seqgan_trees.formulas.framing.page import MARGIN, cropped, formula_box
from seqgan_trees.formulas.framing.soft import softened
from seqgan_trees.formulas.recognition.scaling import resolution
from seqgan_trees.renderers import Framed
from seqgan_trees.renderers.framing import STRONG, Box, corner, cut, grey_ink, ink_box
from seqgan_trees.runtime.jit import Array


def placed(canvas: Canvas, dpi: float | None, is_boxed: bool, image: Image.Image) -> Framed:
    """Frame a real picture whose font is 10 pt at this `dpi`, or without one at what the picture shows."""
    ink = grey_ink(image)
    box = formula_box(ink)
    scale = (dpi or resolution(cropped(ink, box)[0])) / canvas.dpi
    is_cut_off = (
        round(box.width / scale) > canvas.width + MARGIN or round(box.height / scale) > canvas.height + MARGIN
    )
    is_exact = scale == 1 and canvas.framing != "soft" and not is_cut_off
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
            window = cut(part, top - box.top + inner.top, left - box.left + inner.left, *canvas.shape[1:])
            return Framed(window[None], is_exact, is_cut_off)
    return Framed(centred(ink, box, canvas, (scale, scale)), is_exact, is_cut_off)


def centred(ink: Array, box: Box, canvas: Canvas, scales: tuple[float, float]) -> Array:
    """The step that real and drawn formulas share."""
    ink, box = cropped(ink, box)
    if canvas.framing == "soft":
        return softened(ink, box, scales, canvas.height, canvas.width)[None]
    if scales != (1, 1):
        height, width = (max(1, round(side / scale)) for side, scale in zip(ink.shape, scales, strict=True))
        ink = np.array(Image.fromarray(ink).resize((width, height), Image.Resampling.BOX))
        box = ink_box(ink) if ink.max() >= STRONG else Box(0, height, 0, width)
    return cut(ink, *corner(box, canvas.height, canvas.width), canvas.height, canvas.width)[None]
