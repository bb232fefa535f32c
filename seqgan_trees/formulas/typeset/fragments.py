"""The instructions of each construct, given those of its arguments. They follow LaTeX's definitions."""

from seqgan_trees.formulas.typeset import instructions as codes
from seqgan_trees.formulas.typeset.instructions import POINT, Condition, Instruction, Kind, Op, Program, Table
from seqgan_trees.formulas.typeset.styles import Change
from seqgan_trees.formulas.typeset.text import compile_text

EQUAL, SIMILAR, ELEMENT, SLASH, INTEGRAL = 0x303D, 0x3218, 0x3232, 0x013D, 0x1352  # math codes
DOTS_HEIGHT, DOTS_RAISE = -91750, -29854
CLASSIFY = Instruction(Op.CLASSIFY)


def group(body: Program, change: Change = Change.NONE, kind: int = Kind.ORD) -> Program:
    return [Instruction(Op.BEGIN, change), *body, Instruction(Op.END, kind)]


def braced(body: Program) -> Program:
    return [Instruction(Op.BEGIN, Change.NONE), *body, Instruction(Op.END, Kind.ORD, codes.BRACES)]


def boxed(body: Program, change: Change) -> Program:
    """What LaTeX sets apart in an \\hbox. The empty space keeps a lone glyph from passing for a glyph."""
    return group([Instruction(Op.SPACE), Instruction(Op.FAMILY, codes.OWN_FAMILY), *body], change)


def conditional(condition: Condition, then: Program, otherwise: Program) -> Program:
    return [
        Instruction(Op.IF, condition, len(then) + 1),
        *then,
        Instruction(Op.SKIP, 0, len(otherwise)),
        *otherwise,
    ]


def character(code: int) -> Program:
    return [Instruction(Op.CHARACTER, code)]


def kern(points: float) -> Program:
    return [Instruction(Op.SPACE, round(points * POINT))]


def mkern(mu: float) -> Program:
    return [Instruction(Op.MU_SPACE, round(mu * POINT))]


def operator(body: Program, limits: int) -> Program:
    return [*group(body, kind=Kind.OP), Instruction(Op.LIMITS, limits)]


def fraction(step: Instruction, above: Program, below: Program) -> Program:
    return [*group(above, Change.NUMERATOR), *group(below, Change.DENOMINATOR), step]


def fence(left: int, body: Program, right: int) -> Program:
    # The body is spaced as if the right delimiter stood in its list.
    body = [*body, Instruction(Op.CLOSER), *group([], kind=Kind.CLOSE)]
    segment = [Instruction(Op.OPEN, Kind.SEGMENT), *body, Instruction(Op.END, Kind.ORD)]
    return group([*segment, Instruction(Op.FENCE, left, right)], kind=Kind.INNER)


def resized(parts: int, body: Program) -> Program:
    return [*boxed(body, Change.UNCRAMP), Instruction(Op.RESIZE, parts)]


def bold(body: Program) -> Program:
    return group(boxed([*body, Instruction(Op.CLOSER), CLASSIFY], Change.EMBOLDEN), kind=codes.CLASSIFIED)


