"""All of a grammar's templates, checked and compiled into the arrays that expansion reads."""

import re

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.fonts import Fonts
from seqgan_trees.formulas.typeset.compiler import Program, compile_template
from seqgan_trees.formulas.typeset.expansion import Templates
from seqgan_trees.formulas.typeset.instructions import INSTRUCTION, Op
from seqgan_trees.grammar import Grammar, Symbol

NEVER_BRACKETED = np.iinfo(np.int64).max


def compile_grammar(grammar: Grammar, fonts: Fonts) -> Templates:
    """Compile every template, or raise `RenderError` naming the first that cannot be set."""
    symbols, notation = list(grammar.alphabet), grammar.notation
    _refuse_fusing(grammar)
    programs = []
    for symbol in symbols:
        own = _compile(symbol, symbol.template, fonts)
        bracketed = notation.brackets.replace("#1", symbol.template)
        programs += [own, own if symbol.precedence is None else _compile(symbol, bracketed, fonts)]
    programs.append(_compile(Symbol("a missing operand", 0), notation.missing, fonts))
    return Templates(
        np.array([tuple(step) for program in programs for step in program], INSTRUCTION),
        np.cumsum([0, *map(len, programs)]),
        grammar.arities.numpy(),
        np.array([NEVER_BRACKETED if symbol.precedence is None else symbol.precedence for symbol in symbols]),
    )


def _compile(symbol: Symbol, template: str, fonts: Fonts) -> Program:
    try:
        program = compile_template(template, fonts)
    except RenderError as error:
        raise RenderError(
            f"the template of '{symbol.name}' cannot be set, since {error}: {template}"
        ) from None
    return [
        step._replace(b=symbol.operand_precedence[step.a]) if step.op == Op.OPERAND else step
        for step in program
    ]


def _refuse_fusing(grammar: Grammar) -> None:
    """Templates are joined as text, where `\\alpha` and then `x` would read as `\\alphax`."""
    symbols = list(grammar.alphabet)
    endings = [re.search(r"(\\[a-zA-Z]+|#[1-9])$", symbol.template) for symbol in symbols]
    commands = any(ending and ending[0][0] != "#" for ending in endings)
    risky = {index for index, ending in enumerate(endings) if ending and commands}
    for symbol in symbols:
        for seam in re.finditer(r"\\[a-zA-Z]+(?=#[1-9])|#([1-9])(?=[a-zA-Z#])", symbol.template):
            if not seam[1] or risky & grammar.candidates(symbol, int(seam[1]) - 1):
                raise RenderError(
                    f"the template of '{symbol.name}' needs a space after {seam[0]}, "
                    f"or a command's name may run into the letters after it: {symbol.template}"
                )
