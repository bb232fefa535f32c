"""The commands that define macros and environments: TeX's, LaTeX's, and those of xparse and environ."""

from collections.abc import Callable
from functools import partial

from seqgan_trees.formulas.papers.engine import NOT_GIVEN, Engine, Literal, Macro, Parameter, Primitive
from seqgan_trees.formulas.papers.source import Placed, Source, Tokens

DIGITS = {str(digit): digit for digit in range(10)}
BRACKETS = {"o": ("[", "]"), "g": ("{", "}")}
NO_VALUE = (r"\NoValue",)
Signature = Callable[[Source, str], list[Parameter]]
# Style files rebuild these from TeX's internals, and formulas are found only while they keep their names.
LANDMARKS = frozenset(
    r"\[ \] \( \) \\ \par \begin \end \input \include \usepackage \label \tag \nonumber \notag".split()
)
FENCES = r"\left", r"\right"  # which are redefined only for their spacing


def macro(body: Tokens, parameters: list[Parameter], prefix: Tokens = ()) -> Macro:
    """In the body, `#1` is the first argument and `##` is a `#`."""
    parts: list[str | int] = []
    tokens = (str(token) if isinstance(token, Placed) else token for token in body)
    for token in tokens:
        if token != "#":
            parts.append(token)
        elif 0 < DIGITS.get(following := next(tokens, "#"), 0) <= len(parameters):
            parts.append(DIGITS[following] - 1)
        else:
            parts += ["#"] if following == "#" else ["#", following]
    return Macro(tuple(parts), tuple(parameters), tuple(prefix))


def _define(engine: Engine, name: str, meaning: Macro, *, is_global: bool = False) -> None:
    if name in FENCES or (name in LANDMARKS and any("@" in str(part) for part in meaning.body)):
        engine.is_global = False
    elif len(name) > 1 or not (name.isalnum() or name in " \n{}$&#"):
        engine.define(name, meaning, is_global=is_global)


def _def(engine: Engine, *, is_global: bool = False, is_expanded: bool = False) -> None:
    source = engine.source
    name = source.take()
    delimiters: list[list[str]] = [[]]  # before the first parameter, and after each
    while source.peek() not in ("{", "}", ""):
        if (token := source.take()) == "#" and source.peek() in DIGITS:
            source.take()
            delimiters.append([])
        elif token != "#":
            delimiters[-1].append(token)
    body = engine.expanded(source.argument()) if is_expanded else source.argument()
    parameters = [Parameter(closer=tuple(closer)) for closer in delimiters[1:]]
    _define(engine, name, macro(body, parameters, delimiters[0]), is_global=is_global)


def _let(engine: Engine) -> None:
    name, _, other = engine.source.take(), engine.source.accept("="), engine.source.take()
    if name not in FENCES and (name not in LANDMARKS or "@" not in other):
        engine.define(name, engine.meaning(other) or Macro((Literal(other),) if other else ()))


def _global(engine: Engine) -> None:
    following = engine.source.peek()
    engine.is_global = following in (r"\def", r"\edef", r"\let", r"\long") or isinstance(
        engine.meaning(following), Macro
    )


def _counted(source: Source, _: str) -> list[Parameter]:
    """Read LaTeX's `[2][default]`."""
    count, default = DIGITS.get("".join(source.optional() or "").strip(), 0), source.optional()
    first = Parameter() if default is None else Parameter("[", ("]",), tuple(default))
    return [first, *[Parameter()] * 8][:count]


def _specified(source: Source, name: str) -> list[Parameter]:
    """Read xparse's `{s O{default} m}`."""
    letters, parameters = Source(tokens=source.argument()), []
    while letter := letters.take():
        match letter.lower():
            case "m" | "v":
                parameters.append(Parameter())
            case "s" | "t":
                parameters.append(Parameter("*" if letter == "s" else letters.take(), default=(NOT_GIVEN,)))
            case "o" | "g" | "d" | "r" as kind:
                opener, closer = BRACKETS.get(kind) or (letters.take(), letters.take())
                default = tuple(letters.argument()) if letter.isupper() else NO_VALUE
                parameters.append(Parameter(opener, (closer,), default))
            case "e":
                parameters += [Parameter(token, default=NO_VALUE) for token in letters.argument()]
            case "b":
                parameters.append(Parameter(closer=_end(name)))
            case ">":
                letters.argument()
    return parameters


