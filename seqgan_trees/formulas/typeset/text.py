"""Text inside a formula: its instructions, and the space between its words."""

import string
from collections.abc import Iterable

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.typeset.instructions import POINT, VARIABLE_FAMILY, Instruction, Op, Program
from seqgan_trees.formulas.typeset.tokens import is_operand
from seqgan_trees.runtime.jit import Array, Record, compiled

PUNCTUATION = "!\"'()*+,-./:;<=>?@[]`|"
EM_SPACES = {r"\,": 0.1667, r"\:": 0.2222, r"\;": 0.2777, r"\!": -0.1667, r"\quad": 1, r"\qquad": 2}
BREAK = Instruction(Op.SPACE)  # which parts a ligature or a kerned pair

# TeX's space factors: a space is wider after a stop that follows no capital. Closing marks do not count.
STOPS, CLOSING_MARKS = tuple(b".?!:"), tuple(b")]'")
FIRST_CAPITAL, LAST_CAPITAL = b"AZ"


def _letter(character: str) -> Program:
    return [Instruction(Op.CHARACTER, VARIABLE_FAMILY << 12 | ord(character), True)]


PROGRAMS = {
    **{character: _letter(character) for character in string.ascii_letters + string.digits + PUNCTUATION},
    **{f"\\{character}": _letter(character) for character in "#%&"},
    **{
        name: [Instruction(Op.EM_SPACE, round(em * POINT), name[1].isalpha())]
        for name, em in EM_SPACES.items()
    },
    " ": [Instruction(Op.WORD_SPACE, True, True)],
    "\\ ": [Instruction(Op.WORD_SPACE, False, True)],
    "~": [Instruction(Op.WORD_SPACE, False, False)],
    r"\_": [Instruction(Op.EM_SPACE, round(0.06 * POINT)), Instruction(Op.UNDERSCORE, round(0.3 * POINT))],
    "{": [BREAK],
    "}": [BREAK],
}


def compile_text(tokens: Iterable[str]) -> Program:
    program: Program = []
    for token in tokens:
        if is_operand(token):
            program.append(Instruction(Op.TEXT_OPERAND, int(token[1]) - 1))
        elif token in PROGRAMS:
            program += PROGRAMS[token]
        else:
            raise RenderError(
                rf"text holds only letters, digits, spaces, {PUNCTUATION} and \# \% \& \_, not {token}"
            )
    return program


@compiled
def word_space(font: Record, program: Array, at: int) -> int:
    """The width of the WORD_SPACE at program[at]. Templates are joined as text, so typed spaces merge."""
    if not program[at].a:
        return int(font.space)
    before = program[at - 1]
    if before.b and (before.op == Op.WORD_SPACE or before.op == Op.EM_SPACE):
        return 0
    at, last = _character_before(program, at)
    is_wide = last in STOPS and not FIRST_CAPITAL <= _character_before(program, at)[1] <= LAST_CAPITAL
    return int(font.space + is_wide * font.extra_space)


@compiled
def _character_before(program: Array, at: int) -> tuple[int, int]:
    """The place and code of the last character that sets the space factor. The code is 0 if there is none."""
    for earlier in range(at - 1, -1, -1):
        op, code = program[earlier].op, program[earlier].a & 127
        if op == Op.CHARACTER and code not in CLOSING_MARKS:
            return earlier, code
        if op == Op.FAMILY or op == Op.UNDERSCORE:
            break
    return 0, 0
