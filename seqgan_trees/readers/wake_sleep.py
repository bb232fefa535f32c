"""A reader for lines of text that needs no labelled picture: it learns by wake-sleep (Hinton et al. 1995)."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self, override

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import PAD, Grammar, Word, padded, unpadded
from seqgan_trees.readers.base import Reader, ReaderTraining, Reading, ReadingTask
from seqgan_trees.readers.beams import search
from seqgan_trees.readers.distances import MISMATCH_GRADES, SOLVED, mismatch, mismatches
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.readers.strip_network import StripNetwork
from seqgan_trees.renderers.ink import ink_span
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.weights import matched, transferred

BATCH_SIZE, ROWS_AT_ONCE = 32, 256
DREAMS, INVENTED, READ = 1024, 160, 192  # pictures in a round
SWAPS = 0.1  # the share of a good reading's symbols that a variation draws anew
# Shares of the time: after which the widest pictures are in play, and after which it only reads.
RAMP, PRACTICE = 0.15, 0.93
RECOGNISABLE = 0.5  # the mismatch of a reading that is partly right
RECALLED = 30  # earlier uses of a token that its share of errors stands for
TUNING = 0.25  # of the learning rate, for a reader that another run has trained


class Match(NamedTuple):
    word: Word
    """Empty if no transcript made a tree."""
    mismatch: float


UNREAD = Match([], float("inf"))


class StripReader(Reader):
    """Reads pictures that run from left to right: a network proposes trees, and the renderer checks them.

    `shape` is the renderer's, and `tokens` the size of the grammar's transcription.
    """

    def __init__(
        self, shape: tuple[int, int, int], tokens: int, width: int = 128, patch_radius: int = 6
    ) -> None:
        super().__init__()
        self.settings = {"shape": shape, "tokens": tokens, "width": width, "patch_radius": patch_radius}
        self.network, self.learning_rate = StripNetwork(**self.settings), 0.004

    @override
    def read(self, pictures: Tensor, task: ReadingTask) -> list[Reading]:
        """Where the likeliest tree's picture is not the given one, up to `effort` others are tried."""
        best, grades = [UNREAD] * len(pictures), MISMATCH_GRADES._replace(tolerance=task.renderer.tolerance)
        for beams in sorted({1, min(8, task.effort), task.effort}):
            rows = [row for row, match in enumerate(best) if match.mismatch > 0]
            for row, match in zip(rows, self.matches(pictures[rows], task, beams), strict=True):
                best[row] = min(best[row], match, key=lambda match: match.mismatch)
        return [
            Reading(task.grammar.decode(word) if word else None, grades.confidence(far)) for word, far in best
        ]

    @override
    def learn(self, pictures: Tensor, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        return WakeSleep(self, pictures, task, known)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        rows = matched(old.transcription.names, new.transcription.names)
        axes = {f"network.{name}": (0, rows) for name in ("embedding.weight", "head.2.weight", "head.2.bias")}
        twin = transferred(self, self.from_settings(self.settings | {"tokens": len(rows)}), axes)
        twin.learning_rate *= TUNING
        return twin

    @torch.no_grad()
    def matches(self, images: Tensor, task: ReadingTask, beams: int) -> list[Match]:
        """Draw the `beams` likeliest transcripts of each picture, and return the closest."""
        network, best, grammar = self.network.eval(), [UNREAD] * len(images), task.grammar
        if not best:
            return best
        for rows in torch.split(ink_span(images)[1].argsort(), max(16, ROWS_AT_ONCE // beams)):
            start = network.see(images[rows]), network.start(len(rows))
            proposals = search(network, *start, grammar.transcription, beams, task.max_length)
            found = [
                (row, word) for row, ended in zip(rows.tolist(), proposals, strict=True) for _, word in ended
            ]
            words = padded([word for _, word in found])
            if valid := grammar.admits(words, task.max_length).nonzero()[:, 0].tolist():
                distances = mismatch(
                    images[[found[at][0] for at in valid]], task.renderer.render(words[valid])
                )
                for at, distance in zip(valid, distances.tolist(), strict=True):
                    row, word = found[at]
                    if distance < best[row].mismatch:
                        best[row] = Match(word, distance)
        return best


class WakeSleep(ReaderTraining):
    """Holds the best reading so far of each real picture, starting from any `known` ones.

    Only a reading that matches is ever paired with its real picture. The others are drawn again, so that
    they are right about their own picture, and teach what real ones are like without teaching mistakes.
    """

    SAVED = ("readings", "_network", "_optimiser", "_dreamer", "_visits", "_errors")

    def __init__(
        self, reader: StripReader, real: Tensor, task: ReadingTask, known: Sequence[Word] = ()
    ) -> None:
        self.reader, self.real, self.task = reader, real, task
        self._grades = MISMATCH_GRADES._replace(tolerance=task.renderer.tolerance)
        self.readings = [*map(Match, known, mismatches(real, known, task.renderer))] or [UNREAD] * len(real)
        self._network, self._optimiser = reader.network, Muon(reader.network, weight_decay=0.03)
        self._dreamer = Dreamer(task.grammar, min(task.max_length, 30))
        if self.shares()["read_roughly"] < 0.5:
            self._dreamer.imitate(real[torch.randperm(len(real))[:2000]], task.renderer)
        self._edits = TreeEdits(task.grammar)
        self._narrowest_first = ink_span(real)[1].argsort(stable=True)
        self._visits = torch.zeros(len(real))
        self._errors = torch.full((task.grammar.transcription.size,), 0.5)  # how often each token is missed
        # Pixels at the canvas's edge that no real picture touches: a tree that does has been cut off.
        self._edge = real.amax((0, 1)) == 0
        self._edge[1:-1, 1:-1] = False

    @override
    def step(self, progress: float) -> dict[str, float]:
        """Practise, then read. `progress` is the share of this phase's time that has passed."""
        reach, metrics = min(1.0, max(0.05 + progress / RAMP, self.shares()["read_roughly"])), {}
        if progress < PRACTICE:
            rate = self.reader.learning_rate * warm_then_cool(progress / PRACTICE)
            metrics["reader_loss"] = self._practise(*self._dream(reach), rate)
            while self._revise(reach, READ, beams=1 if progress < RAMP / 3 else 3) > READ / 2:
                pass  # reading gains more than practice
        else:
            self._revise(reach, 3 * READ, beams=8)
        return metrics | self.shares()

    @override
    def words(self) -> list[Word]:
        """Return each picture's reading if that is mostly right, and else an empty word."""
        return [
            reading.word if reading.mismatch <= self._grades.rough + self._grades.tolerance else []
            for reading in self.readings
        ]

    @override
    def guesses(self) -> list[Word]:
        return [reading.word for reading in self.readings]

    @property
    @override
    def is_done(self) -> bool:
        return self.shares()["read_exactly"] >= SOLVED

    def shares(self) -> dict[str, float]:
        return self._grades.shares([reading.mismatch for reading in self.readings])

    def _revise(self, reach: float, count: int, beams: int) -> int:
        """Read again the inexact pictures that have waited longest, and count those that become exact."""
        rows = self._narrowest_first[: max(count, int(reach * len(self.real)))]
        rows = rows[torch.tensor([self.readings[row].mismatch > 0 for row in rows.tolist()])]
        rows = ranks.of_first(rows[(self._visits[rows] + torch.rand(len(rows))).argsort()[:count]])
        self._visits[rows] = self._visits.max() + 1
        own = ranks.share(rows)
        news = zip(own.tolist(), self.reader.matches(self.real[own], self.task, beams), strict=True)
        for row, new in chain(*ranks.gathered(list(news))):
            if new.mismatch <= self.readings[row].mismatch:
                self.readings[row] = new
        return sum(self.readings[row].mismatch == 0 for row in rows.tolist())

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict({**state, "readings": [Match(*reading) for reading in state["readings"]]})

    def _dream(self, reach: float) -> tuple[Tensor, list[Word]]:
        """Return pictures to practise on, with their words: random ones, variations, and a few real ones."""
        task, readings = self.task, self.readings
        shuffled = torch.randperm(len(readings)).tolist()
        known = [row for row in shuffled if readings[row].mismatch <= RECOGNISABLE + task.renderer.tolerance]
        errors = self._errors[: len(task.grammar.alphabet)]
        self._dreamer.reweight([readings[row].word for row in known], errors)
        chosen = (known * 2)[: ranks.quota(DREAMS - INVENTED)]
        longest = min(task.max_length, int(20 + 30 * reach))
        sizes = torch.randint(-(-longest // 2), longest + 1, (ranks.quota(DREAMS) - len(chosen),))
        words = self._dreamer.invent(sizes)
        # The worse a reading is, the less of it is kept beside its shape.
        models = [(readings[row].word, SWAPS + readings[row].mismatch / 2) for row in chosen]
        words += self._edits.varied(models, words, self._dreamer.weights)
        exact = [row for row in chosen[: len(chosen) // 8] if readings[row].mismatch == 0]
        batch = padded(words)
        batch = batch[task.grammar.admits(batch, task.max_length)]
        images = task.renderer.render(batch)
        whole = ~(images.amax(1)[:, self._edge] > 0).any(1)
        whole |= whole.sum() < BATCH_SIZE
        words = unpadded(batch[whole]) + [readings[row].word for row in exact]
        return torch.cat([images[whole], self.real[exact]]), words

    def _practise(self, images: Tensor, words: list[Word], learning_rate: float) -> float:
        network, transcription = self.reader.network.train(), self.task.grammar.transcription
        transcripts = [[transcription.end, *transcription.transcribe(word)] for word in words]
        # Batches are of like transcripts and like pictures, so that little is padding.
        sizes = torch.tensor([len(tokens) for tokens in transcripts]) + ink_span(images)[1] / 12
        count = max(1, min(ranks.gathered(len(words))) // ranks.quota(BATCH_SIZE))
        batches, device, losses = sizes.argsort().tensor_split(count), device_of(network), []
        errors = self._errors.to(device)
        for index in ranks.of_first(torch.randperm(count).tolist()):
            rows = batches[index]
            tokens = padded([transcripts[row] for row in rows.tolist()]).to(device)
            previous, wanted = tokens[:, :-1].clamp(min=0), tokens[:, 1:]
            logits, _ = network(network.see(images[rows]), previous, network.start(len(rows)))
            logits, wanted = logits[wanted != PAD], wanted[wanted != PAD]
            misses = torch.zeros_like(errors).index_add(0, wanted, (logits.argmax(1) != wanted).float())
            errors = (RECALLED * errors + misses) / (RECALLED + wanted.bincount(minlength=len(misses)))
            loss = functional.cross_entropy(logits, wanted, reduction="sum") / ranks.mean(len(wanted))
            self._optimiser.descend(loss, learning_rate)
            losses.append(loss.detach())
        self._errors = ranks.joined(errors.cpu()[None]).mean(0)
        return ranks.mean(float(torch.stack(losses).mean()))
