"""The evidence on a run: how much was read, and how well a fresh critic tells its samples from real ones."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.data.images import spread
from seqgan_trees.renderers.ink import ink_extent
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, patterns
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.phases import Phases

LITTLE_READ = 0.1
UNLIKE, HOPELESS = 0.9, 0.97  # accuracies of the critic
FEWEST_EXAMPLES, RIDGE = 20, 0.1


class Verdict(NamedTuple):
    text: str
    failure: str | None = None
    """Why the run has learned nothing, if it has not."""
    is_alarming: bool = False


def verdict(phases: Phases, history: Sequence[Metrics]) -> Verdict:
    """The critic alone fails no run that had trees to learn from: it can tell any hand from a renderer."""
    adversarial, real = phases.adversarial, phases.adversarial.game.real
    read = next((row["read_roughly"] for row in reversed(history) if "read_roughly" in row), None)
    evidence = [] if read is None else [f"{read:.0%} of the pictures were read"]
    is_trained = any("policy_loss" in row or "reward" in row for row in history)
    if not is_trained and not adversarial.best.start:
        return _failed([*evidence, "the policy has not been trained yet"])
    if (accuracy := _accuracy(phases)) is not None:
        evidence.append(
            f"a fresh critic tells samples from real ones {accuracy:.0%} of the time, where 50% is chance"
        )
    is_unlike = accuracy is None or accuracy >= UNLIKE
    # Where the critic's real side is the readings drawn again, it knows nothing of the unread pictures.
    if read is not None and read < LITTLE_READ and (is_unlike or real.is_redrawn):
        return _failed(evidence)
    if not real.words and read is None and accuracy is not None and accuracy >= HOPELESS:
        return _failed([*evidence, *_collapse(history, real.side.variety)])
    if collapse := _collapse(history, real.side.variety):
        return Verdict("; ".join(collapse + evidence), is_alarming=True)
    if accuracy is None:
        return Verdict("; ".join(["there are too few examples to judge the samples by", *evidence]))
    looks = "do not look like" if is_unlike else "resemble"
    return Verdict(f"the samples {looks} the real ones: {'; '.join(evidence)}")


def separability(ours: Tensor, theirs: Tensor) -> float:
    """Return the accuracy of a linear critic on two equally large batches of pictures or of words.

    It is ridge regression on their small patterns, fitted to each half and measured on the other.
    """
    features = torch.cat([_features(ours), _features(theirs)]).double()
    features -= features.mean(0)
    labels, right = (torch.arange(len(features)) < len(ours)).double() * 2 - 1, 0
    is_even = torch.arange(len(ours)).repeat(2) % 2 == 0
    for seen in (is_even, ~is_even):
        known = features[seen]
        gram = known @ known.T
        ridge = (RIDGE * gram.diagonal().mean() + 1e-9) * torch.eye(len(known))
        guesses = features[~seen] @ (known.T @ torch.linalg.solve(gram + ridge, labels[seen]))
        right += int(((guesses > 0) == (labels[~seen] > 0)).sum())
    return right / len(labels)


def _features(examples: Tensor) -> Tensor:
    counts = patterns(examples)
    return (torch.cat([counts, ink_extent(examples)], 1) if examples.ndim == 4 else counts).sqrt()


def _accuracy(phases: Phases) -> float | None:
    game = phases.adversarial.game
    side = game.real.side
    if len(side.sample) < FEWEST_EXAMPLES or not len(side.training_rows):
        return None
    theirs = side.sample[spread(len(side.sample), MEASURED_SAMPLES)]
    words = phases.adversarial.best.generator.words(len(theirs))
    return separability(game.renderer.render(words) if game.renderer else words, theirs)


def _collapse(history: Sequence[Metrics], real_variety: float) -> list[str]:
    if not history or not (last := history[-1]).get("collapsed"):
        return []
    kept = next((row["iteration"] for row in reversed(history) if row.get("kept", 1)), 0)
    return [
        f"training has collapsed: {last['distinct']:.0%} of the policy's samples differ, against "
        f"{real_variety:.0%} of the real ones",
        f"the run keeps the policy of iteration {kept} of {last['iteration']}",
    ]


def _failed(evidence: list[str]) -> Verdict:
    text = f"the run has learned nothing: {'; '.join(evidence)}"
    return Verdict(text, text, True)
