"""From LaTeX as people type it to the one spelling that templates use, with the same glyphs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import lark
from lark import Token

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas import spellings
from seqgan_trees.formulas.tokens import lex
from seqgan_trees.grammar.parsing import Lexeme

DEEPEST = 50  # groups within groups
SPACES = {space: rank for rank, space in enumerate(spellings.SPACES.values())}
FUNCTIONS = f"{spellings.FUNCTIONS} {spellings.FUNCTIONS_WITH_LIMITS}".split()
ONE_GLYPH_FONTS = r"\mathcal", r"\mathbb", r"\boldsymbol"
UPRIGHT_ANYWAY = {*"0123456789", *(f"\\{name}" for name in spellings.CAPITAL_GREEK.split())}
Syntax = lark.Tree[Token] | Token


def normalise(text: str) -> list[Lexeme]:
    """Brace each argument and nothing else, put subscripts first, and wrap each word in its font."""
    try:
        syntax = _parser().parse(text)
    except lark.UnexpectedToken as error:
        if error.token.type == "$END":
            raise ParseError("an argument, a } or a \\right is missing", text, len(text.rstrip())) from None
        raise ParseError(f"{error.token} cannot stand here", text, error.pos_in_stream or 0) from None
    return _written(_Scope(text).atoms(syntax))


@cache
def _parser() -> lark.Lark:
    return lark.Lark.open("latex.lark", rel_to=__file__, parser="lalr", lexer=_Lexer)


class _Lexer(lark.lexer.Lexer):
    """Lark's own counts lines and columns, and takes several times as long."""

    def __init__(self, settings: lark.common.LexerConf) -> None:
        terminals = sorted(settings.terminals, key=lambda terminal: -terminal.priority)
        forms = "|".join(f"(?P<{terminal.name}>{terminal.pattern.to_regexp()})" for terminal in terminals)
        self._pattern, self._ignored = re.compile(rf"(?:{forms})\s*"), set(settings.ignore)

    def lex(self, text: str) -> Iterator[Token]:  # type: ignore[override]
        for found in self._pattern.finditer(text):
            if (kind := found.lastgroup) and kind not in self._ignored:
                yield Token(kind, found[kind], found.start())


@dataclass(slots=True)
class _Atom:
    """What scripts attach to. Without lexemes it is an empty group."""

    lexemes: list[Lexeme]
    font: Lexeme | None = None
    """The command that still has to go around it, and around its neighbours with the very same."""
    scripts: dict[str, list[Lexeme]] = field(default_factory=dict)
    sealed: bool = False
    """Whether further scripts stand beside its own, and not above or below them."""

    @property
    def text(self) -> str:
        lexemes = self.lexemes
        return lexemes[0].text if len(lexemes) == 1 else "".join([text for text, _ in lexemes])

    @property
    def is_space(self) -> bool:
        return len(self.lexemes) == 1 and self.lexemes[0].text in SPACES


