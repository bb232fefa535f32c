"""The first phase: finding the trees behind the pictures, by search or by a network."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from seqgan_trees.policies import Sampler
from seqgan_trees.readers import Evolution, Reader, ReaderNetwork, WakeSleep
from seqgan_trees.readers.evolution import EXACT, SOLVED
from seqgan_trees.renderers import Renderer
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.config import Config
from seqgan_trees.training.defaults import has_few_kinds, is_strip

TRIAL = 0.3  # the share of the phase after which a network may take over from the search


class Decoding(Stateful):
    """Search suits any picture. The network suits strips, where a small change moves all that follows it."""

    SAVED = ("_stage", "_begun", "_has_network")

    def __init__(
        self, sampler: Sampler, renderer: Renderer, images: Tensor, config: Config, device: torch.device
    ) -> None:
        self.sampler, self.renderer, self.images, self.config = sampler, renderer, images, config
        self._may_learn = config.reader == "network" or (config.reader == "auto" and is_strip(renderer.shape))
        self._searches = not self._may_learn or (config.reader == "auto" and has_few_kinds(images))
        self._stage: Evolution | WakeSleep | None = None
        self._device, self._begun, self._has_network = device, 0.0, False

    @property
    def reader(self) -> Reader | None:
        return self._stage.reader if isinstance(self._stage, WakeSleep) else None

    def words(self) -> list[list[int]]:
        """Return each picture's reading, which is empty if there is no fair one."""
        return self._stage.words() if self._stage else [[] for _ in self.images]

    def round(self, progress: float) -> dict[str, float] | None:
        """Return one round's metrics, unless the work is done. `progress` is the share of the time gone."""
        if self._stage is None and self._searches:
            self._stage = self._search()
            ranks.copy_first(self._stage)
        if self._stage is None or self._gives_way(self._stage, progress):
            self._stage, self._has_network, self._begun = self._network(), True, progress
            ranks.copy_first(self._stage)
        if self._stage.is_done:
            return None
        if isinstance(self._stage, Evolution):
            return self._stage.round()
        self._begun = min(self._begun, progress)  # a further budget starts from 0
        return self._stage.round((progress - self._begun) / (1 - self._begun))

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state["_stage"] and not self._stage:
            self._stage = self._network() if state["_has_network"] else self._search()
        super().load_state_dict(state)

    def _search(self) -> Evolution:
        return Evolution(self.sampler.grammar, self.renderer, self.images, self.sampler.max_length)

    def _gives_way(self, stage: Evolution | WakeSleep, progress: float) -> bool:
        has_had_its_turn = isinstance(stage, Evolution) and (progress > TRIAL or stage.is_done)
        return self._may_learn and has_had_its_turn and stage.shares()["read_exactly"] < SOLVED

    def _network(self) -> WakeSleep:
        grammar = self.sampler.grammar
        network = ReaderNetwork(self.renderer.shape, grammar.transcription.size).to(self._device)
        known = self._stage.words(EXACT) if isinstance(self._stage, Evolution) else []
        return WakeSleep(Reader(network, grammar, self.sampler.max_length), self.renderer, self.images, known)
