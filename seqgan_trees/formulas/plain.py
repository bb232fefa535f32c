"""What a tree of the arXiv grammar says, apart from how it is set."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from seqgan_trees.errors import GrammarError
from seqgan_trees.formulas.arxiv import arxiv_grammar
from seqgan_trees.formulas.grouping import Grouping, is_bracketed, is_d, is_function
from seqgan_trees.grammar import Symbol, Tree

ONLY_TYPOGRAPHY = re.compile(
    r".*_(before|after)|limits|no_limits|group|sealed|period|final_comma|final_semicolon|growing_nothing"
)
SIZE = re.compile(r"^([bB]igg?|growing|middle)_(?!opening|closing|nothing)")
_VARIANTS = {
    "frac": "dfrac tfrac cfrac",
    "binom": "dbinom tbinom",
    "abs": "mid_abs",
    "norm": "typed_norm",
    "angles": "typed_angles",
    "ket": "mid_ket typed_ket",
    "bra": "typed_bra",
    "given": "mid",
    "divergence": "typed_divergence",
    "at": "mid_at",
    "hat": "widehat",
    "tilde": "widetilde",
    "vec": "overrightarrow",
    "ldots": "cdots three_periods three_dots two_periods",
    "emptyset": "varnothing",
    "top": "intercal",
    "setminus": "smallsetminus backslash",
    "leq": "leqslant leqq",
    "geq": "geqslant geqq",
    "ll": "much_less",
    "gg": "much_greater",
    "notin": "not_in",
    "nleq": "not_leq",
    "nsim": "not_sim",
    "nsubseteq": "not_subseteq",
    "nrightarrow": "not_rightarrow",
    "to": "longrightarrow",
    "to_by": "goes_by xrightarrow",
    "to_as": "goes_as",
    "leftarrow": "longleftarrow",
    "leftrightarrow": "longleftrightarrow",
    "mapsto": "longmapsto",
    "Rightarrow": "Longrightarrow",
    "Leftarrow": "Longleftarrow",
    "Leftrightarrow": "Longleftrightarrow",
    "slashed": "closely_slashed",
    "function": "function_with_limits",
    "matrix": "smallmatrix array_l array_c array_r array_rl array_cl array_lr array_rcl array_lcl",
    "rows": "array_rows",
}
USUAL = {variant: usual for usual, variants in _VARIANTS.items() for variant in variants.split()}
# Brackets around a matrix, and bars around bars.
MERGED = {
    ("parentheses", "matrix"): "pmatrix",
    ("brackets", "matrix"): "bmatrix",
    ("braces", "matrix"): "Bmatrix",
    ("abs", "matrix"): "vmatrix",
    ("norm", "matrix"): "Vmatrix",
    ("abs", "abs"): "norm",
}
# What can make an operand fit its place again, from the inside out.
MENDS = ("sealed",), ("quad_space_after",), ("group",), ("sealed", "group")
NUMBERS = "digit", "integer", "number"
NAMES = "lowercase", "capital", "word", "phrase", "mark"
SPELLED_OUT = "greek", "capital_greek", "bare_operator", "big_operator"

_grammar = cache(arxiv_grammar)
_grouping = cache(lambda: Grouping(list(_grammar().alphabet), _grammar().candidates))


def without_typography(tree: Tree) -> Tree:
    r"""Return the tree that all ways to set this formula share, in `arxiv_grammar()`.

    Spaces, styles, the sizes of brackets and fractions, the place of limits and final punctuation go, and
    variants such as `\leqslant` become the usual symbol. Fonts stay, as does a space that parts two things.
    """
    built: list[tuple[Tree, Tree]] = []  # each subtree, plain and as it was
    for node in reversed(list(_grouping().regrouped(_in_todays_symbols(tree)))):
        built.append((_plain(node, [built.pop()[0] for _ in node.children]), node))
    return _fitted(*built[0], None, 0)


def to_sympy(
    tree: Tree, functions: Collection[str] = ("f", "g", "h"), constants: Collection[str] = ("e", "i", "pi")
) -> Any:
    """Convert arithmetic, relations, calls, sums, integrals, limits, derivatives and matrices.

    Brackets after one of the `functions` always hold its arguments, and after another name unless they could
    be a factor. `constants` are not variables, except where a sum or an integral runs over them.
    Any other symbol raises a `GrammarError` that names it.
    """
    from seqgan_trees.formulas.algebra import converted  # SymPy takes a second to import

    return converted(without_typography(tree), functions, constants)


def value_of(tree: Tree) -> int | float | str | None:
    r"""Return the number or the name that a tree spells, such as `12.5`, or `"Tr"` for `\mathrm{Tr}`.

    Any other tree gives `None`.
    """
    while ONLY_TYPOGRAPHY.fullmatch(tree.symbol.name):
        tree = tree.children[0]
    symbol = tree.symbol
    if symbol.sort == "styled" or symbol.name in ("function", "function_with_limits"):
        return value_of(tree.children[0])
    if symbol.sort in SPELLED_OUT and not symbol.arity:
        return symbol.name
    if symbol.sort not in (*NUMBERS, *NAMES):
        return None
    text = spelled(tree)
    return text if symbol.sort in NAMES else float(text) if "." in text else int(text)


def spelled(tree: Tree) -> str:
    """Return the characters of a word or a number."""
    return tree.write(_grammar().notation.spell).replace("{,}", "").replace("\\", "")


def product_of(factors: list[Tree]) -> Tree:
    """Join factors as the parser would. The product of none is 1."""
    *others, tree = factors or [Tree(_symbol("1"))]
    for factor in reversed(others):
        tree = _product(factor, tree)
    return tree


def _in_todays_symbols(tree: Tree) -> Tree:
    """An older run's grammar has the same symbols, with other sorts."""
    built: list[Tree] = []
    for node in reversed(list(tree)):
        symbol = _symbol(node.symbol.name)
        if symbol.template != node.symbol.template or len(node.children) != symbol.arity:
            raise GrammarError(f"{tree} is no whole tree of the arXiv grammar, by its '{symbol.name}'")
        built.append(Tree(symbol, tuple(built.pop() for _ in node.children)))
    return built[0]


