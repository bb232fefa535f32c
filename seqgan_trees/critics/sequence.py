"""A critic that reads words, and needs no pictures."""

from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.critics.base import Critic
from seqgan_trees.grammar import PAD
from seqgan_trees.runtime import ranks

LONGEST_REPEAT = 4


class SequenceCritic(Critic):
    """SeqGAN's convolution over embedded symbols, looking only back, so that it scores every prefix too.

    `symbols` is the alphabet's size. Each symbol adds its own evidence to the log-odds, from the `window`
    that ends with it, from the strongest features so far, and from how much of that window is a repeat.
    """

    reads_words = True

    def __init__(self, symbols: int, *, width: int = 64, window: int = 3, dropout: float = 0.25) -> None:
        super().__init__()
        self.settings = {"symbols": symbols, "width": width, "window": window, "dropout": dropout}
        self.embedding = nn.Embedding(symbols + 1, width // 2)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.convolution = nn.Conv1d(width // 2 + LONGEST_REPEAT + 1, width, window)
        self.evidence = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        self.dropout = nn.Dropout(dropout)

    @override
    def forward(self, images: Tensor) -> Tensor:
        """Return the log-odds (batch,) that each of (batch, length) ids is real."""
        return self.prefixes(images)[:, -1]

    def prefixes(self, words: Tensor) -> Tensor:
        """Return the log-odds (batch, length) of each prefix. At padding they are the whole word's."""
        length = max(1, int((words != PAD).sum(1).max()))
        shown = words[:, :length]
        position = (torch.arange(length, device=words.device) / 32).expand_as(shown)[..., None]
        inputs = torch.cat([self.dropout(self.embedding(shown - PAD)), _repeats(shown), position], 2)
        features = self.convolution(
            functional.pad(inputs.mT, (self.convolution.kernel_size[0] - 1, 0))
        ).relu()
        evidence = self.evidence(torch.cat([features, features.cummax(2).values], 1).mT)[..., 0]
        return functional.pad(evidence * (shown != PAD) / 4, (0, words.shape[1] - length)).cumsum(1)

    @override
    def loss(self, images: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        logits, used = self.prefixes(images), images != PAD
        labels = is_real[:, None].expand_as(logits).float()
        total = functional.binary_cross_entropy_with_logits(logits, labels, used.float(), reduction="sum")
        return total / ranks.mean(int(used.sum())), logits[:, -1]


def _repeats(words: Tensor) -> Tensor:
    """Return (batch, length, LONGEST_REPEAT): whether the last one, two, … symbols have come up before."""
    same = matches = (words[:, :, None] == words[:, None]).tril(-1)
    found = []
    for _ in range(LONGEST_REPEAT):
        found.append(matches.any(2))
        matches = same & functional.pad(matches, (1, -1, 1, -1))
    return torch.stack(found, 2).float()
