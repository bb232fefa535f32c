"""From trees of the arXiv grammar to SymPy."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add, mul
from typing import Any

import sympy

from seqgan_trees.errors import GrammarError
from seqgan_trees.formulas.grouping import is_d
from seqgan_trees.formulas.plain import NUMBERS, product_of, spelled, value_of
from seqgan_trees.grammar import Tree

Expression = Any  # SymPy's expressions, relations and matrices share no typed base
LARGEST_EVALUATED = 10_000  # exponents and factorials beyond it stay unevaluated, or they could take hours

CONSTANTS = {"e": sympy.E, "i": sympy.I, "pi": sympy.pi}
RELATIONS = {"equal": "==", "neq": "!=", "less": "<", "greater": ">", "leq": "<=", "geq": ">="}
OF_OPERANDS: dict[str, Callable[..., Expression]] = {
    "infty": lambda: sympy.oo,
    "negate": lambda x: -x,
    "positive": lambda x: x,
    **dict.fromkeys(("parentheses", "brackets", "braces", "group", "sealed"), lambda x: x),
    **dict.fromkeys(("cdot", "times"), mul),
    **dict.fromkeys(("frac", "slash", "div"), lambda x, y: x / y),
    "mod": sympy.Mod,
    "sqrt": sympy.sqrt,
    "root": lambda degree, x: sympy.root(x, degree),
    "binom": sympy.binomial,
    "abs": sympy.Abs,
    "floor": sympy.floor,
    "ceiling": sympy.ceiling,
    "overline": sympy.conjugate,
    "and": sympy.And,
    "or": sympy.Or,
}
TRIGONOMETRIC = "sin cos tan cot sec csc sinh cosh tanh coth sech csch".split()
FUNCTIONS: dict[str, Callable[..., Expression]] = {
    **{name: getattr(sympy, name) for name in "exp log arg sign sinc erf erfc erfi re im atan2 det".split()},
    **{name: getattr(sympy, name) for name in TRIGONOMETRIC},
    **{prefix + name: getattr(sympy, f"a{name}") for name in TRIGONOMETRIC for prefix in ("a", "ar", "arc")},
    **{
        "ln": sympy.log,
        "max": sympy.Max,
        "min": sympy.Min,
        "sgn": sympy.sign,
        "Re": sympy.re,
        "Im": sympy.im,
    },
    **{"Gamma": sympy.gamma, "zeta": sympy.zeta, "tr": sympy.trace, "Tr": sympy.trace},
}
LETTERS = "lowercase", "capital", "greek", "capital_greek"
MODIFIERS = (
    "hat",
    "bar",
    "tilde",
    "check",
    "breve",
)  # which end the name of a symbol, as SymPy's printer has it
MATRICES = "matrix", "pmatrix", "bmatrix", "Bmatrix"
FENCES = "parentheses", "brackets"
SERIES = {"sum": sympy.Sum, "prod": sympy.Product}
INTEGRALS = {"int": 1, "iint": 2, "iiint": 3}


def converted(tree: Tree, functions: Collection[str], constants: Collection[str]) -> Expression:
    """Convert a tree that has no typography."""
    if unknown := set(constants) - set(CONSTANTS):
        raise GrammarError(f"the constants are {', '.join(CONSTANTS)}, and not {', '.join(sorted(unknown))}")
    try:
        return _Scope(functions, constants).convert(tree)
    except RecursionError:
        raise GrammarError("the tree is too deep for SymPy") from None


@dataclass(frozen=True)
class _Scope:
    functions: Collection[str]
    constants: Collection[str]
    bound: frozenset[str] = frozenset()
    """The variables of the sums, integrals, limits and derivatives around this place."""

    def convert(self, tree: Tree) -> Expression:
        try:
            return self._convert(tree)
        except GrammarError:
            raise
        except (TypeError, ValueError, AttributeError, ZeroDivisionError, NotImplementedError) as error:
            raise _refusal(tree, f"SymPy refuses its operands ({error})") from None

    def _convert(self, tree: Tree) -> Expression:
        name = tree.symbol.name
        if _is_derivative(tree):
            return self._product([tree])
        if tree.symbol.sort in NUMBERS:
            return sympy.Float(text) if "." in (text := spelled(tree)) else sympy.Integer(text)
        if name == "subscript" and self._is_indexed(tree):
            base, indices = tree.children
            inner = replace(self, constants=())
            return sympy.IndexedBase(_name(base))[tuple(map(inner.convert, _chain(indices, "comma")))]
        if own := _name(tree):
            return CONSTANTS[own] if own in self.constants and own not in self.bound else sympy.Symbol(own)
        if name in OF_OPERANDS:
            return OF_OPERANDS[name](*map(self.convert, tree.children))
        if name in RELATIONS:
            return self._relations(tree)
        if name in (*MATRICES, "vmatrix"):
            matrix = sympy.Matrix(
                [[*map(self.convert, _cells(row))] for row in _chain(tree.children[0], "rows")]
            )
            return matrix.det() if name == "vmatrix" else matrix
        match name:
            case "plus" | "minus":
                return self._sum(tree)
            case "product":
                return self._product(_factors(tree))
            case "superscript" | "next_superscript":
                return self._power(self.convert(tree.children[0]), tree.children[1])
            case "factorial":
                return self._factorial(tree.children[0], self.convert)
            case "apply" | "call":
                return self._applied(*tree.children)
        raise _refusal(tree)

    def _is_indexed(self, tree: Tree) -> bool:
        """Whether a subscript is more than a part of a name, as that of `a_i` is in a sum over i."""
        base, index = tree.children
        return bool(_name(base)) and (
            not _name(tree) or any(node.symbol.name in self.bound for node in index)
        )

    def _sum(self, tree: Tree) -> Expression:
        terms = []
        while tree.symbol.name in ("plus", "minus"):
            term = self.convert(tree.children[1])
            terms.append(term if tree.symbol.name == "plus" else -term)
            tree = tree.children[0]
        return reduce(add, reversed(terms), self.convert(tree))

    def _relations(self, tree: Tree) -> Expression:
        """`a < b < c` says two things."""
        links = []
        while (name := tree.symbol.name) in RELATIONS:
            tree, right = tree.children
            left = tree.children[1] if tree.symbol.name in RELATIONS else tree
            links.append(sympy.Rel(self.convert(left), self.convert(right), RELATIONS[name], evaluate=False))
        return sympy.And(*links) if len(links) > 1 else links[0]

    def _power(self, base: Expression, exponent: Tree) -> Expression:
        if base.is_Matrix and exponent.symbol.name in ("T", "top"):
            return base.T
        power = self.convert(exponent)
        return sympy.Pow(base, power, evaluate=False) if _is_huge(power) else base**power

    def _factorial(self, operand: Tree, convert: Callable[[Tree], Expression]) -> Expression:
        is_double = operand.symbol.name == "factorial"
        value = convert(operand.children[0] if is_double else operand)
        return (sympy.factorial2 if is_double else sympy.factorial)(value, evaluate=not _is_huge(value))

    def _product(self, factors: list[Tree]) -> Expression:
        values, at = [], 0
        while at < len(factors):
            factor, rest = factors[at], factors[at + 1 :]
            if _is_derivative(factor):
                value, used = self._derivative(factor, rest)
            elif rest and self._is_call(factor, rest[0]):
                value, used = self._around(rest[0], partial(self._call, factor)), 1
            elif rest and factor.symbol.sort in NUMBERS and rest[0].symbol.sort in NUMBERS:
                raise _refusal(factor, "another number follows it with no sign between")
            else:
                value, used = self.convert(factor), 0
            values.append(value)
            at += 1 + used
        # Step by step, SymPy would multiply 2 (x + 1) y out.
        return reduce(mul, values) if any(value.is_Matrix for value in values) else sympy.Mul(*values)

    def _is_call(self, callee: Tree, after: Tree) -> bool:
        """A picture cannot tell. Brackets hold an argument if a factor would not need them."""
        name, fence = _name(_stripped(callee, "superscript")), _stripped(after, "superscript", "factorial")
        if not name or fence.symbol.name != "parentheses":
            return False
        if name.partition("_")[0] in self.functions or name in FUNCTIONS or _is_primed(callee):
            return True
        inside = fence.children[0]
        if inside.symbol.name == "comma" or _name(inside):
            return True
        is_bare = after is fence and callee.symbol.name != "superscript"
        is_loose = inside.symbol.sort in ("addition", "signed", "multiplication")
        return is_bare and not is_loose and not any(map(_reaches_on, _factors(inside)))

    def _around(self, tree: Tree, convert: Callable[[Tree], Expression]) -> Expression:
        """Convert the brackets within powers and factorials in another way."""
        if tree.symbol.name == "superscript":
            return self._power(self._around(tree.children[0], convert), tree.children[1])
        if tree.symbol.name == "factorial":
            return self._factorial(tree.children[0], lambda operand: self._around(operand, convert))
        return convert(tree)

    def _call(self, callee: Tree, argument: Tree) -> Expression:
        """Apply a function, which may have a power, primes or a logarithm's base."""
        parts = _chain(argument.children[0], "comma") if argument.symbol.name in FENCES else [argument]
        arguments = [*map(self.convert, parts)]
        callee, power = _split(callee, "superscript", "upper_limit")
        if callee.symbol.name == "lower_limit" and callee.children[0].symbol.name == "log":
            callee, arguments = callee.children[0], [*arguments, self.convert(callee.children[1])]
        if not (name := _name(callee) or _operator_name(callee)):
            raise _refusal(callee)
        if power and str(power) == "negate(1)":
            if name not in TRIGONOMETRIC:
                raise _refusal(callee, "its power of -1 could be an inverse or a reciprocal")
            name, power = f"a{name}", None
        if name not in FUNCTIONS and not callee.symbol.arity and callee.symbol.sort not in LETTERS:
            raise _refusal(callee)
        value = FUNCTIONS.get(name, sympy.Function(name))(*arguments)
        if power and (primes := _primes(power)):
            if len(arguments) != 1 or not arguments[0].is_Symbol:
                raise _refusal(power, "a derivative needs one variable as its argument")
            return sympy.Derivative(value, (arguments[0], primes))
        return self._power(value, power) if power else value

    def _derivative(self, fraction: Tree, rest: list[Tree]) -> tuple[Expression, int]:
        r"""Return it, and how many more factors it takes: `\frac{d}{dx}` takes all, `\frac{df}{dx}` none."""
        (_, *own), below = map(_factors, fraction.children)
        powers = [_split(variable, "superscript") for variable in below[1::2]]
        inner = self._binding(variable for variable, _ in powers)
        if not own and (not rest or _may_end_early(rest) or any(map(_reaches_on, rest[1:]))):
            raise _refusal(fraction, "it is not clear what the derivative applies to")
        variables = [
            (inner.convert(variable), self.convert(order) if order else 1) for variable, order in powers
        ]
        return sympy.Derivative(inner._product(own or rest), *reversed(variables)), 0 if own else len(rest)

    def _applied(self, operator: Tree, operand: Tree) -> Expression:
        core, upper = _split(operator, "upper_limit")
        core, lower = _split(core, "lower_limit")
        name = core.symbol.name
        if name in INTEGRALS:
            return self._integral(core, lower, upper, operand)
        if name not in (*SERIES, "lim"):
            return self._call(operator, operand)
        if not lower:
            raise _refusal(core, "it has no limits")
        if name == "lim":
            return self._limit(lower, operand)
        lines = _chain(lower.children[0], "lines") if lower.symbol.name == "substack" else [lower]
        ranges = [_range(line, upper, core) for line in lines]
        inner = self._binding(variable for variable, _, _ in ranges)
        limits = [tuple(map(inner.convert, parts)) for parts in ranges]
        return SERIES[name](inner.convert(operand), *limits)

    def _limit(self, approach: Tree, operand: Tree) -> Expression:
        if approach.symbol.name != "to":
            raise _refusal(approach, "a limit needs a variable, an arrow and a point")
        if _may_end_early(_factors(operand)):
            raise _refusal(operand, "it is not clear what the limit applies to")
        variable, point = approach.children
        direction, inner = "+-", self._binding([variable])
        nodes = list(point)
        if (side := nodes[-1]).symbol.name in ("plus_sign", "minus_sign"):
            for at, node in enumerate(nodes):
                if node.symbol.name == "superscript" and node.children[1] is side:
                    direction, point = side.symbol.template, point.replace(at, node.children[0])
        return sympy.Limit(inner.convert(operand), inner.convert(variable), self.convert(point), direction)

    def _integral(self, sign: Tree, lower: Tree | None, upper: Tree | None, operand: Tree) -> Expression:
        if operand.symbol.name == "integrand":
            factors, measure = [operand.children[0]], _factors(operand.children[1])
        else:
            factors, measure = _without_differentials(_factors(operand))
        variables = measure[1::2]
        if len(measure) % 2 or not all(is_d(d) and d.symbol.name != "superscript" for d in measure[::2]):
            raise _refusal(sign, "its differential is not plain")
        if len(variables) != INTEGRALS[sign.symbol.name]:
            raise _refusal(sign, f"it has {len(variables)} differentials")
        if (lower or upper) and not (lower and upper and len(variables) == 1):
            raise _refusal(sign, "it runs over a domain, and not between two limits")
        inner, bounds = self._binding(variables), [self.convert(end) for end in (lower, upper) if end]
        return sympy.Integral(
            inner._product(factors), *[(inner.convert(name), *bounds) for name in variables]
        )

    def _binding(self, variables: Iterable[Tree]) -> _Scope:
        names = set()
        for variable in variables:
            if not (name := _name(variable)):
                raise _refusal(variable, "a variable should stand here")
            names.add(name)
        return replace(self, bound=self.bound | names)


