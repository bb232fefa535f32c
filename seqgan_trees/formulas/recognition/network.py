"""The networks that look at a formula's ink: one finds its scale, and one writes its transcript."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.jit import Array
from seqgan_trees.runtime.recurrent import LSTM

CELL = 8  # pixels a side, which is 4 pt
GAP = 2  # cells between two pictures on a strip: more than any layer reaches
STRIP_UNIT = 32  # cells; oneDNN compiles its convolutions for each new length
INKED = 64  # the level from which a pixel makes its cell count
FREQUENCIES = 8  # of the sinusoids that encode a position
HEADS = 4


class Cells(NamedTuple):
    """The inked cells of a batch of pictures, padded to the most that one has."""

    features: Tensor
    """(batch, cells, channels)."""
    y: Tensor
    """(batch, cells), in cells from the picture's middle."""
    x: Tensor
    is_padding: Tensor


class View(NamedTuple):
    """What the decoder attends to, and what the encoder makes of each picture as a whole."""

    keys: Tensor
    """(batch, heads, cells, width / heads), as are the values."""
    values: Tensor
    columns: Tensor
    """(batch, 3, cells): each cell's x, its square, and 1 at padding."""
    legible: Tensor
    """(batch,) log-odds that the picture shows a formula of the grammar."""
    display: Tensor
    """(batch,) log-odds that it is set in display style."""