@dataclass(slots=True)
class _Scope:
    """Has a method for each rule of latex.lark, which returns the rule's atoms."""

    source: str
    font_in_force: Lexeme | None = None
    is_small: bool = False
    depth: int = 0

    def atoms(self, syntax: Syntax) -> list[_Atom]:
        if isinstance(syntax, Token):
            return self.symbol(syntax)
        atoms: list[_Atom] = getattr(self, syntax.data)(*syntax.children)
        return atoms

    def row(self, *items: Any) -> list[_Atom]:
        atoms: list[_Atom] = []
        scope = self
        for item in items:
            if not isinstance(item, Token):
                if str(item.data) == "script":
                    scope._attach(atoms, *item.children)
                else:
                    atoms += scope._deeper(item, scope.is_small).atoms(item)
            elif item.type == "SWITCH":
                scope = scope._in_font(item)
            elif item.type == "PRIME":
                scope._attach(atoms, item)
            else:
                atoms += scope.symbol(item)
        return [atom for atom in atoms if atom.lexemes or atom.scripts]

    def group(self, row: Syntax) -> list[_Atom]:
        atoms = self.atoms(row) or [_Atom([])]
        atoms[-1].sealed = bool(atoms[-1].scripts)
        return atoms

    def symbol(self, token: Token) -> list[_Atom]:
        atom, font = _Atom(_usual(token)), self.font_in_force
        if font and font.text != r"\mathnormal" and not atom.is_space:
            is_letter = len(atom.text) == 1 and atom.text.isalpha()
            changes_upright = font.text != r"\mathrm" and atom.text in UPRIGHT_ANYWAY
            atom.font = font if is_letter or changes_upright or font.text == r"\boldsymbol" else None
        return [atom]

    def font(self, command: Token, body: Syntax) -> list[_Atom]:
        return self._in_font(command).group(body)

    def accent(self, command: Token, body: Syntax) -> list[_Atom]:
        if self.font_in_force and self.font_in_force.text not in (r"\mathrm", r"\mathcal", r"\mathbb"):
            raise self._error(f"{command} must stand outside {self.font_in_force.text}", command)
        atoms = self.group(body)
        scripts = {}
        if "wide" not in command:  # the grammar has no scripts under accents, and a narrow one hardly moves
            scripts, atoms[-1].scripts = atoms[-1].scripts, {}
        return [_Atom(_usual(command) + _braced(_written(atoms), command), None, scripts, bool(scripts))]

    def box(self, _: Token, body: Syntax) -> list[_Atom]:
        return self.group(body)

    def blank(self, command: Token, _: Syntax) -> list[_Atom]:
        return [] if command == r"\vphantom" else [_Atom(_spelled("\\ ", command))]

    def name(self, command: Token, body: Syntax) -> list[_Atom]:
        runs = groupby(replace(self, font_in_force=None).atoms(body), lambda atom: atom.is_space)
        words = ["".join(atom.text for atom in run) for is_space, run in runs if not is_space]
        texts = [f"\\{word}" if word in FUNCTIONS else rf"\operatorname{{{word}}}" for word in words]
        return [_Atom(_spelled(text, command)) for text in texts]

    def construct(self, command: Token, *arguments: Syntax) -> list[_Atom]:
        scope = replace(self, is_small=self.is_small or len(arguments) == 2)
        lexemes = _usual(command)
        for argument in arguments:
            lexemes += _braced(_written(scope.atoms(argument)), command)
        return [_Atom(lexemes)]

    def over(self, above: Syntax, command: Token, below: Syntax) -> list[_Atom]:
        return self.construct(
            command.update(value=r"\frac" if command == r"\over" else r"\binom"), above, below
        )

    def root(self, command: Token, index: Syntax, bracket: Token, body: Syntax) -> list[_Atom]:
        degree, radicand = (_braced(_written(self.atoms(part)), command) for part in (index, body))
        return [_Atom([*_spelled(r"\sqrt[", command), *degree, *_usual(bracket), *radicand])]

    def text(self, token: Token) -> list[_Atom]:
        command, _, words = token[:-1].partition("{")
        if self.is_small and "box" in command:
            raise self._error(f"{command} does not shrink here; use \\text", token)
        font = Lexeme(spellings.TEXT_FONTS[command.strip()], token.start_pos or 0)
        scope, atoms = replace(self, font_in_force=font), []
        for at, character in enumerate(words, font.position + len(command) + 1):
            letter = Token("CHARACTER", "~" if character.isspace() else character, at)
            if not (
                letter.isalnum() or letter == "~" or (letter in "()[]+=:;!?" and font.text == r"\mathrm")
            ):
                raise self._error(f"the grammar has no {character} in text", letter)
            atoms += scope.symbol(letter)
        return atoms

    def fenced(self, left: Token, opener: Token, row: Syntax, right: Token, closer: Token) -> list[_Atom]:
        [before], [after] = self.sized(left, opener), self.sized(right, closer)
        return [_Atom(before.lexemes + _written(self.atoms(row)) + after.lexemes)]

    def sized(self, size: Token, delimiter: Token) -> list[_Atom]:
        usual = delimiter.update(value=spellings.AS_DELIMITERS.get(delimiter, delimiter))
        return [_Atom(_usual(size) + _usual(usual))]

    def _attach(self, atoms: list[_Atom], mark: Token, body: Syntax | None = None) -> None:
        if body is None:
            kind, script = "^", _spelled(r"\prime", mark)
        else:
            kind, script = _usual_texts(mark.value)[0], _written(self._deeper(body, True).atoms(body))
        if not script:
            return
        if not atoms or atoms[-1].sealed or atoms[-1].is_space:
            atoms.append(_Atom([]))
        earlier = atoms[-1].scripts.setdefault(kind, [])
        if earlier and self.source[earlier[-1].position] != "'":  # only primes can have come before a prime
            raise self._error(f"this is a second {kind} on one base", mark)
        earlier += script

    def _in_font(self, command: Token) -> "_Scope":
        if self.font_in_force and self.font_in_force.text == r"\boldsymbol":
            raise self._error(f"the grammar has no bold {command}", command)
        return replace(self, font_in_force=_usual(command)[0])

    def _deeper(self, syntax: Syntax, is_small: bool) -> "_Scope":
        if self.depth == DEEPEST and not isinstance(syntax, Token):
            raise ParseError(f"groups nest over {DEEPEST} deep", self.source, _start(syntax))
        return _Scope(self.source, self.font_in_force, is_small, self.depth + 1)

    def _error(self, reason: str, token: Token) -> ParseError:
        return ParseError(reason, self.source, token.start_pos or 0)


