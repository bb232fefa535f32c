"""One operation through Python, for run.py. It prints its seconds, and the work that they hold, as JSON."""

import json
import random
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

import seqgan_trees as st
from seqgan_trees import formulas

from domains import DOMAINS
from timing import import_file, seconds
from workloads import different_words

SAMPLES, PICTURE = 10_000, 32 * 333
QUICK = 1.0  # seconds, below which an operation is timed again


class Job(NamedTuple):
    work: Callable[[], object]
    bytes_a_formula: float = PICTURE
    """What it cannot help reading or writing."""


class Operations:
    """Each method prepares a job of `count` formulas or iterations."""

    def __init__(self, seed: str, reference: str, data: str, typed: str, folder: str) -> None:
        self.seed, self.reference, self.data = int(seed), Path(reference), data
        self.typed, self.folder = Path(typed), Path(folder)
        self.generator = st.load("arxiv", device="cpu")
        self.grammar, self.renderer = self.generator.grammar, self.generator.renderer
        self.drawn = 0  # by a trainer

    @cached_property
    def words(self) -> torch.Tensor:
        return torch.load(self.folder / "words.pt")

    def first_words(self, count: int) -> torch.Tensor:
        return self.words[torch.arange(count) % SAMPLES]  # no renderer or critic keeps a cache

    def prepare(self) -> dict[str, float]:
        """Write the inputs, and measure the machine."""
        trees = self.generator.sample(SAMPLES, self.seed)
        texts = list(map(self.grammar.to_text, trees))
        torch.save(self.grammar.pack(trees), self.folder / "words.pt")
        with zipfile.ZipFile(self.data) as data:
            names = [name for name in data.namelist() if name.endswith(".png")]
            random.Random(self.seed).shuffle(names)
            for count in (20, 200, 400, 1000, 2000, 4000, 10_000):
                (self.folder / f"{count}.txt").write_text("\n".join(texts[:count]), encoding="utf-8")
                with zipfile.ZipFile(self.folder / f"{count}.zip", "w") as archive:
                    for name in names[:count]:
                        archive.writestr(name, data.read(name))
        matrix, (source, target) = torch.randn(2048, 2048), torch.ones(2, 2**26)
        products = (partial(torch.nn.functional.linear, side, side) for side in (matrix, matrix.to_mkldnn()))
        return {
            "baseline": 4000 / seconds(partial(import_file(self.reference).render, texts[:4000])),
            "flops": 2 * 2048**3 / min(seconds(product, 9) for product in products),
            "bytes": 2 * source.nbytes / seconds(partial(target.copy_, source), 9),
        }

    def render(self, count: int) -> Job:
        return Job(partial(self.renderer.render, self.first_words(count)))

    def render_with_tex(self, count: int) -> Job:
        return Job(partial(formulas.PdfLatexRenderer(self.grammar).render, self.first_words(count)))

    def draw_trees(self, count: int) -> Job:
        grammar, draw = DOMAINS["twigs, 64x64"]
        words = different_words(grammar, count, 12)
        return Job(lambda: st.TreeRenderer(grammar, draw).render(words), 64 * 64)

    def score_cnn(self, count: int) -> Job:
        return self._scoring(st.CNNCritic(self.renderer.shape), count)

    def score_patches(self, count: int) -> Job:
        return self._scoring(st.PatchCritic(self.renderer.shape), count)

    def parse(self, count: int) -> Job:
        lines = random.Random(self.seed).sample(self.typed.read_text("utf-8").splitlines(), count)

        def work() -> None:
            for line in lines:
                with suppress(st.ParseError):
                    self.grammar.parse(line)

        return Job(work, sum(map(len, lines)) / count)

    def load_sources(self, count: int) -> Job:
        return Job(partial(formulas.load_formulas, self.folder / f"{count}.txt", self.renderer))

    def load_images(self, count: int) -> Job:
        return Job(partial(st.load_images, self.folder / f"{count}.zip", self.renderer), 531 * 106 * 4)

    def sample(self, count: int, **options: object) -> Job:
        return Job(partial(self.generator.sample, count, self.seed + 1, **options), 0)

    def sample_unique(self, count: int) -> Job:
        return self.sample(count, unique=True)

    def sample_partial(self, count: int) -> Job:
        return self.sample(count, partial="E=?")

    def sample_pictures(self, count: int) -> Job:
        draw, rest = self.sample(count).work, (self.grammar, self.renderer)
        return Job(lambda: st.save_pictures(draw(), *rest, tempfile.mkdtemp(dir=self.folder)))

    def read(self, count: int) -> Job:
        return Job(partial(self.generator.read, self.load_images(count).work(), self.renderer))

    def evaluate(self, count: int) -> Job:
        return Job(partial(st.evaluate, self.generator, self.renderer, self.load_images(count).work()))

    def train(self, count: int) -> Job:
        return self._training(st.Trainer, self.grammar, self.folder / "2000.zip", count)

    def train_thesis(self, count: int) -> Job:
        return self._training(
            formulas.PRESETS["thesis-1"].trainer, formulas.thesis_grammar(), self.data, count
        )

    def _scoring(self, critic: st.Critic, count: int) -> Job:
        batches = self.renderer.render(self.first_words(count)).split(192)
        return Job(torch.no_grad()(lambda: [critic.eval()(batch) for batch in batches]))

    def _training(
        self, make_trainer: Callable[..., st.Trainer], grammar: st.Grammar, data: Path, count: int
    ) -> Job:
        operations = self

        class Counting(formulas.TypesetRenderer):
            def render(self, sequences: torch.Tensor) -> torch.Tensor:
                operations.drawn += len(sequences)
                return super().render(sequences)

        def work() -> None:
            self.drawn = 0
            make_trainer(grammar, renderer, real, device="cpu").fit(iterations=count, progress=False)

        real = st.load_images(data, renderer := Counting(grammar))
        return Job(work)

    def products(self, name: str, count: int) -> int:
        """Count a job's floating-point operations. That takes memory, so it has a process of its own."""
        job = getattr(self, name)(count)
        with torch.backends.mkldnn.flags(False), FlopCounterMode(display=False) as counter:
            job.work()  # without oneDNN, whose LSTM the counter would miss
        return counter.get_total_flops()

    def measure(self, name: str, count: int) -> dict[str, float]:
        getattr(self, name)(1 if name.startswith("train") else 200).work()  # loads the compiled code
        job, start = getattr(self, name)(count), time.perf_counter()
        job.work()
        if (took := time.perf_counter() - start) < QUICK:
            took = seconds(job.work, 5)
        size = self.drawn or count
        return {"seconds": took, "formulas": size, "bytes": job.bytes_a_formula * size}


if __name__ == "__main__":
    *settings, task = sys.argv[1:]
    operations, (method, *arguments) = Operations(*settings), json.loads(task)
    torch.manual_seed(operations.seed)
    print(json.dumps(getattr(operations, method)(*arguments)))
