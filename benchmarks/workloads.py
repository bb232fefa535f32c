"""What the benchmarks share: fresh trees, and distances between samples."""

from collections import Counter

import torch
from torch import Tensor

import seqgan_trees as st


class ExactLengthGrammar(st.ArityGrammar):
    """Only the trees that use up the length limit."""

    def allowed(self, state: Tensor, room: Tensor) -> Tensor:
        too_early_to_finish = (state[:, 0] == 1) & (room > 1)
        return super().allowed(state, room) & ~(too_early_to_finish[:, None] & (self.arities == 0))


def different_words(grammar: st.Grammar, count: int, length: int = 20) -> Tensor:
    """Return `count` different trees of exactly `length` symbols, from an untrained policy."""
    sampler = st.Sampler(ExactLengthGrammar(grammar.alphabet, grammar.notation), length)
    words = sampler.sample(st.GRUPolicy(len(grammar.alphabet)), 2 * count + 20).words
    different = list(dict.fromkeys(map(tuple, words.tolist())))
    if len(different) < count:
        raise ValueError(f"there are too few trees of {length} symbols")
    return torch.tensor(different[:count])


def total_variation(first: Counter, second: Counter) -> float:
    totals = first.total(), second.total()
    return sum(abs(first[key] / totals[0] - second[key] / totals[1]) for key in first | second) / 2


def frequency_variation(first: list[st.Tree], second: list[st.Tree]) -> float:
    """Return the total variation between the frequencies of two samples' symbols."""
    return total_variation(
        *(Counter(node.symbol.name for tree in side for node in tree) for side in (first, second))
    )
