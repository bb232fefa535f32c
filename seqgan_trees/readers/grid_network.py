"""The network that looks at any picture and writes its word."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies.sampler import choose
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.numeric import FEATURES, coarse_coding
from seqgan_trees.runtime.recurrent import LSTM

MOST_PIXELS = 7000  # a larger picture is scaled down first
CHANNELS, SUMMARY = 64, 16  # of a cell of 8 x 8 pixels: for attention, and for the whole picture's code


class GridNetwork(nn.Module):
    """Convolutions down to a grid of cells, and an LSTM that sees their summary and attends to them.

    `shape` is the renderer's, and `values` the grammar's.
    """

    coding: Tensor

    def __init__(self, shape: tuple[int, int, int], values: Sequence[float | None], width: int) -> None:
        super().__init__()
        channels, *sides = shape
        self.pool = math.ceil(math.sqrt(math.prod(sides) / MOST_PIXELS))
        cells = math.prod(-(-side // (8 * self.pool)) for side in sides)
        self.register_buffer("coding", coarse_coding([None, *values]), persistent=False)
        self.stem = nn.Sequential(
            nn.Conv2d(channels, CHANNELS // 2, 5, 4, 2),
            nn.ReLU(inplace=True),
            nn.Conv2d(CHANNELS // 2, CHANNELS, 3, 2, 1),
        )
        self.context = nn.Conv2d(CHANNELS, CHANNELS, 3, 1, 1)
        self.position, self.norm = nn.Embedding(cells, CHANNELS), nn.LayerNorm(CHANNELS)
        nn.init.normal_(self.position.weight, std=0.2)
        self.summary = nn.Sequential(
            nn.Linear(CHANNELS, SUMMARY), nn.ReLU(), nn.Flatten(), nn.Linear(cells * SUMMARY, width)
        )
        self.previous, self.previous_number = nn.Embedding(len(values) + 1, width), nn.Linear(FEATURES, width)
        nn.init.normal_(self.previous.weight, std=0.3)
        self.lstm, self.query = LSTM(width, width), nn.Linear(width, CHANNELS)
        self.head = nn.Sequential(nn.Linear(2 * width + CHANNELS, 2 * width), nn.GELU())
        self.output, self.next_number = nn.Linear(2 * width, len(values)), nn.Linear(2 * width, FEATURES)

    def see(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Turn (batch, channels, height, width) uint8 into (batch, cells, CHANNELS) and a code for each."""
        pixels = images.to(device_of(self), self.output.weight.dtype) / 128
        pixels = functional.avg_pool2d(pixels, self.pool, ceil_mode=True) if self.pool > 1 else pixels
        maps = self.stem(pixels.contiguous(memory_format=torch.channels_last))
        cells = self.norm((maps + self.context(maps.relu())).flatten(2).mT + self.position.weight)
        return cells, self.summary(cells)[:, None]

    def forward(
        self, cells: Tensor, code: Tensor, previous: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Read (batch, steps) ids, from `PAD` on. Return the next ones' (batch, steps, symbols) logits."""
        inputs = self.previous(previous - PAD) + self.previous_number(self.coding[previous - PAD])
        plan, state = self.lstm(inputs + code, state)
        seen = functional.scaled_dot_product_attention(self.query(plan), cells, cells, scale=0.25)
        features = self.head(torch.cat([plan, seen, code.expand_as(plan)], 2))
        assert state
        return self.output(features) + self.next_number(features) @ self.coding[1:].T, state

    def loss(self, images: Tensor, words: Tensor) -> Tensor:
        """Return the nats a symbol of these pictures' (batch, length) ids."""
        words = words.to(device_of(self))
        logits, _ = self(*self.see(images), functional.pad(words, (1, -1), value=PAD))
        return functional.cross_entropy(logits.flatten(0, 1), words.flatten(), ignore_index=PAD)

    @torch.no_grad()
    def sample(self, images: Tensor, grammar: Grammar, max_length: int, temperature: float) -> Tensor:
        """Return (batch, max_length) ids on the host: a whole tree for each picture."""
        words, rows = torch.full((len(images), max_length), PAD), torch.arange(len(images))
        (cells, code), memory, state = self.eval().see(images), None, grammar.start(len(images))
        for position in range(max_length):
            previous = words[rows, position - 1, None].to(cells.device)  # the last column is still padding
            logits, memory = self(cells, code, previous, memory)
            allowed = grammar.allowed(state, torch.full((len(rows),), max_length - position))
            scores = (logits[:, 0].cpu() / temperature).masked_fill(~allowed, -torch.inf)
            symbols = choose(scores, torch.rand(len(rows)))
            words[rows, position], state = symbols, grammar.advance(state, symbols)
            if (is_over := grammar.finished(state)).all():
                break
            if is_over.any():
                kept = (~is_over).nonzero()[:, 0]
                rows, state, cells, code = rows[kept], state[kept], cells[kept], code[kept]
                memory = memory[0][:, kept], memory[1][:, kept]
        return words
