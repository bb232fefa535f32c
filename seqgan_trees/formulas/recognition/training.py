"""Training the reader on printed formulas, by one command that can stop and go on."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import fmean

import torch
from loky import cpu_count
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from seqgan_trees.errors import ConfigError, DataError
from seqgan_trees.formulas.arxiv import arxiv_grammar
from seqgan_trees.formulas.lists import read_list
from seqgan_trees.formulas.recognition.batches import BATCH_TOKENS, Batch, Example, batches, losses, strays
from seqgan_trees.formulas.recognition.calibration import calibrate, evidence
from seqgan_trees.formulas.recognition.exercises import Exercises
from seqgan_trees.formulas.recognition.printing import Press
from seqgan_trees.formulas.recognition.reader import FormulaReader
from seqgan_trees.formulas.recognition.scaling import TRAINED
from seqgan_trees.grammar import Grammar
from seqgan_trees.runs import folder as files
from seqgan_trees.runs import load
from seqgan_trees.runs.formats import current_description
from seqgan_trees.runs.kinds import describe
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import Device, cache_kernels, chosen, device_of, mixed_precision
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.randomness import seeded
from seqgan_trees.runtime.state import Stateful, decode, encode

LEARNING_RATE, CONTINUED, WEIGHT_DECAY = 0.0025, 0.4, 0.04  # the second is the share for a trained reader
PRINTED_TOGETHER, POOL, SHOWINGS = 400, 12_000, 2.5
LONGEST, CURRICULUM = 200, 60_000  # symbols in a tree, and the pictures until all sizes have come up
GPU_FACTOR = 3  # by which a GPU's batches are larger, and so its curriculum longer
HELD_OUT = 0.02  # the last of the formulas, which only calibrate
CALIBRATING, CALIBRATED_TOGETHER = 8000, 50  # pictures, and those of one font and scale
CACHED_KERNELS = 4096  # its shapes recur, and compiling one takes longer than running it
CHECKPOINT, SAVE_SECONDS = "reader-checkpoint.npz", 60


def train_reader(
    formulas: str | Path,
    out: str | Path,
    minutes: float,
    *,
    start: str | Path | None = None,
    device: Device = "auto",
    calibrating: int = CALIBRATING,
) -> None:
    """Train a reader for `arxiv_grammar()` on a text file, perhaps gzipped, with one formula a line.

    `out` becomes a run with that reader and the package's policy. Called again, it goes on from its last
    checkpoint until it has had `minutes` in all. `start` is a run whose reader it goes on training.
    Under `torchrun` each rank prints its own pictures, and the first saves.
    """
    if not minutes > 0:
        raise ConfigError(f"training needs positive minutes, not {minutes}")
    grammar, folder = arxiv_grammar(), files.RunFolder(Path(out))
    listed = read_list(Path(formulas), grammar)
    lines = [formula if isinstance(formula, str) else grammar.to_text(formula) for _, formula in listed]
    if (cut := int(len(lines) * (1 - HELD_OUT))) < 1 / HELD_OUT:
        raise DataError(f"{formulas} has {len(lines)} formulas, and a reader needs thousands")
    cache_kernels(CACHED_KERNELS)
    with ranks.together(), seeded(0), ExitStack() as stack:
        reader = _first_reader(start, grammar).to(chosen(device))
        course, checkpoint = Course(reader, is_trained=start is not None), folder.path / CHECKPOINT
        if not ranks.rank():
            stack.enter_context(folder.owned(as_it_is=checkpoint.exists()))
            if checkpoint.exists():
                with files.readable(folder.path):
                    course.load_state_dict(decode(checkpoint))
        ranks.copy_first(course)
        course.train(grammar, lines[:cut], minutes, folder)
        exercises = Exercises(grammar, lines[cut:], chance := Random(ranks.rank()), refusals=1)
        documents = range(ranks.quota(-(-calibrating // CALIBRATED_TOGETHER)))
        examples = [one for _ in documents for one in printed(exercises, LONGEST, CALIBRATED_TOGETHER)]
        features, is_right = map(ranks.joined, evidence(reader, grammar, examples, chance))
        if not ranks.rank():
            calibrate(reader.cpu().calibration, features, is_right)
            _save(reader, grammar, folder)


class Course(Stateful):
    """A recogniser in training, and how far it has come."""

    SAVED = ("network", "optimiser", "is_trained", "seen", "seconds")

    def __init__(self, reader: FormulaReader, is_trained: bool) -> None:
        self.network, self.optimiser = reader.network, Muon(reader.network, WEIGHT_DECAY, mixed=True)
        self.is_trained, self.seen, self.seconds = is_trained, 0, 0.0

    def train(
        self, grammar: Grammar, formulas: Sequence[str], minutes: float, folder: files.RunFolder
    ) -> None:
        if self.seconds >= 60 * minutes:
            return
        # On a CPU one process prints faster than the network learns, and a GPU keeps all cores busy.
        on_gpu = device_of(self.network).type != "cpu"
        factor, workers = (GPU_FACTOR, max(1, ranks.quota(cpu_count()) - 2)) if on_gpu else (1, 1)
        printer = _Printed(
            grammar, formulas, self.seen + factor * CURRICULUM * self.is_trained, factor, workers
        )
        loader = DataLoader(
            printer, None, num_workers=workers, prefetch_factor=40, collate_fn=Batch._make, in_order=False
        )
        highest_rate = LEARNING_RATE * (CONTINUED if self.is_trained else 1)
        began, saved, log = time.monotonic() - self.seconds, self.seconds, defaultdict(list)
        for batch in loader:
            with mixed_precision(device_of(self.network), not on_gpu):  # which waits for launches, not sums
                terms = losses(self.network.train(), batch, factor * BATCH_TOKENS)
            rate = highest_rate * warm_then_cool(self.seconds / 60 / minutes)
            self.optimiser.descend(torch.stack([*terms.values()]).sum(), rate)
            counts, clocks = zip(*ranks.gathered((len(batch.inks), time.monotonic() - began)), strict=True)
            self.seen, self.seconds = self.seen + sum(counts), clocks[0]
            for name, term in terms.items():
                log[name].append(term.detach())
            if self.seconds >= min(saved + SAVE_SECONDS, 60 * minutes) and not ranks.rank():
                folder.write(CHECKPOINT, encode(self.state_dict()))
                means = ", ".join(f"{name} {fmean(values):.4f}" for name, values in log.items())
                print(f"{self.seconds / 60:.0f} minutes, {self.seen:,} pictures: {means}", file=sys.stderr)
                saved, log = self.seconds, defaultdict(list)
            if self.seconds >= 60 * minutes:
                return


def printed(exercises: Exercises, longest: int, count: int) -> list[Example]:
    """Print one document of exercises, and add some pictures that show no formula."""
    chance, press = exercises.chance, Press.random(exercises.chance)
    chosen = [(exercises.next(longest), chance.random() < 0.75) for _ in range(count)]
    examples = []
    for at, ink in press.print([(exercise.text, display) for exercise, display in chosen], chance).items():
        (_, word, stranger), display = chosen[at]
        examples.append(Example(ink, press.dpi, word, stranger, display))
    return examples + strays(examples, chance)


class _Printed(IterableDataset[Batch]):
    """Endless batches of freshly printed formulas. Trees grow from small ones, over `CURRICULUM` pictures."""

    def __init__(
        self, grammar: Grammar, formulas: Sequence[str], seen: int, factor: int, workers: int
    ) -> None:
        self.grammar, self.formulas, self.seen, self.rank = grammar, formulas, seen, ranks.rank()
        self.factor, self.workers = factor, workers

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        chance, seen = Random(f"{self.seen} {self.rank} {worker and worker.id}"), self.seen
        exercises, pool = Exercises(self.grammar, self.formulas, chance), []
        while True:
            longest = round(10 * (LONGEST / 10) ** min(1, seen / self.factor / CURRICULUM))
            pool += printed(exercises, longest, PRINTED_TOGETHER)
            del pool[: -max(1000, min(POOL, seen // self.workers // 10))]
            # One document has one font, so batches are drawn from many, and its pictures come up again.
            shown = chance.sample(pool, min(len(pool), round(SHOWINGS * PRINTED_TOGETHER)))
            seen += self.workers * len(shown)
            yield from batches(self.grammar, shown, chance, self.factor * BATCH_TOKENS)


def _first_reader(start: str | Path | None, grammar: Grammar) -> FormulaReader:
    if start is None:
        return FormulaReader(grammar.transcription.size)
    if not isinstance((run := load(start, device="cpu")).reader, FormulaReader):
        raise ConfigError(f"{start} has no FormulaReader to go on training")
    return run.reader.for_grammar(run.grammar, grammar)


def _save(reader: FormulaReader, grammar: Grammar, folder: files.RunFolder) -> None:
    bundled = load(TRAINED, device="cpu")
    policy = bundled.policy.for_grammar(bundled.grammar, grammar)
    run = current_description(json.loads((TRAINED / files.DESCRIPTION).read_bytes()))
    run |= {"grammar": describe(grammar), "policy": describe(policy), "reader": describe(reader)}
    folder.write(files.POLICY, files.weights(policy.state_dict()))
    folder.write(files.READER, files.weights(reader.state_dict()))
    folder.write(files.DESCRIPTION, json.dumps(run, indent=1).encode())
