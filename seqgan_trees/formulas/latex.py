"""From LaTeX as people type it to the one spelling that templates use, with the same glyphs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, groupby
from operator import eq
from typing import Any

import lark
from lark import Token

from seqgan_trees.errors import ParseError
from seqgan_trees.formulas import spellings, syntax, text_mode
from seqgan_trees.formulas.syntax import Syntax
from seqgan_trees.formulas.tokens import tokeniser
from seqgan_trees.grammar.parsing import Lexeme

DEEPEST = 50  # groups within groups
TOKEN = tokeniser(r"\\operatorname\*")
SPACES = {space: rank for rank, space in enumerate(spellings.SPACES.values())}
STYLES = set(spellings.STYLES.values())
FUNCTIONS = f"{spellings.FUNCTIONS} {spellings.FUNCTIONS_WITH_LIMITS}".split()
OPERATORS = {f"\\{name}" for name in (*FUNCTIONS, *spellings.BIG_OPERATORS.split())}
WITH_LIMITS = OPERATORS - {f"\\{name}" for name in f"{spellings.FUNCTIONS} int iint iiint oint".split()}
BOLD, BOLD_CALLIGRAPHIC = r"\boldsymbol", r"\boldsymbol\mathcal"
ONE_GLYPH_FONTS = r"\mathcal", r"\mathbb", BOLD, BOLD_CALLIGRAPHIC
WITHIN_BOLD = {r"\mathrm": r"\mathbf", r"\mathcal": BOLD_CALLIGRAPHIC, r"\mathit": BOLD, r"\mathnormal": BOLD}
UPRIGHT_ANYWAY = {*"0123456789", *(f"\\{name}" for name in spellings.CAPITAL_GREEK.split())}
SAME_IN_MATHS = "()[]+="  # as in upright text
NO_BASES = {*SPACES, *STYLES, *spellings.OPENERS}
EMPTY_GROUP: Syntax = lark.Tree("group", [lark.Tree("row", [])])
IN_CONTEXT = {r"\dots", ","}
PLAIN_ACCENT_FONTS = r"\mathrm", r"\mathcal", r"\mathbb", r"\mathnormal"  # which leave an accent as it is
FIXED_ACCENTS = r"\vec", r"\dddot"  # which no font but the bold one changes
TYPED_RELATIONS = ":=", "=:", "<<", ">>", r"/\sim"
SIZE = re.compile(r"^\\[bB]igg?(?![a-z])")
DEPTHS = dict.fromkeys(spellings.OPENERS, 1) | dict.fromkeys(spellings.CLOSERS, -1)


def normalise(text: str) -> list[Lexeme]:
    """Brace each argument and compound base, put subscripts first, and wrap each word in its font."""
    lexemes = _written(_Scope(text).atoms(syntax.read(text)))
    if r"\mathscr" in text:
        _require_one_script_font(text)
    return lexemes


def lex(template: str) -> list[Lexeme]:
    """Cut a template into the lexemes that `normalise` gives for its text."""
    found = (found for found in TOKEN.finditer(template) if found[0].strip() not in ("", r"\relax"))
    return [Lexeme(spellings.CONNECTIVES.get(token[0], token[0]), token.start()) for token in found]


@dataclass(slots=True)
class _Atom:
    """What scripts attach to. Without lexemes it is an empty group."""

    lexemes: list[Lexeme]
    font: Lexeme | None = None
    """The command that still has to go around it, and around its neighbours with the very same."""
    scripts: dict[str, list[Lexeme]] = field(default_factory=dict)
    sealed: bool = False
    """Whether further scripts stand beside its own, and not above or below them."""
    group_size: int = 0
    """For a group's last atom, how many atoms the group has. A script then has them all as its base."""
    mathop: Token | None = None
    """The command before that group, if it makes an operator of it."""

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
    bold: Lexeme | None = None
    """An enclosing `\\boldsymbol`, which reaches what the font in force does not."""

    def atoms(self, node: Syntax) -> list[_Atom]:
        if isinstance(node, Token):
            return self.symbol(node)
        atoms: list[_Atom] = getattr(self, node.data)(*node.children)
        return atoms

    def row(self, *items: Any) -> list[_Atom]:
        atoms: list[_Atom] = []
        scope = self
        for item in items:
            if not isinstance(item, Token):
                if str(item.data) == "script":
                    scope._attach(atoms, *item.children)
                else:
                    atoms += _confined(scope._deeper(item, scope.is_small).atoms(item), _is_sealed(item))
            elif item.type == "SWITCH":
                scope = scope._in_font(item)
            elif item.type == "PRIME":
                scope._attach(atoms, item)
            elif item.type == "LIMITS":
                if atoms:
                    _gather(atoms, item)
                    atoms[-1].lexemes = atoms[-1].lexemes + _usual(item)
            else:
                atoms += scope.symbol(item)
        return [atom for atom in atoms if atom.lexemes or atom.scripts]

    def group(self, row: Syntax) -> list[_Atom]:
        atoms = self.atoms(row) or [_Atom([])]
        last = atoms[-1]
        last.sealed = bool(last.scripts)
        if not last.mathop or last.group_size != len(atoms):
            # A group that only bounds a font, as in {\rm km\,s}^{-1}, is no unit of meaning.
            is_upright = last.font and last.font != self.font_in_force and last.font == atoms[0].font
            last.group_size, last.mathop = 1 if is_upright else len(atoms), None
        return atoms

    def symbol(self, token: Token) -> list[_Atom]:
        own = [Lexeme(token.value, token.start_pos or 0)] if token.isalnum() else _usual(token)
        atom, font = _Atom(own), self.font_in_force
        if font and (text := atom.text) not in SPACES and text not in STYLES:
            is_letter = len(text) == 1 and text.isalpha()
            changes_upright = text in UPRIGHT_ANYWAY and font.text != r"\mathrm"
            atom.font = font if (is_letter or changes_upright) and font.text != r"\mathnormal" else self.bold
        return [atom]

    def font(self, command: Token, body: Syntax) -> list[_Atom]:
        atoms = self._in_font(command).group(body)
        atoms[-1].group_size = min(1, atoms[-1].group_size)
        return atoms

    def accent(self, command: Token, body: Syntax) -> list[_Atom]:
        atoms, font = self.atoms(body), self.font_in_force
        if (
            not font
            or font.text in PLAIN_ACCENT_FONTS
            or (font.text != BOLD and command in FIXED_ACCENTS)
            or "wide" in command
        ):
            return [_Atom(_usual(command) + _braced(_written(atoms), command))]
        if len(atoms) != 1 or atoms[0].scripts or command[1:] not in spellings.BOLD_ACCENTS.split():
            raise self._error(f"{command} must stand outside {font.text}", command)
        return [_Atom([font, *_braced(_usual(command) + _braced(atoms[0].lexemes))])]

    def operator(self, command: Token, body: Syntax) -> list[_Atom]:
        atoms = self.group(body)
        atoms[-1].group_size, atoms[-1].mathop = len(atoms), command
        return atoms

    def box(self, _: Token, body: Syntax) -> list[_Atom]:
        return self.group(body)

    def phantom(self, command: Token, _: Syntax) -> list[_Atom]:
        return [] if command == r"\vphantom" else [_Atom(_spelled("\\ ", command))]

    def skip(self, token: Token) -> list[_Atom]:
        length = re.search(r"(-?)\s*(\d*[.,]?\d+)\.?\s*(?:true\s*)?([a-z]{2})", token)
        width = 6.0
        if length and length[3] in spellings.MU_PER_UNIT:
            width = float(length[1] + length[2].replace(",", ".")) * spellings.MU_PER_UNIT[length[3]]
        space = min(spellings.WIDTHS, key=lambda space: abs(spellings.WIDTHS[space] - width))
        return [_Atom(_spelled(space, token))] if abs(width) > 1 else []

    def name(self, command: Token, body: Syntax) -> list[_Atom]:
        atoms = self._in_font(command.update(value=r"\rm")).group(body)
        spelled = [atom for atom in atoms if not atom.is_space]
        is_upright = all(
            not atom.scripts and (not atom.font or atom.font.text == r"\mathrm") for atom in spelled
        )
        word = "".join(atom.text for atom in spelled)
        if not (is_upright and word.isalpha()):
            if is_upright and word.replace("-", "").isalpha():
                atoms = self._word([atom.lexemes[0] for atom in spelled], r"\text")
            atoms[-1].group_size, atoms[-1].mathop = len(atoms), command if "*" in command else None
            return atoms
        runs = groupby(atoms, lambda atom: atom.is_space)
        words = ["".join(atom.text for atom in run) for is_space, run in runs if not is_space]
        if "*" in command and word not in spellings.FUNCTIONS_WITH_LIMITS.split():
            return [_Atom(_spelled(rf"\operatorname*{{{word}}}", command))]
        texts = [f"\\{word}" if word in FUNCTIONS else rf"\operatorname{{{word}}}" for word in words]
        return [_Atom(_spelled(text, command)) for text in texts]

    def construct(self, command: Token, *arguments: Syntax) -> list[_Atom]:
        scope = replace(self, is_small=self.is_small or len(arguments) == 2)
        lexemes = _usual(command)
        for argument in arguments:
            lexemes += _braced(_written(scope.atoms(argument)), command)
        return [_Atom(lexemes)]

    def over(self, above: Syntax, command: Token, below: Syntax) -> list[_Atom]:
        if command == r"\atop":
            return self.atop(command, above, below)
        return self.construct(
            command.update(value=r"\frac" if command == r"\over" else r"\binom"), above, below
        )

    def buildrel(self, command: Token, above: Syntax, _: Token, below: Syntax) -> list[_Atom]:
        return self.construct(command.update(value=r"\stackrel"), above, below)

    def atop(self, command: Token, above: Syntax, below: Syntax) -> list[_Atom]:
        top, bottom = (_written(replace(self, is_small=True).atoms(part)) for part in (above, below))
        return [_Atom(_braced(top + _spelled(r"\atop", command) + bottom))]

    def optioned(self, command: Token, option: Syntax, bracket: Token, body: Syntax) -> list[_Atom]:
        first, second = (_braced(_written(self.atoms(part)), command) for part in (option, body))
        if len(first) == 2:
            return [_Atom(_usual(command)[:1] + second)]
        return [_Atom(_usual(command) + first + _usual(bracket) + second)]

    def table(self, begin: Token, *parts: Any) -> list[_Atom]:
        *cells, end = parts
        name, _, columns = begin.partition("{")[2].partition("}")
        if end.partition("{")[2] != f"{name}}}":
            raise self._error(f"{end} does not end {name}", end)
        if name == "subarray":
            return self.stack(begin.update(value=r"\substack"), *cells)
        if name == "array":
            columns = f"{{{self._nearest_columns(columns, begin)}}}"
        name, columns = spellings.ENVIRONMENTS.get(name, name), columns * (name == "array")
        if name not in (*spellings.TABLES, "array"):
            raise self._error(f"the grammar has no environment {name}", begin)
        opening, closing = _spelled(rf"\begin{{{name}}}{columns}", begin), _spelled(rf"\end{{{name}}}", end)
        return [_Atom(opening + _Scope(self.source, depth=self.depth)._cells(cells) + closing)]

    def stack(self, command: Token, *cells: Any) -> list[_Atom]:
        return [_Atom(_usual(command) + _braced(replace(self, is_small=True)._cells(cells), command))]

    def text(self, token: Token) -> list[_Atom]:
        start = token.start_pos or 0
        pieces, style = text_mode.read(self.source, start, start + len(token))
        marks = SAME_IN_MATHS if _is_balanced([piece.text for piece in pieces]) else ""
        atoms: list[_Atom] = []
        for (font, is_word), run in groupby(
            pieces, lambda p: (p.font, not p.is_formula and p.text not in SPACES)
        ):
            if is_word:
                atoms += self._word([Lexeme(text, at) for text, at, *_ in run], font, marks)
            else:
                atoms += [atom for piece in run for atom in self._between_words(piece)]
        is_box = token.startswith((r"\mbox", r"\hbox"))  # which does not shrink in a script
        style = style or (r"\textstyle" if is_box else None)
        if atoms and style and (style != r"\textstyle" or self.is_small):
            atoms.insert(0, _Atom(_spelled(style, token)))
        return atoms

    def fenced(self, left: Token, opener: Token, row: Any, right: Token, closer: Token) -> list[_Atom]:
        [before], [after] = self.sized(left, opener), self.sized(right, closer)
        if "." in (opener, closer) and (not row.children or "/" in (opener, closer)) and not self.atoms(row):
            # With nothing to grow around, it is the plain glyph.
            return [_Atom(side.lexemes[1:]) for side in (before, after) if side.lexemes[1].text != "."]
        return [_Atom(before.lexemes + _written(self.atoms(row)) + after.lexemes)]

    def sized(self, size: Token, delimiter: Token) -> list[_Atom]:
        usual = delimiter.update(value=spellings.AS_DELIMITERS.get(delimiter, delimiter))
        if delimiter == "." and size.type == "SIZE":
            return []
        return [_Atom(_usual(size) + _usual(usual))]

    def _word(self, characters: list[Lexeme], command: str, marks: str = "") -> list[_Atom]:
        """Spell a word of text in a maths font if that has the same glyphs, since it is the same word."""
        font = Lexeme(spellings.TEXT_FONTS[command], characters[0].position)
        marks = marks if font.text == r"\mathrm" else ""
        if font.text != command and all(text.isalnum() or text in marks for text, _ in characters):
            scope = _Scope(self.source, font)
            return [scope.symbol(Token("CHARACTER", *character))[0] for character in characters]
        command = spellings.AS_TEXT.get(font.text, command)
        return [_Atom([Lexeme(command, font.position), *_braced(characters)])]

    def _between_words(self, piece: text_mode.Piece) -> list[_Atom]:
        if not piece.is_formula:
            return [_Atom([Lexeme(piece.text, piece.position)])]
        font = Lexeme(BOLD, piece.position) if piece.font else None
        row = syntax.read(self.source, piece.position, piece.position + len(piece.text))
        return replace(self._deeper(row, self.is_small), font_in_force=font, bold=font).group(row)

    def _cells(self, parts: Sequence[Any]) -> list[Lexeme]:
        """Write cells and the marks between them, without those that only empty cells follow."""
        lexemes: list[Lexeme] = []
        for part in parts:
            if not isinstance(part, Token):
                cell = _written(self.atoms(part))
                lexemes += cell if any(text not in SPACES for text, _ in cell) else []
                continue
            while part.type == "ROW" and lexemes and lexemes[-1].text == "&":
                lexemes.pop()
            lexemes += _spelled(part[:2], part)
        while lexemes and lexemes[-1].text in ("&", r"\\"):
            lexemes.pop()
        return lexemes

    def _nearest_columns(self, columns: str, begin: Token) -> str:
        columns = re.sub(r"\*\s*\{?(\d\d?)\}?\s*\{(\w+)\}", lambda found: int(found[1]) * found[2], columns)
        letters = "".join(
            re.findall("[lcr|]", re.sub(r"^\s*\[.\]|\\[a-zA-Z]+|[@>]\s*\{[^{}]*\}", "", columns))
        )
        alike = [known for known in spellings.ARRAY_COLUMNS.values() if _rules(known) == _rules(letters)]
        if not alike:
            raise self._error("the grammar has no array with these rules", begin)
        return max(alike, key=lambda known: sum(map(eq, known, letters)))

    def _attach(self, atoms: list[_Atom], mark: Token, body: Syntax | None = None) -> None:
        if body is None:
            kind, script = "^", _spelled(r"\prime", mark)
        else:
            inner = self.symbol(body) if isinstance(body, Token) else self._deeper(body, True).atoms(body)
            kind, script = _usual_texts(mark.value)[0], _written(inner)
        if not script or (script[0].text in SPACES and all(text in SPACES for text, _ in script)):
            return
        if atoms and atoms[-1].group_size:
            _gather(atoms, mark)
        if not atoms or atoms[-1].sealed or atoms[-1].text in NO_BASES:
            atoms.append(_Atom([]))
        earlier = atoms[-1].scripts.setdefault(kind, [])
        if earlier and self.source[earlier[-1].position] != "'":  # only primes can have come before a prime
            raise self._error(f"this is a second {kind} on one base", mark)
        earlier += script

    def _in_font(self, command: Token) -> _Scope:
        font = _usual(command)[0]
        if font.text == BOLD:
            return replace(self, font_in_force=font, bold=font)
        if self.bold:
            font = font._replace(text=WITHIN_BOLD.get(font.text, font.text))
        return replace(self, font_in_force=font)

    def _deeper(self, node: Syntax, is_small: bool) -> _Scope:
        if self.depth == DEEPEST and not isinstance(node, Token):
            raise ParseError(f"groups nest over {DEEPEST} deep", self.source, _start(node))
        return _Scope(self.source, self.font_in_force, is_small, self.depth + 1, self.bold)

    def _error(self, reason: str, token: Token) -> ParseError:
        return ParseError(reason, self.source, token.start_pos or 0)