def _refusal(tree: Tree, reason: str = "it is not algebra") -> GrammarError:
    return GrammarError(f"'{tree.symbol.name}' has no SymPy form in {tree}: {reason}")


def _name(tree: Tree) -> str | None:
    r"""Return the name of a variable, such as `alpha`, `x_1` or `xhat`."""
    symbol = tree.symbol
    if symbol.sort in LETTERS or symbol.name in ("roman", "italic"):
        return value if isinstance(value := value_of(tree), str) else None
    if symbol.name in ("hbar", "ell", "Re", "Im"):
        return symbol.name
    if symbol.name in MODIFIERS and (name := _name(tree.children[0])):
        return name + symbol.name
    if symbol.name == "subscript" and (name := _name(tree.children[0])):
        parts = [value_of(part) for part in _factors(tree.children[1])]
        return None if None in parts else f"{name}_{''.join(map(str, parts))}"
    return None


def _operator_name(tree: Tree) -> str | None:
    return value if isinstance(value := value_of(tree), str) else None


def _chain(tree: Tree, name: str) -> list[Tree]:
    """Return the items that this infix joins from the right."""
    items = []
    while tree.symbol.name == name:
        items.append(tree.children[0])
        tree = tree.children[1]
    return [*items, tree]


def _factors(tree: Tree) -> list[Tree]:
    return [_stripped(factor, "thin_space_after") for factor in _chain(tree, "product")]


