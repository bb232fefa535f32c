"""From pictures to trees: the network proposes, and the renderer checks."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, Tree, padded
from seqgan_trees.readers.beams import search
from seqgan_trees.readers.matching import mismatch
from seqgan_trees.readers.network import ReaderNetwork
from seqgan_trees.renderers import Renderer, check_images
from seqgan_trees.renderers.ink import ink_span

ROWS_AT_ONCE, EFFORT = 256, 64


class Reading(NamedTuple):
    word: list[int]
    """Empty if no transcript made a tree."""
    mismatch: float
    """0 if the word's picture is the one that was read, pixel for pixel."""


UNREAD = Reading([], float("inf"))


@dataclass(frozen=True)
class Reader:
    """Finds the trees behind pictures, among those of at most `max_length` symbols."""

    network: ReaderNetwork
    grammar: Grammar
    max_length: int

    def read(self, images: Tensor, renderer: Renderer, *, effort: int = EFFORT) -> list[Tree | None]:
        """Return the tree that best matches each of (batch, channels, height, width) uint8, if any does.

        Where the likeliest tree's picture is not the given one, up to `effort` others are tried.
        """
        if effort < 1:
            raise ConfigError(f"effort must be at least 1, not {effort}")
        readings = [UNREAD] * len(images)
        for beams in sorted({1, min(8, effort), effort}):
            rows = [row for row, reading in enumerate(readings) if reading.mismatch > 0]
            for row, reading in zip(rows, self.readings(images[rows], renderer, beams), strict=True):
                readings[row] = min(readings[row], reading, key=lambda reading: reading.mismatch)
        return [self.grammar.decode(reading.word) if reading.word else None for reading in readings]

    @torch.no_grad()
    def readings(self, images: Tensor, renderer: Renderer, beams: int) -> list[Reading]:
        """Draw the `beams` likeliest transcripts of each picture, and return the closest."""
        check_images(images, renderer)
        self.network.eval()
        best = [UNREAD] * len(images)
        if not best:
            return best
        for rows in torch.split(ink_span(images)[1].argsort(), max(16, ROWS_AT_ONCE // beams)):
            proposals = search(self.network, images[rows], self.grammar.transcription, beams, self.max_length)
            found = [
                (row, word) for row, words in zip(rows.tolist(), proposals, strict=True) for word in words
            ]
            words = padded([word for _, word in found])
            valid = self.grammar.admits(words, self.max_length).nonzero()[:, 0].tolist()
            if valid:
                distances = mismatch(images[[found[at][0] for at in valid]], renderer.render(words[valid]))
                for at, distance in zip(valid, distances.tolist(), strict=True):
                    row, word = found[at]
                    if distance < best[row].mismatch:
                        best[row] = Reading(word, distance)
        return best
