"""A list of trees that a notebook shows as pictures."""

import base64
import html
import io
from collections.abc import Callable, Iterable

from PIL import Image

from seqgan_trees.grammar import Grammar, Tree
from seqgan_trees.grammar.diagram import diagram
from seqgan_trees.renderers import Renderer

SHOWN, STYLE = 48, "display: flex; flex-wrap: wrap; gap: 6px; align-items: start"


class Samples(list[Tree]):
    """Shown as the renderer draws them, or as diagrams where `renderer()` gives none."""

    def __init__(
        self, trees: Iterable[Tree], grammar: Grammar, renderer: Callable[[], Renderer | None]
    ) -> None:
        super().__init__(trees)
        self._grammar, self._renderer = grammar, renderer

    def __reduce__(self) -> tuple[type, tuple[list[Tree]]]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        trees, grammar = self[:SHOWN], self._grammar
        if trees and (renderer := self._renderer()):
            pictures = renderer.pictures(grammar.pack(trees))
            shown = list(map(image_tag, pictures, map(grammar.to_text, trees)))
        else:
            shown = list(map(diagram, trees))
        rest = f"and {len(self) - SHOWN:,} more" * (len(self) > SHOWN)
        return f'<div style="{STYLE}">{"".join(shown)}{rest}</div>'


def png(picture: Image.Image) -> bytes:
    content = io.BytesIO()
    picture.save(content, "PNG")
    return content.getvalue()


def image_tag(picture: Image.Image, text: str) -> str:
    source, text = base64.b64encode(png(picture)).decode(), html.escape(text)
    return f'<img src="data:image/png;base64,{source}" alt="{text}" title="{text}">'
