"""Finding the best part for a place in a tree at the price of two pictures, where pictures have layers.

If each pixel of a picture depends on the same pixel of a part's own, then drawing the tree once with a full
part and once with an empty one gives that dependence: Shannon's expansion. One matrix product then rates all
parts. Elsewhere the ratings are poor, and search learns to ask for few.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.grammar import Word, padded, unpadded
from seqgan_trees.readers.base import ReadingTask
from seqgan_trees.readers.edits import Place, TreeEdits
from seqgan_trees.readers.forms import Forms
from seqgan_trees.readers.pixels import pixel_features
from seqgan_trees.runtime.jit import Array, kernel
from seqgan_trees.runtime.randomness import generator

MOST_PARTS, FEWEST_PARTS, LARGEST_PART = 4096, 16, 12
MOST_FEATURES = 2**22  # of all parts together
EXTREMES, GROWING_ROUNDS, GROWN = 4, 4, 64  # probes of each kind, and how they are found
RUNNERS_UP = 8


class Gap(NamedTuple):
    """A word with one subtree missing."""

    before: Word
    place: Place
    after: Word

    def filled(self, subtree: Word) -> Word:
        return self.before + subtree + self.after


class Parts:
    """All that it keeps follows from the grammar and the renderer. It takes its chances from the `edits`."""

    def __init__(self, task: ReadingTask, edits: TreeEdits) -> None:
        self._task, self._edits, self._forms = task, edits, Forms(edits)
        self._combiners, self._heads = self._forms.combiners, self._forms.heads
        self._probes: dict[Place, tuple[list[Word], Tensor, Tensor]] = {}
        self._own = TreeEdits(task.grammar)

    def __bool__(self) -> bool:
        return len(self._words) >= FEWEST_PARTS

    def gap(self, word: Word) -> Gap | None:
        """Take a part out, or make room for one under a new combiner, or move one with its combiner."""
        edits, chance, spans = self._edits, self._edits.chance, self._forms.spans(word)
        if spans and chance.random() < 0.3:
            at, stop = chance.choice(spans)
            return Gap(word[:at], edits.places(word)[at], word[stop:])
        if len(spans) > 1 and (chance.random() < 0.6 or len(word) + self._smallest >= self._task.max_length):
            word = self._forms.without(word, *chance.choice(spans))
        seats = [
            (at, place)
            for at, place in enumerate(edits.places(word))
            if not place.isdisjoint(self._combiners)
        ]
        if not seats:
            return None
        at, place = seats[0] if chance.random() < 0.3 else chance.choice(seats)
        combiner = chance.choice(sorted(place & self._combiners))
        first, second = edits.takes[combiner]
        if word[at] in first and (word[at] not in second or chance.random() < 0.75):
            stop = edits.stop(word, at)
            return Gap([*word[:at], combiner, *word[at:stop]], second, word[stop:])
        return Gap([*word[:at], combiner], first, word[at:]) if word[at] in second else None

    def fillings(
        self, gaps: Sequence[Gap], targets: Array, draw: Callable[[list[Word]], Array]
    ) -> list[list[Word]]:
        """Fill each gap with the best part for its (channels, height, width) target, and with a runner-up."""
        chance, probes, own, barred = self._edits.chance, [], [], []
        for gap in gaps:
            words, images, bars = self._probes_for(gap.place)
            for at in (chance.randrange(EXTREMES), EXTREMES + chance.randrange(EXTREMES)):
                probes.append(gap.filled(words[at]))
                own.append(images[at])
            barred.append(bars)
        columns, places = self._columns
        weights = _expansions(draw(probes), torch.stack(own).numpy(), targets, self._pool)
        weights = _summed(weights, places, len(columns))
        errors = torch.addmm(torch.stack(barred), torch.from_numpy(weights), columns)
        best = errors.topk(RUNNERS_UP, largest=False).indices.tolist()
        return [
            [gap.filled(self._words[at]) for at in (first, chance.choice(others))]
            for gap, (first, *others) in zip(gaps, best, strict=True)
        ]

    @cached_property
    def _frames(self) -> dict[int, Gap]:
        """For each symbol that can head a part or is a combiner, a least tree to show it in."""
        edits, frames = self._edits, dict[int, Gap]()
        for word in sorted(unpadded(self._task.grammar.random_words(256, generator(0))), key=len):
            for at, place in enumerate(edits.places(word)):
                for head in (place & (self._heads | self._combiners)) - frames.keys():
                    frames[head] = Gap(word[:at], place, word[edits.stop(word, at) :])
        return frames

    @cached_property
    def _words(self) -> list[Word]:
        chance, heads = self._own.chance, sorted(self._heads & self._frames.keys())
        choices = {place: sorted(place - self._combiners) for places in self._edits.takes for place in places}
        found: dict[tuple[int, ...], None] = {}
        chance.seed(0)
        for _ in range(8 * MOST_PARTS if heads else 0):
            part, waiting = list[int](), [heads]
            while waiting and waiting[-1] and len(part) < LARGEST_PART:
                part.append(symbol := chance.choice(waiting.pop()))
                waiting += [choices[place] for place in self._edits.takes[symbol][::-1]]
            if not waiting and len(found) < MOST_PARTS:
                found[tuple(part)] = None
        return [list(part) for part in found]

    @cached_property
    def _smallest(self) -> int:
        return min(map(len, self._words))

    @cached_property
    def _pool(self) -> int:
        return math.ceil(math.sqrt(math.prod(self._task.renderer.shape) * len(self._words) / MOST_FEATURES))

    @cached_property
    def _features(self) -> Tensor:
        """(parts, features): each one's pixels, and then their squares."""
        pictures = (self._alone(self._words[at : at + 256]).float() for at in range(0, len(self._words), 256))
        return torch.cat(
            [pixel_features(torch.cat([t, t.square().sum(1, True) / 255], 1), self._pool) for t in pictures]
        )

    @cached_property
    def _columns(self) -> tuple[Tensor, Array]:
        """The (different features, parts), and each feature's row. A pixel of 0 or 1 is its own square."""
        columns, places = self._features.T.unique(dim=0, return_inverse=True)
        return columns, places.numpy()

    def _alone(self, subtrees: list[Word]) -> Tensor:
        return self._task.renderer.render(padded([self._frames[word[0]].filled(word) for word in subtrees]))

    def _probes_for(self, place: Place) -> tuple[list[Word], Tensor, Tensor]:
        """Return full and empty subtrees, their pictures, and (parts,): infinity where one does not fit."""
        if place not in self._probes:
            chance, takes = self._own.chance, self._edits.takes
            chance.seed(0)
            bars = torch.tensor([0 if part[0] in place else torch.inf for part in self._words]).float()
            order = (self._features.sum(1) + bars).argsort()[: max(1, int((bars == 0).sum()))].tolist()
            parts, combiners, words = [self._words[at] for at in order], sorted(place & self._combiners), []
            for sign in (-1, 1):
                best = (parts[::sign] * EXTREMES)[:EXTREMES]
                for _ in range(GROWING_ROUNDS * bool(combiners)):
                    trials = [
                        (
                            chance.choice(combiners),
                            chance.choice(best),
                            chance.choice(parts[len(parts) * 3 // 4 :]),
                        )
                        for _ in range(GROWN)
                    ]
                    best += [
                        [s, *a, *b]
                        for s, a, b in trials
                        if a[0] in takes[s][0] and b[0] in takes[s][1] and s in self._frames
                    ]
                    areas = sign * (self._alone(best) > 0).sum((1, 2, 3))
                    best = [best[at] for at in areas.argsort(stable=True)[:EXTREMES].tolist()]
                words += best
            self._probes[place] = words, self._alone(words), bars
        return self._probes[place]


@kernel
def _expansions(drawn: Array, own: Array, targets: Array, pool: int) -> Array:
    """Return (gaps, features) weights, under which a part's features give its squared error, less a constant.

    `drawn` has each gap's tree with its full probe and with its empty one, and `own` those probes alone.
    """
    gaps, channels, height, width = targets.shape
    weights = np.zeros((gaps, channels + 1, -(-height // pool), -(-width // pool)), np.float32)
    rises, runs = np.zeros(width, np.float32), np.zeros(width, np.float32)
    cells = np.arange(width) // pool
    for gap in range(gaps):
        for y in range(height):
            rises[:], runs[:] = 0, 1
            for channel in range(channels):
                on, off, full, empty = (
                    drawn[2 * gap, channel, y],
                    drawn[2 * gap + 1, channel, y],
                    own[2 * gap, channel, y],
                    own[2 * gap + 1, channel, y],
                )
                for x in range(width):
                    run = np.float32(full[x]) - np.float32(empty[x])
                    rises[x] += run * (np.float32(on[x]) - np.float32(off[x]))
                    runs[x] += run * run
            for x in range(width):
                rises[x] /= runs[x]
            for channel in range(channels):
                off, empty, target = (
                    drawn[2 * gap + 1, channel, y],
                    own[2 * gap + 1, channel, y],
                    targets[gap, channel, y],
                )
                line = weights[gap, channel, y // pool]
                for x in range(width):
                    base = np.float32(off[x]) - rises[x] * np.float32(empty[x]) - np.float32(target[x])
                    line[cells[x]] += np.float32(2 / 255) * rises[x] * base
            line = weights[gap, channels, y // pool]
            for x in range(width):
                line[cells[x]] += rises[x] * rises[x]
    return weights.reshape(gaps, -1)


@kernel
def _summed(weights: Array, places: Array, count: int) -> Array:
    """Add up the columns of (gaps, features) that have the same one of `count` places."""
    sums = np.zeros((len(weights), count), np.float32)
    for gap in range(len(weights)):
        for feature in range(len(places)):
            sums[gap, places[feature]] += weights[gap, feature]
    return sums
