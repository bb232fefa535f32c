"""How good a generator is, for someone who has only pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.critics import PatchCritic
from seqgan_trees.data import Images, as_image_set
from seqgan_trees.errors import DataError
from seqgan_trees.grammar import PAD
from seqgan_trees.ink import fingerprints, ink_span
from seqgan_trees.randomness import seeded
from seqgan_trees.renderers import Renderer
from seqgan_trees.training.game import train_critic
from seqgan_trees.training.generator import TreeGenerator
from seqgan_trees.training.monitoring import distinct_share

FEWEST_PICTURES, MOST_PICTURES = 20, 6000
EPOCHS, FEWEST_STEPS, BATCH_SIZE = 8, 200, 128


class Spread(NamedTuple):
    """The values that 5, 25, 50, 75 and 95 in a hundred do not exceed."""

    p5: int
    p25: int
    median: int
    p75: int
    p95: int

    def __str__(self) -> str:
        return " ".join(map(str, self))


@dataclass(frozen=True)
class Evaluation:
    """Figures on as many samples as there are real pictures, up to 6,000."""

    count: int
    critic_accuracy: float
    """Of a new critic, on pictures that it has not seen: 0.5 if it cannot tell, and 1 if it always can."""
    distinct: float
    """The share of different pictures among the samples."""
    real_distinct: float
    novel: float
    """The share of samples whose picture is none of the real ones."""
    length: Spread
    """Symbols in a sample."""
    width: Spread
    """Pixels from a sample's first ink to its last."""
    real_width: Spread

    def __str__(self) -> str:
        return (
            f"samples          {self.count}\n"
            f"critic accuracy  {self.critic_accuracy:.3f}  (held out; 0.5 cannot be told from real)\n"
            f"distinct         {self.distinct:.3f}  (real pictures: {self.real_distinct:.3f})\n"
            f"novel            {self.novel:.3f}\n"
            f"symbols          {self.length}  (percentiles 5, 25, 50, 75 and 95)\n"
            f"ink width        {self.width}  (real pictures: {self.real_width})"
        )


def evaluate(generator: TreeGenerator, renderer: Renderer, real: Images, *, seed: int = 0) -> Evaluation:
    """Compare fresh samples with the `real` pictures."""
    images = as_image_set(real, renderer)
    if len(images) < FEWEST_PICTURES:
        raise DataError(f"an evaluation needs {FEWEST_PICTURES} real pictures, and got {len(images)}")
    with seeded(seed, "evaluation"):
        chosen = images[torch.randperm(len(images))[:MOST_PICTURES]]
        words = generator.words(len(chosen))
        drawn, known = (
            renderer.render(words),
            {key for rows in torch.arange(len(images)).split(1000) for key in fingerprints(images[rows])},
        )
        return Evaluation(
            count=len(words),
            critic_accuracy=held_out_accuracy(drawn, chosen),
            distinct=distinct_share(drawn),
            real_distinct=distinct_share(chosen),
            novel=sum(key not in known for key in fingerprints(drawn)) / len(drawn),
            length=_spread((generator.grammar.trim(words) != PAD).sum(1)),
            width=_spread(ink_span(drawn)[1]),
            real_width=_spread(ink_span(chosen)[1]),
        )


def held_out_accuracy(drawn: Tensor, real: Tensor) -> float:
    """Train a new critic on six tenths of both sides, pick its best epoch on one, and measure on three."""
    _, channels, height, width = real.shape
    critic = PatchCritic((channels, height, width))
    optimiser = torch.optim.Adam(critic.parameters(), 0.002)
    training, choosing, measuring = torch.arange(len(real)).tensor_split(
        [len(real) * 6 // 10, len(real) * 7 // 10]
    )

    @torch.no_grad()
    def accuracy(rows: Tensor) -> float:
        right = 0
        for part in rows.split(BATCH_SIZE):
            is_real = torch.arange(2 * len(part)) < len(part)
            _, logits = critic.eval().lesson(torch.cat([real[part], drawn[part]]), is_real)
            right += int(((logits > 0) == is_real).sum())
        return right / (2 * len(rows))

    results = []
    for _ in range(EPOCHS):
        for _ in range(-(-FEWEST_STEPS * BATCH_SIZE // (2 * EPOCHS * max(len(training), BATCH_SIZE // 2)))):
            train_critic(critic, optimiser, len(training), real.__getitem__, drawn.__getitem__, BATCH_SIZE)
        results.append((accuracy(choosing), accuracy(measuring)))
    return max(reversed(results), key=lambda result: result[0])[1]


def _spread(values: Tensor) -> Spread:
    return Spread(
        *values.double().quantile(torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95]).double()).long().tolist()
    )
