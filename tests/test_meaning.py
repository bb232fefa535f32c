"""What trees of the arXiv grammar mean: in SymPy, and without their typography."""

import random
import re
from contextlib import suppress

import pytest
import sympy
import torch
from sympy.abc import a, b, k, n, t, x, y

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.readers.dreams import Dreamer

f, g, u = map(sympy.Function, "fgu")
ATOMS = [x, y, a, b, *sympy.symbols("alpha x_1"), sympy.pi, sympy.E, sympy.I]
NUMBERS = [*map(sympy.sympify, "1 2 3 -1 -2 12 1/2 -3/4".split()), sympy.Float("2.5")]
UNARY = [
    *(sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.atan, sympy.tanh, sympy.exp, sympy.log, sympy.sqrt),
    *(sympy.cbrt, sympy.Abs, sympy.floor, sympy.factorial, sympy.gamma, sympy.conjugate, f),
    lambda e: -e,
    lambda e: e**2,
    lambda e: sympy.Sum(e * k, (k, 1, n)),
    lambda e: sympy.Product(e + k, (k, 0, n)),
    lambda e: sympy.Integral(e, x),
    # Without the t, SymPy would try to work out the number.
    lambda e: sympy.Integral(e * t, (y, 0, sympy.oo)),
    lambda e: sympy.Limit(e + t, x, 0),
    lambda e: sympy.Derivative(e + g(x), x),
    lambda e: sympy.Derivative(g(x, y), x, y, y) * e,
]
BINARY = [sympy.Add, sympy.Mul] * 3 + [lambda p, q: p - q, lambda p, q: p / q, sympy.Pow, sympy.binomial, g]
WHOLES = [lambda p, _: p] * 6 + [sympy.Eq, sympy.Le, sympy.Ne, lambda p, q: sympy.Matrix([[p, 1], [x, q]])]


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        (r"\sin(x)\cos(y)", "product(apply(sin, parentheses(x)), apply(cos, parentheses(y)))"),
        (r"\exp(-t) dt", "product(apply(exp, parentheses(negate(t))), product(d, t))"),
        (r"\int x + a\,dx", "apply(int, integrand(group(plus(x, thin_space_after(a))), product(d, x)))"),
        (r"\sum_i a_i \cdot b_i", "apply(lower_limit(sum, i), cdot(subscript(a, i), subscript(b, i)))"),
        (r"\lim_{x\to 0} 1/x", "apply(lower_limit(lim, to(x, 0)), slash(1, x))"),
        (r"x \in A \wedge y \in B", "and(in(x, A), in(y, B))"),
        (r"F = a \wedge b = 0", "equal(equal(F, wedge(a, b)), 0)"),
        (
            r"\forall\epsilon>0\ \exists\delta>0",
            "beside(for_all(greater(epsilon, word_space_after(0))), there_exists(greater(delta, 0)))",
        ),
        (r"\{x \vert x > 0\}", "braces(given(x, greater(x, 0)))"),
        (r"P(y \vert x > 0)", "product(P, parentheses(given(y, greater(x, 0))))"),
        (r"f: A \to B, g: B \to C", "comma(declares(f, to(A, B)), declares(g, to(B, C)))"),
        (r"\bar{x^2} - \bar{x}^2", "minus(bar(sealed(superscript(x, 2))), superscript(bar(x), 2))"),
        (
            r"x = 1 \quad 2 y \,:\,= z",
            "beside(quad_space_after(equal(x, 1)), define(product(2, thin_space_after(y)), z))",
        ),
        ("{a+b}^2", "superscript(group(plus(a, b)), 2)"),
        ("{-1}^n", "superscript(group(negate(1)), n)"),
        ("a = b.", "period(equal(a, b))"),
        ("= a +.", "period(equal(blank, plus(a, blank)))"),
        ("a.b", "point(a, b)"),
        ("[a:b:c]", "brackets(colon(a, colon(b, c)))"),
        (r"g :\phi^4: + 1", "plus(product(g, normal_order(superscript(phi, 4))), 1)"),
        ("|a|_p |b|_p", "product(subscript(abs(a), p), subscript(abs(b), p))"),
        ("f|_A = g|_A", "equal(at(f, A), at(g, A))"),
        (r"\langle a|b\rangle \langle c|d\rangle", "product(angles(given(a, b)), angles(given(c, d)))"),
        (r"\langle a|H|b\rangle", "product(bra(a), product(H, ket(b)))"),
    ],
)
def test_each_operator_takes_what_a_reader_would_give_it(arxiv, text, tree):
    assert str(parsed := arxiv.parse(text)) == tree
    assert arxiv.parse(arxiv.to_text(parsed)) == parsed


@pytest.mark.parametrize(
    "spellings",
    [
        ("ab", r"a\,b", r"\displaystyle a\!b\;.", r"\quad a b,"),
        (r"\frac12 (x)", r"\tfrac12 \left(x\right)", r"\dfrac{1}{2}\Bigl(x\Bigr)"),
        (r"\|x\| \leq 1", r"||x|| \leqslant 1", r"\left\Vert x \right\Vert \le 1"),
        (r"\sum_i a_i", r"\sum\limits_i \, a_i", r"\sum\nolimits_i a_i"),
        (r"\begin{pmatrix} a & b \end{pmatrix}", r"\left(\begin{array}{cc} a & b \end{array}\right)"),
        (r"\{x | y\}", r"\{x \mid y\}", r"\left\{x \,\middle|\, y\right\}"),
        (r"1\,2", r"1\;2"),
    ],
)
def test_without_typography_all_ways_to_set_a_formula_are_one_tree(arxiv, spellings):
    assert len({arxiv.parse(text) for text in spellings}) == len(spellings)
    assert len({formulas.without_typography(arxiv.parse(text)) for text in spellings}) == 1


