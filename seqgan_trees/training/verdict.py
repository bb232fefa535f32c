"""The evidence on a run: how much was read, and how well a fresh critic tells its samples from real ones."""

from collections.abc import Sequence
from typing import NamedTuple

from seqgan_trees.training.adversarial import AdversarialPhase
from seqgan_trees.training.evidence import Evidence
from seqgan_trees.training.monitoring import MEASURED_SAMPLES
from seqgan_trees.training.phase import Metrics
from seqgan_trees.training.phases import Phases

LITTLE_READ = 0.1
ALIKE, UNLIKE, HOPELESS = 0.7, 0.9, 0.97  # accuracies of the critic
FEWEST_EXAMPLES = 20


class Verdict(NamedTuple):
    text: str
    failure: str | None = None
    """Why the run has learned nothing, if it has not."""
    is_alarming: bool = False


def verdict(phases: Phases, history: Sequence[Metrics]) -> Verdict:
    """The critic alone fails no run that had trees to learn from: it can tell any hand from a renderer."""
    adversarial, real = phases.adversarial, phases.adversarial.game.real
    read = next((row["read_roughly"] for row in reversed(history) if "read_roughly" in row), None)
    evidence = [] if read is None else [f"{read:.0%} of the pictures were read"]
    is_trained = any("policy_loss" in row or "reward" in row for row in history)
    if not is_trained and not adversarial.start:
        return _failed([*evidence, "the policy has not been trained yet"])
    accuracy = test.accuracy if (test := _examined(phases)) else None
    if test:
        kind = "held-out" if real.side.held_out >= FEWEST_EXAMPLES else "real"
        evidence.append(
            f"a fresh critic tells samples from {kind} examples {accuracy:.0%} ± {test.noise:.0%} "
            "of the time, where 50% is chance"
        )
    is_unlike = accuracy is None or accuracy >= UNLIKE
    # Where the critic's real side is the readings drawn again, it knows nothing of the unread pictures.
    if read is not None and read < LITTLE_READ and (is_unlike or real.is_redrawn):
        return _failed(evidence)
    if not real.words and read is None and accuracy is not None and accuracy >= HOPELESS:
        return _failed([*evidence, *_collapse(history, real.side.variety)])
    evidence += _outcome(adversarial, history)
    if collapse := _collapse(history, real.side.variety):
        return Verdict("; ".join(collapse + evidence), is_alarming=True)
    if adversarial.game.aim and not _has_steered(adversarial, history):
        return Verdict(
            "; ".join(["the reward has not changed the saved policy", *evidence]), is_alarming=True
        )
    if accuracy is None:
        return Verdict("; ".join(["there are too few examples to judge the samples by", *evidence]))
    looks = "do not look like" if is_unlike else "resemble" if accuracy < ALIKE else "only partly resemble"
    return Verdict(f"the samples {looks} the real ones: {'; '.join(evidence)}")


def _examined(phases: Phases) -> Evidence | None:
    game = phases.adversarial.game
    side = game.real.side
    if len(side.sample) < FEWEST_EXAMPLES or not len(side.training_rows):
        return None
    words = phases.adversarial.best.generator.words(min(len(side.sample), MEASURED_SAMPLES))
    return side.evidence(game.renderer.render(words) if game.renderer else words, FEWEST_EXAMPLES)


def _has_steered(adversarial: AdversarialPhase, history: Sequence[Metrics]) -> bool:
    best = adversarial.best
    return best.has_gained if best.is_warm and best.chooses else any(row.get("kept") for row in history)


def _outcome(adversarial: AdversarialPhase, history: Sequence[Metrics]) -> list[str]:
    """Say what has come of a game that had a policy to beat."""
    played, best = [row for row in history if "gained" in row], adversarial.best
    if not (played and best.is_warm and best.chooses):
        return []
    if not best.has_gained:
        stopped = " and stopped" * adversarial.has_stalled
        return [f"the game showed no gain{stopped}, so the run keeps none of its policies (see Config.keep)"]
    kept = next(row for row in reversed(played) if row["kept"])
    aim = f", whose mean reward is {kept['aim']:.3g}" if "aim" in kept else ""
    return [f"the game gained, and the run keeps the policy of iteration {kept['iteration']}{aim}"]


def _collapse(history: Sequence[Metrics], real_variety: float) -> list[str]:
    if not history or not (last := history[-1]).get("collapsed"):
        return []
    kept = next((row["iteration"] for row in reversed(history) if row.get("kept", 1)), 0)
    return [
        f"training has collapsed: {last['distinct']:.0%} of the policy's samples differ, against "
        f"{real_variety:.0%} of the real ones",
        f"the run keeps the policy of iteration {kept} of {last['iteration']}",
    ]


def _failed(evidence: list[str]) -> Verdict:
    text = f"the run has learned nothing: {'; '.join(evidence)}"
    return Verdict(text, text, True)
