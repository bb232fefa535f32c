"""Random edits of words that keep to the grammar's sorts: mutations for search, variations to practise on."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.grammar import Grammar, Word
from seqgan_trees.runtime.jit import Array

TRIES = 8
LARGEST_PART = 5  # symbols in a subtree that a variation moves from one tree to another
LARGEST_STOCK = 15  # and in one that it puts an operator above
MOST_GRAFTS, GRAFT_TRIES = 3, 200
Place = frozenset[int]
"""The symbols that may stand at a position."""


class TreeEdits:
    def __init__(self, grammar: Grammar) -> None:
        self.chance, self._arities, self._roots = (
            random.Random(0),
            grammar.arities.tolist(),
            grammar.candidates(None),
        )
        self._implied = grammar.transcription.implied
        self._fitting: dict[tuple[object, ...], Array] = {}
        self.takes = [
            tuple(grammar.candidates(symbol, index) for index in range(symbol.arity))
            for symbol in grammar.alphabet
        ]
        self._alike: dict[tuple[Place, int], list[int]] = defaultdict(list)
        self._order = [(value is None, value or 0, symbol) for symbol, value in enumerate(grammar.values)]
        for place in {self._roots}.union(*self.takes):
            for symbol in sorted(place, key=self._order.__getitem__):
                self._alike[place, self._arities[symbol]].append(symbol)
        regroupings = [self._cross, self._prune, self._lift, self._factor]
        self._mutations = [self._swap] * 8 + [self._graft, self._wrap, self._recast] * 2 + regroupings
        self._regroupings = [self._swap, self._graft, *regroupings * 2]

    def reseed(self) -> random.Random:
        """Return its own generator, seeded from torch's."""
        self.chance.seed(int(torch.randint(2**62, ())))
        return self.chance

    def varied(self, models: list[tuple[Word, float]], others: list[Word], weights: Tensor) -> list[Word]:
        """Redraw the given share of each word's symbols by their `weights`, and graft on parts of others."""
        chance, odds = self.reseed(), weights.numpy().astype(float)
        # A symbol with no text fits nearly anywhere, and at its own weight would replace all others in time.
        odds[self._implied] = odds[self._implied].clip(max=0.03 * odds[np.array(self._arities) > 0].sum())
        words = chain(others, (word for word, _ in models))
        parts = [word[at:stop] for word in words for at, stop in self._subtrees(word, LARGEST_PART)]
        varied = []
        for model, swaps in models:
            word = list(model)
            for at, arity in enumerate(self._arities[symbol] for symbol in model):
                if chance.random() < (swaps / 4 if arity else swaps):
                    heads = tuple(operand[0] for operand in self.operands(word, at))
                    word[at] = self._pick(odds, self.places(word[: at + 1])[at], heads, arity)[0]
            for _ in range(chance.randint(0, MOST_GRAFTS)):
                at, stop = chance.choice(self._subtrees(word, LARGEST_STOCK))
                for root in self._pick(odds, self.places(word[: at + 1])[at], (word[at],)):
                    offers = [word[at:stop], *(self._offer(takes, parts) for takes in self.takes[root][1:])]
                    word[at:stop] = [root, *chain(*offers)] if all(offers) else word[at:stop]
            varied.append(word)
        return varied

    def mutated(self, word: Word, donors: Sequence[Word], *, regroups: bool = False) -> Word:
        """Change `word` once or a few times, with parts of the `donors` where it needs new ones.

        One that `regroups` mostly makes the changes that can leave its picture as it is.
        """
        chance, changes = self.chance, self._regroupings if regroups else self._mutations
        while True:
            at = int(chance.random() * len(word))
            places, change = self.places(word[: at + 1]), changes[int(chance.random() * len(changes))]
            if subtree := change(word, at, places[at], donors):
                word = word[:at] + subtree + word[self.stop(word, at) :]
            if chance.random() < 0.6:
                return word

    def jittered(self, word: Word, share: float) -> Word:
        """Swap about this share of the leaves for others, mostly near ones."""
        return [
            self._swap(word, at, place, ())[0]
            if not self._arities[word[at]] and self.chance.random() < share
            else word[at]
            for at, place in enumerate(self.places(word))
        ]

    # Each change returns a new subtree for the one `at` a position, or [] if it finds none for the `place`.

    def _swap(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Take another symbol, often a near one: by its value, or else in the alphabet's order."""
        alike, chance = self._alike[place, self._arities[word[at]]], self.chance
        step = chance.choice((-1, 1)) * int((1 + len(alike) / 8) ** chance.random() ** 2)
        beside = bisect_left(alike, self._order[word[at]], key=self._order.__getitem__) + step
        symbol = alike[beside % len(alike)] if chance.random() < 0.6 else chance.choice(alike)
        return self._built(symbol, self.operands(word, at), donors)

    def _recast(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Take a symbol with one operand more or fewer, as where a rule has an optional part."""
        chance, own = self.chance, self.operands(word, at)
        step = chance.choice((-1, 1, 1))
        if not (symbols := self._alike[place, len(own) + step]):
            return []
        takes = self.takes[symbol := chance.choice(symbols)]
        seats = chance.sample(range(count := len(own) + (step > 0)), count)
        options = [
            [*own[:seat], [], *own[seat:]] if step > 0 else own[:seat] + own[seat + 1 :] for seat in seats
        ]
        offers = max(
            options, key=lambda parts: sum(not p or p[0] in t for p, t in zip(parts, takes, strict=True))
        )
        return self._built(symbol, offers, donors)

    def _graft(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        return self._part(place, donors)

    def _cross(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Put the operands in another order."""
        operands = self.operands(word, at)
        self.chance.shuffle(operands)
        return self._built(word[at], operands, [word])

    def _wrap(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Put an operator above the subtree. Its other operands are often copies from the same word."""
        chance, stop = self.chance, self.stop(word, at)
        for _ in range(TRIES):
            if operators := self._alike[place, chance.randint(1, 3)]:
                symbol = chance.choice(operators)
                if seats := [index for index, takes in enumerate(self.takes[symbol]) if word[at] in takes]:
                    sources = [word] if chance.random() < 0.3 else donors
                    offers: list[Word] = [[]] * self._arities[symbol]
                    offers[chance.choice(seats)] = word[at:stop]
                    return self._built(symbol, offers, sources)
        return []

    def _prune(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Put a part of the subtree in its place."""
        stop = self.stop(word, at)
        starts = [start for start in range(at + 1, stop) if word[start] in place]
        if not starts:
            return []
        start = self.chance.choice(starts[: self.chance.choice((2, len(starts)))])
        return word[start : self.stop(word, start)]

    def _lift(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Let an operator change places with one below it: f(g(a, b), c) becomes g(a, f(b, c))."""
        outer = self.operands(word, at)
        if not (seats := [index for index, part in enumerate(outer) if part[1:] and part[0] in place]):
            return []
        seat = self.chance.choice(seats)
        lifted, inner = outer[seat][0], self.operands(outer[seat], 0)
        lower = self.chance.randrange(len(inner))
        outer[seat] = inner[lower]
        inner[lower] = self._built(word[at], outer, donors)
        return self._built(lifted, inner, donors)

    def _factor(self, word: Word, at: int, place: Place, donors: Sequence[Word]) -> Word:
        """Pull out what all operands start with: f(g(a, b), g(a, c)) becomes g(a, f(b, c))."""
        outer = self.operands(word, at)
        if len(outer) < 2 or {part[0] for part in outer} != {outer[0][0]} & place:
            return []
        inner = [
            column[0] if len({*map(tuple, column)}) == 1 else self._built(word[at], column, donors)
            for column in zip(*(self.operands(part, 0) for part in outer), strict=True)
        ]
        return self._built(outer[0][0], inner, donors)

    def _built(self, symbol: int, offers: Sequence[Word], donors: Sequence[Word]) -> Word:
        """Return `symbol` over the operands on offer, with donors' parts for those that do not fit."""
        built = [symbol]
        for takes, offer in zip(self.takes[symbol], offers, strict=True):
            if not (operand := offer if offer and offer[0] in takes else self._part(takes, donors)):
                return []
            built += operand
        return built

    def _part(self, place: Place, donors: Sequence[Word]) -> Word:
        for _ in range(TRIES):
            donor = self.chance.choice(donors)
            if starts := [start for start, symbol in enumerate(donor) if symbol in place]:
                start = self.chance.choice(starts)
                return donor[start : self.stop(donor, start)]
        return []

    def _offer(self, place: Place, parts: Sequence[Word]) -> Word:
        offers = (self.chance.choice(parts) for _ in range(GRAFT_TRIES))
        return next((part for part in offers if part[0] in place), [])

    def _pick(self, odds: Array, place: Place, heads: tuple[int, ...], arity: int | None = None) -> Word:
        """Return a symbol for the place, if there is one whose first operands can have these heads."""
        if (key := (place, heads, arity)) not in self._fitting:
            symbols = sorted(place) if arity is None else self._alike[place, arity]
            fits = (
                s for s in symbols if sum(map(frozenset.__contains__, self.takes[s], heads)) == len(heads)
            )
            self._fitting[key] = np.fromiter(fits, np.int32)
        if not len(sums := odds[self._fitting[key]].cumsum()):
            return []
        return [int(self._fitting[key][sums.searchsorted(self.chance.random() * sums[-1], "right")])]

    def _subtrees(self, word: Word, largest: int) -> list[tuple[int, int]]:
        """Return the start and the stop of each subtree of at most `largest` symbols."""
        return [(at, stop) for at in range(len(word)) if (stop := self.stop(word, at)) - at <= largest]

    def places(self, word: Word) -> list[Place]:
        """Return the symbols that each position takes."""
        places, waiting = [], [self._roots]
        for symbol in word:
            places.append(waiting.pop())
            waiting += self.takes[symbol][::-1]
        return places

    def operands(self, word: Word, at: int) -> list[Word]:
        operands, start = [], at + 1
        for _ in range(self._arities[word[at]]):
            operands.append(word[start : (start := self.stop(word, start))])
        return operands

    def stop(self, word: Word, at: int) -> int:
        """Return the position after the subtree that starts `at`."""
        missing = 1
        while missing:
            missing, at = missing + self._arities[word[at]] - 1, at + 1
        return at
