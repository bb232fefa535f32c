"""Samples with their pictures, as training data for a recogniser."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from random import Random

import cloudpickle
import torch
from torch import Tensor, distributed
from torch.nn import functional
from torch.utils.data import IterableDataset, get_worker_info

from seqgan_trees.errors import ConfigError, RenderError
from seqgan_trees.grammar import Tree
from seqgan_trees.renderers import Renderer
from seqgan_trees.runs.generator import TreeGenerator
from seqgan_trees.runtime.randomness import generator as random_numbers

CHUNK = 256  # examples that are made together, from one seed
PATIENCE = 20  # tries in a row that draw nothing

Example = tuple[Tensor, Tree]
"""(channels, height, width) uint8, with background 0 and ink up to 255, and the tree that it shows."""


class SampleDataset(IterableDataset[Example]):
    """Fresh samples, drawn by the run's renderer or the given one: `count` a pass, or without end.

    A `DataLoader`'s workers and the ranks of `torch.distributed` each take their own share. With a `seed`,
    every pass has the same examples, however many share them. With none, every pass has new ones.
    """

    def __init__(
        self,
        generator: TreeGenerator,
        renderer: Renderer | None = None,
        *,
        count: int | None = None,
        seed: int | None = None,
    ) -> None:
        if count is not None and count < 0:
            raise ConfigError(f"the number of examples cannot be negative: {count}")
        # A forked worker cannot use its parent's GPU.
        policy, renderer = copy.deepcopy(generator.policy).cpu(), renderer or generator.renderer
        self.generator = TreeGenerator(policy, generator.sampler, None, renderer, generator.failure)
        self.count, self.seed = count, seed
        is_shared = distributed.is_available() and distributed.is_initialized()
        self._rank, self._ranks = (
            (distributed.get_rank(), distributed.get_world_size()) if is_shared else (0, 1)
        )

    def __iter__(self) -> Iterator[Example]:
        worker, workers = (info.id, info.num_workers) if (info := get_worker_info()) else (0, 1)
        for chunk in itertools.count(self._rank + self._ranks * worker, self._ranks * workers):
            size = CHUNK if self.count is None else min(CHUNK, self.count - chunk * CHUNK)
            if size <= 0:
                return
            yield from self._chunk(size, Random(random_numbers(self.seed, "dataset", chunk).initial_seed()))

    def __getstate__(self) -> bytes:
        """A worker that is not forked gets a copy, and plain pickle cannot send a notebook's `draw`."""
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def collate(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """A `collate_fn`: (batch, channels, height, width), padded with 0, and (batch, length) ids."""
        pictures, trees = zip(*examples, strict=True)
        height, width = (max(picture.shape[axis] for picture in pictures) for axis in (1, 2))
        padded = [
            functional.pad(one, (0, width - one.shape[2], 0, height - one.shape[1])) for one in pictures
        ]
        return torch.stack(padded), self.generator.grammar.pack(trees)

    def draw(self, trees: list[Tree], chance: Random) -> list[Example]:
        """Return the examples of these trees, or of some. A subclass may vary the pictures by `chance`."""
        if not (renderer := self.generator.renderer):
            raise ConfigError("the run's renderer was not saved with it, so pass it to the dataset")
        pictures = renderer.render(self.generator.grammar.pack(trees))
        return [(picture.clone(), tree) for picture, tree in zip(pictures, trees, strict=True)]

    def _chunk(self, size: int, chance: Random) -> list[Example]:
        examples: list[Example] = []
        vain = 0
        while len(examples) < size:
            drawn = self.draw(self.generator.sample(size - len(examples), chance.getrandbits(64)), chance)
            examples, vain = examples + drawn, 0 if drawn else vain + 1
            if vain == PATIENCE:
                raise RenderError(f"none of the samples could be drawn in {PATIENCE} tries")
        return examples
