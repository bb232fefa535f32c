"""Keeping a run's folder up to date with its training, and taking the training up again from it."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image

from seqgan_trees.data.samples import png
from seqgan_trees.errors import RunError
from seqgan_trees.grammar import PAD, padded
from seqgan_trees.runs import TreeGenerator
from seqgan_trees.runs import folder as files
from seqgan_trees.runs.formats import current_checkpoint, current_description, first_difference
from seqgan_trees.runs.kinds import describe
from seqgan_trees.runs.report import Frequencies, report
from seqgan_trees.runtime.randomness import draw, seeded
from seqgan_trees.runtime.state import State, decode, encode
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.monitoring import contact_sheet
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.phases import Phases
from seqgan_trees.training.verdict import Verdict

SHOWN, COUNTED = 16, 100  # samples
PATIENCE, LONGEST_WAIT = 20, 30  # times the last save's duration, and seconds, before the next


class Recorder:
    def __init__(self, path: Path, phases: Phases, history: list[Metrics], description: State) -> None:
        self.folder, self._phases, self._history = files.RunFolder(path), phases, history
        self._description, self._game = description, phases.adversarial.game
        self._frequencies = Frequencies(self._game.sampler.grammar)
        self._due = 0.0

    def open(self, resume: bool) -> State | None:
        """Restore the folder's checkpoint, if it is to resume and there is one, and return its budget."""
        path = self.folder.path / files.CHECKPOINT
        if not resume or not path.exists():
            self.folder.require_unused(" but no checkpoint to resume from" * resume)
            return None
        with self.folder.owned(as_it_is=True), files.readable(self.folder.path), seeded(0):
            state = current_checkpoint(decode(path))
            if difference := first_difference(state["run"], self._description):
                raise RunError(
                    f"the run in {self.folder.path} cannot resume with other settings: {difference}"
                )
            self._phases.load_state_dict(state["phases"])
            self._frequencies.load_state_dict(state["frequencies"])
            self._history[:] = state["history"]
            budget: State = state["budget"]
        return budget

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, budget: Budget, judge: Callable[[], Verdict]) -> None:
        """Write the checkpoint first. All else follows from it, and is written again by the next save."""
        start, phases, history = time.monotonic(), self._phases, self._history
        state = {"phases": phases, "frequencies": self._frequencies, "budget": budget}
        saved = {name: part.state_dict() for name, part in state.items()}  # type: ignore[attr-defined]
        self.folder.write(files.CHECKPOINT, encode(saved | {"run": self._description, "history": history}))
        reader, adversarial = phases.reading.reader, phases.adversarial
        networks = {files.POLICY: adversarial.best.generator.policy, files.PRETRAINED: adversarial.pretrained}
        for name, module in (networks | {files.READER: reader}).items():
            if module is not None:
                self.folder.write(name, files.weights(module.state_dict()))
        verdict = judge()
        description = self._description | {"reader": reader and describe(reader), "failure": verdict.failure}
        self.folder.write(files.DESCRIPTION, json.dumps(description, indent=1).encode())
        self.folder.write(files.METRICS, "".join(f"{json.dumps(row)}\n" for row in history).encode())
        with seeded(self._description["seed"], "report", len(history)):
            self._show(budget.phase == phases.reading.name, verdict)
        self._due = time.monotonic() + min(LONGEST_WAIT, PATIENCE * (time.monotonic() - start))

    def _show(self, is_reading: bool, verdict: Verdict) -> None:
        game, history = self._game, self._history
        samples = self._phases.adversarial.best.generator.words(SHOWN)
        if not is_reading:
            self._frequencies.note(len(history), TreeGenerator(game.policy, game.sampler).words(COUNTED))
        if sheet := self._sheet(samples, is_reading):
            self.folder.write(files.SHEET, png(sheet))
        grammar = game.sampler.grammar
        texts = [grammar.to_text(tree) for tree in grammar.unpack(samples)]
        page = report(self.folder.path.resolve().name, verdict.text, sheet, texts, history, self._frequencies)
        self.folder.write(files.REPORT, page.encode(errors="replace"))

    def _sheet(self, samples: torch.Tensor, is_reading: bool) -> Image.Image | None:
        """Real pictures beside their readings while reading, and later beside samples as they come."""
        real, renderer = self._game.real, self._game.renderer
        if not renderer:
            return None
        rows, heading = draw(len(real.sample), SHOWN), "generated"
        if is_reading:
            readings = self._phases.reading.words()
            heading, samples = "read as", padded([readings[row] or [PAD] for row in rows])
        drawn = torch.zeros_like(real.sample[rows])
        if (is_known := samples[:, 0] != PAD).any():
            drawn[is_known] = renderer.render(samples[is_known])
        return contact_sheet({real.label: real.sample[rows], heading: drawn}, renderer)


def described(path: Path) -> State | None:
    """Return the description in a run's checkpoint, if it has one."""
    if not (path / files.CHECKPOINT).exists():
        return None
    with files.readable(path):
        return current_description(decode(path / files.CHECKPOINT)["run"])
