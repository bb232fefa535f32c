"""Teaching the reader how likely its readings are to be right, on formulas that it has not trained on."""

from collections.abc import Sequence
from functools import partial
from random import Random

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from seqgan_trees.data import Originals
from seqgan_trees.formulas.recognition.batches import Example
from seqgan_trees.formulas.recognition.candidates import SIZING, plain_text
from seqgan_trees.formulas.recognition.degradation import degraded
from seqgan_trees.formulas.recognition.reader import FormulaReader
from seqgan_trees.formulas.recognition.redrawing import drawn
from seqgan_trees.grammar import Grammar, Word
from seqgan_trees.renderers.ink import components

BEAMS, STEPS = 4, 1500


def evidence(
    reader: FormulaReader, grammar: Grammar, examples: Sequence[Example], chance: Random
) -> tuple[Tensor, Tensor]:
    """Read the examples. Return their candidates' (count, features) evidence, and whether each is right."""
    inks = [degraded(one.ink, one.dpi, chance)[0] if chance.random() < 0.5 else one.ink for one in examples]
    pictures = Originals([partial(Image.fromarray, 255 - ink) for ink in inks])
    rows, labels = [], []
    for row, options in reader.eval().candidates(pictures, grammar, BEAMS):
        truth = examples[row]
        for option in options:
            rows.append(option.evidence)
            labels.append(truth.is_legible and are_alike(grammar, option.word, truth.word))
    return torch.tensor(rows), torch.tensor(labels)


def are_alike(grammar: Grammar, first: Word, second: Word) -> bool:
    """Whether two words say the same, spaces aside. Brackets of one size are alike, however sized."""
    texts = [plain_text(grammar, word) for word in (first, second)]
    if texts[0] == texts[1] or SIZING.sub("", texts[0]) != SIZING.sub("", texts[1]):
        return texts[0] == texts[1]
    boxes = (components(ink > 64)[1] for ink in drawn(grammar, [first, second], [True] * 2))
    ours, theirs = (sorted(own[:, 1] - own[:, 0], reverse=True) for own in boxes)
    return all(abs(one - other) <= 2 for one, other in zip(ours, theirs, strict=False) if one > 30)


def calibrate(calibration: nn.Module, features: Tensor, is_right: Tensor) -> None:
    """Fit by maximum likelihood, which makes the outputs probabilities."""
    optimiser = torch.optim.AdamW(calibration.parameters(), 0.01, weight_decay=0.3)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / STEPS)
        rows = torch.randint(len(features), (1024,))
        optimiser.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(
            calibration(features[rows])[:, 0], is_right[rows].float()
        )
        torch.autograd.backward(loss)
        optimiser.step()
