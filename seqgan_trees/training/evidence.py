"""A classifier two-sample test (Lopez-Paz and Oquab 2017) that is cheap enough for every iteration.

Its critic is kernel ridge regression on fixed features. So it owes nothing to the game, no policy has played
against it, and figures from different times can be compared.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import PAD
from seqgan_trees.renderers.ink import patches
from seqgan_trees.runtime.randomness import generator

FILTERS, PATCH_RADIUS, THRESHOLD = 256, 3, 1.1
BUCKETS = 509  # that pairs of symbols are hashed into
BANDWIDTH, RIDGE = 3.0, 0.1  # in units of the features' variance
LEAST_ERROR = 0.001  # of 1 - R²
NEIGHBOURS = 5  # that a real example's neighbourhood holds
AT_ONCE = 128  # examples


class Evidence(NamedTuple):
    """The scores of examples, each by a critic that was fitted to all others. Above 0 means real."""

    real: Tensor
    generated: Tensor

    @property
    def accuracy(self) -> float:
        """Balanced, so that 0.5 is chance."""
        return float((self.real > 0).double().mean() + (self.generated <= 0).double().mean()) / 2

    @property
    def noise(self) -> float:
        """The standard error of `accuracy`."""
        return math.hypot(*(share_error(float((side > 0).double().mean()), len(side)) for side in self)) / 2

    @property
    def distance(self) -> float:
        """-log(1 - R²) of the labels on the scores: 0 at chance, and still growing where all are right."""
        return sum(float(side.mean()) for side in self.influences())

    def influences(self) -> list[Tensor]:
        """Return each side's examples' influence on `distance`, which is the sum of the two means."""
        real, generated = (side - (self.real.mean() + self.generated.mean()) / 2 for side in self)
        slope = 2 * real.mean().clamp(min=0) / (real.square().mean() + generated.square().mean() + 1e-12)
        errors = [(slope * side - 1).square() for side in (real, -generated)]
        mean = float(errors[0].mean() + errors[1].mean()) / 2
        error = max(LEAST_ERROR, mean)
        return [((mean - side) / error - math.log(error)) / 2 for side in errors]


class Neighbourhoods(NamedTuple):
    """Bools on the balls that reach from each real example to its nearest real `NEIGHBOURS`."""

    realism: Tensor
    """Whether a sample lies in any ball: precision (Kynkäänniemi et al. 2019)."""
    real_realism: Tensor
    """Whether a real example lies in any ball but its own."""
    coverage: Tensor
    """Whether a ball holds any sample (Naeem et al. 2020)."""


def examine(real: Tensor, generated: Tensor) -> Evidence:
    """Compare two equally large batches of `features`."""
    both = torch.cat([real, generated])
    squares = torch.cdist(both, both).square().double()
    kernel = (-squares / (BANDWIDTH * squares.mean() / 2 + 1e-9)).exp()
    identity, labels = torch.eye(len(both)), (torch.arange(len(both)) < len(real)).double() * 2 - 1
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel + RIDGE * identity))
    scores = labels - inverse @ labels / inverse.diagonal()  # leave-one-out, in closed form
    return Evidence(*scores.split(len(real)))


def neighbourhoods(real: Tensor, generated: Tensor) -> Neighbourhoods:
    """Compare two batches of `features`."""
    among, across = (torch.cdist(real.double(), side.double()) for side in (real, generated))
    radii = (
        among.fill_diagonal_(torch.inf).kthvalue(NEIGHBOURS, 1, keepdim=True).values + 1e-3
    )  # for rounding
    return Neighbourhoods((across <= radii).any(0), (among <= radii).any(0), (across <= radii).any(1))


def features(examples: Tensor) -> Tensor:
    """Describe pictures, or (count, length) ids, as (count, features)."""
    count = _of_pictures if examples.ndim == 4 else _of_words
    return torch.cat([count(part) for part in examples.split(AT_ONCE)]).sqrt()


def standard_error(samples: list[Tensor]) -> float:
    """That of the sum of the means of independent samples."""
    return math.sqrt(sum(float(sample.var()) / len(sample) for sample in samples))


def share_error(share: float, count: int) -> float:
    """The standard error of a share of `count` cases, smoothed so that it is never 0."""
    share = (share * count + 1) / (count + 2)
    return math.sqrt(share * (1 - share) / (count + 2))


def _of_pictures(images: Tensor) -> Tensor:
    """Sum the responses of random filters (Coates et al. 2011) on the outlines, toward each of four sides."""
    found = patches(images, PATCH_RADIUS, on_outlines=True)
    pixels = found.pixels - found.pixels.mean(1, keepdim=True)
    filters = torch.randn(pixels.shape[1], FILTERS, generator=generator(0))
    responses = ((pixels / (1 + pixels.norm(dim=1, keepdim=True))) @ filters - THRESHOLD).relu()
    places, blank = found.places(len(images)), responses.new_zeros(len(images), FILTERS)
    nearness = torch.cat([1 + places, 1 - places], 1)
    return torch.cat([blank.index_add(0, found.picture, responses * side[:, None]) for side in nearness.T], 1)


def _of_words(words: Tensor) -> Tensor:
    """Count the pairs of neighbouring symbols."""
    pairs = (7919 * functional.pad(words, (1, -1), value=PAD) + words) % BUCKETS
    return torch.zeros(len(words), BUCKETS).float().scatter_add_(1, pairs, (words != PAD).float())
