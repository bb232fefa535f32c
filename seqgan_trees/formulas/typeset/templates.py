"""All of a grammar's templates, checked and compiled into the arrays that expansion reads."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.fonts import Fonts
from seqgan_trees.formulas.typeset.compiler import compile_template
from seqgan_trees.formulas.typeset.expansion import Templates
from seqgan_trees.formulas.typeset.instructions import INSTRUCTION, Op, Program
from seqgan_trees.formulas.typeset.text import compile_text
from seqgan_trees.formulas.typeset.tokens import tokenise
from seqgan_trees.grammar import Grammar, Notation, Symbol

NEVER_BRACKETED = np.iinfo(np.int64).max
Forms = tuple[Program, Program]  # a template alone and in brackets


def compile_grammar(grammar: Grammar, fonts: Fonts) -> Templates:
    """Compile every template, or raise `RenderError` naming the first that cannot be set."""
    symbols, notation = list(grammar.alphabet), grammar.notation
    _refuse_fusing(grammar)
    as_maths = partial(compile_template, fonts=fonts)
    everything = [*symbols, Symbol("a missing operand", 0, notation.missing)]
    maths = [_forms(symbol, notation, as_maths) for symbol in everything]
    texts = _texts(grammar, everything, maths)
    programs = [form for index, forms in enumerate(maths) for form in (*forms, *texts.get(index, ([], [])))]
    return Templates(
        np.array([tuple(step) for program in programs for step in program], INSTRUCTION),
        np.cumsum([0, *map(len, programs)]),
        grammar.arities.numpy(),
        np.array([NEVER_BRACKETED if symbol.precedence is None else symbol.precedence for symbol in symbols]),
    )


def _texts(grammar: Grammar, symbols: list[Symbol], maths: list[Forms]) -> dict[int, Forms]:
    """Compile as text what can come to stand in text. The last of `symbols` is the missing operand."""
    texts: dict[int, Forms] = {}
    waiting = [(symbol, own) for symbol, (own, _) in zip(symbols, maths, strict=True)]
    while waiting:
        parent, program = waiting.pop()
        for operand in {step.a for step in program if step.op == Op.TEXT_OPERAND}:
            for index in sorted({*grammar.candidates(parent, operand), len(symbols) - 1} - texts.keys()):
                place = f" as text, in '{parent.name}'"
                texts[index] = _forms(
                    symbols[index], grammar.notation, lambda text: compile_text(tokenise(text)), place
                )
                waiting.append((symbols[index], texts[index][0]))
    return texts


def _forms(symbol: Symbol, notation: Notation, compiler: Callable[[str], Program], place: str = "") -> Forms:
    def compile_form(template: str) -> Program:
        try:
            program = compiler(template)
        except RenderError as error:
            raise RenderError(
                f"the template of '{symbol.name}' cannot be set{place}, since {error}: {template}"
            ) from None
        return [
            step._replace(b=symbol.operand_precedence[step.a]) if step.op <= Op.TEXT_OPERAND else step
            for step in program
        ]

    own = compile_form(symbol.template)
    return own, own if symbol.precedence is None else compile_form(
        notation.brackets.replace("#1", symbol.template)
    )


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
