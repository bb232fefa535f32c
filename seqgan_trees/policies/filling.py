"""Partial trees: making holes, and letting a policy fill them."""

import copy
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar import OPEN, PAD, Grammar
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.sampler import Episodes, Sampler, choose, masked
from seqgan_trees.runtime.devices import device_of


@torch.no_grad()
def fill(
    sampler: Sampler, policy: Policy, partials: Tensor, generator: torch.Generator | None = None
) -> tuple[Episodes, Tensor]:
    """Grow a subtree at each `OPEN` of (batch, length) ids, leaving room for the symbols after it.

    Also return the (batch,) log-probability that the policy gives the symbols that were there.
    """
    device, partials = device_of(policy), functional.pad(partials, (0, 1), value=PAD)
    reserved = reserves(sampler.rules, partials, sampler.max_length).to(device)
    grammar, sampler = sampler.rules.to(device), replace(sampler, constrained=True)
    cursors = Cursors(grammar, partials.to(device))
    words = torch.full((len(partials), sampler.max_length), PAD, device=device)
    limits, likelihood = torch.zeros_like(words), torch.zeros(len(words), device=device)
    for at, logits in sampler.walk(policy.eval(), words):
        given, limit = cursors.read(at.rows), sampler.max_length - reserved[at.rows, cursors.at[at.rows]]
        fitting = masked(logits, grammar.allowed(at.state, limit - at.positions))
        symbols = choose(fitting, torch.rand(len(given), generator=generator).to(device)).where(
            given == OPEN, given
        )
        at.write(words, symbols)
        at.write(limits, limit * (given == OPEN))
        of_given = logits.log_softmax(1).gather(1, given.clamp(min=0)[:, None])[:, 0]
        likelihood[at.rows] += of_given.where(given >= 0, 0)
        cursors.step(at.rows, symbols)
    return Episodes(words.cpu(), sampler, limits=limits.cpu()), likelihood.cpu()


def hide(grammar: Grammar, words: Tensor, chance: float) -> Tensor:
    """Put `OPEN` in place of each subtree of (batch, length) ids with this chance, and of one at least."""
    used = words != PAD
    noise = torch.rand(words.shape).where(used, 2)
    is_hole = (noise < chance) | (noise == noise.amin(1, keepdim=True))
    gained = (grammar.arities[words] - 1) * used
    missing, kept = torch.zeros(len(words), dtype=torch.int64), torch.empty_like(used)  # within a hole
    for position in range(words.shape[1]):
        kept[:, position] = outside = missing == 0
        missing = torch.where(
            outside, is_hole[:, position] * (gained[:, position] + 1), missing + gained[:, position]
        )
    partials = words.masked_fill(is_hole, OPEN).where(kept & used, PAD)
    return partials.gather(1, (partials == PAD).argsort(dim=1, stable=True))


class Cursors:
    """Where each word is in its partial tree, and how many operands the hole there still lacks."""

    def __init__(self, grammar: Grammar, partials: Tensor) -> None:
        self._arities, self._partials = grammar.arities, partials
        self.at = partials.new_zeros(len(partials))
        self._missing = torch.ones_like(self.at)

    def read(self, rows: Tensor) -> Tensor:
        return self._partials[rows, self.at[rows]]

    def select(self, rows: Tensor) -> Self:
        twin = copy.copy(self)
        twin._partials, twin.at, twin._missing = self._partials[rows], self.at[rows], self._missing[rows]
        return twin

    def step(self, rows: Tensor, symbols: Tensor) -> None:
        missing = (self._missing[rows] + self._arities[symbols] - 1) * (self.read(rows) == OPEN)
        self.at[rows] += (missing == 0) & (self.read(rows) != PAD)
        self._missing[rows] = missing.clamp(min=1)


def reserves(grammar: Grammar, partials: Tensor, max_length: int) -> Tensor:
    """Return for each place the symbols that the given ones after it take, beyond what the grammar expects.

    It writes each tree once with the smallest subtrees in its holes, and so finds those that cannot be.
    """
    cursors, excess = Cursors(grammar, partials), torch.zeros_like(partials)
    rows, state = torch.arange(len(partials)), grammar.start(len(partials))
    for position in range(max_length):
        given, needed = cursors.read(rows), grammar.needed(state)
        allowed = grammar.allowed(state, needed.where(given == OPEN, max_length - position))
        symbols = allowed.byte().argmax(1).where(given == OPEN, given)
        if len(misfits := symbols[~allowed.gather(1, symbols[:, None])[:, 0]]):
            raise GrammarError(
                f"no tree of at most {max_length} symbols has '{grammar.alphabet[int(misfits[0])].name}' "
                "where the partial tree does"
            )
        state = grammar.advance(state, symbols)
        excess[rows, cursors.at[rows]] = 1 + grammar.needed(state) - needed
        cursors.step(rows, symbols)
        rows, state = (part[~grammar.finished(state)] for part in (rows, state))
        if not len(rows):
            break
    return functional.pad(excess.flip(1).cumsum(1).flip(1)[:, 1:], (0, 1))
