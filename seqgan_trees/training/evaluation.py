"""How good a generator is, for someone who has only pictures."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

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
from seqgan_trees.training.evidence import features, neighbourhoods, share_error
from seqgan_trees.training.monitoring import distinct_share

FEWEST_PICTURES, MOST_PICTURES = 20, 6000
MOST_NEIGHBOURS = 2000  # pictures a side, for realism and coverage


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
    realism: float
    """The share of samples that lie near a real picture. Wrong samples lower it, and missing kinds do not."""
    real_realism: float
    """That of each real picture among the others."""
    coverage: float
    """The share of real pictures that have a sample near them: about 0.97 for a perfect generator."""
    noise: dict[str, float]
    """The standard error of each figure above, by name. That of a `Spread` is its median's."""

    def __str__(self) -> str:
        def shown(name: str) -> str:
            value, noise = getattr(self, name), self.noise[name]
            return (
                f"{value}, median ± {noise:.1f}"
                if isinstance(value, Spread)
                else f"{value:.3f} ± {noise:.3f}"
            )

        return (
            f"samples          {self.count}\n"
            f"critic accuracy  {shown('critic_accuracy')}  (held out; 0.5 cannot be told from real)\n"
            f"realism          {shown('realism')}  (real pictures: {shown('real_realism')})\n"
            f"coverage         {shown('coverage')}  (a perfect generator: about 0.97)\n"
            f"distinct         {shown('distinct')}  (real pictures: {shown('real_distinct')})\n"
            f"novel            {shown('novel')}\n"
            f"symbols          {shown('length')}  (percentiles 5, 25, 50, 75 and 95)\n"
            f"ink width        {shown('width')}  (real pictures: {shown('real_width')})"
        )


def evaluate(generator: TreeGenerator, renderer: Renderer, real: Images, *, seed: int = 0) -> Evaluation:
    """Compare fresh samples with the `real` pictures, which are best ones that training has not seen."""
    renderer = renderer.for_grammar(generator.grammar)
    images = as_image_set(real, renderer, generator.grammar).comparable()
    if len(images) < FEWEST_PICTURES:
        raise DataError(f"an evaluation needs {FEWEST_PICTURES} real pictures, and got {len(images)}")
    with seeded(seed, "evaluation", device=device_of(generator.policy)):
        chosen = images[torch.randperm(len(images))[:MOST_PICTURES]]
        words = generator.words(count := len(chosen))
        drawn = renderer.render(words)
        accuracy = held_out_accuracy(drawn, chosen, device_of(generator.policy))
    known = {key for rows in torch.arange(len(images)).split(1000) for key in fingerprints(images[rows])}
    near = neighbourhoods(*(features(side[:MOST_NEIGHBOURS]) for side in (chosen, drawn)))
    shares = {  # each with the number of cases behind it
        "critic_accuracy": (accuracy, 2 * (count - count * 7 // 10)),
        "distinct": (distinct_share(drawn), count),
        "real_distinct": (distinct_share(chosen), count),
        "novel": (fmean(key not in known for key in fingerprints(drawn)), count),
        **{name: (float(hits.double().mean()), len(hits)) for name, hits in near._asdict().items()},
    }
    sizes = {
        "length": (generator.grammar.trim(words) != PAD).sum(1),
        "width": ink_span(drawn)[1],
        "real_width": ink_span(chosen)[1],
    }
    figures: dict[str, Any] = {name: share for name, (share, _) in shares.items()}
    figures |= {name: _spread(values) for name, values in sizes.items()}
    noise = {name: share_error(*cases) for name, cases in shares.items()}
    noise |= {name: _median_error(values) for name, values in sizes.items()}
    return Evaluation(count, **figures, noise=noise)


def _median_error(values: Tensor) -> float:
    """Half the range in which the true median lies two times in three, by the order statistics."""
    low, high = values.double().quantile(0.5 + torch.tensor([-0.5, 0.5]).double() / len(values) ** 0.5)
    return float(high - low) / 2


def _spread(values: Tensor) -> Spread:
    return Spread(
        *values.double().quantile(torch.tensor([0.05, 0.25, 0.5, 0.75, 0.95]).double()).long().tolist()
    )