def overprinted(body: Program) -> Program:
    """\\pmb: three copies, a little apart."""
    under = resized(codes.KEEP_INK | codes.KEEP_HEIGHT | codes.KEEP_DEPTH, body)
    raised = [*under, Instruction(Op.RAISE, 0, POINT // 2)]
    last = boxed([*body, CLASSIFY], Change.UNCRAMP)
    return group([*mkern(-0.8), *under, *mkern(0.4), *raised, *mkern(0.4), *last], kind=codes.CLASSIFIED)


def superscript(body: Program) -> Program:
    return group(body, Change.SUPERSCRIPT, Kind.SUPERSCRIPT)


def subscript(body: Program) -> Program:
    return group(body, Change.SUBSCRIPT, Kind.SUBSCRIPT)


def labelled(script: Program, body: Program) -> Program:
    """\\overset and \\underset."""
    nucleus = operator([Instruction(Op.SPACE), *body, CLASSIFY], codes.LIMITS_ALWAYS)
    return group([*nucleus, *script], kind=codes.CLASSIFIED)


def dotted(count: int, body: Program) -> Program:
    """\\dddot: a row of full stops as a limit, in a box whose top lies below its baseline."""
    dots = group(
        [
            Instruction(Op.STYLE, Change.UNBOLDEN),
            Instruction(Op.FAMILY, 0),
            *compile_text([r"\,", *count * "."]),
        ],
        Change.TO_TEXT,
    )
    dots += [Instruction(Op.RAISE, DOTS_RAISE), Instruction(Op.RESIZE, codes.KEEP_INK | codes.KEEP_WIDTH)]
    limit = [*superscript(dots), Instruction(Op.PAD, DOTS_HEIGHT, 0)]
    return braced([*operator([Instruction(Op.SPACE), *body], codes.LIMITS_ALWAYS), *limit])


def framed(body: Program) -> Program:
    return [*boxed([*body, Instruction(Op.CLOSER)], Change.TO_DISPLAY), Instruction(Op.FRAME)]


def overbrace(body: Program) -> Program:
    brace = [Instruction(Op.BRACE, False), Instruction(Op.OVER, 3 * POINT), Instruction(Op.PAD, 3 * POINT, 0)]
    return operator([*boxed(braced(body), Change.TO_DISPLAY), *brace], codes.LIMITS_ALWAYS)


def underbrace(body: Program) -> Program:
    brace = [Instruction(Op.BRACE, True), Instruction(Op.UNDER, 3 * POINT), Instruction(Op.PAD, 0, 3 * POINT)]
    return operator([*boxed(braced(body), Change.TO_DISPLAY), *brace], codes.LIMITS_ALWAYS)


def overarrow(heads: int, body: Program) -> Program:
    return [*boxed(body, Change.UNCRAMP), Instruction(Op.ARROW, heads, Change.NONE), Instruction(Op.OVER)]


def underarrow(heads: int, body: Program) -> Program:
    arrow = Instruction(Op.ARROW, heads, Change.NONE)
    return [*boxed(body, Change.UNCRAMP), arrow, Instruction(Op.UNDER, round(1.3 * POINT))]


def arrow_limit(heads: int, name: Program) -> Program:
    """\\varprojlim and \\varinjlim."""
    arrow = Instruction(Op.ARROW, heads, Change.TO_TEXT), Instruction(Op.UNDER, 3 * POINT // 2)
    return group([*boxed(name, Change.UNCRAMP), *arrow, Instruction(Op.PAD, 0, -POINT)], kind=Kind.OP)


def labelled_arrow(head: int, below: Program, above: Program) -> Program:
    """\\xrightarrow and \\xleftarrow. The labels are measured with more room around them than they get."""
    (left, right), (before, after) = ((5, 9), (0, 3)) if head == codes.RIGHT_HEAD else ((9, 5), (3, 0))
    arrow, scripts = [], []
    for label, script in ((below, subscript), (above, superscript)):
        arrow += boxed([*mkern(left), *braced(label), *mkern(right)], Change.TO_SCRIPT)
        scripts += script([*mkern(before), *label, *mkern(after)]) if label else []
    arrow += [Instruction(Op.OVERLAY), Instruction(Op.RESIZE, codes.KEEP_WIDTH)]
    arrow += [Instruction(Op.ARROW, head, Change.TO_DISPLAY), Instruction(Op.OVERLAY)]
    return group([*operator(arrow, codes.LIMITS_ALWAYS), *scripts], kind=Kind.REL)


def congruent() -> Program:
    pile = [*character(EQUAL), *character(SIMILAR), Instruction(Op.OVER, -POINT // 2)]
    return group([*pile, Instruction(Op.RAISE, -POINT // 2)], kind=Kind.REL)


def not_in() -> Program:
    slash = resized(codes.KEEP_INK | codes.KEEP_WIDTH | codes.KEEP_HEIGHT, [*mkern(1), *character(SLASH)])
    return group([*slash, *character(ELEMENT), Instruction(Op.OVERLAY)], kind=Kind.REL)


def integrals(count: int) -> Program:
    """\\iint and so on. Before \\limits, the signs become one operator."""

    def space(in_display: int, otherwise: int) -> Program:
        return conditional(Condition.IN_DISPLAY, mkern(in_display), mkern(otherwise))

    signs = [*character(INTEGRAL), *(count - 1) * [*space(-9, -6), *character(INTEGRAL)]]
    as_one = [*space(-9, -7), *group([*space(9, 7), *signs], kind=Kind.OP)]
    return conditional(Condition.BEFORE_LIMITS, as_one, [*signs, Instruction(Op.LIMITS, codes.LIMITS_NEVER)])


def table(kind: Table, columns: Program, body: Program) -> Program:
    """`columns` is text that spells them, as in an array's argument."""
    return [
        Instruction(Op.OPEN, Kind.TABLE, kind),
        *columns,
        Instruction(Op.FIRST_ROW),
        *body,
        Instruction(Op.END_TABLE),
    ]
