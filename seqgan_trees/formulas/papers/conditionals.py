"""TeX's conditionals. A test that only typesetting or a missing file could settle counts as false."""

import operator
import re
from collections.abc import Callable
from functools import partial

from seqgan_trees.formulas.papers.engine import Engine, Literal, Macro, Primitive
from seqgan_trees.formulas.papers.source import Source, UnfinishedError

COMPARISONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
NOTHING = r"\undefined", r"\@undefined", r"\relax"
NUMBER = re.compile(r"-?[0-9]{1,10}")


def is_unknown_conditional(token: str, source: Source) -> bool:
    """Whether a command that nothing has defined is likely one, such as a class's `\\if@twocolumn`."""
    return token.startswith(r"\if") and token != r"\iff" and source.peek() not in ("{", "}")


def _conditional(test: Callable[[Engine], bool]) -> Primitive:
    return Primitive(partial(_branch, test=test), expands=True, is_conditional=True)


def _branch(engine: Engine, test: Callable[[Engine], bool]) -> None:
    is_negated = engine.source.accept(NEGATION)
    if test(engine) == is_negated:
        _skip(engine, r"\else")


def _skip(engine: Engine, *ends: str) -> str:
    """Drop all up to this conditional's `\\fi` or one of the `ends`, and return which it was."""
    source, depth, last = engine.source, 0, ""
    while token := source.next(prose=True):
        if depth == 0 and (token == r"\fi" or token in ends):
            return token
        if isinstance(meaning := engine.meaning(token), Primitive):
            depth += meaning.is_conditional - (token == r"\fi")
        elif meaning is None and last not in (r"\newif", r"\let"):
            depth += is_unknown_conditional(token, source)
        last = token
    raise UnfinishedError


def _case(engine: Engine) -> None:
    number = _number(engine)
    while number != 0 and _skip(engine, r"\or", r"\else") == r"\or":
        number = number and number - 1


def _unless(engine: Engine) -> None:
    engine.source.put_back([engine.source.take() or r"\relax", NEGATION])


def _expanded_token(engine: Engine) -> str:
    while isinstance(engine.meaning(token := engine.source.take()), Macro):
        engine.expand(token)
    return token


def _number(engine: Engine) -> int | None:
    """A counter has no known value."""
    digits = _expanded_token(engine)
    if digits == r"\value":
        engine.source.argument()
    while NUMBER.fullmatch(f"{digits}0"):
        if not (token := engine.source.next()).isdigit():
            engine.source.put_back([token] if token.strip() else [])
            break
        digits += token
    return int(digits) if NUMBER.fullmatch(digits) else None


def _compare(engine: Engine) -> bool:
    left = _number(engine)
    if engine.source.peek() not in COMPARISONS:
        return False
    comparison, right = COMPARISONS[engine.source.take()], _number(engine)
    return left is not None and right is not None and comparison(left, right)


def _mean_the_same(engine: Engine) -> bool:
    first, second = engine.source.take(), engine.source.take()
    if second in NOTHING and first.startswith("\\"):
        return not _is_defined(engine, first)
    if first in NOTHING[:2]:
        return not _is_defined(engine, second)
    return (engine.meaning(first) or Macro((first,))) == (engine.meaning(second) or Macro((second,)))


def _is_defined(engine: Engine, name: str) -> bool:
    return engine.meaning(name) not in (None, RELAX, *(Macro((nothing,)) for nothing in NOTHING))


def _is_named(engine: Engine) -> bool:
    return _is_defined(engine, "\\" + "".join(engine.expanded(engine.source.until([r"\endcsname"]))))


def _newif(engine: Engine) -> None:
    name = engine.source.take()
    engine.define(name, FALSE, is_global=True)
    for value in ("true", "false"):
        engine.define(f"\\{name[3:]}{value}", Macro((r"\let", name, rf"\if{value}")), is_global=True)


def _choose(engine: Engine, test: Callable[[Engine], bool]) -> None:
    """LaTeX's conditionals take their branches as two arguments."""
    holds, yes, no = test(engine), engine.source.argument(), engine.source.argument()
    engine.source.put_back(yes if holds else no)


def _ifnextchar(engine: Engine) -> None:
    token, yes, no = engine.source.take(), engine.source.argument(), engine.source.argument()
    engine.source.put_back(yes if engine.source.peek() == token.replace(r"\bgroup", "{") else no)


def _ifthen_test(engine: Engine) -> bool:
    test = Source(tokens=engine.source.argument())
    is_negated = test.accept(r"\not") or test.accept(r"\NOT")
    if test.accept(r"\equal"):
        holds = engine.expanded(test.argument()) == engine.expanded(test.argument())
    elif test.accept(r"\isempty"):
        holds = not "".join(test.argument()).strip()
    elif test.accept(r"\isundefined"):
        holds = not _is_defined(engine, "".join(test.argument()))
    elif test.accept(r"\boolean"):
        holds = engine.meaning(r"\if" + "".join(test.argument())) == TRUE
    else:
        engine.source.put_back([*test.waiting[::-1], " "])
        holds = _compare(engine)
    return holds != is_negated


RELAX = Primitive(lambda _: None)
NEGATION = Literal(r"\@negated")
TRUE, FALSE = _conditional(lambda _: True), _conditional(lambda _: False)
CONDITIONALS = {
    # Only maths is read, so a macro that asks gets its branch for maths.
    **dict.fromkeys((r"\iftrue", r"\ifmmode", r"\ifpdf"), TRUE),
    r"\iffalse": FALSE,
    r"\if": _conditional(lambda engine: _expanded_token(engine) == _expanded_token(engine)),
    r"\ifx": _conditional(_mean_the_same),
    r"\ifnum": _conditional(_compare),
    r"\ifodd": _conditional(lambda engine: (_number(engine) or 0) % 2 == 1),
    r"\ifdefined": _conditional(lambda engine: _is_defined(engine, engine.source.take())),
    r"\ifcsname": _conditional(_is_named),
    r"\ifcase": Primitive(_case, expands=True, is_conditional=True),
    r"\unless": Primitive(_unless, expands=True),
    **dict.fromkeys((r"\else", r"\or"), Primitive(_skip, expands=True)),
    r"\fi": Primitive(lambda _: None, expands=True),
    r"\relax": RELAX,
    r"\newif": Primitive(_newif),
    r"\ifthenelse": Primitive(partial(_choose, test=_ifthen_test), expands=True),
    r"\@ifnextchar": Primitive(_ifnextchar),
}
