"""Bringing words into one form by rewriting, with the rules that drawing shows to keep a picture."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched, permutations, product

from seqgan_trees.grammar import Word, padded
from seqgan_trees.readers.base import ReadingTask
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.readers.forms import Forms
from seqgan_trees.renderers.ink import fingerprints

AT_ONCE, MOST_TRIED = 128, 24  # words, and rewritings of each
DOUBT, ODDS = 3, 3  # a rule may fail so often, and so often more for each success

Rule = tuple[int, ...]


def tidied(words: Sequence[Word], task: ReadingTask) -> list[Word]:
    """Return words with the same pictures, as chains in which the commoner parts come first."""
    different = [[*word] for word in dict.fromkeys(map(tuple, words)) if word]
    rewriter = _Rewriter(task, different)
    found = {
        tuple(old): new
        for batch in batched(different, AT_ONCE, strict=False)
        for old, new in zip(batch, rewriter.settled([*batch]), strict=True)
    }
    return [found.get(tuple(word), word) for word in words]


class _Rewriter:
    def __init__(self, task: ReadingTask, words: list[Word]) -> None:
        self._task, self._edits = task, TreeEdits(task.grammar)
        self._combiners, self._credit = Forms(self._edits).combiners, Counter[Rule]()
        self._counts = Counter(symbol for word in words for symbol in word)

    def settled(self, words: list[Word]) -> list[Word]:
        options = {row: self._options(word) for row, word in enumerate(words)}
        pictures, tried = self._pictures(words), set[tuple[int, ...]]()
        for _ in range(MOST_TRIED):
            offers = {
                row: offer
                for row, own in options.items()
                if (offer := next((o for o in own if (row, *o[1]) not in tried), None))
            }
            drawn = self._pictures([word for _, word in offers.values()])
            for (row, (rule, word)), picture in zip(offers.items(), drawn, strict=True):
                tried.add((row, *word))
                self._credit[rule] += ODDS if picture == pictures[row] else -1
                if picture == pictures[row]:
                    words[row], options[row] = word, self._options(word)
        return words

    def _pictures(self, words: list[Word]) -> list[bytes]:
        """A word that the grammar does not admit has none."""
        if not words:
            return []
        fits = self._task.grammar.admits(batch := padded(words), self._task.max_length)
        drawn = iter(fingerprints(self._task.renderer.render(batch[fits])) if fits.any() else ())
        return [next(drawn) if fit else b"" for fit in fits.tolist()]

    def _options(self, word: Word) -> Iterator[tuple[Rule, Word]]:
        """Yield the rewritings to a lower rank, from the last combiner to the first."""
        rank = self._rank(word)
        for at in reversed(range(len(word))):
            if word[at] in self._combiners:
                for rule, subtree in self._rewritings(word, at):
                    if self._rank(new := word[:at] + subtree + word[at + len(subtree) :]) < rank:
                        yield rule, new

    def _rewritings(self, word: Word, at: int) -> Iterator[tuple[Rule, Word]]:
        """Cross the operands, or make a chain of the three that this combiner and one below it hold."""
        outer, pair = word[at], self._edits.operands(word, at)
        if self._credit[outer,] > -DOUBT:
            yield (outer,), [outer, *pair[1], *pair[0]]
        for side in (0, 1):
            if (inner := pair[side][0]) in self._combiners:
                three = [*self._edits.operands(pair[side], 0), pair[1 - side]]
                for links, order in product(
                    product(sorted({outer, inner}), repeat=2), permutations(range(3))
                ):
                    if self._credit[rule := (outer, side, inner, *links, *order)] > -DOUBT:
                        yield rule, [*links, *(symbol for index in order for symbol in three[index])]

    def _rank(self, word: Word) -> tuple[list[bool], list[int], Word]:
        shape = [symbol not in self._combiners for symbol in word]
        return shape, [-self._counts[symbol] for symbol in word], word
