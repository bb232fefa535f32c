"""Teaching a reader with no labelled picture: it practises on the renderer's, and reads the real ones."""

from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from typing_extensions import override

from seqgan_trees.grammar import PAD, padded, unpadded
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.reader import UNREAD, Reader, Reading
from seqgan_trees.readers.variations import Variations, Word
from seqgan_trees.renderers import Renderer
from seqgan_trees.renderers.ink import ink_span
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.state import Stateful

LEARNING_RATE, BATCH_SIZE = 0.004, 32
DREAMS, INVENTED, READ = 1024, 160, 192  # pictures in a round
SWAPS = 0.1  # the share of a good reading's symbols that a variation draws anew
# Shares of the time: after which the widest pictures are in play, and after which it only reads.
RAMP, PRACTICE = 0.15, 0.93
CLOSE, ROUGH, RECOGNISABLE = 0.02, 0.15, 0.5  # mismatches: a matter of spacing, mostly right, partly right
RECALLED = 30  # earlier uses of a token that its share of errors stands for
SOLVED = 0.995  # the share of exact readings that ends the phase early


class WakeSleep(Stateful):
    """Holds the best reading so far of each real picture, starting from any `exact` ones.

    Only a reading that matches is ever paired with its real picture. The others are drawn again, so that
    they are right about their own picture, and teach what real ones are like without teaching mistakes.
    """

    SAVED = ("readings", "_network", "_optimiser", "_dreamer", "_visits", "_errors")

    def __init__(self, reader: Reader, renderer: Renderer, real: Tensor, exact: Sequence[Word] = ()) -> None:
        self.reader, self.renderer, self.real = reader, renderer, real
        self.readings = [Reading(word, 0) if word else UNREAD for word in exact] or [UNREAD] * len(real)
        self._network, self._optimiser = reader.network, Muon(reader.network, weight_decay=0.03)
        self._dreamer = Dreamer(reader.grammar, min(reader.max_length, 30))
        self._dreamer.imitate(real[torch.randperm(len(real))[:2000]], renderer)
        self._variations = Variations(reader.grammar)
        self._narrowest_first = ink_span(real)[1].argsort(stable=True)
        self._visits = torch.zeros(len(real))
        self._errors = torch.full((reader.grammar.transcription.size,), 0.5)  # how often each token is missed
        # Pixels at the canvas's edge that no real picture touches: a tree that does has been cut off.
        self._edge = real.amax((0, 1)) == 0
        self._edge[1:-1, 1:-1] = False

    def round(self, progress: float) -> dict[str, float]:
        """Practise, then read. `progress` is the share of this phase's time that has passed."""
        reach, metrics = min(1.0, 0.05 + progress / RAMP), {}
        if progress < PRACTICE:
            rate = LEARNING_RATE * warm_then_cool(progress / PRACTICE)
            metrics["reader_loss"] = self._practise(*self._dream(reach), rate)
            self._revise(reach, READ, beams=1 if progress < RAMP / 3 else 3)
        else:
            self._revise(reach, 3 * READ, beams=8)
        return metrics | self.shares()

    def words(self) -> list[Word]:
        """Return each picture's reading if that is mostly right, and else an empty word."""
        return [
            reading.word if reading.mismatch <= ROUGH + self.renderer.tolerance else []
            for reading in self.readings
        ]

    @property
    def is_done(self) -> bool:
        return self.shares()["read_exactly"] >= SOLVED

    def shares(self) -> dict[str, float]:
        tolerance = self.renderer.tolerance
        limits = {"read_exactly": 0, "read_closely": CLOSE + tolerance, "read_roughly": ROUGH + tolerance}
        return {name: fmean(r.mismatch <= limit for r in self.readings) for name, limit in limits.items()}

    def _revise(self, reach: float, count: int, beams: int) -> None:
        """Read again the inexact pictures that have waited longest, and keep what is no worse."""
        rows = self._narrowest_first[: max(count, int(reach * len(self.real)))]
        rows = rows[torch.tensor([self.readings[row].mismatch > 0 for row in rows.tolist()])]
        rows = ranks.of_first(rows[(self._visits[rows] + torch.rand(len(rows))).argsort()[:count]])
        self._visits[rows] = self._visits.max() + 1
        own = ranks.share(rows)
        news = zip(own.tolist(), self.reader.readings(self.real[own], self.renderer, beams), strict=True)
        for row, new in chain(*ranks.gathered(list(news))):
            if new.mismatch <= self.readings[row].mismatch:
                self.readings[row] = new

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict({**state, "readings": [Reading(*reading) for reading in state["readings"]]})

    def _dream(self, reach: float) -> tuple[Tensor, list[Word]]:
        """Return pictures to practise on, with their words: random ones, variations, and a few real ones."""
        reader, readings = self.reader, self.readings
        shuffled = torch.randperm(len(readings)).tolist()
        known = [row for row in shuffled if readings[row].mismatch <= RECOGNISABLE + self.renderer.tolerance]
        errors = self._errors[: len(reader.grammar.alphabet)]
        self._dreamer.follow([readings[row].word for row in known], errors)
        chosen = (known * 2)[: ranks.quota(DREAMS - INVENTED)]
        longest = min(reader.max_length, int(20 + 30 * reach))
        sizes = torch.randint(-(-longest // 2), longest + 1, (ranks.quota(DREAMS) - len(chosen),))
        words = self._dreamer.invent(sizes)
        # The worse a reading is, the less of it is kept beside its shape.
        models = [(readings[row].word, SWAPS + readings[row].mismatch / 2) for row in chosen]
        words += self._variations.of(models, words, self._dreamer.weights)
        matched = [row for row in chosen[: len(chosen) // 8] if readings[row].mismatch == 0]
        batch = padded(words)
        batch = batch[reader.grammar.admits(batch, reader.max_length)]
        images = self.renderer.render(batch)
        whole = ~(images.amax(1)[:, self._edge] > 0).any(1)
        whole |= whole.sum() < BATCH_SIZE
        words = unpadded(batch[whole]) + [readings[row].word for row in matched]
        return torch.cat([images[whole], self.real[matched]]), words

    def _practise(self, images: Tensor, words: list[Word], learning_rate: float) -> float:
        network, transcription = self.reader.network.train(), self.reader.grammar.transcription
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
