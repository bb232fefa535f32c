"""From one LaTeX template to instructions."""

import difflib
from collections.abc import Callable
from functools import cached_property, partial

from seqgan_trees.errors import RenderError
from seqgan_trees.formulas.fonts import ALPHABETS, Fonts
from seqgan_trees.formulas.typeset import fragments
from seqgan_trees.formulas.typeset import instructions as codes
from seqgan_trees.formulas.typeset.environments import ENVIRONMENTS, FENCED_MATRICES, WITH_COLUMNS
from seqgan_trees.formulas.typeset.fragments import boxed, braced, group
from seqgan_trees.formulas.typeset.instructions import POINT, Condition, Instruction, Kind, Op, Program
from seqgan_trees.formulas.typeset.macros import MACROS
from seqgan_trees.formulas.typeset.styles import Change
from seqgan_trees.formulas.typeset.tables import STRUT_DEPTH, STRUT_HEIGHT
from seqgan_trees.formulas.typeset.text import compile_text
from seqgan_trees.formulas.typeset.tokens import Tokens, is_operand

STYLES = {
    "displaystyle": Change.TO_DISPLAY,
    "textstyle": Change.TO_TEXT,
    "scriptstyle": Change.TO_SCRIPT,
    "scriptscriptstyle": Change.TO_SCRIPTSCRIPT,
}
LIMITS = {"limits": codes.LIMITS_ALWAYS, "nolimits": codes.LIMITS_NEVER}
RESIZINGS = {
    "phantom": codes.KEEP_WIDTH | codes.KEEP_HEIGHT | codes.KEEP_DEPTH,
    "hphantom": codes.KEEP_WIDTH,
    "vphantom": codes.KEEP_HEIGHT | codes.KEEP_DEPTH,
    "smash": codes.KEEP_INK | codes.KEEP_WIDTH,
}
OLD_FONTS = {f"\\{name}": ALPHABETS[f"math{name}"] for name in ("rm", "cal", "bf", "sf", "it", "tt")}
TEXT_SHAPES = ("sc", "sl")  # which LaTeX has no maths alphabet for
TEXT_FAMILIES = {
    **dict.fromkeys(("text", "textnormal", "textup"), ALPHABETS["mathrm"]),
    **{f"text{name}": ALPHABETS[f"math{name}"] for name in ("rm", "bf", "it", "sf", "tt", *TEXT_SHAPES)},
}
ARROW_HEADS = {
    "left": codes.LEFT_HEAD,
    "right": codes.RIGHT_HEAD,
    "leftright": codes.LEFT_HEAD | codes.RIGHT_HEAD,
}
BIG_SIZES = {"big": 786430, "Big": 1179645, "bigg": 1572860, "Bigg": 1966075}
WIDE_ACCENTS = {"widehat": (0x362, 0x55B), "widetilde": (0x365, 0x55D)}
CODES_IN_NAMES = {"*": 0x2A, "-": 0x2D, "/": 0x2F, ".": 0x613A, ":": 0x603A}
NUMBER = r"(-?(?:\d{1,4}(?:\.\d+)?|\.\d+))"
# What makes amsmath put a thin space after \cdots.
CLOSERS = {*",;.)]", *(rf"\{name}" for name in ("rbrace", "rangle", "rceil", "rfloor", "rvert", "rVert"))}


def _by_style(wrap: Callable[[Program], Program]) -> Callable[[Program], Program]:
    """What LaTeX sets with \\mathchoice takes no scripts. They go on an empty atom after it."""
    return lambda body: [*wrap(body), Instruction(Op.SPACE)]


