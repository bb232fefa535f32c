"""A grammar of LaTeX templates, and how its parser chooses among the readings of a text."""

from collections.abc import Iterator

from typing_extensions import override

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas import latex, spellings
from seqgan_trees.formulas.grouping import regrouped
from seqgan_trees.formulas.hints import OPERATORS, preferred_symbols
from seqgan_trees.grammar import Symbol, Tree, TypedGrammar
from seqgan_trees.grammar.parsing import Lexeme, Option, Parser, TemplateParser
from seqgan_trees.grammar.symbol import Candidates
from seqgan_trees.grammar.transcription import Draft, Transcription

HOLE_LETTER = "\N{LATIN LETTER GLOTTAL STOP}"  # as a letter, a hole keeps the font around it
NO_TEXT = ""  # before the first lexeme and after the last
CELL_ENDS = {"&", r"\\", r"\end"}
# An operand may be missing after the first of these, and before the second.
STARTS = {NO_TEXT, "{", "}", ",", "&", r"\\", ".", r"\atop", *spellings.OPENERS}
ENDS = {NO_TEXT, "}", ",", ".", ";", r"\right", r"\atop", *CELL_ENDS, *spellings.CLOSERS}
UNSEEN = {*latex.SPACES, *latex.STYLES}
WIDE_SPACES = r"\quad", r"\qquad"
LIMITS = r"\limits", r"\nolimits"


class LatexGrammar(TypedGrammar):
    """A grammar with LaTeX templates, whose `parse` takes the many spellings that people use."""

    lex = staticmethod(latex.lex)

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
    """Follows `hints.py`. Where that leads nowhere, it adds a `{}` or leaves out a space."""

    def __init__(self, transcription: Transcription, candidates: Candidates) -> None:
        super().__init__(transcription, latex.lex, last=["typed_divergence"])
        self._candidates = candidates
        self._ids = {symbol.name: index for index, symbol in enumerate(transcription.symbols)}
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
        texts, hints = [*(own for own, _ in lexemes), NO_TEXT], preferred_symbols(lexemes, text)

        def choose(at: int, draft: Draft) -> Iterator[Option]:
            options = self._options_for(texts[at], draft)
            if at in hints:
                preferred = {self._ids.get(name) for name in hints[at]}
                options = sorted(options, key=lambda option: option[0] not in preferred)
            yield from options
            yield from self._repairs(texts, at, draft, may_end_early)

        # `2<a>` is a product, so a right side may be blank only if there is no other reading.
        try:
            may_end_early = False
            tree = self._search(lexemes, text, choose)
        except ParseError:
            may_end_early = True
            tree = self._search(lexemes, text, choose)
        if "integrand" not in self._ids or OPERATORS.isdisjoint(texts):
            return tree
        try:
            return regrouped(tree, self._transcription.symbols, self._ids, self._candidates)
        except RecursionError:
            raise ParseError("operators nest too deep", text, 0) from None

    def _repairs(self, texts: list[str], at: int, draft: Draft, may_end_early: bool) -> Iterator[Option]:
        own = texts[at]
        if own in LIMITS or (own in latex.SPACES and not _keeps_apart(texts, at)):
            yield None, [own]
        elif draft[1]:
            if own == "}" and "sealed" in self._ids:
                yield self._ids["sealed"], []
        elif "blank" in self._ids and draft[0].symbol not in self._signs:
            starts = _seen(texts, at, -1) in STARTS or texts[at + 1 : at + 2] in (["_"], ["^"])
            if (
                (starts and own != ".")
                or own in CELL_ENDS
                or (may_end_early and (own in ENDS or own[:4].lower() == r"\big"))
            ):
                yield self._ids["blank"], []


def _seen(texts: list[str], at: int, step: int) -> str:
    """Return the nearest lexeme in this direction that leaves a mark."""
    at += step
    while texts[at] in UNSEEN:
        at += step
    return texts[at]


def _keeps_apart(texts: list[str], at: int) -> bool:
    """Whether the formula would say something else without this space."""
    before, after = _seen(texts, at, -1), _seen(texts, at, 1)
    if texts[at] in WIDE_SPACES and before not in ("{", ",", NO_TEXT):
        return after.isalnum() or after in (r"\mathrm", r"\text")
    return before.isdigit() and after.isdigit()
