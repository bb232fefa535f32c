"""Reading with no network: breed trees, draw them, and keep for each picture the closest."""

import math
import random
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import Grammar, padded
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.mutations import Mutations
from seqgan_trees.readers.variations import Word
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import fingerprints
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Stateful

BRED, INVENTED, AT_ONCE = 1800, 200, 500  # trees
SYMBOL_COST = 0.005  # as a share of the distance, so that the simplest of like trees wins
EXACT, CLOSE, ROUGH = -1.0, 0.05, 0.3  # distances
SOLVED, PATIENCE = 0.995, (3, 60)  # the share of exact readings, and rounds with no gain: with it and without
MOST_FEATURES, MOST_IN_ALL, MOST_TRIED = 8192, 5_000_000, 2_000_000


class _Closest(NamedTuple):
    """Each picture's choice among some words, at the usual price for size and at the round's."""

    words: list[Word]
    choices: Tensor
    costs: Tensor
    distances: Tensor
    round_choices: Tensor
    round_costs: Tensor


class Evolution(Stateful):
    """Holds the closest tree so far for each of the `real` pictures. Equal pictures count as one.

    Every tree that is drawn is compared with all pictures, in one matrix product, so each picture gains from
    the search for the others. No tree is tried twice. Parents are each picture's best tree so far, and its
    best of the last round at a random price for size, which finds another way where the first is stuck.
    """

    SAVED = ("_best", "_latest", "_costs", "_distances", "_tried", "_quiet", "_dreamer")

    def __init__(self, grammar: Grammar, renderer: Renderer, real: Tensor, max_length: int) -> None:
        self.grammar, self.renderer, self.max_length = grammar, renderer, max_length
        self._kinds: dict[bytes, int] = {}
        self._kind = torch.tensor(
            [self._kinds.setdefault(key, len(self._kinds)) for key in fingerprints(real)]
        )
        count = len(self._kinds)
        self._pool = math.ceil(math.sqrt(real[0].numel() / max(256, min(MOST_FEATURES, MOST_IN_ALL / count))))
        rows = torch.zeros(count, dtype=torch.int64).scatter_(0, self._kind, torch.arange(len(real)))
        self._targets = torch.cat([self._features(real[part]) for part in rows.split(AT_ONCE)])
        self._ink = self._targets.square().sum(1)
        self._best: list[Word] = [[] for _ in range(count)]
        self._latest: list[Word] = [[] for _ in range(count)]
        self._costs, self._distances = torch.full((2, count), torch.inf)
        self._tried = torch.empty(0, dtype=torch.int64)  # hashes, sorted
        self._quiet, self._chance = 0, random.Random(0)
        self._mutations = Mutations(grammar, self._chance)
        self._dreamer = Dreamer(grammar, min(max_length, grammar.smallest + 12))

    def round(self) -> dict[str, float]:
        """Try some 2,000 new trees."""
        self._chance.seed(int(torch.randint(2**62, ())))
        smallest, known = self.grammar.smallest, [word for word in self._best if word]
        luck = torch.rand(ranks.quota(INVENTED if known else BRED))
        sizes = smallest - 1 + (self.max_length - smallest + 2) ** luck
        words = self._dreamer.invent(sizes.long())
        if known:
            donors = words + self._chance.choices(known, k=len(words))
            needs = self._kind.bincount().sqrt() * torch.where(self._distances == EXACT, 0.05, 1)
            for kind in torch.multinomial(needs, ranks.quota(BRED), replacement=True).tolist():
                parents = self._best if self._chance.random() < 0.6 else self._latest
                words.append(self._mutations.of(parents[kind], donors))
        self.offer([*chain(*ranks.gathered(words))])
        return self.shares()

    def offer(self, words: list[Word]) -> None:
        """Draw those of these words that are new, and keep each where it comes closest."""
        words = ranks.share(self._untried([word for word in words if len(word) <= self.max_length]))
        admitted = self.grammar.admits(padded(words), self.max_length).tolist()
        words = [word for word, is_admitted in zip(words, admitted, strict=True) if is_admitted]
        thrift = ranks.of_first(10 ** self._chance.uniform(-4, -1.5))
        own = [self._closest(words[at : at + AT_ONCE], thrift) for at in range(0, len(words), AT_ONCE)]
        self._quiet, lowest = self._quiet + 1, torch.full_like(self._costs, torch.inf)
        for found in chain(*ranks.gathered(own)):
            for kind in (found.costs < self._costs - 1e-6).nonzero()[:, 0].tolist():
                self._best[kind], self._quiet = found.words[found.choices[kind]], 0
                self._costs[kind], self._distances[kind] = found.costs[kind], found.distances[kind]
            for kind in (found.round_costs < lowest).nonzero()[:, 0].tolist():
                self._latest[kind] = found.words[found.round_choices[kind]]
            lowest = lowest.minimum(found.round_costs)

    def words(self, limit: float = ROUGH) -> list[Word]:
        """Return each picture's tree if it is within this distance, and else an empty word."""
        within = (self._distances <= limit).tolist()
        return [self._best[kind] if within[kind] else [] for kind in self._kind.tolist()]

    @property
    def is_done(self) -> bool:
        return self._quiet >= PATIENCE[self.shares()["read_exactly"] < SOLVED]

    def shares(self) -> dict[str, float]:
        distances = self._distances[self._kind].double()
        limits = {"read_exactly": EXACT, "read_closely": CLOSE, "read_roughly": ROUGH}
        shares = {name: float((distances <= limit).double().mean()) for name, limit in limits.items()}
        return shares | {"search_distance": float(distances.clamp(0, 1).mean())}

    def _untried(self, words: list[Word]) -> list[Word]:
        by_hash = {hash(tuple(word)): word for word in words}
        keys, tried = np.sort(np.array([*by_hash], np.int64)), self._tried.numpy()
        places = tried.searchsorted(keys)
        is_new = places == tried.searchsorted(keys, "right")
        self._tried = torch.from_numpy(
            np.insert(tried, places[is_new], keys[is_new]) if len(tried) < MOST_TRIED else keys
        )
        return [by_hash[key] for key in keys[is_new].tolist()]

    def _closest(self, words: list[Word], thrift: float) -> _Closest:
        sizes = torch.tensor([len(word) for word in words])
        distances = self._compare(self.renderer.render(padded(words)))
        costs, choices = distances.addcmul(distances.abs(), (SYMBOL_COST * sizes).clamp(max=0.9)).min(1)
        chosen = distances.gather(1, choices[:, None])[:, 0]
        round_costs, round_choices = distances.add_(thrift * sizes).min(1)
        return _Closest(words, choices, costs, chosen, round_choices, round_costs)

    def _compare(self, images: Tensor) -> Tensor:
        """Return (pictures, images): |a - b|² / (|a|² + |b|²) of their features, or `EXACT`."""
        features = self._features(images)
        total = self._ink[:, None] + (features.square().sum(1) + 1e-6)
        distances = (self._targets @ features.T).mul_(-2).div_(total).add_(1)
        distances.clamp_(min=1e-5)  # what is below is rounding
        for column, key in enumerate(fingerprints(images)):
            if key in self._kinds:
                distances[self._kinds[key], column] = EXACT
        return distances

    def _features(self, images: Tensor) -> Tensor:
        """Pixels, and a blurred copy that tells a near miss from a far one."""
        fine = images / 255
        if self._pool > 1:
            fine = functional.avg_pool2d(fine, self._pool, ceil_mode=True)
        step = max(2, min(fine.shape[2:]) // 8)
        coarse = functional.avg_pool2d(functional.avg_pool2d(fine, step, ceil_mode=True), 2, 1, 1)
        return torch.cat([fine.flatten(1), step * coarse.flatten(1)], 1)