def _cells(row: Tree) -> list[Tree]:
    return [*_cells(row.children[0]), row.children[1]] if row.symbol.name.startswith("column_") else [row]


def _stripped(tree: Tree, *names: str) -> Tree:
    while tree.symbol.name in names:
        tree = tree.children[0]
    return tree


def _split(tree: Tree, *names: str) -> tuple[Tree, Tree | None]:
    """Return a base and its script, if it has one of these."""
    return (tree.children[0], tree.children[1]) if tree.symbol.name in names else (tree, None)


def _primes(script: Tree) -> int:
    marks = _factors(script)
    return len(marks) * all(mark.symbol.name == "prime" for mark in marks)


def _is_primed(tree: Tree) -> bool:
    return tree.symbol.name == "superscript" and _primes(tree.children[1]) > 0


def _is_huge(value: Expression) -> bool:
    return bool(value.is_Rational and abs(value) > LARGEST_EVALUATED)


def _is_differential_sign(tree: Tree) -> bool:
    return is_d(tree) or _stripped(tree, "superscript").symbol.name == "partial"


def _is_derivative(tree: Tree) -> bool:
    if tree.symbol.name != "frac":
        return False
    above, below = map(_factors, tree.children)
    return (
        _is_differential_sign(above[0])
        and len(below) % 2 == 0
        and all(map(_is_differential_sign, below[::2]))
    )


