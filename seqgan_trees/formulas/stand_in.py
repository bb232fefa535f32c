"""A stand-in for real data: formulas in the style of machine learning, from a weighted grammar.

Training sees only their pictures. The grammar is invented, and says nothing about real papers.
"""

import random

from seqgan_trees.data import ImageSet
from seqgan_trees.formulas.thesis import thesis_grammar
from seqgan_trees.grammar import Tree
from seqgan_trees.renderers import Renderer

MAX_LENGTH = 20

# Each rule's choices are words in prefix notation, over the thesis's symbols and other rules.
RULES: dict[str, dict[str, float]] = {
    "FORMULA": {
        "equal SUBJECT SUM": 10,
        "leq TERM SUM": 2,
        "geq TERM NUMBER": 1,
        "propto apply p VECTOR TERM": 1,
        "equal PARAMETER argmin_over PARAMETER TERM": 1,
        "equal derivative L PARAMETER TERM": 1,
        "SUM": 2,
    },
    "SUBJECT": {"CALL": 4, "VECTOR": 3, "prime PARAMETER": 1, "expectation VECTOR": 1},
    "SUM": {"TERM": 5, "plus TERM TERM": 3, "minus TERM TERM": 2, "negate TERM": 1},
    "TERM": {
        "FACTOR": 8,
        "cdot SCALAR FACTOR": 3,
        "cdot transpose MATRIX VECTOR": 2,
        "frac FACTOR SCALAR": 2,
        "sum equal INDEX 1 COUNT FACTOR": 2,
        "expectation_over VECTOR CALL": 1,
        "max_over in VECTOR MATRIX CALL": 1,
    },
    "FACTOR": {
        "VECTOR": 4,
        "CALL": 4,
        "power norm minus VECTOR VECTOR 2": 2,
        "power VECTOR NUMBER": 1,
        "sigmoid TERM": 1,
        "tanh VECTOR": 0.5,
        "sqrt SCALAR": 0.5,
        "abs VECTOR": 0.5,
        "inverse MATRIX": 0.5,
    },
    "CALL": {"apply f VECTOR": 4, "apply p VECTOR": 2, "apply g VECTOR": 1, "apply L PARAMETER": 2},
    "SCALAR": {"NUMBER": 3, "COUNT": 2, "lambda": 2, "alpha": 1, "eta": 1},
    "VECTOR": {"x": 6, "y": 4, "z": 2, "h": 1, "PARAMETER": 2},
    "PARAMETER": {"theta": 3, "w": 2, "mu": 1},
    "MATRIX": {"W": 3, "X": 2, "A": 1, "Sigma": 1},
    "NUMBER": {"2": 4, "1": 2, "0": 1, "3": 1},
    "COUNT": {"n": 3, "N": 2, "T": 1},
    "INDEX": {"i": 3, "j": 1, "k": 1},
}


def stand_in_trees(count: int, seed: int = 0) -> list[Tree]:
    """Return trees of `thesis_grammar()` from the stand-in, each of at most 20 symbols."""
    grammar, chance = thesis_grammar(), random.Random(seed)
    trees: list[Tree] = []
    while len(trees) < count:
        word, waiting = [], ["FORMULA"]
        while waiting:
            if (name := waiting.pop()) in RULES:
                [choice] = chance.choices(list(RULES[name]), list(RULES[name].values()))
                waiting += reversed(choice.split())
            else:
                word.append(grammar.alphabet.id_of(name))
        if len(word) <= MAX_LENGTH:
            trees.append(grammar.decode(word))
    return trees


def stand_in_images(renderer: Renderer, count: int = 8000, seed: int = 0) -> ImageSet:
    """Draw the stand-in with a renderer of `thesis_grammar()`."""
    return ImageSet(renderer.render(thesis_grammar().pack(stand_in_trees(count, seed))), label="stand-in")
