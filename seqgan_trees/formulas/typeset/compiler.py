"""From one LaTeX template to instructions."""

import difflib
import re
from collections.abc import Callable
from functools import partial

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.fonts import ALPHABETS, Fonts
from seqgan_trees.formulas.typeset import instructions as codes
from seqgan_trees.formulas.typeset.instructions import Instruction, Kind, Op
from seqgan_trees.formulas.typeset.macros import MACROS
from seqgan_trees.formulas.typeset.styles import Change
from seqgan_trees.formulas.typeset.tokens import Tokens, is_operand

Program = list[Instruction]

STYLES = {
    "displaystyle": Change.TO_DISPLAY,
    "textstyle": Change.TO_TEXT,
    "scriptstyle": Change.TO_SCRIPT,
    "scriptscriptstyle": Change.TO_SCRIPTSCRIPT,
}
LIMITS = {"limits": codes.LIMITS_ALWAYS, "nolimits": codes.LIMITS_NEVER}
RESIZINGS = {
    "phantom": codes.KEEP_WIDTH | codes.KEEP_HEIGHT,
    "hphantom": codes.KEEP_WIDTH,
    "vphantom": codes.KEEP_HEIGHT,
    "smash": codes.KEEP_INK | codes.KEEP_WIDTH,
}
BIG_SIZES = {"big": 786430, "Big": 1179645, "bigg": 1572860, "Bigg": 1966075}
WIDE_ACCENTS = {"widehat": (0x362, 0x55B), "widetilde": (0x365, 0x55D)}
CODES_IN_NAMES = {"*": 0x2A, "-": 0x2D, "/": 0x2F, ".": 0x613A, ":": 0x603A}
# What makes amsmath put a thin space after \cdots.
CLOSERS = {*",;.)]", *(rf"\{name}" for name in ("rbrace", "rangle", "rceil", "rfloor", "rvert", "rVert"))}


def compile_template(template: str, fonts: Fonts) -> Program:
    """Return the template's instructions, or raise `RenderError` with what is wrong in it."""
    return _Compiler(Tokens(template), fonts).sequence(until="")


def _group(body: Program, change: Change = Change.NONE, kind: int = Kind.ORD) -> Program:
    return [Instruction(Op.BEGIN, change), *body, Instruction(Op.END, kind)]


def _braced(body: Program) -> Program:
    return [Instruction(Op.BEGIN, Change.NONE), *body, Instruction(Op.END, Kind.ORD, codes.BRACES)]


def _boxed(body: Program, change: Change) -> Program:
    """What LaTeX sets apart in an \\hbox. The empty space keeps a lone glyph from passing for a glyph."""
    return _group([Instruction(Op.SPACE), Instruction(Op.FAMILY, codes.OWN_FAMILY), *body], change)


def _relation_kind(body: Program) -> int:
    """The kind that amsmath gives a decorated `body`: a relation or binary operator at its edge, or ORD."""
    kinds, depth = [], 0
    for step in body:
        depth += (step.op == Op.BEGIN) - (step.op == Op.END)
        if depth == 0 and step.op in (Op.CHARACTER, Op.END):
            kinds.append(step.a >> 12 if step.op == Op.CHARACTER else step.a)
    edges = [kind for kind in kinds if kind < Kind.SPACE] or [Kind.ORD]
    return next((kind for kind in (Kind.REL, Kind.BIN) if kind in (edges[0], edges[-1])), Kind.ORD)