# Commands that stand for the same instructions wherever they are, and those that wrap one argument.
CONSTANTS: dict[str, Program] = {
    "&": [Instruction(Op.NEXT_CELL)],
    r"\hline": [Instruction(Op.RULE)],
    r"\relax": [Instruction(Op.SKIP)],
    r"\cong": fragments.congruent(),
    r"\notin": fragments.not_in(),
    r"\strut": [*group([]), Instruction(Op.PAD, STRUT_HEIGHT, STRUT_DEPTH)],
    **{rf"\{'i' * count}nt": fragments.integrals(count) for count in (2, 3, 4)},
    **{name: [Instruction(Op.FAMILY, family)] for name, family in OLD_FONTS.items()},
    **{f"\\{name}": [Instruction(Op.STYLE, change)] for name, change in STYLES.items()},
    **{f"\\{name}": [Instruction(Op.LIMITS, placement)] for name, placement in LIMITS.items()},
}
WRAPPERS: dict[str, Callable[[Program], Program]] = {
    "^": fragments.superscript,
    "_": fragments.subscript,
    r"\overline": lambda body: [*group(body, Change.CRAMP), Instruction(Op.OVERLINE)],
    r"\underline": lambda body: [*group(body), Instruction(Op.UNDERLINE)],
    r"\overbrace": fragments.overbrace,
    r"\underbrace": fragments.underbrace,
    r"\boldsymbol": fragments.bold,
    r"\pmb": _by_style(fragments.overprinted),
    r"\boxed": fragments.framed,
    r"\dddot": partial(fragments.dotted, 3),
    r"\ddddot": partial(fragments.dotted, 4),
    **{
        rf"\over{name}arrow": _by_style(partial(fragments.overarrow, heads))
        for name, heads in ARROW_HEADS.items()
    },
    **{
        rf"\under{name}arrow": _by_style(partial(fragments.underarrow, heads))
        for name, heads in ARROW_HEADS.items()
    },
    **{f"\\{name}": _by_style(partial(fragments.resized, parts)) for name, parts in RESIZINGS.items()},
}


def compile_template(template: str, fonts: Fonts) -> Program:
    """Return the template's instructions, or raise `RenderError` with what is wrong in it."""
    program = _Compiler(Tokens(template), fonts).sequence(until="")
    if any(step.op == Op.FAMILY and step.a >= fonts.families for step in program):
        raise RenderError("the fonts file is older than its font; run `seqgan-trees build-fonts` again")
    return program


