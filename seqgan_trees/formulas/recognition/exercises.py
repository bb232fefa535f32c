"""What the recogniser is taught with: real formulas, variations of them, and things that are none."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from seqgan_trees.errors import GrammarError
from seqgan_trees.formulas import latex
from seqgan_trees.formulas.allowed import allow_list, refusal
from seqgan_trees.formulas.spellings import WIDTHS
from seqgan_trees.grammar import Grammar, Symbol, Tree
from seqgan_trees.grammar.tree import assemble

# A label has at most one space in a row, and none that is hard to tell.
LABELLED_SPACES = {2: r"\,", 5: "\\ ", 12: r"\quad", 28: r"\qquad"}  # each from this many mu on
# Glyphs that stand in for a symbol of these sorts, unless the grammar has them.
STRANGERS = {
    "relation": "notin cong nmid doteq asymp models vdash subsetneq nleq nsim twoheadrightarrow nearrow "
    "bowtie nless ngtr nprec nsucc ncong nparallel nvdash nvDash lneq gneq lneqq backsim eqsim circeq bumpeq "
    "risingdotseq sqsubset sqsupset sqsupseteq Supset nsupseteq trianglerighteq pitchfork between lll ggg "
    "nwarrow swarrow updownarrow leftharpoonup rightharpoondown twoheadleftarrow rightarrowtail "
    "curvearrowright circlearrowleft leftleftarrows nleftarrow nRightarrow Rrightarrow",
    "multiplication": "boxdot circledcirc circleddash divideontimes dotplus leftthreetimes barwedge veebar "
    "curlywedge curlyvee Cap Cup centerdot blacktriangleleft blacktriangleright",
    "greek": "varnothing varkappa beth gimel daleth hslash Bbbk Finv Game backprime sphericalangle circledS "
    "blacklozenge blacktriangledown diagup diagdown surd P",
    "big_operator": "iint bigvee idotsint smallint varliminf varlimsup",
}
COMMAND = re.compile(r"\\[a-zA-Z]+|[^\s#\d]+")


class Exercise(NamedTuple):
    text: str
    """What TeX is given."""
    word: list[int]
    """Its tree, or nothing if the grammar has none."""
    stranger: int | None = None
    """A symbol of the word that is drawn as a glyph which the grammar lacks."""


class Exercises:
    """Draws from `formulas`, of which the grammar need not express all.

    `refusals` is the share of the others that comes up all the same, with no tree.
    """

    def __init__(
        self, grammar: Grammar, formulas: Sequence[str], chance: Random, refusals: float = 0.15
    ) -> None:
        self.grammar, self.formulas, self.chance, self.refusals = grammar, formulas, chance, refusals
        self._symbols = list(grammar.alphabet)
        self._peers: dict[object, list[int]] = defaultdict(list)
        for index, symbol in enumerate(self._symbols):
            self._peers[_role(symbol)].append(index)
        known = {text for symbol in self._symbols for text in COMMAND.findall(symbol.template)}
        self._strangers = {
            sort: [f"\\{name}" for name in names.split() if f"\\{name}" not in known]
            for sort, names in STRANGERS.items()
        }

    def next(self, longest: int) -> Exercise:
        """Return a formula, a part of one, a variation or prose. Its tree has at most `longest` symbols."""
        chance = self.chance
        while True:
            text = chance.choice(self.formulas)
            if chance.random() < 0.015:
                return Exercise(self._prose(), [])
            try:
                tree = self.labelled(text)
            except GrammarError:
                if len(text) < 4 * longest and chance.random() < self.refusals:
                    return Exercise(text, [])
                continue
            if len(tree) > longest or chance.random() < 0.15:
                roots = self.grammar.candidates(None)
                parts = [
                    part
                    for part in tree
                    if self.grammar.alphabet.id_of(part.symbol.name) in roots
                    and "space" not in part.symbol.name
                ]
                parts = [part for part in chance.sample(parts, min(4, len(parts))) if len(part) <= longest]
                if not parts:
                    continue
                text = self.grammar.to_text(tree := max(parts, key=len))
            elif refusal(text, allow_list()):
                text = self.grammar.to_text(tree)
            word = self.grammar.encode(tree)
            if (luck := chance.random()) < 0.05:
                return self._estranged(word)
            return self.varied(word) if luck < 0.3 else Exercise(text, word)

    def labelled(self, text: str) -> Tree:
        """Parse a formula, with each run of spaces as the nearest of a few widths, and none at its ends."""
        texts: list[str] = []
        width = 0
        for lexeme, _ in latex.normalise(text):
            if lexeme in WIDTHS:
                width += WIDTHS[lexeme]
                continue
            spaces = [space for least, space in LABELLED_SPACES.items() if least <= width and texts]
            texts += [*spaces[-1:], lexeme]
            width = 0
        return self.grammar.parse("".join(f"{text} " if text[1:].isalpha() else text for text in texts))

    def varied(self, word: list[int]) -> Exercise:
        """Rename a few symbols throughout, so that rare ones come up, and none can be guessed unseen."""
        chosen = self.chance.sample(sorted(set(word)), min(len(set(word)), self.chance.randint(1, 4)))
        names = {old: self.chance.choice(self._peers[_role(self._symbols[old])]) for old in chosen}
        varied = [names.get(symbol, symbol) for symbol in word]
        try:  # a new neighbour can change how the text reads
            text = self.grammar.to_text(self.grammar.decode(varied))
            return Exercise(text, self.grammar.encode(self.labelled(text)))
        except GrammarError:
            return Exercise(self.grammar.to_text(self.grammar.decode(word)), word)

    def _estranged(self, word: list[int]) -> Exercise:
        symbols = [self._symbols[index] for index in word]
        places = [
            at for at, symbol in enumerate(symbols) if self._strangers.get(symbol.sort) and _is_glyph(symbol)
        ]
        if not places:
            return self.varied(word)
        old = symbols[at := self.chance.choice(places)]
        glyph = self.chance.choice(self._strangers[old.sort])
        new = replace(old, template=f"#1 {glyph} #2" if old.arity else f"{glyph} ")
        tree = assemble([new if symbol is old else symbol for symbol in symbols])
        return Exercise(self.grammar.to_text(tree), word, word[at])

    def _prose(self) -> str:
        words = re.findall("[a-z]{2,}", " ".join(self.chance.choices(self.formulas, k=8))) or ["text"]
        words += "the of and a in to is we that for with".split()
        lines = [
            " ".join(self.chance.choices(words, k=self.chance.randint(3, 9))).capitalize()
            for _ in range(self.chance.choice((1, 1, 2, 3)))
        ]
        font = self.chance.choice(("text", "text", "textit", "textbf", "textsf", "texttt"))
        return r"\begin{array}{l}" + r"\\".join(rf"\{font}{{{line}}}" for line in lines) + r"\end{array}"


def _is_glyph(symbol: Symbol) -> bool:
    """Whether it is a leaf, or an infix that shows."""
    return symbol.arity == 0 or (symbol.arity == 2 and bool(COMMAND.search(symbol.template)))


def _role(symbol: Symbol) -> object:
    """Symbols of one role can stand for each other. Spaces and look-alikes each have their own."""
    is_odd = "space" in symbol.name or symbol.name.startswith(
        ("typed_", "mid_", "three_", "much_", "normal_", "two_", "double_", "array_", "growing_nothing")
    )
    return symbol.name if is_odd else (symbol.sort, symbol.operand_sorts)
