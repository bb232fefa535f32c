"""The contract of a `Grammar`."""

import torch
from torch import Tensor

from seqgan_trees.checks.probes import BATCH, call, describe, require, tensor
from seqgan_trees.grammar import PAD, Grammar, unpadded
from seqgan_trees.grammar.base import LONGEST_TEXT


def check_grammar(grammar: Grammar) -> None:
    require(hasattr(grammar, "alphabet"), "its __init__ must call super().__init__(symbols)")
    for index, symbol in enumerate(grammar.alphabet):
        found = call("alphabet.id_of", grammar.alphabet.id_of, symbol.name)
        require(found == index, f"alphabet.id_of('{symbol.name}') must be {index}, not {found}")
    state = _state("start", call("start", grammar.start, BATCH), BATCH)
    require(not _finished(grammar, state).any(), "finished must be false for an empty word")
    require(_allowed(grammar, state, LONGEST_TEXT).any(), "allowed lets no symbol start a word")
    smallest = call("needed", lambda: grammar.smallest)
    for spare in (0, 1, 2, 5, 12):
        words = _walk(grammar, smallest + spare)
        for word in unpadded(words):
            call("encode, which consults candidates,", grammar.encode, grammar.decode(word))


def _walk(grammar: Grammar, limit: int) -> Tensor:
    """Write random words as a sampler does, and check each step."""
    words, rows, state = torch.full((BATCH, limit), PAD), torch.arange(BATCH), grammar.start(BATCH)
    missing = torch.ones(BATCH, dtype=torch.int64)

    def about(faulty: Tensor) -> str:
        word = words[rows[faulty][:1]].flatten().tolist()
        return f"after the word [{' '.join(grammar.alphabet[at].name for at in word if at != PAD)}]"

    for position in range(limit):
        room = limit - position
        allowed = _allowed(grammar, state, room)
        require(
            allowed.any(1).all(),
            f"allowed leaves no symbol {about(~allowed.any(1))}, with room for {room}; "
            "it must only allow what can still lead to a whole tree",
        )
        overlong = (allowed & (missing[:, None] + grammar.arities > room)).any(1)
        require(
            not overlong.any(),
            f"allowed ignores that there is room for only {room} more {about(overlong)}; "
            "each missing operand takes one at least",
        )
        alone = _allowed(grammar, state[-1:], room)
        require(alone.equal(allowed[-1:]), "allowed must depend on each row's state alone, not on the batch")
        odds = allowed / (grammar.arities.bincount()[grammar.arities] * 1.0)
        words[rows, position] = symbols = torch.multinomial(odds, 1)[:, 0]
        state = _state("advance", call("advance", grammar.advance, state, symbols), len(rows))
        missing, finished = missing + grammar.arities[symbols] - 1, _finished(grammar, state)
        wrong = finished != (missing == 0)
        require(not wrong.any(), f"finished must tell whether no operand is missing, and errs {about(wrong)}")
        further = call("advance", grammar.advance, state, grammar.arities.argmax().expand(len(rows)))
        _allowed(grammar, further, room)  # a sampler asks about finished words too
        require(_finished(grammar, further)[finished].all(), "advance must leave a finished word finished")
        rows, state, missing = (part[~finished] for part in (rows, state, missing))
        if not len(rows):
            break
    return words


def _state(name: str, state: Tensor, batch: int) -> Tensor:
    is_batch = isinstance(state, Tensor) and state.shape[:1] == (batch,)
    require(
        is_batch, f"{name} must return one tensor with a row for each of {batch} words, not {describe(state)}"
    )
    return state


def _finished(grammar: Grammar, state: Tensor) -> Tensor:
    return tensor("finished", call("finished", grammar.finished, state), (len(state),), torch.bool)


def _allowed(grammar: Grammar, state: Tensor, room: int) -> Tensor:
    allowed = call("allowed", grammar.allowed, state, torch.full((len(state),), room))
    return tensor("allowed", allowed, (len(state), len(grammar.alphabet)), torch.bool)
