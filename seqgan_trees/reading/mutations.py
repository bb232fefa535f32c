"""Small random changes to words, which keep to the grammar's sorts."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from seqgan_trees.grammar import Grammar
from seqgan_trees.reading.variations import Word

TRIES = 8


class Mutations:
    def __init__(self, grammar: Grammar, chance: random.Random) -> None:
        self._chance, self._arities, self._roots = chance, grammar.arities.tolist(), grammar.candidates(None)
        self._takes = [
            tuple(grammar.candidates(symbol, index) for index in range(symbol.arity))
            for symbol in grammar.alphabet
        ]
        self._alike: dict[tuple[frozenset[int], int], list[int]] = defaultdict(list)
        for place in {self._roots}.union(*self._takes):
            for symbol in sorted(place):
                self._alike[place, self._arities[symbol]].append(symbol)

    def of(self, word: Word, donors: Sequence[Word]) -> Word:
        """Change `word` once or a few times, with parts of the `donors` where it needs new ones."""
        chance = self._chance
        while True:
            places, at = self._places(word), chance.randrange(len(word))
            [change] = chance.choices(
                [self._swap, self._graft, self._cross, self._wrap, self._prune], [8, 2, 1, 2, 1]
            )
            word = word[:at] + (change(word, at, places[at], donors) or word[at:])
            if chance.random() < 0.6:
                return word

    # Each change returns the word from `at` on, or None where it finds nothing that fits the `place`.

    def _swap(self, word: Word, at: int, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        """Take another symbol, often the next one, as sizes and positions tend to be listed in order."""
        alike, chance = self._alike[place, self._arities[word[at]]], self._chance
        beside = bisect_left(alike, word[at]) + chance.choice((-1, 1))
        symbol = alike[beside % len(alike)] if chance.random() < 0.6 else chance.choice(alike)
        operands = self._operands(word, at)
        rest = word[at + 1 + sum(map(len, operands)) :]
        return self._built(symbol, dict(enumerate(operands)), donors, rest)

    def _graft(self, word: Word, at: int, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        part = self._part(place, donors)
        return part and part + word[self._stop(word, at) :]

    def _cross(self, word: Word, at: int, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        """Put the operands in another order."""
        operands = self._operands(word, at)
        self._chance.shuffle(operands)
        return self._built(word[at], dict(enumerate(operands)), [word], word[self._stop(word, at) :])

    def _wrap(self, word: Word, at: int, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        """Put an operator above the subtree. Its other operands are often copies from the same word."""
        chance, stop = self._chance, self._stop(word, at)
        for _ in range(TRIES):
            if operators := self._alike[place, chance.randint(1, 3)]:
                symbol = chance.choice(operators)
                if seats := [index for index, takes in enumerate(self._takes[symbol]) if word[at] in takes]:
                    sources = [word] if chance.random() < 0.3 else donors
                    return self._built(symbol, {chance.choice(seats): word[at:stop]}, sources, word[stop:])
        return None

    def _prune(self, word: Word, at: int, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        """Put a part of the subtree in its place."""
        stop = self._stop(word, at)
        starts = [start for start in range(at + 1, stop) if word[start] in place]
        if not starts:
            return None
        start = self._chance.choice(starts[: self._chance.choice((2, len(starts)))])
        return word[start : self._stop(word, start)] + word[stop:]

    def _built(self, symbol: int, offers: dict[int, Word], donors: Sequence[Word], rest: Word) -> Word | None:
        built = [symbol]
        for index, takes in enumerate(self._takes[symbol]):
            offer = offers.get(index)
            if not (operand := offer if offer and offer[0] in takes else self._part(takes, donors)):
                return None
            built += operand
        return built + rest

    def _part(self, place: frozenset[int], donors: Sequence[Word]) -> Word | None:
        for _ in range(TRIES):
            donor = self._chance.choice(donors)
            if starts := [start for start, symbol in enumerate(donor) if symbol in place]:
                start = self._chance.choice(starts)
                return donor[start : self._stop(donor, start)]
        return None

    def _places(self, word: Word) -> list[frozenset[int]]:
        """Return the symbols that each position takes."""
        places, waiting = [], [self._roots]
        for symbol in word:
            places.append(waiting.pop())
            waiting += self._takes[symbol][::-1]
        return places

    def _operands(self, word: Word, at: int) -> list[Word]:
        operands, start = [], at + 1
        for _ in range(self._arities[word[at]]):
            operands.append(word[start : (start := self._stop(word, start))])
        return operands

    def _stop(self, word: Word, at: int) -> int:
        """Return the position after the subtree that starts `at`."""
        missing = 1
        while missing:
            missing, at = missing + self._arities[word[at]] - 1, at + 1
        return at
