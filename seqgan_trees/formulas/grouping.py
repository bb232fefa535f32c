r"""How far an operator reaches.

The templates give each operator the rest of its term, which is right for a `\sum`. A function takes less, and
an integral runs to its differential. So a stretch with an operator is laid out flat, and grouped again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

from seqgan_trees.grammar import Symbol, Tree
from seqgan_trees.grammar.symbol import Candidates

Item = Tree | Symbol
"""An operand or an operator with its limits, or else the symbol of a sign or an infix."""

FLAT_SORTS = "addition", "multiplication", "juxtaposition", "application", "integrand", "signed"
OPERATOR_SORTS = "operator", "lower_limited", "bare_operator", "big_operator"
INTEGRALS = "int", "iint", "iiint", "oint"
FUNCTIONS_WITHOUT_LIMITS = "max", "min", "sup", "inf", "det", "Pr", "gcd", "function_with_limits"
LIMITS = "lower_limit", "upper_limit", "limits", "no_limits"
SCRIPTS = "subscript", "superscript", "next_subscript", "next_superscript"
ARGUMENT_FENCES = "parentheses", "brackets", "braces"


class Grouping:
    """Works on the trees of a grammar with these symbols, which must include those of `arxiv_grammar()`."""

    def __init__(self, symbols: Sequence[Symbol], candidates: Candidates) -> None:
        self._symbols, self._candidates = {symbol.name: symbol for symbol in symbols}, candidates
        self._ids = {symbol.name: index for index, symbol in enumerate(symbols)}

    def regrouped(self, tree: Tree) -> Tree:
        """Return the tree with the same text in which each operator has its own operand."""
        # From the leaves up: each entry is a subtree, and whether its topmost flat stretch needs grouping.
        built: list[tuple[Tree, bool]] = []
        for node in reversed(list(tree)):
            if not (old := node.children):
                built.append((node, False))
                continue
            symbol, children, is_changed = node.symbol, [], False
            # A sign takes a whole term too, which is too much in a / -b · c.
            is_loose = symbol.sort == "application" or (
                symbol.sort == "multiplication" and old[1].symbol.sort == "signed"
            )
            for index, own in enumerate(old):
                child, child_is_loose = built.pop()
                if child_is_loose and symbol.sort in FLAT_SORTS:
                    is_loose = True
                elif child_is_loose:
                    child = self._settled(child, symbol, index)
                children.append(child)
                is_changed = is_changed or child is not own
            built.append((Tree(symbol, tuple(children)) if is_changed else node, is_loose))
        root, is_loose = built[0]
        return self._settled(root, None, 0) if is_loose else root

    def _settled(self, stretch: Tree, parent: Symbol | None, index: int) -> Tree:
        grouped = _Stretch(list(_flat(stretch)), self._symbols).sum()
        return grouped if self._ids[grouped.symbol.name] in self._candidates(parent, index) else stretch


def peeled(tree: Tree, names: Sequence[str] = ()) -> Tree:
    """Return what is left without the spaces after it, and without these symbols around it."""
    while tree.symbol.name in names or tree.symbol.name.endswith("_after"):
        tree = tree.children[0]
    return tree


def is_d(tree: Tree) -> bool:
    """Whether it is the letter of a differential, italic or upright, with or without a power."""
    core = peeled(tree, ("superscript",))
    return (core.children[0] if core.symbol.name == "roman" else core).symbol.name == "d"


def _flat(tree: Tree) -> Iterator[Item]:
    waiting: list[Item] = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Symbol) or item.symbol.sort not in FLAT_SORTS:
            yield item
        elif item.symbol.sort in ("juxtaposition", "application", "integrand"):
            waiting += item.children[::-1]
        else:
            waiting += [item.children[-1], item.symbol, *item.children[:-1]]


class _Stretch:
    """Recursive descent over one flat stretch."""

    def __init__(self, items: list[Item], symbols: Mapping[str, Symbol]) -> None:
        self._items, self._symbols = items, symbols
        self._kinds = [*map(_kind, items), "end", "end"]
        self._at, self._stop = 0, len(items)
        self._differentials = self._paired()

    def sum(self) -> Tree:
        tree = self._summand()
        while self._next == "addition":
            tree = Tree(self._take_symbol(), (tree, self._summand()))
        return tree

    def _summand(self) -> Tree:
        if self._next == "signed":
            return Tree(self._take_symbol(), (self._summand(),))
        tree = self._argument()
        while self._next == "multiplication":
            tree = Tree(self._take_symbol(), (tree, self._argument()))
        return tree

    def _argument(self) -> Tree:
        if self._next == "signed":
            return self._signed(self._argument)
        factors = [self._factor()]
        while self._next in ("operand", "operator"):
            factors.append(self._factor())
        return self._product(factors)

    def _signed(self, read: Callable[[], Tree]) -> Tree:
        sign = self._take_symbol()
        return Tree(sign, (self._summand() if _name(self._items[self._at]) == "blank" else read(),))

    def _factor(self) -> Tree:
        at, tree = self._at, self._take_tree()
        if self._kinds[at] == "operand" or self._next not in ("operand", "operator", "signed"):
            return tree
        if at in self._differentials:
            return self._node("apply", tree, self._integrand(*self._differentials[at]))
        if is_function(tree):
            return self._call(tree)
        return self._node("apply", tree, self._term_of_operator())

    def _term_of_operator(self) -> Tree:
        r"""Read the rest of the term, but stop at the stroke of `\sum a / \sum b`."""
        if self._next == "signed":
            return self._signed(self._term_of_operator)
        tree = self._argument()
        while self._next == "multiplication" and not self._divides_by_operator():
            tree = Tree(self._take_symbol(), (tree, self._argument()))
        return tree

    def _divides_by_operator(self) -> bool:
        infix, divisor = self._items[self._at : self._at + 2]
        return _name(infix).endswith("slash") and _kind(divisor) == "operator" and not is_function(divisor)

    def _call(self, function: Tree) -> Tree:
        """Give a function its brackets. A script on these belongs to the function's value."""
        spaces = []
        while self._next == "signed" and _name(self._items[self._at]).endswith("_before"):
            if _name(self._items[self._at + 1]) == "blank":
                break
            spaces.append(self._take_symbol())
        around: list[Tree] = []
        if self._next == "operand" and is_bracketed(self._items[self._at]):
            argument = self._take_tree()
            while not argument.symbol.name.endswith(ARGUMENT_FENCES):
                around.append(argument)
                argument = argument.children[0]
        else:
            argument = self._bare_argument()
        if any(node.symbol.name in SCRIPTS for node in around):
            tree = self._node("call", function, argument)
        else:
            for space in reversed(spaces):
                argument = Tree(space, (argument,))
            tree = self._node("apply", function, argument)
        for node in reversed(around):
            tree = Tree(node.symbol, (tree, *node.children[1:]))
        return tree

    def _bare_argument(self) -> Tree:
        """Read factors up to a space, a differential, an infix or the next operator."""
        if self._next == "signed":
            return self._signed(self._bare_argument)
        factors = [self._factor()]
        while (
            self._next == "operand"
            and not self._starts_differential(self._at)
            and not factors[-1].symbol.name.endswith(("_space_after", "apply"))
        ):
            factors.append(self._take_tree())
        return self._product(factors)

    def _integrand(self, start: int, stop: int) -> Tree:
        outer_stop, self._stop = self._stop, start
        body = self.sum()
        if body.symbol.sort == "addition":
            body = self._node("group", body)
        self._stop = stop
        differential = self._product([self._take_tree() for _ in range(start, stop)])
        self._stop = outer_stop
        return self._node("integrand", body, differential)

    def _paired(self) -> dict[int, tuple[int, int]]:
        """For each integral whose differential comes last, return where that starts and stops."""
        pairs: dict[int, tuple[int, int]] = {}
        waiting: list[int] = []
        at = last_addition = 0
        while at < len(self._items):
            kind = self._kinds[at]
            if kind == "operator" and _name(peeled(self._tree(at), LIMITS)) in INTEGRALS:
                waiting = [start for start in waiting if start >= last_addition]
                first = next((i for i in range(at + 1, len(self._items)) if self._kinds[i] != "signed"), at)
                waiting += [] if self._starts_differential(first) else [at]
            elif kind == "addition":
                last_addition = at
            elif waiting and self._kinds[at - 1] == "operand" and self._starts_differential(at):
                stop = self._after_differential(at)
                while len(waiting) == 1 and self._starts_differential(stop):
                    stop = self._after_differential(stop)
                # In `\int r dr f(r)` the integrand goes on, so the integral keeps its whole term.
                if len(waiting) > 1 or self._kinds[stop] != "operand":
                    pairs[waiting.pop()], at = (at, stop), stop - 1
            at += 1
        return pairs

    def _starts_differential(self, at: int) -> bool:
        if self._kinds[at] != "operand" or self._kinds[at + 1] != "operand":
            return False
        return is_d(self._tree(at)) and not is_bracketed(self._items[at + 1])

    def _after_differential(self, at: int) -> int:
        r"""A measure may have its variable in brackets: `d\mu(x)`."""
        return at + 2 + (self._kinds[at + 2] == "operand" and is_bracketed(self._items[at + 2]))

    @property
    def _next(self) -> str:
        return self._kinds[self._at] if self._at < self._stop else "end"

    def _tree(self, at: int) -> Tree:
        return cast(Tree, self._items[at])

    def _take_tree(self) -> Tree:
        self._at += 1
        return self._tree(self._at - 1)

    def _take_symbol(self) -> Symbol:
        self._at += 1
        return cast(Symbol, self._items[self._at - 1])

    def _product(self, factors: list[Tree]) -> Tree:
        tree = factors.pop()
        while factors:
            tree = self._node("product", factors.pop(), tree)
        return tree

    def _node(self, name: str, *children: Tree) -> Tree:
        return Tree(self._symbols[name], children)


def _kind(item: Item) -> str:
    if isinstance(item, Symbol):
        return item.sort
    return "operator" if item.symbol.sort in OPERATOR_SORTS else "operand"


def _name(item: Item) -> str:
    return item.name if isinstance(item, Symbol) else item.symbol.name


def is_bracketed(item: Item) -> bool:
    return isinstance(item, Tree) and _name(peeled(item, (*SCRIPTS, "factorial"))).endswith(ARGUMENT_FENCES)


def is_function(item: Item) -> bool:
    if isinstance(item, Symbol):
        return False
    core = peeled(item, LIMITS).symbol
    return (core.sort == "bare_operator" and core.name != "operator") or _name(
        item
    ) in FUNCTIONS_WITHOUT_LIMITS