def _reaches_on(factor: Tree) -> bool:
    """Whether it is an operator that itself takes the rest of the term."""
    if factor.symbol.name == "apply":
        return _stripped(factor.children[0], "upper_limit", "lower_limit").symbol.name in (
            *INTEGRALS,
            *SERIES,
            "lim",
        )
    return _is_derivative(factor) and len(_factors(factor.children[0])) == 1


def _may_end_early(factors: list[Tree]) -> bool:
    r"""In `\lim (a + b) c` the operand could be the brackets alone."""
    return len(factors) > 1 and factors[0].symbol.name in FENCES


def _range(line: Tree, upper: Tree | None, operator: Tree) -> tuple[Tree, Tree, Tree]:
    r"""Return the variable and its bounds, from `i = 1` with an upper limit, or from `1 \leq i \leq n`."""
    if upper and line.symbol.name == "equal":
        return line.children[0], line.children[1], upper
    if not upper and line.symbol.name == "leq" and line.children[0].symbol.name == "leq":
        first, variable = line.children[0].children
        return variable, first, line.children[1]
    raise _refusal(operator, "its limits give no variable with a first and a last value")


def _without_differentials(factors: list[Tree]) -> tuple[list[Tree], list[Tree]]:
    r"""Part the factors of `\int dx f` or `\int \frac{dx}{x}` into the integrand's and the differentials'."""
    kept: list[Tree] = []
    measure: list[Tree] = []
    at = 0
    while at < len(factors):
        factor = factors[at]
        if is_d(factor) and at + 1 < len(factors):
            measure += factors[at : at + 2]
            at += 1
        elif factor.symbol.name == "frac" and not _is_derivative(factor):
            above, own = _without_differentials(_factors(factor.children[0]))
            kept.append(Tree(factor.symbol, (product_of(above), factor.children[1])) if own else factor)
            measure += own
        else:
            kept.append(factor)
        at += 1
    return kept, measure
