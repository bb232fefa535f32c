"""Reading by search: edit trees, draw them, and keep for each picture the closest."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, override

import numpy as np
import torch
from torch import Tensor

from seqgan_trees.grammar import Word, padded, unpadded
from seqgan_trees.readers.base import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.readers.distances import PIXEL_GRADES, SOLVED
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.readers.forms import Forms
from seqgan_trees.readers.parts import Parts
from seqgan_trees.readers.pixels import distances, has_flaw, pixel_features, rough_distances
from seqgan_trees.renderers.ink import fingerprints
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.jit import Array
from seqgan_trees.runtime.randomness import seeded

FEWEST_DRAWN, MOST_DRAWN, DRAWN_EACH = 2000, 6000, 40  # trees in a round, and for each picture in one
READ_EACH = 22  # trees for each picture in a round of `read`, which has `effort` of them
INVENTED, SAMPLED, AT_ONCE = 100, 2048, 300  # trees
SHARED_PAIRS, ROUGH_FEATURES = 600_000, 300  # of pictures and trees that a batch compares, and by how much
SYMBOL_COST = 0.005  # as a share of the distance, so that the simplest of like trees wins
TEMPERATURE = 0.04  # of a chain, in the logarithm of the cost
RETURN = 0.005  # a chain's chance to go back to its best tree
SETTLED, TIRED = 300, 1000  # trees with no gain: after which an exact reading is final, and another gets half
PATIENCE = 3, 60  # rounds with no gain: once the pictures are solved, and before
FILLING_COST = 4  # in drawn trees
MOST_FILLED = 0.95  # of the work
LESSON_PASSES = 3
MOST_TAUGHT = 2 / 3  # of the pictures; if so many are read closely, the policy learns from no others
FEW_READINGS, VARIED = 300, 1 / 3  # different ones, and their share, up to which their frequencies tell much


class SearchReader(Reader):
    """Reads any picture with no network: `effort` rounds of annealing, from the policy's samples."""

    @override
    def read(self, pictures: Tensor, task: ReadingTask) -> list[Reading]:
        with seeded(0):
            search = Annealing(pictures, task)
            self._begin(search)
            for done in range(task.effort):
                if not search.is_done:
                    search.round(done / task.effort, max(FEWEST_DRAWN, READ_EACH * search.unsolved))
        return [
            Reading(task.grammar.decode(word) if word else None, PIXEL_GRADES.confidence(distance))
            for word, distance in zip(search.guesses(), search.distances, strict=True)
        ]

    @override
    def learn(self, pictures: Tensor, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        return Annealing(pictures, task, known)

    def _begin(self, search: Annealing) -> None:
        if sample := search.task.sample:
            search.share(unpadded(search.task.grammar.trim(sample(SAMPLED))))


class Annealing(ReaderTraining):
    """Holds the closest tree so far for each of the `real` pictures. Equal pictures count as one *kind*.

    Each kind has a Metropolis chain of edits. The trees that gain are also compared with all other pictures,
    so each gains from the search for the others. Of trees with one picture, the first in a fixed order wins,
    and what gave one reading a better form is tried on all that are like it. So like pictures get like trees.
    """

    SAVED: tuple[str, ...] = ("best", "_chains", "_stale", "_quiet", "_yields", "_dreamer")

    def __init__(self, real: Tensor, task: ReadingTask, known: Sequence[Word] = ()) -> None:
        kinds: dict[bytes, int] = {}
        self._kind = torch.tensor([kinds.setdefault(key, len(kinds)) for key in fingerprints(real)])
        self.task, count, grammar = task, len(kinds), task.grammar
        self.targets = real[
            torch.zeros(count, dtype=torch.int64).scatter_(0, self._kind, torch.arange(len(real)))
        ]
        self._pool = math.ceil(math.sqrt(real[0].numel() / ROUGH_FEATURES))
        self._features = torch.cat([pixel_features(part, self._pool) for part in self.targets.split(AT_ONCE)])
        self.best: list[Word] = [[] for _ in range(count)]
        self._chains: list[Word] = [[] for _ in range(count)]
        self._costs, self._chain_costs, self._graded = np.full((3, count), np.inf)
        self._stale, self._quiet = [0] * count, 0
        self._yields = [0.0, 0.0]  # the recent gain for each drawn tree, of mutations and of fillings
        self.edits, self._changed = TreeEdits(grammar), set[int]()
        self._parts, self._forms = Parts(task, self.edits), Forms(self.edits)
        self._lessons: list[tuple[Word, Word]] = []  # of this round
        self._oddities = np.ones(count)
        self._dreamer = Dreamer(grammar, min(task.max_length, grammar.smallest + 12))
        self._offer_all(self._kind.tolist(), [*known])

    @override
    def step(self, progress: float) -> dict[str, float]:
        self.round(progress, min(MOST_DRAWN, max(FEWEST_DRAWN, DRAWN_EACH * len(self.best))))
        return self.metrics()

    def metrics(self) -> dict[str, float]:
        found = self.distances
        return PIXEL_GRADES.shares(found) | {"search_distance": float(np.clip(found, 0, 1).mean())}

    def round(self, progress: float, count: int) -> None:
        """Draw about `count` trees, of which each rank takes its share."""
        self.edits.reseed()
        self._lessons, exact = [], np.flatnonzero(self._costs == 0)
        skeletons = Counter(own := [self._forms.split(self.best[kind])[0] for kind in exact])
        self._oddities[:], self._oddities[exact] = 1, [skeletons[skeleton] ** -0.5 for skeleton in own]
        smallest, self._quiet = self.task.grammar.smallest, self._quiet + 1
        noise = torch.rand(ranks.quota(INVENTED if any(self.best) else FEWEST_DRAWN))
        invented = self._dreamer.invent(
            (smallest - 1 + (self.task.max_length - smallest + 2) ** noise).long()
        )
        self.share(invented)
        donors = invented + self.edits.chance.choices(self.best, k=3 * len(invented))
        for _ in range(ranks.quota(count // AT_ONCE)):
            mutations, fillings = (gain + 1e-9 for gain in self._yields)
            share = (
                min(MOST_FILLED, max(0.03, fillings / (mutations + fillings)))
                if self.unsolved and self._parts
                else 0
            )
            temperature = TEMPERATURE * (1.05 - progress)
            self._learn_yield(0, self._mutate(round(AT_ONCE * (1 - share)), donors, temperature))
            if share:
                self._learn_yield(1, self._fill(math.ceil(AT_ONCE * share / FILLING_COST), temperature))
        self._follow_lessons(ranks.quota(count))
        self.synchronise()

    def needy(self, count: int, *, is_solved_too: bool = True) -> list[int]:
        """Draw kinds by how much work on them may gain."""
        stale = np.array(self._stale)
        unsettled = np.where(stale < SETTLED, self._oddities, 0.005) * is_solved_too
        needs = np.where(self._costs > 0, 1 / (1 + stale / TIRED), unsettled)
        weights = torch.from_numpy(needs + 1e-9) * self._kind.bincount().sqrt()
        return torch.multinomial(weights, count, replacement=True).tolist()

    def exemplary(self, count: int) -> list[int]:
        """Draw kinds to learn from: the exact readings far more often than the others."""
        weights = torch.from_numpy(np.where(self._costs > 0, 0.1, 1) * np.isfinite(self._costs))
        return torch.multinomial(weights, count, replacement=True).tolist()

    def offer(self, kinds: Sequence[int], words: list[Word], temperature: float) -> float:
        """Try each word on its kind's picture, and some on all. Return the summed logarithms of the gains."""
        kept = self.admitted(words)
        if not kept:
            return 0.0
        kinds, words = [kinds[at] for at in kept], [words[at] for at in kept]
        images, before = self.draw(words), self._costs.copy()
        costs = self._keep_best(np.array(kinds), words, images, np.arange(len(words)))
        bars = np.exp(-temperature * torch.rand(len(words)).log().numpy())
        for kind, word, cost, bar in zip(kinds, words, costs.tolist(), bars.tolist(), strict=True):
            self._stale[kind] += 1
            self._changed.add(kind)
            if cost <= bar * self._chain_costs[kind] and (cost or len(word) <= len(self.best[kind])):
                self._chains[kind], self._chain_costs[kind] = word, cost
        gain = np.log((before.clip(max=1) + 1e-3) / (self._costs.clip(max=1) + 1e-3)).sum()
        promising = (costs / (before[kinds] + 1e-9)).argsort(kind="stable")[
            : 1 + SHARED_PAIRS // len(self.best)
        ]
        self._compare_with_all([words[at] for at in promising], images[promising], most=len(words))
        return float(gain)

    def share(self, words: list[Word]) -> None:
        """Try these words on all pictures."""
        words = [words[at] for at in self.admitted(words)]
        for first in range(0, len(words), AT_ONCE):
            self._compare_with_all(own := words[first : first + AT_ONCE], self.draw(own))

    def draw(self, words: list[Word]) -> Array:
        return self.task.renderer.render(padded(words)).contiguous().numpy()

    def synchronise(self) -> None:
        """Give every rank the best that any has found, and the same chains."""
        changed, self._changed = sorted(self._changed), set()
        if ranks.size() == 1:
            return
        columns: list[Any] = [
            self._costs,
            self.best,
            self._graded,
            self._chains,
            self._chain_costs,
            self._stale,
        ]
        own: list[Any] = [(kind, *(column[kind] for column in columns)) for kind in changed]
        news = chain(*ranks.gathered(own))
        for kind, *fields in sorted(news, key=lambda new: (new[1], self._forms.rank(new[2])), reverse=True):
            for column, field in zip(columns, fields, strict=True):
                column[kind] = field
        self._quiet, self._yields = min(ranks.gathered(self._quiet)), ranks.of_first(self._yields)

    @override
    def words(self) -> list[Word]:
        return self._within(self._taught)

    @property
    @override
    def is_approximate(self) -> bool:
        words = [tuple(word) for word in self.words() if word]
        return self._taught > PIXEL_GRADES.close and len({*words}) > max(FEW_READINGS, VARIED * len(words))

    @override
    def guesses(self) -> list[Word]:
        return self._within(1)

    @property
    @override
    def is_done(self) -> bool:
        return self._quiet >= PATIENCE[PIXEL_GRADES.shares(self.distances)["read_exactly"] < SOLVED]

    @property
    def distances(self) -> list[float]:
        """Each picture's from its best tree. One with a wrong part is never close."""
        return [*self._graded[self._kind.numpy()].tolist()]

    @property
    def unsolved(self) -> int:
        return int(np.count_nonzero(self._costs))

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        for words, costs in ((self._chains, self._chain_costs), (self.best, self._costs)):
            known = np.flatnonzero([*map(len, words)])
            for kinds in np.array_split(known, 1 + len(known) // AT_ONCE) if len(known) else ():
                images = self.draw(own := [words[kind] for kind in kinds])
                found, costs[kinds] = self._measured(kinds, own, images, np.arange(len(own)))
                self._graded[kinds] = [*map(self._grade, kinds.tolist(), found, images)]

    @property
    def _taught(self) -> float:
        """The distance up to which the policy learns from a reading."""
        graded, (close, rough, _) = np.array(self.distances), PIXEL_GRADES
        return next((at for at in (0, close) if (graded <= at).mean() >= MOST_TAUGHT), rough)

    def _within(self, limit: float) -> list[Word]:
        return [self.best[kind] if self._graded[kind] <= limit else [] for kind in self._kind.tolist()]

    def _mutate(self, count: int, donors: list[Word], temperature: float) -> float:
        """An exact reading can only get a better form, so it gets the edits that may keep its picture."""
        chance, kinds, words = self.edits.chance, self.needy(count), []
        for kind in kinds:
            word = self._parent(kind)
            if not self._costs[kind] and chance.random() < 0.6:
                words.append(self._forms.regrouped(self.best[kind], chance.choice(self.best)))
            else:
                words.append(self.edits.mutated(word, donors, regroups=not self._costs[kind]))
        return self.offer(kinds, words, temperature) / count

    def _fill(self, count: int, temperature: float) -> float:
        gaps = [
            (kind, gap)
            for kind in self.needy(count, is_solved_too=False)
            if (gap := self._parts.gap(self._parent(kind)))
        ]
        if not gaps:
            return 0.0
        kinds = [kind for kind, _ in gaps]
        fillings = self._parts.fillings([gap for _, gap in gaps], self.targets[kinds].numpy(), self.draw)
        words = [
            runner_up if best == self._chains[kind] else best
            for kind, (best, runner_up) in zip(kinds, fillings, strict=True)
        ]
        return self.offer(kinds, words, temperature) / (FILLING_COST * count)

    def _follow_lessons(self, count: int) -> None:
        """Drawing tells whether an analogy holds. Exact readings come first."""
        for _ in range(LESSON_PASSES):
            kinds = (self._costs.clip(max=1) + 1e-9 * torch.rand(len(self.best)).numpy()).argsort()
            own = kinds[: min(count, len(self.best) - self.unsolved + count // 10)].tolist()
            better = self._forms.analogies(self._lessons, {kind: self.best[kind] for kind in own})
            self._offer_all([*better], [*better.values()])

    def _offer_all(self, kinds: list[int], words: list[Word]) -> None:
        for first in range(0, len(words), AT_ONCE):
            self.offer(kinds[first : first + AT_ONCE], words[first : first + AT_ONCE], temperature=0)

    def _parent(self, kind: int) -> Word:
        if not self._chains[kind] or self.edits.chance.random() < RETURN:
            self._chains[kind], self._chain_costs[kind] = self.best[kind], self._costs[kind]
        return self._chains[kind]

    def _learn_yield(self, arm: int, gain: float) -> None:
        self._yields[arm] += 0.02 * (gain - self._yields[arm])

    def admitted(self, words: list[Word]) -> list[int]:
        """Return the indices of the words that the policy could write."""
        rows = [at for at, word in enumerate(words) if 0 < len(word) <= self.task.max_length]
        batch, grammar = padded([words[at] for at in rows]), self.task.grammar
        fits = grammar.admits(batch, self.task.max_length) & (grammar.trim(batch) == batch).all(1)
        return [at for at, fit in zip(rows, fits.tolist(), strict=True) if fit]

    def _compare_with_all(self, words: list[Word], images: Array, most: int | None = None) -> None:
        """A rough distance picks a word for each picture, and the exact one decides on the `most` hopeful."""
        features = pixel_features(torch.from_numpy(images), self._pool)
        rough, columns = rough_distances(self._features, features).min(1)
        ratios = rough.numpy() / (self._costs + 1e-4)
        kinds = ratios.argsort(kind="stable")[: np.count_nonzero(ratios <= 1)][:most]
        self._keep_best(kinds, words, images, columns.numpy()[kinds])

    def _measured(
        self, kinds: Array, words: list[Word], images: Array, columns: Array
    ) -> tuple[Array, Array]:
        """Return the distance and the cost of each pair."""
        found, guiding = distances(self.targets.numpy(), kinds, images, columns)
        return found, guiding * (1 + SYMBOL_COST * np.array([*map(len, words)])[columns])

    def _keep_best(self, kinds: Array, words: list[Word], images: Array, columns: Array) -> Array:
        found, costs = self._measured(kinds, words, images, columns)
        for at in np.flatnonzero(costs <= self._costs[kinds]).tolist():
            kind, word, cost = int(kinds[at]), words[columns[at]], costs[at]
            old, is_tie = self.best[kind], cost == self._costs[kind]
            if cost < self._costs[kind] or (is_tie and self._forms.rank(word) < self._forms.rank(old)):
                self._lessons += [(old, word)] * bool(is_tie)
                self.best[kind], self._costs[kind], self._stale[kind], self._quiet = word, cost, 0, 0
                self._graded[kind] = self._grade(kind, found[at], images[columns[at]])
                self._chains[kind], self._chain_costs[kind] = word, cost
                self._changed.add(kind)
        return costs

    def _grade(self, kind: int, distance: float, image: Array) -> float:
        is_flawed = 0 < distance <= PIXEL_GRADES.close and has_flaw(self.targets[kind].numpy(), image)
        return distance + PIXEL_GRADES.close * is_flawed
