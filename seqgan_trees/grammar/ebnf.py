"""From rules in Lark's EBNF to symbols and sorts. Lark expands the operators, imports and templates."""

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import lark
from lark.grammar import Rule
from lark.load_grammar import load_grammar

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.symbol import MAX_ARITY, Symbol, literal, value_of
from seqgan_trees.grammar.terminals import vocabulary

MOST_CASES = 1024  # that the optional parts of one alternative give
LONGEST_UNROLLED = 50  # Lark makes rules of a longer repetition


class Operand(NamedTuple):
    sort: str


class Form(NamedTuple):
    """A symbol, before it has a sort and a name of its own."""

    name: str
    parts: tuple[str | Operand, ...]
    inline: bool = False
    value: float | None = None

    @property
    def operands(self) -> tuple[str, ...]:
        return tuple(part.sort for part in self.parts if isinstance(part, Operand))


def read_ebnf(
    text: str, start: str, path: str | None, terminals: Mapping[str, Iterable[str | float]]
) -> tuple[list[Symbol], dict[str, list[str]]]:
    """Return the symbols, and the sorts that each sort includes. Imports are relative to `path`."""
    parser = _compiled(text, start, path)
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
    space = " " if any(re.fullmatch(patterns[name], " ") for name in parser.ignore_tokens) else ""
    parts = [part for rule in _reachable(parser.rules, start) for part in rule.expansion if part.is_term]
    used, kept = (
        dict.fromkeys(part.name for part in parts),
        {part.name for part in parts if _is_operand(part)},
    )
    if unknown := terminals.keys() - used:
        named = ", ".join(name for name in used if name in kept)
        raise GrammarError(
            f"no rule uses a terminal {min(unknown)}; those in the trees are {named or 'none'}"
        )
    texts = {name: vocabulary(name, patterns.get(name), terminals, name in kept) for name in used}
    rules = _reachable(_writable(parser.rules, texts, start), start)

    alternatives = Counter(rule.origin for rule in rules)
    forms: dict[tuple[str, Form], None] = {}
    includes: dict[str, list[str]] = {}
    for rule in rules:
        form = _form(rule, texts, space, is_alone=alternatives[rule.origin] == 1)
        if len(form.parts) == len(form.operands) == 1 and not rule.alias:
            includes.setdefault(str(rule.origin.name), []).append(form.operands[0])
        else:
            forms[str(rule.origin.name), form] = None
    owners: dict[Form, list[str]] = defaultdict(list)
    for sort, form in _within_arity([*forms]):
        owners[form].append(sort)
    for name in dict.fromkeys(str(p.name) for rule in rules for p in rule.expansion if _is_operand(p)):
        for spelling in texts.get(name, ()):
            owners[Form(_printable(spelling), (spelling,), value=value_of(spelling))].append(name)
    return _symbols(owners, includes, space), includes


def _compiled(text: str, start: str, path: str | None) -> lark.Lark:
    try:
        for name, _, body, _ in load_grammar(text, path or "<string>", [], False)[0].rule_defs:
            if (cases := max(map(_cases, body.children), default=1)) > MOST_CASES:
                raise GrammarError(
                    f"the optional parts of '{name}' would make {cases:,} symbols, and {MOST_CASES:,} "
                    "is the most; move some of them into a rule of their own"
                )
        parser = lark.Lark(text, start=start, maybe_placeholders=False, source_path=path)
    except (lark.LarkError, OSError) as error:
        raise GrammarError(f"{path or 'the grammar'} cannot be read: {str(error).strip()}") from None
    except TypeError as error:  # Lark can fail at wording a syntax error, which is then the first of a chain
        causes: list[BaseException] = [error]
        while earlier := causes[-1].__context__:
            causes.append(earlier)
        first = next((cause for cause in causes[::-1] if isinstance(cause, lark.UnexpectedInput)), error)
        raise GrammarError(f"{path or 'the grammar'} cannot be read: {str(first).splitlines()[0]}") from None
    if all(rule.origin.name != start for rule in parser.rules):
        raise GrammarError(f"no rule is named '{start}'; name the one for whole trees with start=")
    return parser


def _reachable(rules: list[Rule], start: str) -> list[Rule]:
    reached, before = {start}, None
    while len(reached) != before:
        before = len(reached)
        reached |= {part.name for rule in rules if rule.origin.name in reached for part in rule.expansion}
    return [rule for rule in rules if rule.origin.name in reached]


