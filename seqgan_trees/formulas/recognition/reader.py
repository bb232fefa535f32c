"""The reader for formulas as people have them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Self, override

import numpy as np
import torch
from torch import nn

from seqgan_trees.data import Originals
from seqgan_trees.errors import DataError, GrammarError
from seqgan_trees.formulas.framing.page import formula_ink
from seqgan_trees.formulas.recognition.candidates import FEATURES, Candidate, candidates
from seqgan_trees.formulas.recognition.network import Recogniser
from seqgan_trees.formulas.recognition.scaling import resolutions
from seqgan_trees.formulas.recognition.self_training import SelfTraining
from seqgan_trees.grammar import Grammar, Tree, Word
from seqgan_trees.readers import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.jit import Array, across_cores
from seqgan_trees.runtime.weights import matched, transferred

WIDEST, HIGHEST = 700, 100  # points
OPENED_TOGETHER, READ_TOGETHER = 512, 32
EFFORT_A_BEAM = 16


class FormulaReader(Reader):
    """Reads each picture by itself: it finds the formula and its scale, and proposes trees by beam search.

    Each tree is drawn again. A small network turns the evidence into the probability that the tree is right,
    and the likeliest one is the reading. `tokens` is the size of the grammar's transcription.
    """

    reads_originals, noise_floor = True, 0.01

    def __init__(self, tokens: int, width: int = 192, channels: int = 128) -> None:
        super().__init__()
        self.settings = {"tokens": tokens, "width": width, "channels": channels}
        self.network = Recogniser(**self.settings)
        self.calibration = nn.Sequential(nn.Linear(FEATURES, 32), nn.SiLU(), nn.Linear(32, 1))
        self.float()  # whatever torch's default is

    @override
    @torch.no_grad()
    def read(self, pictures: Originals, task: ReadingTask) -> list[Reading]:
        readings = [Reading(None, 0.0)] * len(pictures)
        for row, options in self.candidates(pictures, task.grammar, -(-task.effort // EFFORT_A_BEAM)):
            evidence = torch.tensor([option.evidence for option in options]).to(
                device_of(self), torch.float32
            )
            confidence, best = self.calibration(evidence)[:, 0].sigmoid().max(0)
            readings[row] = Reading(_as_parsed(task.grammar, options[int(best)].word), float(confidence))
        return readings

    @override
    def learn(self, pictures: Originals, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        return SelfTraining(self, pictures, task)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        inputs = matched(old.transcription.names, new.transcription.names)
        outputs = matched([*old.transcription.names, None], [*new.transcription.names, None])
        axes = {f"network.output.1.{name}": (0, outputs) for name in ("weight", "bias")}
        twin = self.from_settings(self.settings | {"tokens": len(inputs)})
        return transferred(self, twin, axes | {"network.embedding.weight": (0, inputs)})

    @torch.no_grad()
    def candidates(
        self, pictures: Originals, grammar: Grammar, beams: int
    ) -> Iterator[tuple[int, list[Candidate]]]:
        """Yield the row and the candidates of each picture that has any, in no order."""
        for first in range(0, len(pictures), OPENED_TOGETHER):
            found = self.formulas(pictures, list(range(first, min(len(pictures), first + OPENED_TOGETHER))))
            by_size = sorted(found, key=lambda row: np.count_nonzero(found[row][0]) / found[row][1] ** 2)
            for at in range(0, len(by_size), READ_TOGETHER):
                rows = by_size[at : at + READ_TOGETHER]
                inks, dpis = zip(*(found[row] for row in rows), strict=True)
                options = candidates(self.network, grammar, inks, dpis, beams)
                yield from ((row, own) for row, own in zip(rows, options, strict=True) if own)

    def formulas(self, pictures: Originals, rows: list[int]) -> dict[int, tuple[Array, float]]:
        """Return by row each formula's ink and dpi, unless the picture is blank or past the limits."""
        inks: dict[int, Array] = {}

        def isolate(places: Array) -> None:
            for at in places:
                picture = pictures[rows[at]]
                with suppress(DataError):
                    inks[rows[at]] = formula_ink(picture)

        across_cores(isolate, len(rows), least=8)
        rows = sorted(inks)
        dpis = resolutions([inks[row] for row in rows], self.network.scale)
        return {
            row: (inks[row], dpi)
            for row, dpi in zip(rows, dpis, strict=True)
            if len(inks[row]) <= HIGHEST * dpi / 72 and inks[row].shape[1] <= WIDEST * dpi / 72
        }


def _as_parsed(grammar: Grammar, word: Word) -> Tree:
    """Of the trees with one text, the network may write any, and the parser's has its meaning."""
    tree = grammar.decode(word)
    with suppress(GrammarError):
        return grammar.parse(grammar.to_text(tree))
    return tree
