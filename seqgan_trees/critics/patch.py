"""The default critic."""

import math
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.critics.base import Critic
from seqgan_trees.renderers.ink import ink_extent, patches
from seqgan_trees.runtime import ranks

PATCH_VOTE, BEST_VOTE = 0.5, 3  # the most that a patch costs, and how many times that it can add
WHOLE_VERDICT = 2  # the most that the verdict on the whole picture adds or costs
OCTAVES = 3  # of the Fourier features of a patch's place
PLACE_FEATURES = 2 * (1 + 2 * OCTAVES)


class PatchCritic(Critic):
    """Judges each patch of the ink's outlines, and the picture by which patches it has, how many and where.

    Places count from the middle of the ink, so it cannot win by how the real pictures are framed. Nor has it
    much room to learn them by heart: as in PointNet (Qi et al. 2017), all that it keeps of a picture is a sum
    and a maximum over its patches.

    A verdict on whole pictures alone drives a young policy to tiny trees, which hold the fewest mistakes.
    So each patch has a vote of its own, for being commoner in real pictures than in generated ones.
    """

    def __init__(self, shape: tuple[int, int, int], *, width: int = 96, patch_radius: int = 6) -> None:
        super().__init__()
        self.settings = {"shape": shape, "width": width, "patch_radius": patch_radius}
        self.shape, self.patch_radius = tuple(shape), patch_radius
        self.patch = nn.Sequential(
            nn.Linear(shape[0] * (2 * patch_radius + 1) ** 2, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.vote = nn.Linear(width, 1)
        nn.init.zeros_(self.vote.weight)
        nn.init.zeros_(self.vote.bias)
        self.head = nn.Sequential(nn.Linear(2 * width + 2, width), nn.SiLU(), nn.Linear(width, 1))
        self.place = nn.Linear(PLACE_FEATURES, width // 2)

    @override
    def forward(self, images: Tensor) -> Tensor:
        whole, votes, picture = self._log_odds(images)
        # Close to real / generated - 1 for the patch's frequencies, and bounded.
        gains = (1 + BEST_VOTE) * (votes - math.log(BEST_VOTE)).sigmoid() - 1
        return (WHOLE_VERDICT * (whole / WHOLE_VERDICT).tanh()).index_add(0, picture, PATCH_VOTE * gains)

    @override
    def loss(self, images: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        whole, votes, picture = self._log_odds(images)
        of_patches = functional.binary_cross_entropy_with_logits(
            votes, is_real[picture].float(), reduction="sum"
        )
        of_pictures = functional.binary_cross_entropy_with_logits(whole, is_real.float())
        return of_pictures + 4 * of_patches / max(1, ranks.mean(len(votes))), whole

    def _log_odds(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-odds of each picture and of each patch, and the picture that each patch is in."""
        found = patches(images, self.patch_radius, on_outlines=True)
        features, picture = self.patch(3 * found.pixels), found.picture
        votes = self.vote(features)[:, 0]
        # Half of the features each look at a region of their own, and the rest count anywhere.
        regions = 2 * (2 * self.place(_fourier(found.places(len(images))))).sigmoid()
        features = features * functional.pad(regions, (features.shape[1] - regions.shape[1], 0), value=1)
        blank = features.new_zeros(len(images), features.shape[1])
        total = blank.index_add(0, picture, features) / 4
        peak = blank.scatter_reduce(0, picture[:, None].expand_as(features), features, "amax")
        extent = ink_extent(images) / features.new_tensor(self.shape[1:])
        whole = self.head(torch.cat([total.log1p(), peak, 4 * extent - 2], 1))
        return whole[:, 0], votes, picture


def _fourier(places: Tensor) -> Tensor:
    angles = torch.cat([places * math.pi * 2 ** (octave - 1) for octave in range(OCTAVES)], 1)
    return torch.cat([places, angles.sin(), angles.cos()], 1)
