"""The third phase: playing the policy against the critic, and keeping the best that comes of it."""

from typing_extensions import override

from seqgan_trees.policies import Policy
from seqgan_trees.training.best_policy import BestPolicy
from seqgan_trees.training.game import Game
from seqgan_trees.training.phase import Metrics, Phase


class AdversarialPhase(Phase):
    name, share = "playing", 1.0
    SAVED = ("game", "best", "is_warm")

    def __init__(self, game: Game, best: BestPolicy) -> None:
        self.game, self.best, self.is_warm = game, best, False

    @property
    def pretrained(self) -> Policy | None:
        """The policy that entered the game after a warm start."""
        return self.game.anchor if self.is_warm else None

    def start_warm(self) -> None:
        """Take the policy as it is now for a good one, and for the one to beat."""
        self.is_warm = True
        self.game.start_warm()
        self.best.restart(self.game.policy)

    @override
    def begin(self) -> None:
        if self.best.start and not self.is_warm:
            self.start_warm()

    @override
    def step(self, progress: float, iteration: int) -> Metrics:
        return self.game.play(iteration) | self.best.consider(self.game.policy)

    @property
    @override
    def is_done(self) -> bool:
        config = self.game.config
        return (config.warm_start and config.pretraining_share == 1) or not len(
            self.game.real.side.training_rows
        )
