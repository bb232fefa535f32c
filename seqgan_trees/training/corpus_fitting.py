"""Maximum likelihood on a large corpus, in which the host waits for a GPU only once a pass."""

import copy
import itertools
import math
import time
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import RunError
from seqgan_trees.grammar import PAD, Grammar
from seqgan_trees.policies import Policy, TransformerPolicy
from seqgan_trees.policies.context import tree_context
from seqgan_trees.runtime.devices import device_of, mixed_precision
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.randomness import generator, seeded
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.runtime.weights import average_into

LEARNING_RATE, WEIGHT_DECAY, AVERAGED_STEPS = 0.005, 0.2, 200
CPU_BATCH, GPU_BATCH = 64, 768  # words
LENGTH_GROUPS = 0.6, 0.92  # where a batch, sorted by length, is cut so that little of it is padding
MOST_PASSES = 50  # after which a policy only learns its trees by heart

Batch = list[Tensor]
"""Groups of (count, length) ids of like length. Batches that were all short or all long would pull the
choice to stop to and fro."""


class CorpusFitting(Stateful):
    """Keeps in `best` the running average of weights that gives the `held_out` words most likelihood.

    Both sets of words are (count, length) ids. The masks know each slot's sort but no limit of length,
    so that they need no loop over the steps.
    """

    SAVED = ("learner", "average", "best", "optimiser", "best_nats", "steps", "seen", "seconds")

    def __init__(self, policy: Policy, grammar: Grammar, words: Tensor, held_out: Tensor) -> None:
        self.learner, self._device = policy, device_of(policy)
        self.average, self.best = (copy.deepcopy(policy).to(self._device).eval() for _ in range(2))
        self.optimiser = Muon(policy, WEIGHT_DECAY, mixed=True)
        self.best_nats, self.steps, self.seen, self.seconds = math.inf, 0, 0, 0.0
        self._words, self._held_out = _Corpus(words, self._device), _Corpus(held_out, self._device)
        self._arities, self._misfits = grammar.arities.to(self._device), _misfits(grammar).to(self._device)

    def progress(self, total_seconds: float) -> float:
        """Return the share that is done of a training this long."""
        return max(self.seconds / total_seconds, self.seen / len(self._words) / MOST_PASSES)

    def train(self, seconds: float, total_seconds: float) -> str:
        """Go on for some `seconds` of the total. Keep the averaged weights if they are best, and report."""
        due, began = self.seconds + seconds, time.monotonic() - self.seconds
        seen, total = self.seen, torch.zeros((), device=self._device)
        with seeded(0, self.steps, device=self._device):
            for batch in self._words.shuffled(self.seen):
                nats = self._nats(self.learner.train(), batch)
                rate = LEARNING_RATE * warm_then_cool(self.progress(total_seconds))
                self.optimiser.descend(nats / self._words.batch_symbols, rate, checked=False)
                self.steps, self.seen = self.steps + 1, self.seen + sum(map(len, batch))
                average_into(self.average, self.learner, 1 / min(AVERAGED_STEPS, 1 + self.steps / 20))
                self.seconds, total = time.monotonic() - began, total + nats.detach()
                if self.seconds >= due or self.progress(total_seconds) >= 1:
                    break
        if not math.isfinite(mean := float(total) / (self.seen - seen)):
            raise RunError(f"the policy's loss is {mean}, so training cannot go on")
        if (held_out := self._held_out_nats()) < self.best_nats:
            self.best_nats = held_out
            self.best.load_state_dict(self.average.state_dict())
        self.seconds = time.monotonic() - began
        return (
            f"{self.seconds:.0f} s, {self.steps:,} steps, {self.seen / len(self._words):.2f} passes: "
            f"{mean:.2f} nats a tree in training, {held_out:.2f} held out, {self.best_nats:.2f} at best"
        )

    @torch.no_grad()
    def _held_out_nats(self) -> float:
        batches = self._held_out.batches(torch.arange(len(self._held_out)))
        return float(sum(self._nats(self.average, batch) for batch in batches)) / len(self._held_out)

    def _nats(self, policy: Policy, batch: Batch) -> Tensor:
        totals = []
        # The LSTM's pointer adds up odds that are too far apart for bfloat16.
        with mixed_precision(self._device, isinstance(policy, TransformerPolicy)):
            for words in batch:
                previous = functional.pad(words, (1, -1), value=PAD)
                slots = tree_context(previous, words.shape[1], self._arities, len(self._misfits)).slot
                logits = policy(previous, policy.start(len(words)))[0].float()
                logits = logits.masked_fill(self._misfits[slots], -torch.inf).flatten(0, 1)
                totals.append(
                    functional.cross_entropy(logits, words.flatten(), ignore_index=PAD, reduction="sum")
                )
        return torch.stack(totals).sum()


class _Corpus:
    """Words on a device, shortest first. Their lengths are on the host, so cutting waits for nothing."""

    def __init__(self, words: Tensor, device: torch.device) -> None:
        self._lengths, order = (words != PAD).sum(1).sort(stable=True)
        self._words = words[order].to(device)
        self._batch_size = CPU_BATCH if device.type == "cpu" else GPU_BATCH
        self.batch_symbols = self._batch_size * float(self._lengths.float().mean())

    def __len__(self) -> int:
        return len(self._lengths)

    def shuffled(self, seen: int) -> Iterator[Batch]:
        """Yield batches without end. Each pass has its own order, so it can go on after `seen` words."""
        for number in itertools.count(seen // len(self)):
            order = torch.randperm(len(self), generator=generator(0, number))
            yield from self.batches(order[max(0, seen - number * len(self)) :])

    def batches(self, order: Tensor) -> Iterator[Batch]:
        count = -(-len(order) // self._batch_size)
        order = torch.cat([rows.sort().values for rows in order.tensor_split(count)])
        on_device, lengths = order.to(self._words.device), self._lengths[order]
        for rows, own in zip(on_device.tensor_split(count), lengths.tensor_split(count), strict=True):
            cuts, words = [int(share * len(rows)) for share in LENGTH_GROUPS], self._words[rows].long()
            groups = zip(words.tensor_split(cuts), own.tensor_split(cuts), strict=True)
            yield [group[:, : int(of_group[-1])] for group, of_group in groups if len(group)]


def _misfits(grammar: Grammar) -> Tensor:
    """Return (slots, symbols) bool: the symbols that cannot fill each slot, the root's first."""
    slots = [(None, 0), *((symbol, at) for symbol in grammar.alphabet for at in range(symbol.arity))]
    misfits = torch.ones(len(slots), len(grammar.alphabet), dtype=torch.bool)
    for row, slot in zip(misfits, slots, strict=True):
        row[list(grammar.candidates(*slot))] = False
    return misfits