def _command(engine: Engine, signature: Signature, verb: str) -> None:
    """A new command hides none, so it may outlast its braces, which are often just an argument's."""
    engine.source.accept("*")
    name = "".join(engine.source.argument()).strip()
    parameters = signature(engine.source, name)
    meaning = macro(engine.source.argument(), parameters)
    if name and (verb != "provide" or name not in engine.meanings):
        _define(engine, name, meaning, is_global=verb == "new" and name not in engine.meanings)


def _environment(engine: Engine, signature: Signature) -> None:
    """As in LaTeX, `\\begin{name}` calls `\\name`, and `\\end{name}` calls `\\endname`."""
    engine.source.accept("*")
    name = engine.word()
    parameters = signature(engine.source, name)
    opening, closing = engine.source.argument(), engine.source.argument()
    if parameters and parameters[-1].closer == _end(name):
        opening, closing = [*opening, *closing, *_end(name)], []
    _define_environment(engine, name, macro(opening, parameters), macro(closing, []))


def _environ(engine: Engine) -> None:
    name = engine.word()
    parameters = [*_counted(engine.source, name), Parameter(closer=_end(name))]
    opening = macro([*engine.source.argument(), *_end(name)], parameters)
    body = tuple(len(parameters) - 1 if part == r"\BODY" else part for part in opening.body)
    _define_environment(engine, name, opening._replace(body=body), Macro(()))


def _define_environment(engine: Engine, name: str, opening: Macro, closing: Macro) -> None:
    is_new = f"\\{name}" not in engine.meanings
    engine.define(f"\\{name}", opening, is_global=is_new)
    engine.define(f"\\end{name}", closing, is_global=is_new)


def _end(name: str) -> Tokens:
    return (r"\end", "{", *name, "}")


def _expandafter(engine: Engine) -> None:
    first, second = engine.source.take(), engine.source.take()
    if second and not engine.expand(second):
        engine.source.put_back([second])
    engine.source.put_back([first] if first else [])


def _csname(engine: Engine) -> None:
    name = "".join(engine.expanded(engine.source.until([r"\endcsname"]))).strip()
    engine.source.put_back([f"\\{name}"])


def _string(engine: Engine) -> None:
    engine.source.put_back([Literal(character) for character in engine.source.take()])


DEFINITIONS = {
    r"\def": Primitive(_def),
    r"\gdef": Primitive(partial(_def, is_global=True)),
    r"\edef": Primitive(partial(_def, is_expanded=True)),
    r"\xdef": Primitive(partial(_def, is_global=True, is_expanded=True)),
    r"\let": Primitive(_let),
    r"\global": Primitive(_global),
    r"\expandafter": Primitive(_expandafter, expands=True),
    r"\csname": Primitive(_csname, expands=True),
    r"\string": Primitive(_string, expands=True),
    **{
        name: Primitive(partial(_command, signature=signature, verb=verb))
        for verb in ("new", "renew", "provide", "declare")
        for name, signature in (
            (r"\DeclareRobustCommand" if verb == "declare" else rf"\{verb}command", _counted),
            (rf"\{verb.title()}DocumentCommand", _specified),
        )
    },
    **{
        name: primitive
        for verb in ("new", "renew")
        for name, primitive in {
            rf"\{verb}environment": Primitive(partial(_environment, signature=_counted)),
            rf"\{verb.title()}DocumentEnvironment": Primitive(partial(_environment, signature=_specified)),
            rf"\{verb.title()}Environ": Primitive(_environ),
        }.items()
    },
}
