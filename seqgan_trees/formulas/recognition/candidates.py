"""The trees that a picture may show, and the evidence for each."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqgan_trees.formulas.latex import FUNCTIONS
from seqgan_trees.formulas.recognition.network import Recogniser
from seqgan_trees.formulas.recognition.redrawing import Likeness, drawn, likeness
from seqgan_trees.formulas.recognition.scaling import READING_DPI, resized
from seqgan_trees.formulas.spellings import SPACES
from seqgan_trees.formulas.tokens import lex
from seqgan_trees.grammar import Grammar, Word
from seqgan_trees.readers.beams import Ended, search
from seqgan_trees.runtime.jit import Array

LONGEST = 300  # symbols
HOPELESS = 6.0  # nats behind the best transcript
SPACE_COST = 2.0  # nats: a space that is not there does more harm than a missing one
MOST_CANDIDATES, FEATURES = 4, 13
UNSEEN = {*SPACES.values(), r"\limits"}
LOOK_ALIKES = {
    r"\mid": "|",
    r"\parallel": r"\|",
    r"\setminus": "\\backslash",
    r"\bot": r"\perp",
    r"\dfrac": r"\frac",
    r"\operatorname": r"\mathrm",
}
UPRIGHT = re.compile(rf"\\mathrm \{{ ([a-zA-Z ]+)\}} |\\({'|'.join(FUNCTIONS)}) ")
SIZING = re.compile(r"\\(?:left|right|[bB]igg?) ")


class Candidate(NamedTuple):
    word: Word
    evidence: list[float]
    """`FEATURES` numbers of about unit size: from the network, and from drawing the word again."""
    display: bool


def candidates(
    network: Recogniser, grammar: Grammar, inks: Sequence[Array], dpis: Sequence[float], beams: int
) -> list[list[Candidate]]:
    """Return a few for each (height, width) uint8 formula, whose font is 10 pt at this dpi."""
    scaled = [
        np.pad(resized(ink, *[dpi / READING_DPI] * 2), [(1, 0), (3, 0)])
        for ink, dpi in zip(inks, dpis, strict=True)
    ]
    view = network.see(scaled)
    found = search(network, view, network.start(len(inks)), grammar.transcription, beams, LONGEST, HOPELESS)
    legible, display = view.legible.tolist(), (view.display > 0).tolist()
    merged = [_merged(grammar, ended) for ended in found]
    pairs = [(row, word) for row, options in enumerate(merged) for word, *_ in options]
    redrawn = iter(drawn(grammar, [word for _, word in pairs], [display[row] for row, _ in pairs]))
    weighed = []
    for row, options in enumerate(merged):
        looks = [likeness(scaled[row], next(redrawn)) for _ in options]
        common = [math.tanh(legible[row] / 6), math.log(dpis[row] / READING_DPI)]
        weighed.append(
            [
                Candidate(word, [*_of_network(options, at), *_of_drawing(looks, at), *common], display[row])
                for at, (word, *_) in enumerate(options)
            ]
        )
    return weighed


def plain_text(grammar: Grammar, word: Word) -> str:
    """Return a text that readings share if they differ only in their spaces, or in names for one glyph."""
    tokens = (token for token, _ in lex(grammar.to_text(grammar.decode(word))))
    text = "".join(f"{LOOK_ALIKES.get(token, token)} " for token in tokens if token not in UNSEEN)
    return UPRIGHT.sub(lambda found: "".join(f"<{c}> " for c in found[1] or found[2] if c != " "), text)


class _Option(NamedTuple):
    word: Word
    probability: float
    unsized_probability: float
    """Together with the options that differ from it only in how they size their brackets."""


def _merged(grammar: Grammar, ended: Ended) -> list[_Option]:
    """Add up the probabilities of the beams that say the same, and let the plainest stand for them."""
    words: dict[str, Word] = {}
    strict: dict[str, float] = defaultdict(float)
    loose: dict[str, float] = defaultdict(float)
    spaces = {index for index, symbol in enumerate(grammar.alphabet) if "space" in symbol.name}
    for score, word in sorted(
        ended, key=lambda beam: SPACE_COST * sum(s in spaces for s in beam[1]) - beam[0]
    ):
        words.setdefault(text := plain_text(grammar, word), word)
        strict[text] += (probability := math.exp(max(score, -60)))
        loose[SIZING.sub("", text)] += probability
    options = [_Option(word, strict[text], loose[SIZING.sub("", text)]) for text, word in words.items()]
    return sorted(options, key=lambda option: -option.probability)[:MOST_CANDIDATES]


def _of_network(options: list[_Option], at: int) -> list[float]:
    word, own, unsized = options[at]
    rival = max((option.probability for option in options if option.word is not word), default=0)
    lead = math.log(own / max(rival, own * math.exp(-HOPELESS)))
    surprises = (
        math.log(0.003 - math.log(min(1, p))) / 2 for p in (own, unsized, sum(o.probability for o in options))
    )
    return [*surprises, lead / 3, math.log(len(word) / 30)]


def _of_drawing(looks: list[Likeness], at: int) -> list[float]:
    own = looks[at]
    rival = min((look.wrong_ink for other, look in enumerate(looks) if other != at), default=own.wrong_ink)
    stretch = own.log_height_ratio - own.log_width_ratio
    return [
        2 * math.log(own.mismatch + 0.02) + 3,
        math.log(own.wrong_ink + 1) - 3,
        math.asinh(own.wrong_ink - rival) / 2,
        math.asinh(20 * abs(stretch)),
        math.asinh(10 * own.log_height_ratio),
        math.asinh(10 * own.log_width_ratio),
    ]