def _writable(rules: list[Rule], texts: dict[str, list[str]], start: str) -> list[Rule]:
    """Drop the alternatives that need a terminal with no text, such as a declared `_INDENT`."""
    if not (mute := [name for name, own in texts.items() if not own]):
        return rules
    known, before = texts.keys() - mute, None
    while len(known) != before:
        before, writable = (
            len(known),
            [rule for rule in rules if all(p.name in known for p in rule.expansion)],
        )
        known |= {rule.origin.name for rule in writable}
    lack = f"{', '.join(mute)}, for which no text is known; list some in terminals="
    if start not in known:
        raise GrammarError(f"every tree needs one of {lack}")
    print(f"The alternatives are left out that need {lack}", file=sys.stderr)
    return writable


def _is_operand(part: lark.grammar.Symbol) -> bool:
    return not getattr(part, "filter_out", False)


def _printable(text: str) -> str:
    return text if text.strip() and text.isprintable() else repr(text)


def _form(rule: Rule, texts: dict[str, list[str]], space: str, *, is_alone: bool) -> Form:
    parts = tuple(Operand(str(p.name)) if _is_operand(p) else texts[p.name][0] for p in rule.expansion)
    name = re.sub(r"^__(.*)_(?:star|plus)_\d+$", r"\1_items", rule.origin.name)
    words = [part for part in parts if isinstance(part, str)]
    is_leaf = len(words) == len(parts)
    if is_leaf and not is_alone and name == rule.origin.name:
        name = _printable(space.join(words)) if words else f"no_{name}"
    # As in Lark's own trees, a rule whose name starts with _ hands its children to its parent.
    inline = rule.origin.name.startswith("_") and not rule.alias and not (is_leaf and words)
    return Form(
        str(rule.alias or name),
        parts,
        inline,
        value_of("".join(words)) if is_leaf and len(parts) == 1 else None,
    )


def _within_arity(forms: list[tuple[str, Form]]) -> Iterator[tuple[str, Form]]:
    """Move the operands past the limit into inline symbols.

    Where a long alternative shares its name with others, as in `N~3..7`, one symbol of that name holds any.
    """
    namesakes = Counter((sort, form.name) for sort, form in forms if form.operands)
    long = {(sort, form.name) for sort, form in forms if len(form.operands) > MAX_ARITY}
    rests: dict[tuple[str | Operand, ...], str] = {}
    for sort, form in forms:
        name = f"{form.name}_part"
        if form.operands and (sort, form.name) in long and namesakes[sort, form.name] > 1:
            yield sort, form._replace(parts=(Operand(cases := f"{form.name} of {sort}"),))
            sort, form = cases, Form(name, form.parts, inline=True)
        while len(form.operands) > MAX_ARITY:
            cut = [at for at, part in enumerate(form.parts) if isinstance(part, Operand)][MAX_ARITY - 1]
            rest = rests.setdefault(form.parts[cut:], f"{name} {len(rests) + 1}")
            yield sort, form._replace(parts=(*form.parts[:cut], Operand(rest)))
            sort, form = rest, Form(name, form.parts[cut:], inline=True)
        yield sort, form


def _symbols(owners: dict[Form, list[str]], includes: dict[str, list[str]], space: str) -> list[Symbol]:
    """Number the forms that share a name. One that several rules have gets a sort that they all include."""
    symbols: dict[str, Symbol] = {}
    names = {form.name for form in owners}
    for form, rules in owners.items():
        if (name := form.name) in symbols:
            name = next(new for number in count(2) if (new := f"{form.name}_{number}") not in names)
            names.add(name)
        sort, numbers = " | ".join(rules := list(dict.fromkeys(rules))), count(1)
        for rule in rules:
            if rule != sort and sort not in includes.setdefault(rule, []):
                includes[rule].append(sort)
        pieces = [literal(part) if isinstance(part, str) else f"#{next(numbers)}" for part in form.parts]
        symbols[name] = Symbol(
            name,
            len(form.operands),
            space.join(pieces) or " ",
            sort=sort,
            operand_sorts=form.operands,
            value=form.value,
            inline=form.inline,
            silent=not pieces,
        )
    return list(symbols.values())


def _cases(part: Any) -> int:
    """Count the alternatives that Lark would expand a rule's body to."""
    if not isinstance(part, lark.Tree):
        return 1
    counts = [_cases(child) for child in part.children]
    if part.data != "expr":
        return math.prod(counts) if part.data == "expansion" else sum(counts) + (part.data == "maybe")
    operator, *bounds = map(str, part.children[1:])
    if not bounds:
        return {"?": counts[0] + 1, "*": 2}.get(operator, 1)
    least, most = int(bounds[0]), int(bounds[-1])
    return sum(counts[0] ** n for n in range(least, most + 1)) if most < LONGEST_UNROLLED else 1
