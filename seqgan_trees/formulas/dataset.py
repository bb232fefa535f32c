"""Generated formulas as people's crops show them, as training data for a recogniser."""

from random import Random
from typing import override

import torch

from seqgan_trees.formulas.recognition.degradation import degraded
from seqgan_trees.formulas.recognition.printing import Press
from seqgan_trees.grammar import Tree
from seqgan_trees.runs.dataset import Example, SampleDataset

PRINTED_TOGETHER = 64  # formulas in one font and at one scale
DISPLAYED = 0.75  # the share in display style


class PrintedDataset(SampleDataset):
    """Has the variation that the package's reader trains on, and so needs pdflatex, Ghostscript and Poppler.

    Fonts, sizes, rasterisers, blur and compression vary. Each picture is cropped to its ink, and a formula
    that is too large for a page gives way to another.
    """

    @override
    def draw(self, trees: list[Tree], chance: Random) -> list[Example]:
        examples = []
        for first in range(0, len(trees), PRINTED_TOGETHER):
            press, own = Press.random(chance), trees[first : first + PRINTED_TOGETHER]
            formulas = [(self.generator.grammar.to_text(tree), chance.random() < DISPLAYED) for tree in own]
            for at, ink in press.print(formulas, chance).items():
                examples.append((torch.tensor(degraded(ink, press.dpi, chance)[0])[None], own[at]))
        chance.shuffle(examples)
        return examples
