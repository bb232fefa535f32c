"""Beam search for transcripts, among those that the grammar allows."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from seqgan_trees.grammar import Word
from seqgan_trees.grammar.transcription import Draft, Transcription

HOPELESS = 10.0  # nats behind the best transcript, where another is given up
SPARE = 8  # tokens to try beyond one for each beam, as the likeliest may have no place


class Beam(NamedTuple):
    score: float
    draft: Draft
    token: int
    parent: int
    """The row of the network's memory that it continues."""


Ended = list[tuple[float, Word]]  # log-probabilities and words


def search(
    decoder: nn.Module,
    view: Any,
    memory: Tensor,
    transcription: Transcription,
    beams: int,
    max_length: int,
    hopeless: float = HOPELESS,
) -> list[Ended]:
    """Return for each picture about `beams` likely transcripts' words, the likeliest first.

    `decoder(view, tokens, memory)` gives logits and new memory. The `view` is a named tuple of tensors, and
    each of these, like the first `memory`, has one row for each picture.
    """
    nothing = Beam(-math.inf, transcription.empty, transcription.end, 0)
    found: list[Ended] = [[] for _ in range(len(memory))]
    alive = {row: [Beam(0.0, transcription.empty, transcription.end, row)] for row in range(len(memory))}
    for _ in range(2 * max_length + 1):  # a symbol takes two tokens at most, on average
        width = max(map(len, alive.values()))
        rows = [beam for own in alive.values() for beam in own + [nothing] * (width - len(own))]
        scores, _, tokens, parents = zip(*rows, strict=True)
        logits, memory = decoder(
            view, torch.tensor(tokens, device=memory.device)[:, None], memory[list(parents)]
        )
        known = logits[:, 0].log_softmax(1)[:, : transcription.size]
        totals = (known.new_tensor(scores)[:, None] + known).view(len(alive), -1)
        best = totals.topk(min(beams + SPARE, totals.shape[1]))
        choices = best.indices.cpu() + totals.shape[1] * torch.arange(len(alive))[:, None]
        for picture, values, indices in zip(alive, best.values.tolist(), choices.tolist(), strict=True):
            if before := alive[picture]:
                options = zip(values, indices, strict=True)
                alive[picture] = _extended(options, rows, found[picture], transcription, beams, hopeless)
                if (
                    not alive[picture]
                    and not found[picture]
                    and (word := transcription.mended(before[0].draft))
                ):
                    found[picture].append((values[0] - HOPELESS, word))
        goes_on = [at for at, own in enumerate(alive.values()) if own]
        if not goes_on:
            break
        if len(goes_on) < 0.8 * len(alive):  # not at once, since it copies the view
            view = type(view)(*(part[goes_on] for part in view))
            alive = {picture: own for picture, own in alive.items() if own}
    return [[one for one in sorted(ended, reverse=True) if len(one[1]) <= max_length] for ended in found]


def _extended(
    options: Iterable[tuple[float, int]],
    rows: list[Beam],
    ended: Ended,
    transcription: Transcription,
    beams: int,
    hopeless: float,
) -> list[Beam]:
    """Take one picture's best options that have a place. Add those that end to `ended`; return the rest."""
    own: list[Beam] = []
    best = max((score for score, _ in ended), default=-math.inf)
    for score, choice in options:
        if len(own) + len(ended) >= beams or score <= best - hopeless:
            break
        parent, token = divmod(choice, transcription.size)
        if token == transcription.end:
            if word := transcription.mended(rows[parent].draft):
                ended.append((score, word))
                best = max(best, score)
        elif draft := transcription.step(rows[parent].draft, token):
            own.append(Beam(score, draft, token, parent))
            best = max(best, score)
    return own