class Convolutions(nn.Module):
    """Three strided convolutions down to cells, and then a residual layer for each of the `dilations`.

    Pictures of one height run side by side on a strip, so no time goes to padding. The gaps are blanked
    after each layer, so no picture sees another.
    """

    def __init__(self, channels: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, channels // 4, 4, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels // 4, channels // 2, 3, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels // 2, channels // 2, 3, 1, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels // 2, channels, 3, 2, 1),
        )
        self.context = nn.ModuleList(nn.Conv2d(channels, channels, 3, 1, step, step) for step in dilations)
        for layer in self.stem:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        self.to(memory_format=torch.channels_last)

    def forward(self, inks: Sequence[Array]) -> Cells:
        """Look at (height, width) uint8 pictures of any sizes."""
        heights = np.array([-(-len(ink) // CELL) for ink in inks])
        groups = [np.flatnonzero(heights == height) for height in np.unique(heights)]
        features, places = zip(
            *(self._strip([inks[row] for row in rows.tolist()], rows) for rows in groups), strict=True
        )
        picture, y, x = np.concatenate(places, 1)
        # Each picture gets a row of indices into all features, of which the first stands for padding.
        order, counts = picture.argsort(kind="stable"), np.bincount(picture, minlength=len(inks))
        seats = np.zeros((len(inks), -(-max(1, int(counts.max())) // 16) * 16), np.int64)
        seats[np.arange(seats.shape[1]) < counts[:, None]] = 1 + order
        index = torch.from_numpy(seats).to(device_of(self))
        joined = functional.pad(torch.cat(features), (0, 0, 1, 0)).index_select(0, index.flatten())
        y, x = (
            torch.from_numpy(np.append(0, side)[seats]).to(index.device, torch.float32)
            for side in (y - (heights[picture] - 1) / 2, x)
        )
        return Cells(joined.unflatten(0, index.shape), y, x, index == 0)

    def _strip(self, inks: list[Array], rows: Array) -> tuple[Tensor, Array]:
        """Return the inked cells' (cells, channels) features, and (3, cells): their picture, y and x."""
        widths = np.array([-(-ink.shape[1] // CELL) for ink in inks])
        starts = (widths + GAP).cumsum() - widths
        height, length = (
            -(-len(inks[0]) // CELL),
            -(-(starts[-1] + widths[-1] + GAP) // STRIP_UNIT) * STRIP_UNIT,
        )
        strip, is_picture = np.zeros((height * CELL, length * CELL), np.uint8), np.zeros(length, np.float32)
        for ink, start, width in zip(inks, starts, widths, strict=True):
            strip[: len(ink), start * CELL :][:, : ink.shape[1]] = ink
            is_picture[start : start + width] = 1
        y, x = (strip.reshape(height, CELL, -1).max(1).reshape(height, -1, CELL).max(2) >= INKED).nonzero()
        device, own = device_of(self), starts.searchsorted(x, "right") - 1
        pixels = torch.from_numpy(strip).to(device, self.context[0].weight.dtype)  # type: ignore[arg-type]
        maps = self.stem(pixels.view(1, *strip.shape, 1).permute(0, 3, 1, 2) / 128)
        mask = torch.from_numpy(is_picture).to(device, maps.dtype)
        for layer in self.context:
            maps = maps + layer((maps * mask).relu_())
        inked = torch.from_numpy(y * length + x).to(device)
        features = maps[0].permute(1, 2, 0).flatten(0, 1).index_select(0, inked)
        return features, np.stack([rows[own], y, x - starts[own]])


class ScaleNetwork(nn.Module):
    """Each inked cell votes on how large the font is, with a weight for how well it can tell."""

    def __init__(self, channels: int = 64) -> None:
        super().__init__()
        self.convolutions = Convolutions(channels, (1, 2))
        self.vote = nn.Sequential(
            nn.LayerNorm(channels), nn.Linear(channels, 64), nn.ReLU(), nn.Linear(64, 2)
        )

    def forward(self, inks: Sequence[Array]) -> Tensor:
        """Return (batch,): the logarithm of each picture's scale over the one that `Recogniser` reads at."""
        cells = self.convolutions(inks)
        votes, weights = self.vote(cells.features).float().unbind(2)
        scales: Tensor = (votes * (weights - 1e4 * cells.is_padding.float()).softmax(1)).sum(1)
        return scales


class Recogniser(nn.Module):
    """A convolutional encoder, and a decoder of LSTMs with location-based attention (Graves 2013).

    `tokens` is the size of the grammar's transcription. One more output stands for a symbol that the
    grammar lacks, so that such a symbol takes the probability from its nearest look-alike.
    """

    def __init__(self, tokens: int, width: int, channels: int) -> None:
        super().__init__()
        self.width = width
        self.scale = ScaleNetwork()
        self.convolutions = Convolutions(channels, (1, 2, 1))
        self.cell = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, width))
        self.position = nn.Linear(6 * FREQUENCIES, width)
        self.mix, self.norm = _FeedForward(width), nn.LayerNorm(width)
        self.keys_and_values, self.verdicts = nn.Linear(width, 2 * width), nn.Linear(width, 3)
        self.embedding = nn.Embedding(tokens, width)
        nn.init.normal_(self.embedding.weight, std=0.5)
        self.advance = nn.Linear(width, 1)
        self.lstms = nn.ModuleList(LSTM(width, width) for _ in range(2))
        self.blocks = nn.ModuleList(_AttentionBlock(width) for _ in range(3))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, tokens + 1))

    def see(self, inks: Sequence[Array]) -> View:
        """Encode (height, width) uint8 pictures, each cropped to its formula and at the reading scale."""
        features, y, x, is_padding = self.convolutions(inks)
        rates = 1.6 * 0.55 ** torch.arange(FREQUENCIES, dtype=x.dtype, device=x.device)
        angles = (torch.stack([y, x, x.amax(1, keepdim=True) - x], 2)[..., None] * rates).flatten(2)
        cells = self.cell(features) + self.position(torch.cat([angles.sin(), angles.cos()], 2))
        cells = self.norm(self.mix(cells))
        keys, values = self.keys_and_values(cells).unflatten(2, (2, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Any one cell can make a picture illegible, and the style is voted on.
        faults, weights, votes = (self.verdicts(cells).float() - 1e4 * is_padding[..., None].float()).unbind(
            2
        )
        legible, display = 7 - (3 * faults).logsumexp(1), (votes * weights.softmax(1)).sum(1)
        columns = torch.stack([x, x.square(), is_padding.float()], 1)
        return View(keys.contiguous(), values.contiguous(), columns, legible, display)

    def start(self, batch: int) -> Tensor:
        """Return the decoder's first memory: the states of its LSTMs, and the pen's column."""
        return self.advance.weight.new_zeros(batch, 4 * self.width + 1)

    def forward(self, view: View, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Read (rows, steps) tokens. Return the next ones' (rows, steps, tokens + 1) logits, and new memory.

        There may be several rows for each picture, one after the other.
        """
        *states, pen = (part[None].contiguous() for part in memory.split(self.width, 1))
        stream = self.embedding(previous)
        recalled, first = self.lstms[0](stream, states[:2])
        # The pen adds up how far each token moves along the line, so attention starts out near its place.
        pens = pen[0, :, None] + (1 + self.advance(recalled).float()).cumsum(1)
        stream, place = self.blocks[0](view, stream + recalled, pens, pens)
        recalled, second = self.lstms[1](functional.layer_norm(stream, stream.shape[-1:]), states[2:])
        stream = stream + 2 * recalled
        for block in self.blocks[1:]:
            stream, place = block(view, stream, place, pens)
        return self.output(stream), torch.cat([*(state[0] for state in first + second), pens[:, -1]], 1)


class _AttentionBlock(nn.Module):
    """Multi-head attention by content, each head within a Gaussian window, and a feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.query = nn.LayerNorm(width), nn.Linear(width, width)
        self.window = nn.Linear(width, 2 * HEADS)
        self.merge, self.drift = nn.Linear(width, width), nn.Linear(2, width)
        self.mix = _FeedForward(width)

    def forward(self, view: View, stream: Tensor, near: Tensor, pens: Tensor) -> tuple[Tensor, Tensor]:
        """Attend near the (rows, steps, 1) columns. Return the new stream, and the columns that it saw."""
        pictures, normed = len(view.keys), self.norm(stream)

        def by_head(rows: Tensor) -> Tensor:
            return rows.reshape(pictures, -1, HEADS, rows.shape[2] // HEADS).transpose(1, 2)

        content = (0.2 * by_head(self.query(normed))) @ view.keys.mT
        shift, focus = by_head(self.window(normed).float()).split(1, 3)
        with torch.autocast(stream.device.type, enabled=False):  # squared columns need all their digits
            centre = near.reshape(pictures, 1, -1, 1) + 2 * shift
            sharpness = 0.06 * functional.softplus(focus)
            # -sharpness * (column - centre)², less what softmax ignores, as one more product.
            bell = torch.cat([2 * sharpness * centre, -sharpness, torch.full_like(centre, -1e6)], 3)
            scores = torch.baddbmm(content.flatten(1, 2).float(), bell.flatten(1, 2), view.columns)
            weights = _softmax(scores)
            found = (weights @ view.columns[:, :1].mT).view(centre.shape).mean(1).view(near.shape)
        seen = (weights.view(content.shape) @ view.values).transpose(1, 2).reshape(stream.shape)
        drift = torch.cat([(found - near) / 4, (found - pens) / 8], 2)
        return self.mix(stream + self.merge(seen) + self.drift(drift)), found


class _FeedForward(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(inplace=True),
            nn.Linear(2 * width, width),
        )

    def forward(self, input: Tensor) -> Tensor:
        mixed: Tensor = input + super().forward(input)  # type: ignore[no-untyped-call]
        return mixed


def _softmax(scores: Tensor) -> Tensor:
    """Far cells would get denormal weights, which slow a processor down many times over."""
    with torch.no_grad():  # in place, and unseen by autograd: their gradient vanishes anyway
        scores.clamp_(min=scores.amax(2, keepdim=True) - 30)
    return scores.softmax(2)
