"""The forms that trees with one picture can take, and the one that readings settle on.

A *combiner* is an operator that can hold itself and one more operand, and a *part* is a subtree with none.
A word's *skeleton* is what is left of it without its parts.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from seqgan_trees.grammar import PAD, Word
from seqgan_trees.readers.edits import TreeEdits

TRIES = 4
Skeleton = tuple[int, ...]
"""Has `PAD` for each part."""


class Forms:
    """It takes its chances from the `edits`."""

    def __init__(self, edits: TreeEdits) -> None:
        self._edits, takes = edits, edits.takes
        self.combiners = {s for s, own in enumerate(takes) if len(own) == 2 and s in own[0] | own[1]}
        places = (place for combiner in self.combiners for place in takes[combiner])
        self.heads = frozenset().union(*places) - self.combiners

    def rank(self, word: Word) -> tuple[int, list[int], Word]:
        """Of the words with one picture the lowest wins: the smallest, then by shape, then by symbols."""
        return len(word), [-len(self._edits.takes[symbol]) for symbol in word], word

    def split(self, word: Word) -> tuple[Skeleton, list[Word]]:
        skeleton, spans = list(word), self.spans(word)
        for at, stop in reversed(spans):
            skeleton[at:stop] = [PAD]
        return tuple(skeleton), [word[at:stop] for at, stop in spans]

    def regrouped(self, word: Word, model: Word) -> Word:
        """Drop a part, or put the parts in any order: in the `model`'s skeleton, or in a chain."""
        chance, spans, (skeleton, others) = self._edits.chance, self.spans(word), self.split(model)
        if len(spans) < 2:
            return word
        if (luck := chance.random()) < 0.25:
            return self.without(word, *chance.choice(spans))
        parts, at = [word[at:stop] for at, stop in spans], spans[0][0]
        while at and word[at - 1] in self.combiners:
            at -= 1
        if is_chain := luck < 0.5 or len(others) > len(parts):
            links = sorted(self._edits.places(word)[at] & self.combiners) or [word[at]]
            before, after = word[:at], word[self._edits.stop(word, at) :]
        for _ in range(TRIES):
            chance.shuffle(parts)
            if is_chain:
                regrouped = [*before, *chance.choices(links, k=len(parts) - 1), *chain(*parts), *after]
            else:
                regrouped = _joined(skeleton, parts)
            if self.rank(regrouped) < self.rank(word):
                break
        return regrouped

    def analogies(self, lessons: Iterable[tuple[Word, Word]], words: Mapping[int, Word]) -> dict[int, Word]:
        """A lesson is a word and a better form. Move the parts of all `words` with its skeleton likewise."""
        rules: dict[Skeleton, dict[tuple[Skeleton, tuple[int, ...]], None]] = defaultdict(dict)
        for old, new in lessons:
            (source, stock), (target, parts) = self.split(old), self.split(new)
            if all(part in stock for part in parts):
                rules[source][target, tuple(map(stock.index, parts))] = None
        found = {}
        for key, word in words.items() if rules else ():
            skeleton, parts = self.split(word)
            options = [_joined(target, (parts[at] for at in order)) for target, order in rules[skeleton]]
            if better := [option for option in options if self.rank(option) < self.rank(word)]:
                found[key] = self._edits.chance.choice(better)
        return found

    def spans(self, word: Word) -> list[tuple[int, int]]:
        """Return the start and the stop of each of the word's parts."""
        spans, at = [], 0
        while at < len(word):
            stop = self._edits.stop(word, at) if word[at] in self.heads else 0
            if is_part := stop and self.combiners.isdisjoint(word[at:stop]):
                spans.append((at, stop))
            at = stop if is_part else at + 1
        return spans

    def without(self, word: Word, at: int, stop: int) -> Word:
        """Put the part's sibling in the place of their combiner."""
        for parent in range(at - 1, -1, -1):
            if (end := self._edits.stop(word, parent)) >= stop:
                sibling = word[parent + 1 : at] + word[stop:end]
                fits = word[parent] in self.combiners and sibling[0] in self._edits.places(word)[parent]
                return word[:parent] + sibling + word[end:] if fits else word
        return word


def _joined(skeleton: Skeleton, parts: Iterable[Word]) -> Word:
    waiting = iter(parts)
    return [*chain(*(next(waiting) if symbol == PAD else [symbol] for symbol in skeleton))]
