"""From rules in Lark's EBNF to symbols and sorts. Lark expands the operators, imports and templates."""

import math
import re
from collections import Counter
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import lark
from lark.grammar import Rule
from lark.load_grammar import load_grammar

from seqgan_trees.errors import GrammarError
from seqgan_trees.grammar.symbol import MAX_ARITY, Symbol, literal
from seqgan_trees.grammar.terminals import MOST_TEXTS, OpenEndedError, texts_of

MOST_CASES = 1024  # that the optional parts of one alternative give
LONGEST_UNROLLED = 50  # Lark makes rules of a longer repetition


class Form(NamedTuple):
    """A symbol, before it has a sort and a name of its own."""

    name: str
    template: str
    operands: tuple[str, ...] = ()


def read_ebnf(text: str, start: str, path: str | None) -> tuple[list[Symbol], dict[str, list[str]]]:
    """Return the symbols, and the sorts that each sort includes. Imports are relative to `path`."""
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
    rules = {str(rule.origin.name) for rule in parser.rules}
    if start not in rules:
        raise GrammarError(f"no rule is named '{start}'; name the one for whole trees with start=")
    defined = [name for name, parameters, *_ in parser.grammar.rule_defs if not parameters]
    if unused := [f"'{name}'" for name in defined if name not in rules]:
        raise GrammarError(f"the rule {', '.join(unused)} cannot be reached from '{start}'")

    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
    space = " " if any(re.fullmatch(patterns[name], " ") for name in parser.ignore_tokens) else ""
    used = dict.fromkeys(part.name for rule in parser.rules for part in rule.expansion if part.is_term)
    texts = {name: _texts(name, patterns.get(name)) for name in used}
    alternatives = Counter(rule.origin for rule in parser.rules)
    owners: dict[Form, list[str]] = {}
    includes: dict[str, list[str]] = {}
    for rule in parser.rules:
        form = _form(rule, texts, space, is_alone=alternatives[rule.origin] == 1)
        if form.template == "#1" and not rule.alias:
            includes.setdefault(str(rule.origin.name), []).append(form.operands[0])
        else:
            owners.setdefault(form, []).append(str(rule.origin.name))
    for name in dict.fromkeys(str(p.name) for rule in parser.rules for p in rule.expansion if _is_operand(p)):
        for spelling in texts.get(name, ()):
            owners.setdefault(Form(spelling, literal(spelling)), []).append(name)
    return _symbols(owners, includes), includes


def _is_operand(part: lark.grammar.Symbol) -> bool:
    return not getattr(part, "filter_out", False)


def _form(rule: Rule, texts: dict[str, list[str]], space: str, *, is_alone: bool) -> Form:
    operands = tuple(str(part.name) for part in rule.expansion if _is_operand(part))
    name = re.sub(r"^__(.*)_(?:star|plus)_\d+$", r"\1_items", rule.origin.name)
    if len(operands) > MAX_ARITY:
        raise GrammarError(
            f"the rule '{name}' has an alternative with {len(operands)} operands ({' '.join(operands)}), "
            f"and {MAX_ARITY} is the most; move some of them into a rule of their own"
        )
    numbers = count(1)
    pieces = [f"#{next(numbers)}" if _is_operand(p) else literal(texts[p.name][0]) for p in rule.expansion]
    if not operands and not is_alone and name == rule.origin.name:
        name = space.join(texts[part.name][0] for part in rule.expansion) or f"no_{name}"
    return Form(str(rule.alias or name), space.join(pieces) or " ", operands)


def _symbols(owners: dict[Form, list[str]], includes: dict[str, list[str]]) -> list[Symbol]:
    """Number the forms that share a name. One that several rules have gets a sort that they all include."""
    symbols: dict[str, Symbol] = {}
    names = {form.name for form in owners}
    for (name, template, operands), rules in owners.items():
        if name in symbols:
            name = next(new for number in count(2) if (new := f"{name}_{number}") not in names)
            names.add(name)
        sort = " | ".join(rules := list(dict.fromkeys(rules)))
        for rule in rules:
            if rule != sort and sort not in includes.setdefault(rule, []):
                includes[rule].append(sort)
        symbols[name] = Symbol(name, len(operands), template, sort=sort, operand_sorts=operands)
    return list(symbols.values())


def _texts(terminal: str, pattern: str | None) -> list[str]:
    with suppress(OpenEndedError):
        if pattern is not None:
            return texts_of(pattern)
    raise GrammarError(
        f"the terminal {terminal} ({pattern}) is open-ended, or has over {MOST_TEXTS:,} texts; each text "
        "becomes a symbol, so list them, or write the repetition as a rule"
    )


def _cases(part: Any) -> int:
    """Count the alternatives that Lark would expand a rule's body to."""
    if not isinstance(part, lark.Tree):
        return 1
    counts = [_cases(child) for child in part.children]
    if part.data != "expr":
        return math.prod(counts) if part.data == "expansion" else sum(counts) + (part.data == "maybe")
    operator, *bounds = part.children[1:]
    if not bounds:
        return {"?": counts[0] + 1, "*": 2}.get(operator, 1)
    least, most = int(bounds[0]), int(bounds[-1])
    return sum(counts[0] ** n for n in range(least, most + 1)) if most < LONGEST_UNROLLED else 1
