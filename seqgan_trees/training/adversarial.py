"""The third phase: playing the policy against the critic, for as long as that gains anything."""

from typing import override

from seqgan_trees.policies import Policy
from seqgan_trees.training.best_policy import BestPolicy
from seqgan_trees.training.game import Game
from seqgan_trees.training.phase import Metrics, Phase
from seqgan_trees.training.start import Start


class AdversarialPhase(Phase):
    """After a warm start it stops when the last gain is `patience` rounds old, and half the game's age."""

    name, share = "playing", 1.0
    SAVED = ("game", "best", "_rounds", "_gained_at")

    def __init__(self, game: Game, best: BestPolicy, start: Start | None) -> None:
        self.game, self.best, self.start = game, best, start
        self._rounds, self._gained_at = 0, 0

    @property
    def pretrained(self) -> Policy | None:
        """The policy that entered the game after a warm start."""
        return self.game.anchor if self.best.is_warm else None

    @property
    def has_stalled(self) -> bool:
        return self._rounds - self._gained_at >= max(self.game.config.patience, self._gained_at)

    @property
    def was_in_vain(self) -> bool:
        """Whether it has stopped with no gain at all."""
        return self.has_stalled and not self.best.has_gained

    def start_warm(self) -> None:
        """Take the policy as it is now for a good one, and for the one to beat."""
        self.game.start_warm()
        self.best.start_warm()

    @override
    def begin(self) -> None:
        self._rounds, self._gained_at = 0, 0
        if self.start and not self.best.is_warm:
            self.start_warm()

    @override
    def step(self, progress: float, iteration: int) -> Metrics:
        self.best.prepare()
        metrics = self.game.play(iteration) | self.best.consider()
        if self.best.is_warm and self.best.chooses:
            self._rounds += self.game.config.rounds
            self._gained_at = self._rounds if metrics["gained"] else self._gained_at
        return metrics

    @override
    def end(self) -> None:
        if self.has_stalled:  # whatever comes next goes on from the best
            self.game.policy.load_state_dict(self.best.generator.policy.state_dict())

    @property
    @override
    def is_done(self) -> bool:
        config = self.game.config
        is_left_out = config.warm_start and config.pretraining_share == 1
        return is_left_out or not len(self.game.real.side.training_rows) or self.has_stalled
