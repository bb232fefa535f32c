"""Labelled pictures in batches, and the recogniser's losses on them."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.formulas.recognition.degradation import degraded, jittered, scribble
from seqgan_trees.formulas.recognition.network import Recogniser
from seqgan_trees.formulas.recognition.scaling import READING_DPI, SURVEYED, middle, resized
from seqgan_trees.grammar import PAD, Grammar, Word, padded
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.jit import Array

BATCH_TOKENS = 2400
SCALE_SHARE = 0.25  # of the batches, which teach the scale network too


class Example(NamedTuple):
    ink: Array
    dpi: float
    word: Word
    """Empty for a picture that shows no tree of the grammar."""
    stranger: int | None = None
    """A symbol of the word that is drawn as a glyph which the grammar lacks."""
    display: bool = True

    @property
    def is_legible(self) -> bool:
        return bool(self.word) and self.stranger is None


class Batch(NamedTuple):
    inks: list[Array]
    """Those with a transcript first."""
    previous: Tensor
    """(labelled, steps) tokens, as are the wanted ones."""
    wanted: Tensor
    is_legible: Tensor
    is_display: Tensor
    rescaled: list[Array]
    log_scales: Tensor


def strays(examples: Sequence[Example], chance: Random) -> list[Example]:
    """Return a few pictures of no formula, to go with these: some turned or mirrored, and scribbles."""
    found = [Example(scribble(chance), READING_DPI, []) for _ in examples if chance.random() < 0.01]
    for ink, dpi, word, *_ in examples:
        if len(word) > 5 and chance.random() < 0.015:
            turned = chance.choice((ink[::-1, ::-1], ink[::-1], ink[:, ::-1], ink[:, : round(dpi)].T))
            found.append(Example(np.ascontiguousarray(turned), dpi, []))
    return found


def batches(
    grammar: Grammar, examples: Sequence[Example], chance: Random, tokens: int = BATCH_TOKENS
) -> list[Batch]:
    """Augment the examples, and group those of like length, in random order."""
    labelled = [(one, grammar.transcription.transcribe(one.word)) for one in examples if one.word]
    groups: list[list[tuple[Example, list[int]]]] = [[]]
    for one, transcript in sorted(labelled, key=lambda pair: len(pair[1]) * chance.uniform(1, 1.2)):
        if len(groups[-1]) * (len(transcript) + 8) > tokens and not len(groups[-1]) % 4:
            groups.append([])
        groups[-1].append((one, transcript))
    others = sorted((one for one in examples if not one.word), key=lambda one: one.ink.size / one.dpi**2)
    for at, one in enumerate(others):
        groups[at * len(groups) // len(others)].append((one, []))
    chance.shuffle(groups)
    return [_batch(grammar, group, chance) for group in groups]


def _batch(grammar: Grammar, group: list[tuple[Example, list[int]]], chance: Random) -> Batch:
    end, unknown = grammar.transcription.end, grammar.transcription.size
    examples, labelled = (
        [one for one, _ in group],
        [(one, transcript) for one, transcript in group if transcript],
    )
    worn = [degraded(one.ink, one.dpi, chance) for one in examples]
    previous = padded([[end, *transcript[:-1]] for _, transcript in labelled])
    wanted = padded([[unknown if token == one.stranger else token for token in own] for one, own in labelled])
    spare = (0, -previous.shape[1] % 8)  # oneDNN compiles its LSTM for each new length
    rescaled, log_scales = [], []
    for ink, dpi in chance.choices(worn[: len(labelled)], k=len(worn) // 2 * (chance.random() < SCALE_SHARE)):
        # The first look is at a picture's own pixels, and later ones are near the reading scale.
        factor = 1 if chance.random() < 0.4 else dpi / READING_DPI * math.exp(chance.gauss(0, 0.3))
        rescaled.append(middle(resized(ink, factor, factor), *SURVEYED))
        log_scales.append(math.log(dpi / factor / READING_DPI))
    return Batch(
        [jittered(ink, dpi, chance) for ink, dpi in worn],
        functional.pad(previous.clamp(min=0), spare),
        functional.pad(wanted, spare, value=PAD),
        torch.tensor([one.is_legible for one in examples]),
        torch.tensor([one.display for one, _ in labelled]),
        rescaled,
        torch.tensor(log_scales),
    )


def losses(network: Recogniser, batch: Batch, tokens: int = BATCH_TOKENS) -> dict[str, Tensor]:
    """Return the terms of the loss. The transcripts' is in nats for each of a usual batch's `tokens`."""
    device, count = device_of(network), len(batch.wanted)
    view = network.see(batch.inks)
    legible = type(view)(*(part[:count] for part in view))
    logits, _ = network(legible, batch.previous.to(device), network.start(count))
    wanted, binary = batch.wanted.flatten().to(device), functional.binary_cross_entropy_with_logits
    nats = functional.cross_entropy(logits.flatten(0, 1), wanted, ignore_index=PAD, reduction="sum")
    terms = {
        "transcript": nats / tokens,
        "legible": 0.1 * binary(view.legible, batch.is_legible.to(view.legible)),
        "display": 0.02 * binary(legible.display, batch.is_display.to(view.display)),
    }
    if batch.rescaled:
        terms["scale"] = 0.1 * (network.scale(batch.rescaled) - batch.log_scales.to(device)).abs().mean()
    return terms