class _Compiler:
    """Recursive descent, with one method for each kind of command."""

    def __init__(self, tokens: Tokens, fonts: Fonts) -> None:
        self.tokens, self.fonts = tokens, fonts
        commands: dict[str, Callable[[], Program]] = {
            "frac": partial(self._fraction, Op.FRACTION),
            "binom": partial(self._fraction, Op.BINOMIAL),
            "sqrt": self._root,
            "overline": lambda: [*_group(self._argument(), Change.CRAMP), Instruction(Op.OVERLINE)],
            "underline": lambda: [*_group(self._argument()), Instruction(Op.UNDERLINE)],
            "left": self._fence,
            "operatorname": self._operator_name,
            "boldsymbol": self._bold,
            "overset": partial(self._stack, Change.SUPERSCRIPT, Kind.SUPERSCRIPT),
            "underset": partial(self._stack, Change.SUBSCRIPT, Kind.SUBSCRIPT),
            "text": partial(self._text, Change.NONE),
            "mbox": partial(self._text, Change.TO_TEXT),
            "cdots": self._centred_dots,
            "mathchar": self._math_character,
            "kern": lambda: [
                Instruction(Op.SPACE, round(float(tokens.match(r"(-?\d{1,4}(\.\d+)?)pt")) * 65536))
            ],
            "mkern": partial(self._mu_space, False),
            "nonscript": lambda: self._mu_space(bool(tokens.match(r"(\\mkern)"))),
            **{f"math{kind.name.lower()}": partial(self._atom, kind) for kind in Kind if kind < Kind.SPACE},
            **{name: partial(self._alphabet, family) for name, family in ALPHABETS.items()},
            **{name: partial(self._big, size) for name, size in BIG_SIZES.items()},
            **{name: partial(self._resized, parts) for name, parts in RESIZINGS.items()},
            **{name: partial(self._accent, *signs) for name, signs in WIDE_ACCENTS.items()},
            **{name[1:]: partial(self._accent, sign, sign) for name, sign in fonts.accent_codes.items()},
        }
        self.commands = {f"\\{name}": command for name, command in commands.items()}
        self.declarations = {
            **{
                f"\\{name}": Instruction(Op.FAMILY, ALPHABETS[f"math{name}"])
                for name in ("rm", "cal", "bf", "sf", "it", "tt")
            },
            **{f"\\{name}": Instruction(Op.STYLE, change) for name, change in STYLES.items()},
            **{f"\\{name}": Instruction(Op.LIMITS, placement) for name, placement in LIMITS.items()},
        }

    def sequence(self, until: str) -> Program:
        program: Program = []
        while (token := self.tokens.take()) != until:
            if not token:
                raise RenderError(f"a {until} is missing")
            program += self._item(token)
        return program

    def _item(self, token: str) -> Program:
        if token in self.commands:
            return self.commands[token]()
        if token in self.declarations:
            return [self.declarations[token]]
        if token in self.fonts.math_codes:
            character = Instruction(Op.CHARACTER, self.fonts.math_codes[token])
            return [Instruction(Op.CLOSER), character] if token in CLOSERS else [character]
        if is_operand(token):
            return [Instruction(Op.OPERAND, int(token[1]) - 1)]
        match token:
            case "{":
                return _braced(self.sequence(until="}"))
            case "^":
                return _group(self._argument(), Change.SUPERSCRIPT, Kind.SUPERSCRIPT)
            case "_":
                return _group(self._argument(), Change.SUBSCRIPT, Kind.SUBSCRIPT)
            case "'":
                begin = Instruction(Op.BEGIN, Change.SUPERSCRIPT)
                return [begin, *self._item(r"\prime"), Instruction(Op.END, Kind.SUPERSCRIPT, codes.PRIME)]
            case "}" | r"\right":
                raise RenderError(f"{token} closes nothing")
        known = [*self.commands, *self.declarations, *self.fonts.math_codes, *MACROS]
        similar = difflib.get_close_matches(token, known, cutoff=0.75)
        raise RenderError(f"{token} is unknown" + (f" (similar: {' '.join(similar)})" if similar else ""))

    def _argument(self) -> Program:
        self.tokens.push([*self.tokens.argument(), "}"])
        return self.sequence(until="}")

    def _delimiter(self) -> int:
        token = self.tokens.take()
        if token not in self.fonts.delimiter_codes:
            raise RenderError(f"a delimiter such as ( or \\langle is missing before {token or 'the end'}")
        return self.fonts.delimiter_codes[token]

    def _atom(self, kind: Kind) -> Program:
        atom = _group(self._argument(), kind=kind)
        return [Instruction(Op.CLOSER), *atom] if kind == Kind.CLOSE else atom

    def _alphabet(self, family: int) -> Program:
        return _braced([Instruction(Op.FAMILY, family), *self._argument()])

    def _fraction(self, op: Op) -> Program:
        above = _group(self._argument(), Change.NUMERATOR)
        return [*above, *_group(self._argument(), Change.DENOMINATOR), Instruction(op)]

    def _root(self) -> Program:
        index = self.sequence(until="]") if self.tokens.accept("[") else None
        root = [*_group(self._argument(), Change.CRAMP), Instruction(Op.RADICAL)]
        if index is None:
            return root
        return [*_boxed(index, Change.TO_SCRIPTSCRIPT), *_boxed(root, Change.UNCRAMP), Instruction(Op.ROOT)]

    def _fence(self) -> Program:
        left, body = self._delimiter(), self.sequence(until=r"\right")
        # The body is spaced as if the right delimiter stood in its list.
        body = _group([*body, Instruction(Op.CLOSER), *_group([], kind=Kind.CLOSE)])
        return _group([*body, Instruction(Op.FENCE, left, self._delimiter())], kind=Kind.INNER)

    def _big(self, size: int) -> Program:
        fence = Instruction(Op.FENCE, self._delimiter() or codes.NO_DELIMITER, codes.NO_DELIMITER)
        return _group([Instruction(Op.STRUT, size), fence], Change.TO_TEXT)

    def _accent(self, sign: int, wide_sign: int) -> Program:
        return [*_group(self._argument(), Change.CRAMP), Instruction(Op.ACCENT, sign, wide_sign)]

    def _resized(self, parts: int) -> Program:
        return [*_boxed(self._argument(), Change.UNCRAMP), Instruction(Op.RESIZE, parts)]

    def _bold(self) -> Program:
        body = self._argument()
        return _group(_boxed(body, Change.EMBOLDEN), kind=_relation_kind(body))

    def _stack(self, change: Change, kind: Kind) -> Program:
        script, body = _group(self._argument(), change, kind), self._argument()
        operator = _group([Instruction(Op.SPACE), *body], kind=Kind.OP)
        return _group(
            [*operator, Instruction(Op.LIMITS, codes.LIMITS_ALWAYS), *script], kind=_relation_kind(body)
        )

    def _operator_name(self) -> Program:
        limits = codes.LIMITS_IN_DISPLAY if self.tokens.accept("*") else codes.LIMITS_NEVER
        renamed = {self.fonts.math_codes.get(character): code for character, code in CODES_IN_NAMES.items()}
        name = [
            step._replace(a=renamed.get(step.a, step.a)) if step.op == Op.CHARACTER else step
            for step in self._argument()
        ]
        upright = [Instruction(Op.SPACE), Instruction(Op.FAMILY, 0), *name]
        return [*_group(upright, kind=Kind.OP), Instruction(Op.LIMITS, limits)]

    def _text(self, change: Change) -> Program:
        text = "".join(self.tokens.argument())
        if not re.fullmatch(r"([A-Za-z0-9 ,()/+=-]|\.(?! ))*", text):
            raise RenderError(
                f"text holds only letters, digits, spaces, ,()/+=- "
                f"and a full stop with no space after it, not {text}"
            )
        letters = [
            Instruction(Op.WORD_SPACE) if c == " " else Instruction(Op.CHARACTER, ord(c), True) for c in text
        ]
        return _boxed([Instruction(Op.STYLE, Change.UNBOLDEN), *letters], change)

    def _centred_dots(self) -> Program:
        return [*_group(3 * self._item(r"\cdotp"), kind=Kind.INNER), Instruction(Op.DOTS_SPACE, 3)]

    def _math_character(self) -> Program:
        return [Instruction(Op.CHARACTER, int(self.tokens.match('"([0-7][0-5][0-7][0-9A-F])'), 16))]

    def _mu_space(self, outside_scripts_only: bool) -> Program:
        return [Instruction(Op.MU_SPACE, int(self.tokens.match(r"(-?\d{1,4})mu")), outside_scripts_only)]
