"""A reader for any picture: a network and search improve each other (expert iteration, Anthony 2017)."""

from collections.abc import Sequence
from typing import Self, override

import torch
from torch import Tensor

from seqgan_trees.grammar import Grammar, Word, padded, unpadded
from seqgan_trees.readers.base import ReaderTraining, ReadingTask
from seqgan_trees.readers.grid_network import GridNetwork
from seqgan_trees.readers.search import AT_ONCE, Annealing, SearchReader
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of, mixed_precision
from seqgan_trees.runtime.optimiser import Muon, warm_then_cool
from seqgan_trees.runtime.weights import matched, transferred

BATCH_SIZE, BATCHES, PROPOSED = 64, 12, 600  # pictures, and in a round
LEARNING_RATE, JITTER = 0.006, 0.3
GUESSES, TEMPERATURE = 16, 0.7  # for each picture that is read


class GridReader(SearchReader):
    """Search starts from a network's guesses, and the network learns from what search finds.

    `shape` is the renderer's, and `values` the grammar's.
    """

    def __init__(self, shape: tuple[int, int, int], values: Sequence[float | None], width: int = 128) -> None:
        super().__init__()
        self.settings = {"shape": shape, "values": values, "width": width}
        self.network = GridNetwork(**self.settings)

    @override
    def learn(self, pictures: Tensor, task: ReadingTask, known: Sequence[Word] = ()) -> ReaderTraining:
        return ExpertIteration(self, pictures, task, known)

    @override
    def for_grammar(self, old: Grammar, new: Grammar) -> Self:
        axes = {f"network.output.{name}": (0, matched(old.names, new.names)) for name in ("weight", "bias")}
        axes["network.previous.weight"] = 0, matched([None, *old.names], [None, *new.names])
        return transferred(self, self.from_settings(self.settings | {"values": new.values}), axes)

    def propose(self, search: Annealing, kinds: list[int]) -> None:
        """Offer a guess at each of these pictures."""
        for first in range(0, len(kinds), AT_ONCE):
            own, task = kinds[first : first + AT_ONCE], search.task
            words = self.network.sample(search.targets[own], task.grammar, task.max_length, TEMPERATURE)
            search.offer(own, unpadded(words), temperature=0.3)

    @override
    def _begin(self, search: Annealing) -> None:
        super()._begin(search)
        self.propose(search, [*range(len(search.best))] * GUESSES)


class ExpertIteration(Annealing):
    """Half of the network's pictures are real, with their readings. The others are drawn from variations."""

    SAVED = (*Annealing.SAVED, "_reader", "_optimiser")

    def __init__(self, reader: GridReader, real: Tensor, task: ReadingTask, known: Sequence[Word]) -> None:
        super().__init__(real, task, known)
        self._reader, self._optimiser = reader, Muon(reader.network, weight_decay=0.03, mixed=True)

    @override
    def step(self, progress: float) -> dict[str, float]:
        super().step(progress)
        loss = self._practise(LEARNING_RATE * warm_then_cool(progress))
        self._reader.propose(self, self.needy(ranks.quota(PROPOSED)))
        self.synchronise()
        return self.metrics() | {"reader_loss": loss}

    def _practise(self, learning_rate: float) -> float:
        network, count = self._reader.network.train(), ranks.quota(BATCH_SIZE // 2) * BATCHES
        kinds = self.exemplary(2 * count)
        varied = [self.edits.jittered(self.best[kind], JITTER) for kind in kinds[count:]]
        varied = [varied[at] for at in self.admitted(varied)]
        words = [self.best[kind] for kind in kinds[:count]] + varied
        images = torch.cat([self.targets[kinds[:count]], torch.from_numpy(self.draw(varied))])
        # Batches are of like lengths, so that little is padding.
        batches = (
            (torch.tensor([*map(len, words)]) * (1 + torch.rand(len(words)))).argsort().tensor_split(BATCHES)
        )
        losses = []
        for index in torch.randperm(BATCHES).tolist():
            with mixed_precision(device_of(network)):
                loss = network.loss(
                    images[batches[index]], padded([words[at] for at in batches[index].tolist()])
                )
            self._optimiser.descend(loss, learning_rate)
            losses.append(loss.detach())
        return ranks.mean(float(torch.stack(losses).mean()))
