"""A tree as an SVG diagram."""

import html
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seqgan_trees.grammar.tree import Tree

LETTER, GAP, LEVEL = 7.5, 12, 40  # pixels


def diagram(tree: Tree) -> str:
    """Each subtree gets a column as wide as its label or its operands need, with its root in the middle."""
    widths: dict[int, float] = {}
    for node in reversed(list(tree)):
        below = sum(widths[id(child)] for child in node.children)
        widths[id(node)] = max(GAP + LETTER * len(node.symbol.name), below)
    parts, waiting, height = [], [(tree, widths[id(tree)] / 2, 18)], 0
    while waiting:
        node, x, y = waiting.pop()
        parts.append(f'<text x="{x:g}" y="{y}">{html.escape(node.symbol.name)}</text>')
        left, height = x - sum(widths[id(child)] for child in node.children) / 2, max(height, y + 10)
        for child in node.children:
            middle, left = left + widths[id(child)] / 2, left + widths[id(child)]
            parts.append(f'<path d="M{x:g} {y + 5}L{middle:g} {y + LEVEL - 13}" stroke="grey"/>')
            waiting.append((child, middle, y + LEVEL))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{widths[id(tree)]:g}" height="{height}" '
        f'fill="currentColor" font-family="monospace" font-size="12" text-anchor="middle">'
        f"{''.join(parts)}</svg>"
    )
