"""The trees behind the real pictures: from their sources where they have some, or else by reading them."""

import warnings
from collections.abc import Sequence

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar import Grammar


def parsed(sources: Sequence[str], grammar: Grammar, max_length: int) -> list[list[int]] | None:
    """Return each source's word, empty where it has none. If most have none, reading is the better way."""
    words, faults = [], []
    for source in sources:
        try:
            word = grammar.encode(grammar.parse(source)) if source.strip() else []
        except GrammarError as error:
            word = []
            faults.append(error)
        words.append(word if len(word) <= max_length else [])
    usable = sum(map(bool, words))
    if faults:
        outcome = (
            "Their pictures teach only the critic"
            if 2 * usable > len(words)
            else "The pictures are read instead"
        )
        warnings.warn(
            f"the grammar cannot express {len(faults)} of {len(words)} sources. {outcome}. The first: {faults[0]}",
            stacklevel=4,
        )
    return words if 2 * usable > len(words) else None
