"""What a trainer chooses when it is not told: it follows from the grammar, the canvas and the data."""

from collections.abc import Mapping

import torch
from torch import Tensor

from seqgan_trees.errors import ConfigError
from seqgan_trees.grammar import Grammar, SequenceGrammar
from seqgan_trees.policies import LSTMPolicy, Policy, SequencePolicy
from seqgan_trees.renderers.ink import fingerprints

PIXELS_A_SYMBOL, LONGEST, LONGEST_FINITE = 70, 150, 300
FEW = 300  # different examples


def length_limit(grammar: Grammar, shape: tuple[int, int, int], warm_start: bool) -> int:
    """As many symbols as the canvas can show. The game alone learns only short words."""
    if warm_start and grammar.largest and grammar.largest <= LONGEST_FINITE:
        return grammar.largest
    shown = min(LONGEST, shape[1] * shape[2] // PIXELS_A_SYMBOL)
    limit = max(shown, grammar.smallest + 40) if warm_start else max(20, grammar.smallest + 10)
    return min(limit, grammar.largest or limit)


def has_few_kinds(examples: Tensor) -> bool:
    """Whether pictures or words repeat so much that a small network can hold them all."""
    return len(set(fingerprints(examples))) <= FEW


def is_strip(shape: tuple[int, int, int]) -> bool:
    """Whether pictures are likely to run from left to right, as a line of text does."""
    return shape[2] >= 2 * shape[1]


def default_policy(grammar: Grammar, examples: Tensor) -> Policy:
    arities = grammar.arities
    if isinstance(grammar, SequenceGrammar):
        return SequencePolicy(len(arities))
    size = 1 if has_few_kinds(examples) else 2 if len(arities) < 300 else 4
    policy = LSTMPolicy(arities, hidden=64 * size)
    # Each arity gets a third of the weight of the one below, so that untrained trees tend to end.
    policy.favour(-(torch.bincount(arities)[arities] * 3.0**arities).log())
    return policy


def log_weights(frequencies: Mapping[str, float], grammar: Grammar) -> Tensor:
    names = [symbol.name for symbol in grammar.alphabet]
    if odd := sorted(set(names) ^ set(frequencies)):
        raise ConfigError(
            f"frequencies must name exactly the grammar's symbols, and differs in {', '.join(odd[:10])}"
        )
    return torch.tensor([float(frequencies[name]) for name in names]).log()
