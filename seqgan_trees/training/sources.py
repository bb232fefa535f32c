"""The trees behind the real pictures, where the user has their sources."""

import warnings
from collections.abc import Sequence

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar import Grammar


def source_words(sources: Sequence[str], grammar: Grammar, max_length: int) -> list[list[int]] | None:
    """Return each source's word, empty where it has none. If most have none, reading is the better way."""
    words: list[list[int]] = [[] for _ in sources]
    faults = []
    for row, source in enumerate(sources):
        try:
            word = grammar.encode(grammar.parse(source)) if source.strip() else []
            if len(word) > max_length:
                raise GrammarError(f"it has {len(word)} symbols, and max_length is {max_length}")
            words[row] = word
        except GrammarError as error:
            faults.append(error)
    are_enough = 2 * sum(map(bool, words)) > len(words)
    if faults:
        outcome = "their pictures teach only the critic" if are_enough else "the pictures are read instead"
        complaint = f"the grammar cannot express {len(faults)} of {len(words)} sources"
        warnings.warn(f"{complaint}, so {outcome}. The first: {faults[0]}", stacklevel=3)
    return words if are_enough else None