def _rules(columns: str) -> list[int]:
    return [at for at, column in enumerate(columns) if column == "|"]


def _is_sealed(item: lark.Tree[Token]) -> bool:
    """Whether it is a group that ends in `{}`, as the grammar writes those that it needs."""
    last = item.children[0].children[-1:] if str(item.data) == "group" else []  # type: ignore[union-attr]
    return last == [EMPTY_GROUP]


def _confined(atoms: list[_Atom], is_sealed: bool) -> list[_Atom]:
    """Keep the braces around a change of style, which end it."""
    has_style = not STYLES.isdisjoint([atom.lexemes[0].text for atom in atoms if atom.lexemes])
    if has_style and len(atoms) == 1:
        return []
    if has_style or (is_sealed and atoms[0].lexemes):
        return [_Atom(_braced(_written(atoms)), mathop=atoms[-1].mathop, group_size=bool(atoms[-1].mathop))]
    return atoms


def _gather(atoms: list[_Atom], mark: Token) -> None:
    """Make one atom of the group that `atoms` end in, so that a script has all of it as its base."""
    last = atoms[-1]
    size, mathop, last.group_size, last.mathop = last.group_size, last.mathop, 0, None
    if not size:
        return
    group = atoms[-size:]
    if mathop:
        if not (size == 1 and last.lexemes and last.lexemes[0].text in OPERATORS):
            limits = [] if mark.type == "LIMITS" else _spelled(r"\limits", mathop)
            atoms[-size:] = [_Atom(_spelled(r"\mathop", mathop) + _braced(_written(group), mathop) + limits)]
        return
    if size == 1 and last.text in WITH_LIMITS and not last.scripts and mark.type == "SCRIPT":
        last.lexemes = last.lexemes + _spelled(r"\nolimits", mark)
        return
    # {x_i}^2 needs no group to be drawn and meant as it is, but {x^a}^2 does.
    is_scripted_again = ("_" if mark in ("_", r"\sb") else "^") in last.scripts
    if size > 1 or is_scripted_again:
        texts = [SIZE.sub("", atom.text) for atom in _joined(group) if not atom.is_space]
        before = atoms[-size - 1] if len(atoms) > size else _Atom([])
        splits_digits = not before.scripts and before.text.isdigit() and group[0].text.isdigit()  # 6{2.5}^x
        is_needed = is_scripted_again or splits_digits or not _is_one_base(texts)
        if last.lexemes and _is_balanced(texts) and is_needed:
            atoms[-size:] = [_Atom(_braced(_written(group)))]


