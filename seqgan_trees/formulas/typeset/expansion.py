"""From a word and its symbols' compiled templates to one formula's instructions."""

from typing import NamedTuple

from seqgan_trees.formulas.fonts import integer_fields
from seqgan_trees.formulas.typeset.instructions import PRIME, Op
from seqgan_trees.formulas.typeset.styles import Change
from seqgan_trees.grammar import PAD
from seqgan_trees.runtime.jit import Array, compiled

FORMS, BRACKETED, AS_TEXT = 4, 1, 2  # a form is the sum of these flags
# One row for each position of the word: where its subtree ends. And, as a stack, the templates under way.
VISIT = integer_fields("subtree_end node next stop")


class Templates(NamedTuple):
    """A symbol's templates start at FORMS * id. Those after the last symbol's are of a missing operand."""

    instructions: Array  # INSTRUCTION: all templates, one after the other
    starts: Array  # (templates + 1,)
    arities: Array  # (symbols,)
    precedences: Array  # (symbols,)


@compiled
def expand(templates: Templates, word: Array, visits: Array, program: Array) -> int:
    """Write a word's instructions to `program`. Return their number, or -1 if they do not fit."""
    size = 0
    while size < len(word) and word[size] != PAD:
        size += 1
    for node in range(size - 1, -1, -1):
        visits[node].subtree_end = _operand(visits, size, node, templates.arities[word[node]])

    missing = len(templates.starts) - 1 - FORMS
    _enter(templates, visits, 0, 0, FORMS * word[0] if size else missing)
    length, depth, steps = 0, 0, 0
    while depth >= 0:
        visit = visits[depth]
        if visit.next == visit.stop:
            depth -= 1
            continue
        instruction = templates.instructions[visit.next]
        visit.next += 1
        steps += 1
        if steps > len(program):
            return -1
        if instruction.op <= Op.TEXT_OPERAND:
            node, template = _operand(visits, size, visit.node, instruction.a), missing
            if node < size:
                template = FORMS * word[node] + BRACKETED * (
                    templates.precedences[word[node]] < instruction.b
                )
            depth += 1
            _enter(templates, visits, depth, node, template + AS_TEXT * (instruction.op == Op.TEXT_OPERAND))
        elif (
            instruction.op == Op.BEGIN
            and instruction.a == Change.SUPERSCRIPT
            and _ends_in_prime(program, length)
        ):
            length -= 1  # reopen the prime's superscript
        else:
            program[length] = instruction
            length += 1
    return length


@compiled
def _operand(visits: Array, size: int, node: int, index: int) -> int:
    """Where a node's operand starts in the word, or `size` if the word ends before it."""
    at = node + 1
    for _ in range(index):
        if at < size:
            at = visits[at].subtree_end
    return at


@compiled
def _enter(templates: Templates, visits: Array, depth: int, node: int, template: int) -> None:
    visit = visits[depth]
    visit.node, visit.next, visit.stop = node, templates.starts[template], templates.starts[template + 1]


@compiled
def _ends_in_prime(program: Array, length: int) -> bool:
    return bool(length > 0 and program[length - 1].op == Op.END and program[length - 1].b == PRIME)