def _start(syntax: lark.Tree[Token]) -> int:
    trees = syntax.iter_subtrees_topdown()
    tokens = (part for tree in trees for part in tree.children)
    return next((token.start_pos or 0 for token in tokens if isinstance(token, Token)), 0)


def _spelled(text: str, token: Token) -> list[Lexeme]:
    return [Lexeme(lexeme.text, token.start_pos or 0) for lexeme in lex(text)]


def _usual(token: Token) -> list[Lexeme]:
    return [Lexeme(text, token.start_pos or 0) for text in _usual_texts(token.value)]


@lru_cache(4096)
def _usual_texts(text: str) -> list[str]:
    text = "".join(text.split())
    return [lexeme.text for lexeme in lex(spellings.USUAL.get(text, text))]


def _braced(lexemes: list[Lexeme], near: Token | None = None) -> list[Lexeme]:
    start = lexemes[0].position if lexemes else (near and near.start_pos) or 0
    return [Lexeme("{", start), *lexemes, Lexeme("}", lexemes[-1].position if lexemes else start)]


def _written(atoms: list[_Atom]) -> list[Lexeme]:
    lexemes: list[Lexeme] = []
    atoms = _joined(atoms) if len(atoms) > 1 else atoms
    for after, atom in enumerate(atoms, 1):
        own = atom.lexemes
        if len(own) == 1 and own[0].text == r"\dots":
            is_centred = after < len(atoms) and atoms[after].text in spellings.BEFORE_CENTRED_DOTS.split()
            own = [Lexeme(r"\cdots" if is_centred else r"\ldots", own[0].position)]
        lexemes += [atom.font, *_braced(own)] if atom.font else own
        for kind in sorted(atom.scripts, reverse=True) if atom.scripts else ():
            script = _braced(atom.scripts[kind])
            if not own:
                lexemes += (own := [script[0], Lexeme("}", script[0].position)])
            lexemes += [Lexeme(kind, script[0].position), *script]
    return lexemes


def _joined(atoms: list[_Atom]) -> list[_Atom]:
    """Join the letters of one font command into words, and sort each run of spaces."""
    joined: list[_Atom] = []
    for is_space, run in groupby(atoms, attrgetter("is_space")):
        for atom in sorted(run, key=lambda atom: SPACES[atom.text]) if is_space else run:
            if atom.font and joined and _continues(joined[-1], atom):
                (word := joined.pop().lexemes).extend(atom.lexemes)
                atom = replace(atom, lexemes=word)
            joined.append(atom)
    return joined


def _continues(word: _Atom, atom: _Atom) -> bool:
    if not word.font or atom.font != word.font or word.scripts or word.font.text in ONE_GLYPH_FONTS:
        return False
    return (text := word.lexemes[-1].text + atom.text).isalpha() or text.isdigit()
