"""A run's report: one page that needs no other file, no network and no script."""

from collections.abc import Mapping, Sequence
from html import escape

import torch
from PIL import Image
from torch import Tensor

from seqgan_trees.data.samples import image_tag
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.runtime.state import Stateful

MEANINGS = {
    "read_exactly": "Share of the real pictures whose reading has the very same pixels.",
    "read_roughly": "Share whose reading is close enough to learn from. It should near 1.",
    "confidence": "The reader's mean confidence: the share of the pictures that it expects to have right.",
    "search_distance": "Mean distance from a picture to its closest tree. 0 is a perfect match.",
    "reader_loss": "The reader's nats a token on drawn pictures. It should fall.",
    "policy_loss": "The policy's nats a symbol on the trees that it is fitted to.",
    "held_out_loss": "The same on trees that it never sees. Pretraining keeps the lowest.",
    "critic_accuracy": "How often the critic tells real from generated. At 0.5 it cannot.",
    "critic_loss": "The critic's cross-entropy. Chance is 0.69, and near 0 the policy is far off.",
    "reward": "Mean reward of a tree. It moves with the critic, so it is no score of quality.",
    "entropy": "Bits in a choice of the policy. A fall toward 0 is a collapse.",
    "distinct": "Share of different trees among 500 samples.",
    "top_symbol": "The commonest symbol's share. Near 1, one symbol has taken over.",
    "length": "Mean number of symbols in a sample.",
    "complete": "Share of samples that have all their operands.",
    "oversize": "Share of samples that are drawn larger than the real pictures.",
    "distance": "How well a fresh critic parts samples from held-out examples. At 0 it cannot.",
    "aim": "The samples' mean of the trainer's own reward, in its own unit.",
}
COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #882255 #666666".split()
MOST_POINTS = 200
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66em; margin: 2em auto; padding: 0 1em; color: #222 }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(19em, 1fr)); gap: 1.2em 2em }
figure { margin: 0 } figcaption { font-size: 13px } img { max-width: 100% } li { overflow-wrap: anywhere }
svg { width: 100%; max-width: 40em; font-size: 10px; fill: #555; overflow: visible }
polyline { fill: none; stroke-width: 1.5 }
.verdict { padding: .7em 1em; background: #f2f2f2; border-left: 4px solid #888 }
"""


class Frequencies(Stateful):
    """Each symbol's share of the policy's samples, at up to `MOST_POINTS` iterations."""

    SAVED = ("iterations", "shares")

    def __init__(self, grammar: Grammar) -> None:
        self.names = [symbol.name for symbol in grammar.alphabet]
        self.iterations: list[int] = []
        self.shares = torch.empty(0, len(self.names))

    def note(self, iteration: int, words: Tensor) -> None:
        counts = words[words != PAD].bincount(minlength=len(self.names))
        stride = 1 + len(self.shares) // MOST_POINTS
        self.iterations = [*self.iterations[::stride], iteration]
        self.shares = torch.cat([self.shares[::stride], counts[None] / counts.sum()])

    def curves(self) -> dict[str, dict[int, float]]:
        """Return those of the symbols that have been commonest."""
        commonest = self.shares.amax(0).argsort(descending=True)[: len(COLOURS)].tolist()
        return {
            self.names[at]: dict(zip(self.iterations, self.shares[:, at].tolist(), strict=True))
            for at in commonest
        }


def report(
    name: str,
    verdict: str,
    sheet: Image.Image | None,
    texts: Sequence[str],
    history: Sequence[Mapping[str, float]],
    frequencies: Frequencies,
) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{escape(name)}</title><style>{STYLE}</style><h1>{escape(name)}</h1>",
        f'<p class="verdict">After {len(history):,} iterations, {escape(verdict)}.</p>',
        "<h2>Samples, as they come</h2>",
        image_tag(sheet, "Real pictures beside drawn trees") if sheet else "",
        f"<details {'' if sheet else 'open'}><summary>The policy's samples as text</summary><ol>",
        *(f"<li><code>{escape(text)}</code></li>" for text in texts),
        "</ol></details><h2>Curves</h2><section>",
    ]
    for metric, meaning in MEANINGS.items():
        if curve := {int(row["iteration"]): row[metric] for row in history if metric in row}:
            caption = f"<b>{metric}</b>, now {curve[max(curve)]:.3g}<br>{escape(meaning)}"
            parts.append(f"<figure>{_chart([curve])}<figcaption>{caption}</figcaption></figure>")
    parts.append("</section>")
    if frequencies.iterations:
        curves = frequencies.curves()
        keys = (
            f'<span style="color: {c}">■</span> <code>{escape(n)}</code>'
            for n, c in zip(curves, COLOURS, strict=False)
        )
        parts += [
            "<h2>Symbol frequencies</h2><p>The commonest symbols' shares of the policy's samples. ",
            f"In a collapse, a few take all.</p>{_chart([*curves.values()])}<p>{' &nbsp; '.join(keys)}</p>",
        ]
    return "\n".join(parts) + "</html>\n"


def _chart(curves: Sequence[Mapping[int, float]]) -> str:
    """Plot values by iteration, and label the ends of both axes."""
    first, last = min(curves[0]), max(curves[0])
    low, high = (end(value for curve in curves for value in curve.values()) for end in (min, max))
    parts = [
        '<path d="M44 5V115H315" fill="none" stroke="#bbb"/>',
        f'<g text-anchor="end"><text x="40" y="13">{high:.3g}</text><text x="40" y="113">{low:.3g}</text>',
        f'<text x="315" y="128">iteration {last}</text></g><text x="44" y="128">{first}</text>',
    ]
    for curve, colour in zip(curves, COLOURS, strict=False):
        shown = [*curve.items()][:: -1 - len(curve) // MOST_POINTS]
        points = [
            (48 + 263 * (at - first) / max(1, last - first), 110 - 100 * (value - low) / (high - low or 1))
            for at, value in shown
        ]
        parts.append(
            f'<polyline stroke="{colour}" points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>'
        )
        parts.append(f'<circle cx="{points[0][0]:.1f}" cy="{points[0][1]:.1f}" r="2" fill="{colour}"/>')
    return f'<svg viewBox="0 0 320 132" role="img">{"".join(parts)}</svg>'