@pytest.mark.parametrize(
    "texts", [(r"1\,2", "12"), (r"\sin x\,y", r"\sin xy"), ("{a+b}^2", "a+b^2"), (r"\mathbf x", "x")]
)
def test_without_typography_different_formulas_stay_apart(arxiv, texts):
    assert len({arxiv.to_text(formulas.without_typography(arxiv.parse(text))) for text in texts}) == 2


@pytest.fixture(scope="module")
def random_trees(arxiv):
    torch.manual_seed(0)
    return [arxiv.decode(word) for word in Dreamer(arxiv, 20).invent(torch.randint(1, 20, (600,)))]


def test_a_tree_without_typography_is_in_the_grammar_and_has_no_more_to_lose(arxiv, random_trees):
    for tree in random_trees:
        plain = formulas.without_typography(tree)
        assert arxiv.decode(arxiv.encode(plain)) == plain
        assert formulas.without_typography(plain) == plain


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("120", 120),
        ("12.5", 12.5),
        (".5", 0.5),
        ("1{,}000", 1000),
        ("x", "x"),
        (r"\alpha\,", "alpha"),
        (r"\mathrm{Tr}", "Tr"),
        (r"\operatorname{id}", "id"),
        (r"\text{s.t.}", "s.t."),
        ("ab", None),
        ("1+2", None),
    ],
)
def test_a_name_or_a_number_is_one_value(arxiv, text, value):
    found = formulas.value_of(arxiv.parse(text))
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        (r"\sin(x)\cos y\,.", sympy.sin(x) * sympy.cos(y)),
        (r"\int x + a\,dx", sympy.Integral(x + a, x)),
        (r"\int_0^1 dt\, \exp(-t)", sympy.Integral(sympy.exp(-t), (t, 0, 1))),
        (r"\sum_{k=1}^n a_k \cdot b", sympy.Sum(sympy.IndexedBase("a")[k] * b, (k, 1, n))),
        (r"\lim_{x\to 0^+} 1/x", sympy.Limit(1 / x, x, 0, "+")),
        (r"\frac{\partial^2 u(x, y)}{\partial x^2}", sympy.Derivative(u(x, y), (x, 2))),
        ("f'(x) + a(x + 1)", sympy.Derivative(f(x), x) + a * (x + 1)),
        ("{a+b}^2 - {-1}^n", (a + b) ** 2 - (-1) ** n),
        ("6 {2.5}^x", 6 * sympy.Float("2.5") ** x),
        (r"0 < x \le 1", sympy.And(sympy.Lt(0, x), x <= 1)),
        (r"\left(\begin{array}{cc} a & 1 \\ 0 & b \end{array}\right)^T", sympy.Matrix([[a, 0], [1, b]])),
    ],
)
def test_algebra_as_people_type_it_converts(arxiv, text, expression):
    assert formulas.to_sympy(arxiv.parse(text)) == expression


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        (r"a \otimes b", "otimes"),
        (r"\sum_i a_i", "sum"),
        (r"\int x", "int"),
        (r"\frac{d}{dx} (x + 1) y", "frac"),
        (r"\lim_{x \to 0} (x + 1) y", "product"),
        (r"1\,2", "1"),
        (r"\Bigl[ a + b", "unclosed_Big_bracket"),
    ],
)
def test_what_is_no_algebra_is_refused_by_name(arxiv, text, symbol):
    with pytest.raises(st.GrammarError, match=re.escape(f"'{symbol}' has no SymPy form")):
        formulas.to_sympy(arxiv.parse(text))


def test_no_tree_raises_another_error_on_its_way_to_sympy(random_trees):
    converted = 0
    for part in (part for tree in random_trees[:150] for part in tree):
        with suppress(st.GrammarError):
            converted += formulas.to_sympy(part) is not None
    assert converted > 100


def random_expression(chance, depth):
    if depth == 0 or chance.random() < 0.1:
        return chance.choice(ATOMS if chance.random() < 0.7 else NUMBERS)
    make, count = (chance.choice(UNARY), 1) if chance.random() < 0.45 else (chance.choice(BINARY), 2)
    return make(*(random_expression(chance, depth - 1) for _ in range(count)))


def random_formulas(seed, count):
    chance = random.Random(seed)
    while count:
        try:
            formula = chance.choice(WHOLES)(random_expression(chance, 3), random_expression(chance, 1))
        except TypeError, ValueError:  # such as an inequality of complex numbers
            continue
        if formula not in (True, False) and not formula.has(sympy.nan, sympy.zoo):
            count -= 1
            yield formula


def are_equal(first, second):
    """Up to the products that SymPy multiplies out by itself, and the digits that it prints of a float."""
    return first == second or str(sympy.expand(first)) == str(sympy.expand(second))


def test_what_sympy_prints_comes_back_equal_or_is_refused(arxiv):
    refused = 0
    for formula in random_formulas(seed=0, count=300):
        try:
            again = formulas.to_sympy(arxiv.parse(sympy.latex(formula)))
        except st.GrammarError:
            refused += 1
        else:
            assert are_equal(again, formula), sympy.latex(formula)
    assert refused <= 6