def _plain(node: Tree, children: list[Tree]) -> Tree:
    if ONLY_TYPOGRAPHY.fullmatch(node.symbol.name):
        return children[0]
    name = SIZE.sub("", node.symbol.name)
    name = USUAL.get(name, name)
    if children and (merged := MERGED.get((name, children[0].symbol.name))):
        return Tree(_symbol(merged), children[0].children)
    if name == "product":
        return _product(*children)
    if name == "subscript" and children[0].symbol.name == "evaluated":
        name, children = "at", [*children[0].children, children[1]]
    symbol = _symbol(name)
    if name == "matrix" and not _fits(children[0].symbol, symbol, 0):  # only an array takes rules
        symbol = _symbol("array_c")
    if name == "rows" and not _fits(children[1].symbol, symbol, 1):
        symbol = node.symbol
    fitted = [_fitted(*pair, symbol, at) for at, pair in enumerate(zip(children, node.children, strict=True))]
    return Tree(symbol, tuple(fitted))


def _product(left: Tree, right: Tree) -> Tree:
    product = _symbol("product")
    if left.symbol is product:
        return _product(left.children[0], _product(left.children[1], right))
    left, right = _fitted(left, left, product, 0), _fitted(right, right, product, 1)
    return Tree(
        product, (Tree(_symbol("thin_space_after"), (left,)) if _would_join(left, right) else left, right)
    )


def _would_join(left: Tree, right: Tree) -> bool:
    r"""Whether two factors read as one without a space, as `1\,2` and `\sin x\,y` do."""
    first = right.children[0] if right.symbol.name == "product" else right
    if left.symbol.name == "apply":
        function, argument = left.children
        is_open = is_function(function) and not is_bracketed(argument)
        return is_open and first.symbol.name != "apply" and not (is_d(first) and first is not right)
    while first.symbol.name in ("subscript", "superscript", "factorial"):
        first = first.children[0]
    return left.symbol.sort in NUMBERS and first.symbol.sort in NUMBERS


def _fitted(plain: Tree, original: Tree, parent: Symbol | None, index: int) -> Tree:
    if _fits(plain.symbol, parent, index):
        return plain
    for names in MENDS:
        symbols = [plain.symbol, *map(_symbol, names)]
        is_apt = names != ("quad_space_after",) or (parent and parent.name == "beside")
        if is_apt and all(map(_fits, symbols, [*symbols[1:], parent], [*(0 for _ in names), index])):
            for symbol in symbols[1:]:
                plain = Tree(symbol, (plain,))
            return plain
    return original


def _fits(symbol: Symbol, parent: Symbol | None, index: int) -> bool:
    return _grammar().alphabet.id_of(symbol.name) in _grammar().candidates(parent, index)


def _symbol(name: str) -> Symbol:
    return _grammar().alphabet[_grammar().alphabet.id_of(name)]
