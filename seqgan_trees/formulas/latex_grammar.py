"""A grammar of LaTeX templates, and how its parser chooses among the readings of a text."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import override

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas import latex, spellings, unpaired
from seqgan_trees.formulas.grouping import Grouping
from seqgan_trees.formulas.hints import NO_TEXT, OPERATORS, PREFIXES, preferred_symbols, seen
from seqgan_trees.grammar import Symbol, Tree, TypedGrammar
from seqgan_trees.grammar.parsing import Lexeme, Option, Parser, TemplateParser
from seqgan_trees.grammar.symbol import Candidates
from seqgan_trees.grammar.transcription import Draft, Transcription

HOLE_LETTER = "\N{LATIN LETTER GLOTTAL STOP}"  # as a letter, a hole keeps the font around it
CELL_ENDS = {"&", r"\\", r"\end"}
# An operand may be missing after the first of these, and before the second.
STARTS = {NO_TEXT, "{", "}", ",", "&", r"\\", ".", r"\atop", *spellings.OPENERS}
ENDS = {NO_TEXT, "}", ",", ".", ";", r"\right", r"\atop", *CELL_ENDS, *spellings.CLOSERS}
# In `|a|_p |b|_p` the second bar closes the first, and evaluates nothing.
EVALUATIONS = "at", "mid_at", *(f"{size}_at" for size in spellings.SIZES)
LAST_TRIED = {"typed_divergence", *EVALUATIONS, *dict(spellings.entries(spellings.UNPAIRED))}
SIGNED_DIVISORS = set(product(("/", r"\div"), PREFIXES))
WIDE_SPACES = r"\quad", r"\qquad"
LIMITS = r"\limits", r"\nolimits"


class LatexGrammar(TypedGrammar):
    """A grammar with LaTeX templates, whose `parse` takes the many spellings that people use."""

    @override
    def lex(self, text: str) -> list[Lexeme]:
        return latex.lex(text)

    @override
    def spellings(self, text: str, holes: bool) -> list[list[Lexeme]]:
        if not holes:
            return [latex.normalise(text)]
        lexemes = latex.normalise(text.replace("?", HOLE_LETTER))
        return [[lexeme._replace(text="?") if lexeme.text == HOLE_LETTER else lexeme for lexeme in lexemes]]

    @override
    def _new_parser(self, symbols: list[Symbol], candidates: Candidates) -> Parser:
        return _LatexParser(Transcription(symbols, self.notation, candidates), candidates)


class _LatexParser(TemplateParser):
    """Follows `hints.py`. Failing that, it adds a `{}`, leaves out a space or unpairs brackets."""

    def __init__(self, transcription: Transcription, candidates: Candidates) -> None:
        super().__init__(transcription, latex.lex, last=LAST_TRIED)
        self._ids = {symbol.name: index for index, symbol in enumerate(transcription.symbols)}
        # The grammar of an older run lacks the symbols for it.
        self._grouping = Grouping(transcription.symbols, candidates) if "integrand" in self._ids else None
        self._signs = {
            index
            for index, symbol in enumerate(transcription.symbols)
            if symbol.sort == "signed" and "style" not in symbol.name
        }
        self._stand_ins = {text: other for text, other in spellings.NEAREST.items() if text not in self.known}

    @override
    def parse(self, lexemes: list[Lexeme], text: str) -> Tree:
        if self._stand_ins:
            lexemes = [Lexeme(self._stand_ins.get(own, own), position) for own, position in lexemes]
        try:
            return self._read(lexemes, text)
        except ParseError:
            if r"\mathopen" not in self.known or not (marked := unpaired.marked(lexemes, text)):
                raise
        return self._read(marked, text)

    def _read(self, lexemes: list[Lexeme], text: str) -> Tree:
        texts, hints = [*(own for own, _ in lexemes), NO_TEXT], preferred_symbols(lexemes, text)

        def choose(may_be_blank: Callable[[int, Draft], bool], at: int, draft: Draft) -> Iterator[Option]:
            options = self._options_for(texts[at], draft)
            if at in hints:
                preferred = {self._ids.get(name) for name in hints[at]}
                options = sorted(options, key=lambda option: option[0] not in preferred)
            yield from options
            if texts[at] in LIMITS or (texts[at] in latex.SPACES and not _keeps_apart(texts, at)):
                yield None, [texts[at]]
            elif draft[1] and texts[at] == "}" and "sealed" in self._ids:
                yield self._ids["sealed"], []
            elif "blank" in self._ids and may_be_blank(at, draft):
                yield self._ids["blank"], []

        def at_start(at: int, draft: Draft) -> bool:
            return not draft[1] and draft[0].symbol not in self._signs and _is_start(texts, at)

        def anywhere(at: int, draft: Draft) -> bool:
            if not draft[1] and (texts[at] in ENDS or latex.SIZE.match(texts[at])):
                return True
            is_typed = at < len(lexemes) and text.endswith(("{}", "{} "), 0, lexemes[at].position)
            return is_typed or at_start(at, draft)

        # `2<a>` is a product, so a right side is blank only if there is no other reading.
        try:
            tree = self._search(lexemes, text, partial(choose, at_start))
        except ParseError:
            tree = self._search(lexemes, text, partial(choose, anywhere))
        if not self._grouping or (
            OPERATORS.isdisjoint(texts) and SIGNED_DIVISORS.isdisjoint(pairwise(texts))
        ):
            return tree
        try:
            return self._grouping.regrouped(tree)
        except RecursionError:
            raise ParseError("operators nest too deep", text, 0) from None


def _is_start(texts: list[str], at: int) -> bool:
    """Whether this is an empty cell, or a place where an infix may stand without its left side."""
    if texts[at] in CELL_ENDS or texts[at + 1 : at + 2] in (["_"], ["^"]):
        return True
    return seen(texts, at, -1) in STARTS and texts[at] != "."


def _keeps_apart(texts: list[str], at: int) -> bool:
    """Whether the formula would say something else without this space."""
    before, after = seen(texts, at, -1), seen(texts, at, 1)
    if texts[at] in WIDE_SPACES and before not in ("{", ",", NO_TEXT):
        return after.isalnum() or after in (r"\mathrm", r"\text")
    return before.isdigit() and after.isdigit()