class _Compiler:
    """Recursive descent, with one method for each kind of command."""

    def __init__(self, tokens: Tokens, fonts: Fonts) -> None:
        self.tokens, self.fonts = tokens, fonts

    def sequence(self, until: str) -> Program:
        program: Program = []
        font: Program = []  # a command such as \rm holds beyond \atop
        while (token := self.tokens.take()) != until:
            if not token:
                raise RenderError(f"a {until} is missing")
            if token == r"\atop" and until == "}":
                return fragments.fraction(Instruction(Op.ATOP), program, [*font, *self.sequence(until)])
            item = self._item(token)
            font = item if token in OLD_FONTS else font
            program += item
        return program

    @cached_property
    def _commands(self) -> dict[str, Callable[[], Program]]:
        alphabets = {name: family for name, family in ALPHABETS.items() if name[4:] not in TEXT_SHAPES}
        commands: dict[str, Callable[[], Program]] = {
            "frac": partial(self._fraction, Instruction(Op.FRACTION)),
            "binom": partial(self._fraction, Instruction(Op.ATOP, *FENCED_MATRICES["pmatrix"])),
            "sqrt": self._root,
            "left": lambda: fragments.fence(self._delimiter(), self.sequence(r"\right"), self._delimiter()),
            "middle": lambda: [Instruction(Op.MIDDLE, self._delimiter())],
            "begin": self._environment,
            "\\": self._next_row,
            "operatorname": self._operator_name,
            "overset": lambda: fragments.labelled(self._item("^"), self._argument()),
            "underset": lambda: fragments.labelled(self._item("_"), self._argument()),
            "xleftarrow": partial(self._labelled_arrow, codes.LEFT_HEAD),
            "xrightarrow": partial(self._labelled_arrow, codes.RIGHT_HEAD),
            "varprojlim": partial(self._arrow_limit, codes.LEFT_HEAD),
            "varinjlim": partial(self._arrow_limit, codes.RIGHT_HEAD),
            "mbox": partial(self._text, 0, Change.TO_TEXT),
            "cdots": self._centred_dots,
            "mathchar": self._math_character,
            "kern": lambda: fragments.kern(self._number("pt")),
            "mkern": lambda: fragments.mkern(self._number("mu")),
            "nonscript": self._outside_scripts,
            "raise": self._raised,
            **{f"math{kind.name.lower()}": partial(self._atom, kind) for kind in Kind if kind < Kind.SPACE},
            **{name: partial(self._alphabet, family) for name, family in alphabets.items()},
            **{name: partial(self._text, family, Change.NONE) for name, family in TEXT_FAMILIES.items()},
            **{name: partial(self._big, size) for name, size in BIG_SIZES.items()},
            **{name: partial(self._accent, *signs) for name, signs in WIDE_ACCENTS.items()},
            **{name[1:]: partial(self._accent, sign, sign) for name, sign in self.fonts.accent_codes.items()},
        }
        return {f"\\{name}": command for name, command in commands.items()}

    def _item(self, token: str) -> Program:
        if token in CONSTANTS:
            return CONSTANTS[token].copy()
        if token in WRAPPERS:
            return WRAPPERS[token](self._argument())
        if token in self.fonts.math_codes:
            character = fragments.character(self.fonts.math_codes[token])
            return [Instruction(Op.CLOSER), *character] if token in CLOSERS else character
        if is_operand(token):
            return [Instruction(Op.OPERAND, int(token[1]) - 1)]
        match token:
            case "{":
                return braced(self.sequence(until="}"))
            case "'":
                begin = Instruction(Op.BEGIN, Change.SUPERSCRIPT)
                return [begin, *self._item(r"\prime"), Instruction(Op.END, Kind.SUPERSCRIPT, codes.PRIME)]
            case "}" | r"\right" | r"\end":
                raise RenderError(f"{token} closes nothing")
        if token in self._commands:
            return self._commands[token]()
        known = [*self._commands, *CONSTANTS, *WRAPPERS, *self.fonts.math_codes, *MACROS]
        similar = difflib.get_close_matches(token, known, cutoff=0.75)
        raise RenderError(f"{token} is unknown" + (f" (similar: {' '.join(similar)})" if similar else ""))

    def _argument(self) -> Program:
        self.tokens.push([*self.tokens.argument(), "}"])
        return self.sequence(until="}")

    def _option(self) -> Program | None:
        return self.sequence(until="]") if self.tokens.accept("[") else None

    def _number(self, unit: str) -> float:
        return float(self.tokens.match(NUMBER + unit))

    def _delimiter(self) -> int:
        token = self.tokens.take()
        if token not in self.fonts.delimiter_codes:
            raise RenderError(f"a delimiter such as ( or \\langle is missing before {token or 'the end'}")
        return self.fonts.delimiter_codes[token]

    def _atom(self, kind: Kind) -> Program:
        is_braced = self.tokens.accept("{")
        body = self.sequence(until="}") if is_braced else self._argument()
        shown = [(step.op, step.a >> 12) for step in body if step.op != Op.CLOSER]
        # Without braces TeX takes a glyph as it is, so its scripts sit as on a glyph and not as on a box.
        is_glyph = not is_braced and kind in (Kind.OPEN, Kind.CLOSE) and shown == [(Op.CHARACTER, kind)]
        atom = body[-1:] if is_glyph else group(body, kind=kind)
        return [Instruction(Op.CLOSER), *atom] if kind == Kind.CLOSE else atom

    def _alphabet(self, family: int) -> Program:
        return braced([Instruction(Op.FAMILY, family), *self._argument()])

    def _fraction(self, step: Instruction) -> Program:
        return fragments.fraction(step, self._argument(), self._argument())

    def _root(self) -> Program:
        index = self._option()
        root = [*group(self._argument(), Change.CRAMP), Instruction(Op.RADICAL)]
        if index is None:
            return root
        return [*boxed(index, Change.TO_SCRIPTSCRIPT), *boxed(root, Change.UNCRAMP), Instruction(Op.ROOT)]

    def _environment(self) -> Program:
        name = "".join(self.tokens.argument())
        if name not in ENVIRONMENTS and name not in WITH_COLUMNS:
            raise RenderError(
                f"the environment {name} is none of {', '.join([*WITH_COLUMNS, *ENVIRONMENTS])}"
            )
        if name in ("array", "aligned", "gathered") and self.tokens.accept("["):
            raise RenderError(f"{name} takes no option")
        if name in WITH_COLUMNS:
            wrap = partial(fragments.table, WITH_COLUMNS[name], compile_text(self.tokens.argument()))
        body = self.sequence(until=r"\end")
        if (closed := "".join(self.tokens.argument())) != name:
            raise RenderError(rf"\begin{{{name}}} ends with \end{{{closed}}}")
        return wrap(body) if name in WITH_COLUMNS else ENVIRONMENTS[name](body)

    def _next_row(self) -> Program:
        self.tokens.accept("*")
        gap = self._number(r"pt\]") if self.tokens.accept("[") else 0
        return [Instruction(Op.NEXT_ROW, round(gap * POINT))]

    def _labelled_arrow(self, head: int) -> Program:
        return fragments.labelled_arrow(head, self._option() or [], self._argument())

    def _arrow_limit(self, head: int) -> Program:
        return fragments.arrow_limit(head, compile_template(r"\rm lim", self.fonts))

    def _big(self, size: int) -> Program:
        fence = Instruction(Op.FENCE, self._delimiter() or codes.NO_DELIMITER, codes.NO_DELIMITER)
        return group([Instruction(Op.STRUT, size), fence], Change.TO_TEXT)

    def _accent(self, sign: int, wide_sign: int) -> Program:
        return [*group(self._argument(), Change.CRAMP), Instruction(Op.ACCENT, sign, wide_sign)]

    def _operator_name(self) -> Program:
        limits = codes.LIMITS_IN_DISPLAY if self.tokens.accept("*") else codes.LIMITS_NEVER
        renamed = {self.fonts.math_codes.get(character): code for character, code in CODES_IN_NAMES.items()}
        name = [
            step._replace(a=renamed.get(step.a, step.a)) if step.op == Op.CHARACTER else step
            for step in self._argument()
        ]
        return fragments.operator([Instruction(Op.SPACE), Instruction(Op.FAMILY, 0), *name], limits)

    def _text(self, family: int, change: Change) -> Program:
        font = Instruction(Op.STYLE, Change.UNBOLDEN), Instruction(Op.FAMILY, family)
        return group([*font, *compile_text(self.tokens.argument())], change)

    def _centred_dots(self) -> Program:
        space = fragments.conditional(Condition.BEFORE_CLOSER, fragments.mkern(3), [])
        return [*group(3 * self._item(r"\cdotp"), kind=Kind.INNER), *space]

    def _math_character(self) -> Program:
        return fragments.character(int(self.tokens.match('"([0-7][0-5][0-7][0-9A-F])'), 16))

    def _outside_scripts(self) -> Program:
        self.tokens.match(r"(\\mkern)")
        return fragments.conditional(Condition.IN_SCRIPT, fragments.mkern(0), self._item(r"\mkern"))

    def _raised(self) -> Program:
        lift = Instruction(Op.RAISE, round(self._number("pt") * POINT))
        self.tokens.match(r"(\\hbox)")
        return [*self._item(r"\mbox"), lift]
