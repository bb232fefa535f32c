"""Where in its tree the next symbol of a word goes."""

from typing import NamedTuple

import torch
from torch import Tensor

from seqgan_trees.grammar import PAD


class TreeContext(NamedTuple):
    """A *slot* is one operand of one symbol. They are numbered from 1 in the alphabet's order; 0 is none."""

    slot: Tensor
    """(batch, steps): the slot that the next symbol fills, which tells its parent too."""
    sibling: Tensor
    """(batch, steps): the symbol that heads the operand before it, or `PAD`."""
    around: Tensor
    """(batch, steps, slots) bool: the slots of all its ancestors that hold it."""
    missing: Tensor
    """(batch, steps): the number of operands that the word lacks."""
    is_ancestor: Tensor
    """(batch, steps, length) bool: which symbols of the history lie above it."""


def tree_context(history: Tensor, steps: int, arities: Tensor, slot_count: int) -> TreeContext:
    """Describe the place after each of the last `steps` of (batch, length) ids, which start with `PAD`s."""
    length = history.shape[1]
    places = torch.arange(length, device=history.device)
    arity = arities[history].where(history != PAD, 1)
    after = 1 + (arity - 1).cumsum(1)  # operands missing, once each symbol is written
    before = after - arity + 1
    # An operator stays open as long as no fewer operands are missing than were before it.
    is_later = places > places[-steps:, None]
    fewest = after[:, None].masked_fill(is_later, 3 * length).flip(2).cummin(2).values.flip(2)
    is_open = (fewest >= before[:, None]) & ~is_later & (history != PAD)[:, None]
    first_slots = 1 + arities.cumsum(0) - arities
    slots = ((first_slots[history] + after)[:, None] - fewest) * is_open
    parent = (is_open * places).amax(2, keepdim=True)

    missing = after[:, -steps:]
    heads_sibling = (before[:, None] == missing[..., None] + 1) & (places > parent) & ~is_later
    sibling = history.gather(1, heads_sibling.byte().argmax(2)).where(heads_sibling.any(2), PAD)
    around = is_open.new_zeros(*missing.shape, slot_count).scatter_(2, slots, True)
    return TreeContext(slots.gather(2, parent)[..., 0], sibling, around, missing, is_open)
