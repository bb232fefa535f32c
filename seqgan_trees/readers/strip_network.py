"""The network that looks at a picture and writes its transcript."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.renderers.ink import ink_span, patches
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.recurrent import LSTM

COLUMN = 4  # pixels
WAVES = 6  # that tell a height


class View(NamedTuple):
    """What the network sees in a batch of pictures."""

    cells: Tensor
    """(batch, patches, width) features, padded."""
    places: Tensor
    """(batch, 3, patches): each one's column from the first ink, its square, and 1 at padding."""


class StripNetwork(nn.Module):
    """Patches of ink, an LSTM along their columns, and a decoder that attends to them twice a token.

    The decoder adds up how far each token moves the pen, and looks near there. So it need not first learn
    to find its place by content alone.
    """

    def __init__(self, shape: tuple[int, int, int], tokens: int, width: int, patch_radius: int) -> None:
        super().__init__()
        self.patch_radius = patch_radius
        channels, height, length = shape
        self.patch = nn.Sequential(
            nn.Linear(channels * (2 * patch_radius + 1) ** 2, 2 * width),
            nn.LayerNorm(2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
        )
        self.place = nn.Linear(WAVES * 2 + 2, width)
        self.summary = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.line = LSTM(width, width // 2, bidirectional=True)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)
        self.embedding = nn.Embedding(tokens, width // 2)
        self.advance = nn.Linear(width, 1)
        self.first = LSTM(width // 2, width)
        self.second = LSTM(2 * width + 1, width)
        self.glances = nn.ModuleList([_LocalAttention(width), _LocalAttention(width)])
        self.head = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.GELU(), nn.Linear(2 * width, tokens))
        self.width, self.height, self.length = width, height, length

    def see(self, images: Tensor) -> View:
        """Look at (batch, channels, height, width) uint8."""
        images = images.to(device := device_of(self))
        pixels, picture, y, x = patches(images, self.patch_radius)
        left, span = ink_span(images)
        batch, columns = len(images), 1 + int(span.max()) // COLUMN
        x = (x - left[picture]).clamp(min=0) / COLUMN
        angles = y[:, None] / self.height * torch.pi * 1.7 ** torch.arange(WAVES, device=device)
        place = torch.cat(
            [angles.sin(), angles.cos(), torch.stack([x.frac(), left[picture] / self.length], 1)], 1
        )
        features = self.patch(3 * pixels) + self.place(place)

        column = picture * columns + x.long()
        sums = features.new_zeros(batch * columns, self.width).index_add(0, column, self.summary(features))
        line, _ = self.line(sums.view(batch, columns, -1))
        features = features + 2 * line.flatten(0, 1).index_select(0, column)
        features = self.norm(features + self.mix(features))

        counts = picture.bincount(minlength=batch)
        most = max(1, int(counts.max()))
        seats = (
            picture * most + torch.arange(len(picture), device=device) - (counts.cumsum(0) - counts)[picture]
        )
        cells = features.new_zeros(batch * most, self.width).index_copy(0, seats, features)
        places = x.new_tensor([0, 0, 1]).repeat(batch * most, 1)
        places[seats] = torch.stack([x, x.square(), torch.zeros_like(x)], 1)
        return View(cells.view(batch, most, -1), places.view(batch, most, 3).mT.contiguous())

    def start(self, batch: int) -> Tensor:
        """Return the decoder's first memory: the state of two LSTMs, and the pen's place."""
        return self.advance.weight.new_zeros(batch, 4 * self.width + 1)

    def forward(self, view: View, previous: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Read (rows, steps) tokens. Return the next ones' (rows, steps, tokens) logits, and new memory.

        There may be several rows for each picture, one after the other.
        """
        *states, pen = (part[None].contiguous() for part in torch.split(memory, self.width, 1))
        plan, first_state = self.first(self.embedding(previous), states[:2])
        pens = pen[0, :, None] + (0.8 + self.advance(plan)).cumsum(1)
        rough, place = self.glances[0](view, plan, pens)
        thought, second_state = self.second(torch.cat([plan, rough, (place - pens) / 4], 2), states[2:])
        close, _ = self.glances[1](view, thought, place)
        logits = self.head(torch.cat([thought, rough, close], 2))
        return logits, torch.cat([*(state[0] for state in first_state + second_state), pens[:, -1]], 1)


class _LocalAttention(nn.Module):
    """Attention by content, within a Gaussian window around a column (Luong et al. 2015)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.window = nn.Linear(width, width), nn.Linear(width, 2)

    def forward(self, view: View, states: Tensor, near: Tensor) -> tuple[Tensor, Tensor]:
        """Return what each of (rows, steps, width) states sees near its column, and where it saw that."""
        pictures, _, width = view.cells.shape
        shift, focus = self.window(states).split(1, 2)
        centre, sharpness = near + 2 * shift, 0.1 * functional.softplus(focus)
        # -sharpness * (column - centre)², less what softmax ignores, as one more product.
        bell = torch.cat([2 * sharpness * centre, -sharpness, torch.full_like(centre, -1e6)], 2)
        nearness = bell.reshape(pictures, -1, 3) @ view.places
        queries = self.query(states).reshape(pictures, -1, width)
        scores = torch.baddbmm(nearness, queries, view.cells.mT, alpha=0.25)
        weights = scores.clamp(min=scores.detach().amax(2, keepdim=True) - 30).softmax(2)  # no denormals
        return (weights @ view.cells).view(states.shape), (weights @ view.places[:, :1].mT).view(near.shape)
