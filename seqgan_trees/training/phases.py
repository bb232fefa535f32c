"""The order of training: read the pictures, fit the policy to the readings, and play the game."""

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from typing_extensions import override

from seqgan_trees.grammar import padded
from seqgan_trees.policies import Policy
from seqgan_trees.readers import Reader
from seqgan_trees.renderers.ink import ink_span
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.training.budget import Budget
from seqgan_trees.training.decoding import Decoding
from seqgan_trees.training.defaults import has_few_kinds, is_strip
from seqgan_trees.training.game import Game, Metrics
from seqgan_trees.training.pretraining import Pretraining
from seqgan_trees.training.real import RealData
from seqgan_trees.training.selection import Keeper


class Phases(Stateful):
    """Each new budget is shared among the phases that still have work to do."""

    SAVED = ("phase", "game", "keeper", "is_warm", "_decoding", "_pretraining", "_fitted_to")

    def __init__(self, real: RealData, game: Game, keeper: Keeper) -> None:
        self.real, self.game, self.keeper, self.config = real, game, keeper, game.config
        self.phase, self.is_warm, self._fitted_to = "reading", False, 0
        self._pretraining: Pretraining | None = None
        self._decoding = None
        if self.config.warm_start and real.words is None and (renderer := game.score.renderer):
            self._decoding = Decoding(
                game.sampler, renderer, real.sample, self.config, device_of(game.policy)
            )

    @property
    def reader(self) -> Reader | None:
        return self._decoding.reader if self._decoding else None

    @property
    def pretrained(self) -> Policy | None:
        """The policy that entered the game after a warm start."""
        return self.game.anchor if self.is_warm else None

    def words(self) -> dict[int, list[int]]:
        """Return the trees that are known so far, by the rows of their examples."""
        if self._decoding:
            pairs = zip(self.real.sampled_rows, self._decoding.words(), strict=True)
            return {row: word for row, word in pairs if word}
        return self.real.words or {}

    def step(self, budget: Budget, iteration: int) -> Metrics | None:
        """Run one iteration, unless no phase has any work left."""
        config = self.config
        if budget.is_new:
            self.phase = "reading"
        if self.phase == "reading":
            progress = budget.progress("reading", config.reading_share)
            if self._decoding and progress is not None and (metrics := self._decoding.round(progress)):
                return metrics
            self._start_pretraining()
        if self.phase == "pretraining" and self._pretraining:
            progress = budget.progress("pretraining", config.pretraining_share)
            if progress is not None and not self._pretraining.is_done:
                metrics = self._pretraining.round(progress)
                self.keeper.generator.policy.load_state_dict(self.game.policy.state_dict())
                return metrics
            self._end_pretraining(self._pretraining)
        if config.warm_start and config.pretraining_share == 1:
            return None
        budget.progress("playing", 1)
        return self.game.play(iteration) | self.keeper.consider(self.game.policy)

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if self._decoding:
            self._decoding.load_state_dict(state["_decoding"])
        self.game.trees, held_out = self._split(self.words())
        if state["_pretraining"]:
            self._pretraining = Pretraining(self.game.policy, self.game.sampler, self.game.trees, held_out)
        super().load_state_dict(state)

    def _start_pretraining(self) -> None:
        words, sample, renderer = self.words(), self.real.sample, self.game.score.renderer
        self.game.trees, held_out = self._split(words)
        self.phase, self._pretraining = "playing", None
        if not self.config.warm_start or _key(words) == self._fitted_to:
            return
        if not len(self.game.trees):
            warnings.warn("no picture has been read yet, so the policy starts untrained", stacklevel=4)
            return
        if renderer and is_strip(renderer.shape) and not has_few_kinds(sample):
            known = {at: words[row] for at, row in enumerate(self.real.sampled_rows) if row in words}
            policy, widths = self.game.policy, ink_span(sample)[1][[*known]] / sample.shape[3]
            policy.measure(*(part.to(device_of(policy)) for part in (padded([*known.values()]), widths)))
            ranks.copy_first(policy)
        self.phase = "pretraining"
        self._pretraining = Pretraining(self.game.policy, self.game.sampler, self.game.trees, held_out)

    def _end_pretraining(self, pretraining: Pretraining) -> None:
        if pretraining.is_done:
            self._fitted_to = _key(self.words())
        self.phase, self.is_warm, self._pretraining = "playing", True, None
        self.game.start_warm()
        self.keeper.restart(self.game.policy)

    def _split(self, words: dict[int, list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the (count, length) ids to train on, and the held-out ones."""
        batch, is_held_out = padded([*words.values()]), self.real.is_held_out[[*words]]
        return batch[~is_held_out], batch[is_held_out]


def _key(words: dict[int, list[int]]) -> int:
    return hash(tuple((row, *word) for row, word in words.items()))
