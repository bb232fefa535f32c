"""The second phase: fitting the policy to the trees that are known."""

import warnings
from collections.abc import Mapping
from typing import Any, override

from seqgan_trees.runtime import ranks
from seqgan_trees.training.adversarial import AdversarialPhase
from seqgan_trees.training.maximum_likelihood import MaximumLikelihood, Recipe
from seqgan_trees.training.phase import Metrics, Phase
from seqgan_trees.training.reading import ReadingPhase


class PretrainingPhase(Phase):
    """Hands its policy to the `adversarial` phase. Without a `recipe` there is no warm start."""

    name = "pretraining"
    SAVED = ("_fitting", "_fitted_to")

    def __init__(
        self, reading: ReadingPhase, adversarial: AdversarialPhase, recipe: Recipe | None, share: float
    ) -> None:
        self._reading, real = reading, adversarial.game.real
        self._real, self._adversarial, self._recipe, self.share = real, adversarial, recipe, share
        self._fitting: MaximumLikelihood | None = None
        self._fitted_to = 0  # the hash of the trees that it has no more to learn from

    @override
    def begin(self) -> None:
        self._fitting = None
        if not self._recipe or self._key == self._fitted_to:
            return
        if not len(self._real.trees):
            warnings.warn(
                "no picture has been read yet, so the policy has nothing to learn from", stacklevel=4
            )
            return
        self._fitting = self._started()
        self._fitting.prepare(*self._real.pairs())
        ranks.copy_first(self._fitting)

    @override
    def step(self, progress: float, iteration: int) -> Metrics:
        assert self._fitting
        metrics = self._fitting.step(progress)
        self._adversarial.best.generator.policy.load_state_dict(self._fitting.policy.state_dict())
        return metrics

    @property
    @override
    def is_done(self) -> bool:
        return not self._fitting or self._fitting.is_done

    @override
    def end(self) -> None:
        if self._fitting:
            self._fitted_to = self._key if self._fitting.is_done else self._fitted_to
            self._fitting = None
            self._adversarial.start_warm()

    @override
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._fitting = self._started() if state["_fitting"] else None
        super().load_state_dict(state)

    @property
    def _key(self) -> int:
        return hash(tuple((row, *word) for row, word in self._real.words.items()))

    def _started(self) -> MaximumLikelihood:
        assert self._recipe
        game, real = self._adversarial.game, self._real
        return MaximumLikelihood(
            game.policy,
            game.sampler,
            real.trees,
            real.held_out_trees,
            self._recipe.for_approximations() if self._reading.is_approximate else self._recipe,
            self._adversarial.start,
        )