def _is_balanced(texts: list[str]) -> bool:
    depths = [0, *accumulate(DEPTHS.get(text, 0) for text in texts)]
    return depths[-1] == min(depths) == 0 and sum(text in spellings.BARS for text in texts) % 2 == 0


def _is_one_base(texts: list[str]) -> bool:
    """Whether it is one atom, a number, or one pair of brackets with what they hold."""
    if len(texts) < 2 or all(text.isdigit() or text == "." for text in texts):
        return True
    if texts[0] in spellings.BARS and texts[-1] in spellings.BARS:
        return sum(text in spellings.BARS for text in texts) == (4 if texts[:2] == ["|", "|"] else 2)
    return all(accumulate(DEPTHS.get(text, 0) for text in texts[:-1]))


def _require_one_script_font(text: str) -> None:
    calligraphic = re.findall(r"\\(?:math)?cal\s*\{?\s*([A-Z])", text)
    for found in re.finditer(r"\\mathscr\s*\{?\s*([A-Z])", text):
        if found[1] in calligraphic:
            reason = rf"\mathscr is read as \mathcal, but the formula has {found[1]} in both"
            raise ParseError(reason, text, found.start())


def _start(node: lark.Tree[Token]) -> int:
    trees = node.iter_subtrees_topdown()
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
        if len(own) == 1 and own[0].text in IN_CONTEXT:
            own = _in_context(atom, atoms[after - 2 : after - 1], atoms[after : after + 1])
        if atom.font:
            own = _in_font(atom.font, own)
        elif own and own[0].text == r"\mathop" and (stacked := _stacked_relation(atom)):
            lexemes += stacked
            continue
        lexemes += own
        for kind in sorted(atom.scripts, reverse=True) if atom.scripts else ():
            script = _braced(atom.scripts[kind])
            if not own:
                lexemes += (own := [script[0], Lexeme("}", script[0].position)])
            lexemes += [Lexeme(kind, script[0].position), *script]
    return lexemes


