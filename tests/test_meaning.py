"""What trees of the arXiv grammar mean: in SymPy, and without their typography."""

import random
import re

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
    lambda e: sympy.Integral(e, (y, 0, sympy.oo)),
    lambda e: sympy.Limit(e, x, 0),
    lambda e: sympy.Derivative(e + g(x), x),
    lambda e: sympy.Derivative(g(x, y), x, y, y) * e,
]
BINARY = [sympy.Add, sympy.Mul] * 3 + [lambda p, q: p - q, lambda p, q: p / q, sympy.Pow, sympy.binomial, g]
WHOLES = [lambda p, _: p] * 6 + [sympy.Eq, sympy.Le, sympy.Ne, lambda p, q: sympy.Matrix([[p, 1], [x, q]])]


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
        except (TypeError, ValueError):  # such as an inequality of complex numbers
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
