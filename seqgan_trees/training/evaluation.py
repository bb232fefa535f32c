"""How good a generator is, for someone who has only pictures."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.data import Images, as_image_set
from seqgan_trees.errors import DataError
from seqgan_trees.grammar import PAD
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import fingerprints, ink_span
from seqgan_trees.runs.generator import TreeGenerator
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.training.critic_training import held_out_accuracy
from seqgan_trees.training.monitoring import distinct_share

FEWEST_PICTURES, MOST_PICTURES = 20, 6000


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
    images = as_image_set(real, renderer, generator.grammar).comparable()
    if len(images) < FEWEST_PICTURES:
        raise DataError(f"an evaluation needs {FEWEST_PICTURES} real pictures, and got {len(images)}")
    with seeded(seed, "evaluation", device=device_of(generator.policy)):
        chosen = images[torch.randperm(len(images))[:MOST_PICTURES]]
        words = generator.words(len(chosen))
        drawn = renderer.render(words)
        known = {key for rows in torch.arange(len(images)).split(1000) for key in fingerprints(images[rows])}
        return Evaluation(
            count=len(words),
            critic_accuracy=held_out_accuracy(drawn, chosen, device_of(generator.policy)),
            distinct=distinct_share(drawn),
            real_distinct=distinct_share(chosen),
            novel=sum(key not in known for key in fingerprints(drawn)) / len(drawn),
            length=_spread((generator.grammar.trim(words) != PAD).sum(1)),
            width=_spread(ink_span(drawn)[1]),
            real_width=_spread(ink_span(chosen)[1]),
        )


def _spread(values: Tensor) -> Spread:
    return Spread(
        *values.double().quantile(torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95]).double()).long().tolist()
    )