def _in_context(atom: _Atom, before: list[_Atom], after: list[_Atom]) -> list[Lexeme]:
    """Spell dots or a comma by the atoms beside it, of which there is at most one on each side."""
    [own] = atom.lexemes
    if own.text == r"\dots":
        is_centred = after and after[0].text in spellings.BEFORE_CENTRED_DOTS
        return [own._replace(text=r"\cdots" if is_centred else r"\ldots")]
    is_in_number = atom.group_size and before and after and (before[0].text + after[0].text).isdigit()
    return _braced([own]) if is_in_number else [own]


def _in_font(font: Lexeme, lexemes: list[Lexeme]) -> list[Lexeme]:
    if font.text == BOLD_CALLIGRAPHIC:
        return [font._replace(text=BOLD), *_braced(_in_font(font._replace(text=r"\mathcal"), lexemes))]
    return [font, *_braced(lexemes)]


def _stacked_relation(atom: _Atom) -> list[Lexeme] | None:
    r"""Spell `\mathop{=}\limits^{a}` as `\stackrel{a}{=}`."""
    mathop, relation, closer = atom.lexemes[0], atom.lexemes[2], atom.lexemes[3:4]
    if (
        len(atom.scripts) != 1
        or relation.text not in spellings.RELATION_TEXTS
        or [text for text, _ in closer] != ["}"]
    ):
        return None
    [(kind, script)] = atom.scripts.items()
    command = mathop._replace(text=r"\stackrel" if kind == "^" else r"\underset")
    return [command, *_braced(script), *_braced([relation])]


def _joined(atoms: list[_Atom]) -> list[_Atom]:
    """Join the letters of one font command into words, and the halves of `:\\,=`. Sort each run of spaces."""
    joined: list[_Atom] = []
    spaces: list[_Atom] = []
    for atom in atoms:
        if atom.is_space:
            spaces.append(atom)
            continue
        if spaces:
            if not joined or joined[-1].scripts or joined[-1].text + atom.text not in TYPED_RELATIONS:
                joined += sorted(spaces, key=lambda space: SPACES[space.text])
            spaces = []
        if atom.font and joined and _continues(joined[-1], atom):
            atom = replace(atom, lexemes=joined.pop().lexemes + atom.lexemes)
        joined.append(atom)
    return joined + sorted(spaces, key=lambda space: SPACES[space.text]) if spaces else joined


def _continues(word: _Atom, atom: _Atom) -> bool:
    if not word.font or atom.font != word.font or word.scripts or word.font.text in ONE_GLYPH_FONTS:
        return False
    return (text := word.lexemes[-1].text + atom.text).isalpha() or text.isdigit()
