"""Reading with no network: breed trees, draw them, and keep for each picture the closest."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.grammar import Word, padded, unpadded
from seqgan_trees.readers.base import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.readers.distances import PIXEL_GRADES, SOLVED, pixel_distances, pixel_features
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.renderers.ink import fingerprints
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.randomness import seeded

BRED, INVENTED, SAMPLED, AT_ONCE = 1800, 200, 2048, 500  # trees
SYMBOL_COST = 0.005  # as a share of the distance, so that the simplest of like trees wins
EXACT = -1.0  # the distance of the same pixels, which no size penalty outweighs
PATIENCE = 3, 60  # rounds with no gain: once the pictures are solved, and before
MOST_FEATURES, MOST_IN_ALL, MOST_TRIED = 8192, 5_000_000, 2_000_000


class SearchReader(Reader):
    """Reads any picture with no network: `effort` rounds of evolutionary search from the policy's samples."""

    @override
    def read(self, pictures: Tensor, task: ReadingTask) -> list[Reading]:
        with seeded(0):
            search = Evolution(pictures, task)
            if task.sample:
                search.offer(unpadded(task.grammar.trim(task.sample(SAMPLED))))
            for _ in range(task.effort):
                if not search.is_done:
                    search.step(0)
        return [
            Reading(task.grammar.decode(word) if word else None, PIXEL_GRADES.confidence(distance))
            for word, distance in zip(search.words(1), search.distances, strict=True)
        ]

    @override
    def learn(self, pictures: Tensor, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        return Evolution(pictures, task)


class _Closest(NamedTuple):
    """Each picture's choice among some words, at the usual price for size and at the round's."""

    words: list[Word]
    choices: Tensor
    costs: Tensor
    distances: Tensor
    round_choices: Tensor
    round_costs: Tensor


class Evolution(ReaderTraining):
    """Holds the closest tree so far for each of the `real` pictures. Equal pictures count as one.

    Every tree that is drawn is compared with all pictures, in one matrix product, so each picture gains from
    the search for the others. No tree is tried twice. Parents are each picture's best tree so far, and its
    best of the last round at a random price for size, which finds another way where the first is stuck.
    """

    SAVED = ("_best", "_latest", "_costs", "_distances", "_tried", "_quiet", "_dreamer")

    def __init__(self, real: Tensor, task: ReadingTask) -> None:
        self.grammar, self.renderer, self.max_length = task.grammar, task.renderer, task.max_length
        self._kinds: dict[bytes, int] = {}
        self._kind = torch.tensor(
            [self._kinds.setdefault(key, len(self._kinds)) for key in fingerprints(real)]
        )
        count = len(self._kinds)
        self._pool = math.ceil(math.sqrt(real[0].numel() / max(256, min(MOST_FEATURES, MOST_IN_ALL / count))))
        rows = torch.zeros(count, dtype=torch.int64).scatter_(0, self._kind, torch.arange(len(real)))
        self._targets = torch.cat([pixel_features(real[part], self._pool) for part in rows.split(AT_ONCE)])
        self._best: list[Word] = [[] for _ in range(count)]
        self._latest: list[Word] = [[] for _ in range(count)]
        self._costs, self._distances = torch.full((2, count), torch.inf)
        self._tried = torch.empty(0, dtype=torch.int64)  # hashes, sorted
        self._quiet, self._edits = 0, TreeEdits(self.grammar)
        self._chance = self._edits.reseed()
        self._dreamer = Dreamer(self.grammar, min(self.max_length, self.grammar.smallest + 12))

    @override
    def step(self, progress: float) -> dict[str, float]:
        """Try some 2,000 new trees."""
        self._edits.reseed()
        smallest, known = self.grammar.smallest, [word for word in self._best if word]
        noise = torch.rand(ranks.quota(INVENTED if known else BRED))
        sizes = smallest - 1 + (self.max_length - smallest + 2) ** noise
        words = self._dreamer.invent(sizes.long())
        if known:
            donors = words + self._chance.choices(known, k=len(words))
            needs = self._kind.bincount().sqrt() * torch.where(self._distances == EXACT, 0.05, 1)
            for kind in torch.multinomial(needs, ranks.quota(BRED), replacement=True).tolist():
                parents = self._best if self._chance.random() < 0.6 else self._latest
                words.append(self._edits.mutated(parents[kind], donors))
        self.offer([*chain(*ranks.gathered(words))])
        distances = self.distances
        return PIXEL_GRADES.shares(distances) | {"search_distance": float(np.clip(distances, 0, 1).mean())}

    def offer(self, words: list[Word]) -> None:
        """Draw those of these words that are new, and keep each where it comes closest."""
        words = ranks.share(self._untried([word for word in words if len(word) <= self.max_length]))
        admitted = self.grammar.admits(padded(words), self.max_length).tolist()
        words = [word for word, is_admitted in zip(words, admitted, strict=True) if is_admitted]
        size_penalty = ranks.of_first(10 ** self._chance.uniform(-4, -1.5))
        own = [self._closest(words[at : at + AT_ONCE], size_penalty) for at in range(0, len(words), AT_ONCE)]
        self._quiet, lowest = self._quiet + 1, torch.full_like(self._costs, torch.inf)
        for found in chain(*ranks.gathered(own)):
            for kind in (found.costs < self._costs - 1e-6).nonzero()[:, 0].tolist():
                self._best[kind], self._quiet = found.words[found.choices[kind]], 0
                self._costs[kind], self._distances[kind] = found.costs[kind], found.distances[kind]
            for kind in (found.round_costs < lowest).nonzero()[:, 0].tolist():
                self._latest[kind] = found.words[found.round_choices[kind]]
            lowest = lowest.minimum(found.round_costs)

    @override
    def words(self, limit: float = PIXEL_GRADES.rough) -> list[Word]:
        """Return each picture's tree if it is within this distance, and else an empty word."""
        within = (self._distances <= limit).tolist()
        return [self._best[kind] if within[kind] else [] for kind in self._kind.tolist()]

    @override
    def exact_words(self) -> list[Word]:
        return self.words(EXACT)

    @property
    @override
    def is_done(self) -> bool:
        return self._quiet >= PATIENCE[PIXEL_GRADES.shares(self.distances)["read_exactly"] < SOLVED]

    @property
    def distances(self) -> list[float]:
        return [*self._distances[self._kind].tolist()]

    def _untried(self, words: list[Word]) -> list[Word]:
        by_hash = {hash(tuple(word)): word for word in words}
        keys, tried = np.sort(np.array([*by_hash], np.int64)), self._tried.numpy()
        places = tried.searchsorted(keys)
        is_new = places == tried.searchsorted(keys, "right")
        self._tried = torch.from_numpy(
            np.insert(tried, places[is_new], keys[is_new]) if len(tried) < MOST_TRIED else keys
        )
        return [by_hash[key] for key in keys[is_new].tolist()]

    def _closest(self, words: list[Word], size_penalty: float) -> _Closest:
        sizes = torch.tensor([len(word) for word in words])
        distances = self._compare(self.renderer.render(padded(words)))
        costs, choices = distances.addcmul(distances.abs(), (SYMBOL_COST * sizes).clamp(max=0.9)).min(1)
        chosen = distances.gather(1, choices[:, None])[:, 0]
        round_costs, round_choices = distances.add_(size_penalty * sizes).min(1)
        return _Closest(words, choices, costs, chosen, round_choices, round_costs)

    def _compare(self, images: Tensor) -> Tensor:
        """Return (pictures, images) distances, which are `EXACT` for the same pixels."""
        distances = pixel_distances(self._targets, pixel_features(images, self._pool))
        for column, key in enumerate(fingerprints(images)):
            if key in self._kinds:
                distances[self._kinds[key], column] = EXACT
        return distances
