"""The likeliest fillings of a partial tree, by beam search."""

import torch
from torch import Tensor
from torch.nn import functional

from seqgan_trees.grammar import OPEN, PAD, Word
from seqgan_trees.policies.base import Policy
from seqgan_trees.policies.filling import Cursors, reserves
from seqgan_trees.policies.sampler import Sampler, masked
from seqgan_trees.runtime.devices import device_of


@torch.no_grad()
def complete(sampler: Sampler, policy: Policy, partial: Word, count: int, beams: int) -> list[Word]:
    """Return up to `count` words with a subtree at each `OPEN`, by falling probability of the whole word.

    Prefixes compete only with those that have come as far in the partial tree (grid beam search, Hokamp and
    Liu 2017), or those that put off its given symbols would win. With enough `beams` the search is exact.
    """
    grammar, device, given = sampler.rules, device_of(policy), torch.tensor([[*partial, PAD]])
    limits, cursors = (
        sampler.max_length - reserves(grammar, given, sampler.max_length)[0],
        Cursors(grammar, given),
    )
    words, scores, state, memory = given[:, -1:], torch.zeros(1), grammar.start(1), policy.start(1)
    stacks = _Stacks(len(partial), beams, count)
    found: list[tuple[float, Word]] = []
    for position in range(sampler.max_length):
        logits, memory = policy.eval()(words[:, -1:].to(device), memory)
        room = torch.full((len(words),), sampler.max_length - position)
        logits = logits[:, 0].cpu() / sampler.temperature
        if sampler.constrained:
            logits = masked(logits, grammar.allowed(state, room))
        wanted = cursors.read(torch.arange(len(words)))[:, None]
        fits = grammar.allowed(state, limits[cursors.at] - position) & (wanted == OPEN)
        fits |= wanted == torch.arange(logits.shape[1])
        totals = (scores[:, None] + logits.log_softmax(1)).where(fits, -torch.inf)

        best = totals.topk(min(beams, totals.shape[1]))
        parents, ranks = best.values.isfinite().nonzero().T
        symbols, scores = best.indices[parents, ranks], best.values[parents, ranks]
        places, cursors = cursors.at[parents], cursors.select(parents)
        cursors.step(torch.arange(len(parents)), symbols)
        words = functional.pad(words[parents], (0, 1))
        words[:, -1], is_whole = symbols, cursors.at == len(partial)
        found += zip(scores[is_whole].tolist(), words[is_whole, 1:].tolist(), strict=True)
        kept = stacks.survivors(scores, cursors.at, cursors.at > places)
        if not len(kept := kept[~is_whole[kept]]):
            break
        words, scores, cursors = words[kept], scores[kept], cursors.select(kept)
        state, memory = grammar.advance(state[parents[kept]], symbols[kept]), memory[parents[kept].to(device)]
    return [word for _, word in sorted(found, reverse=True)[:count]]


class _Stacks:
    """The best scores with which prefixes of any length have arrived at each place of the partial tree."""

    def __init__(self, places: int, beams: int, count: int) -> None:
        self._beams = beams
        self._arrivals = [torch.full((size,), -torch.inf) for size in [*[beams] * places, count]]

    def survivors(self, scores: Tensor, places: Tensor, has_arrived: Tensor) -> Tensor:
        """Return the rows of the best at each place. A score only falls, so it must beat all stacks ahead."""
        for place in places[has_arrived].unique().tolist():
            rivals = torch.cat([self._arrivals[place], scores[has_arrived & (places == place)]])
            self._arrivals[place] = rivals.topk(len(self._arrivals[place])).values
        floors = torch.stack([*(stack[-1] for stack in self._arrivals), torch.tensor(-torch.inf)])
        floors = floors.flip(0).cummax(0).values.flip(0)
        rows = scores.argsort(descending=True, stable=True)
        rows = rows[(scores >= floors[places + ~has_arrived])[rows]]
        return torch.cat(
            [rows[:0], *(rows[places[rows] == at][: self._beams] for at in places[rows].unique())]
        )
