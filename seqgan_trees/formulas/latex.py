"""From LaTeX as people type it to the one spelling that templates use, with the same glyphs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby, pairwise
from typing import Any

import lark
from lark import Token

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas import spellings
from seqgan_trees.grammar.parsing import Lexeme, lex

DEEPEST = 50  # groups within groups
SPACES = list(spellings.SPACES.values())
FUNCTIONS = f"{spellings.FUNCTIONS} {spellings.FUNCTIONS_WITH_LIMITS}".split()
UPRIGHT_ANYWAY = {*"0123456789", *(f"\\{name}" for name in spellings.CAPITAL_GREEK.split())}
Syntax = lark.Tree[Token]


def normalise(text: str) -> list[Lexeme]:
    """Brace each argument and nothing else, put subscripts first, and wrap each word in its font."""
    try:
        syntax = _parser().parse(text)
    except lark.UnexpectedInput as error:
        found = getattr(error, "token", None)
        if found is not None and found.type == "$END":
            raise ParseError("an argument, a } or a \\right is missing", text, len(text.rstrip())) from None
        position = error.pos_in_stream or 0
        raise ParseError(f"{found or text[position]} cannot stand here", text, position) from None
    return _written(_Scope(text).atoms(syntax))


@cache
def _parser() -> lark.Lark:
    return lark.Lark.open("latex.lark", rel_to=__file__, parser="lalr", lexer="basic")


@dataclass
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
        return "".join(lexeme.text for lexeme in self.lexemes)

    @property
    def is_space(self) -> bool:
        return self.text in SPACES


@dataclass(frozen=True)
class _Scope:
    """Has a method for each rule of latex.lark, which returns the rule's atoms."""

    source: str
    font_in_force: Lexeme | None = None
    is_small: bool = False
    depth: int = 0

    def atoms(self, syntax: Syntax) -> list[_Atom]:
        atoms: list[_Atom] = getattr(self, syntax.data)(*syntax.children)
        return atoms

    def row(self, *items: Any) -> list[_Atom]:
        atoms: list[_Atom] = []
        scope = self
        for item in items:
            if item.data == "switch":
                scope = scope._in_font(*item.children)
            elif item.data in ("script", "prime"):
                scope._attach(atoms, *item.children)
            else:
                atoms += scope._deeper(item).atoms(item)
        return [atom for atom in atoms if atom.lexemes or atom.scripts]

    def group(self, row: Syntax) -> list[_Atom]:
        atoms = self.atoms(row) or [_Atom([])]
        atoms[-1].sealed = bool(atoms[-1].scripts)
        return atoms

    def symbol(self, token: Token) -> list[_Atom]:
        atom, font = _Atom(_usual(token)), self.font_in_force
        is_letter = len(atom.text) == 1 and atom.text.isalpha()
        if font and font.text != r"\mathnormal" and not atom.is_space:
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
            kind, script = (
                _usual(mark)[0].text,
                _written(replace(self._deeper(body), is_small=True).atoms(body)),
            )
        if not script:
            return
        if not atoms or atoms[-1].sealed or atoms[-1].is_space:
            atoms.append(_Atom([]))
        earlier = atoms[-1].scripts.get(kind, [])
        if any(self.source[lexeme.position] != "'" for lexeme in earlier):
            raise self._error(f"this is a second {kind} on one base", mark)
        atoms[-1].scripts[kind] = earlier + script

    def _in_font(self, command: Token) -> "_Scope":
        if self.font_in_force and self.font_in_force.text == r"\boldsymbol":
            raise self._error(f"the grammar has no bold {command}", command)
        return replace(self, font_in_force=_usual(command)[0])

    def _deeper(self, syntax: Syntax) -> "_Scope":
        if syntax.data == "symbol":
            return self
        if self.depth == DEEPEST:
            raise ParseError(f"groups nest over {DEEPEST} deep", self.source, _start(syntax))
        return replace(self, depth=self.depth + 1)

    def _error(self, reason: str, token: Token) -> ParseError:
        return ParseError(reason, self.source, token.start_pos or 0)


def _start(syntax: Syntax) -> int:
    trees = syntax.iter_subtrees_topdown()
    tokens = (part for tree in trees for part in tree.children)
    return next((token.start_pos or 0 for token in tokens if isinstance(token, Token)), 0)


def _spelled(text: str, token: Token) -> list[Lexeme]:
    return [Lexeme(lexeme.text, token.start_pos or 0) for lexeme in lex(text)]


def _usual(token: Token) -> list[Lexeme]:
    text = "".join(token.split())
    return _spelled(spellings.USUAL.get(text, text), token)


def _braced(lexemes: list[Lexeme], near: Token | None = None) -> list[Lexeme]:
    start = lexemes[0].position if lexemes else (near and near.start_pos) or 0
    return [Lexeme("{", start), *lexemes, Lexeme("}", lexemes[-1].position if lexemes else start)]


def _written(atoms: list[_Atom]) -> list[Lexeme]:
    lexemes: list[Lexeme] = []
    for atom, following in pairwise([*_joined(atoms), _Atom([])]):
        own = atom.lexemes
        if atom.text == r"\dots":
            is_centred = following.text in spellings.BEFORE_CENTRED_DOTS.split()
            own = [own[0]._replace(text=r"\cdots" if is_centred else r"\ldots")]
        if atom.font:
            own = [atom.font, *_braced(own)]
        for kind in sorted(atom.scripts, reverse=True):
            script = _braced(atom.scripts[kind])
            own = [
                *(own or [script[0], script[0]._replace(text="}")]),
                script[0]._replace(text=kind),
                *script,
            ]
        lexemes += own
    return lexemes


def _joined(atoms: list[_Atom]) -> Iterator[_Atom]:
    """Join the letters of one font command into words, and sort each run of spaces."""
    for is_space, run in groupby(atoms, lambda atom: atom.is_space):
        if is_space:
            yield from sorted(run, key=lambda atom: SPACES.index(atom.text))
            continue
        word, *others = run
        for atom in others:
            spells = atom.font and atom.font.text not in (r"\mathcal", r"\mathbb", r"\boldsymbol")
            alike = (word.text + atom.text).isalpha() or (word.text + atom.text).isdigit()
            if spells and alike and atom.font == word.font and not word.scripts:
                word = replace(atom, lexemes=word.lexemes + atom.lexemes)
            else:
                yield word
                word = atom
        yield word
