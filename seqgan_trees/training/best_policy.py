"""Choosing the policy to keep, by examples that training has not seen."""

import copy

from torch import Tensor

from seqgan_trees.policies import Policy
from seqgan_trees.rewards.scoring import is_oversize
from seqgan_trees.runs import TreeGenerator
from seqgan_trees.runtime import ranks
from seqgan_trees.runtime.randomness import generator
from seqgan_trees.runtime.state import Stateful
from seqgan_trees.runtime.weights import average_into
from seqgan_trees.training.evidence import standard_error
from seqgan_trees.training.game import Game
from seqgan_trees.training.monitoring import MEASURED_SAMPLES, describe, distinct_share
from seqgan_trees.training.phase import Metrics

AVERAGING, WARM_AVERAGING = 0.3, 0.5  # the weight of the latest policy in the candidate
FEWEST_HELD_OUT = 8  # examples, to say anything by
STANDARD_ERRORS = 2.0  # by which a gain must be above 0
LEAST_GAIN = 0.03  # since the test is repeated on the same examples
COLLAPSED = 0.5  # of the real pictures' variety

Standing = dict[str, Tensor]
"""The terms of a policy's merit, each with a value for every sample or held-out example."""


class BestPolicy(Stateful):
    """Keeps in `generator` the best policy of a `game`, by a paired test against the last one that gained.

    Merit is the worth of the samples' aim, less their oversize share and their distance from the held-out
    examples. The candidate is a running average of the weights, since a policy in play circles its goal.
    A policy from a warm start stays until a gain is beyond chance, and any other until the next is no worse.
    """

    SAVED = ("_kept", "_average", "_to_beat", "is_warm", "has_gained")

    def __init__(self, generator: TreeGenerator, game: Game) -> None:
        self.generator, self._game = generator, game
        self._kept, self._average = generator.policy, copy.deepcopy(generator.policy)
        self._to_beat: Standing | None = None
        self.is_warm, self.has_gained = False, False

    @property
    def chooses(self) -> bool:
        """If not, the latest policy is kept."""
        config, has_evidence = self._game.config, self._game.real.side.held_out >= FEWEST_HELD_OUT
        return config.keep == "best" and config.held_out > 0 and (self.is_warm or has_evidence)

    def start_warm(self) -> None:
        """Keep the game's policy, as the one to beat."""
        self.is_warm, self.has_gained, self._to_beat = True, False, None
        for policy in (self._kept, self._average):
            policy.load_state_dict(self._game.policy.state_dict())

    def prepare(self) -> None:
        """Before the game moves the policy, measure the one to beat, and with it the aim's scale."""
        if self._to_beat is None and (self.chooses or self._game.aim):
            _, self._to_beat = self._measured(self._kept)

    def consider(self) -> Metrics:
        """Move the candidate toward the game's policy, keep it if it is good, and return its metrics."""
        weight = WARM_AVERAGING if self.is_warm else AVERAGING
        average_into(self._average, self._game.policy, weight if self.chooses else 1)
        metrics, standing = self._measured(self._average)
        has_gained, is_kept = False, True
        if self.chooses and self._to_beat is not None:
            gain, chance = ranks.of_first(self._gain(standing, self._to_beat))
            if has_gained := gain > chance:
                self._to_beat, self.has_gained = standing, True
            is_kept = (self.has_gained and gain > 0) if self.is_warm else gain > -chance
        if is_kept:
            self._kept.load_state_dict(self._average.state_dict())
        return metrics | {"kept": int(is_kept), "gained": int(has_gained)}

    def _measured(self, policy: Policy) -> tuple[Metrics, Standing]:
        game, real = self._game, self._game.real.side
        chance = generator(0, ranks.rank())  # the same each time, so that like policies write like words
        words = TreeGenerator(policy, game.sampler).words(ranks.quota(MEASURED_SAMPLES), chance)
        standing = {"aim": ranks.joined(game.aim(words))} if game.aim else {}
        words, images = map(ranks.joined, (words, game.renderer.render(words) if game.renderer else words))
        if real.largest:
            standing["oversize"] = is_oversize(images, real.largest).double()
        if game.aim:
            game.aim.calibrate(standing["aim"])
        collapsed = distinct_share(images[: len(real.sample)][:MEASURED_SAMPLES]) < COLLAPSED * real.variety
        metrics = describe(game.sampler.grammar, words) | {"collapsed": int(collapsed)}
        metrics |= {name: float(values.mean()) for name, values in standing.items()}
        if real.held_out >= FEWEST_HELD_OUT and len(real.training_rows):
            evidence = real.evidence(images, FEWEST_HELD_OUT)
            standing["real"], standing["generated"] = evidence.influences()
            metrics["distance"] = evidence.distance
        return metrics, standing

    def _gain(self, now: Standing, before: Standing) -> tuple[float, float]:
        """Return the gain in merit, and how much chance could explain."""
        aim = self._game.aim
        gains = [
            aim.worth(now[name]) - aim.worth(old) if aim and name == "aim" else old - now[name]
            for name, old in before.items()
        ]
        chance = max(LEAST_GAIN, STANDARD_ERRORS * standard_error(gains))
        return sum(float(values.mean()) for values in gains), chance
