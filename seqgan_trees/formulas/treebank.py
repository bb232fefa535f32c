"""A long list of formulas as words, with whole papers held out."""

import itertools
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import loky
from torch import Tensor

from seqgan_trees.errors import DataError, GrammarError
from seqgan_trees.formulas.arxiv import arxiv_grammar
from seqgan_trees.formulas.lists import Listed, read_list
from seqgan_trees.grammar import Tree, Word, padded

LONGEST = 250  # symbols in a tree
HELD_OUT, FEWEST_PAPERS = 0.02, 20  # with fewer papers than the second, single formulas are held out
PARSED_TOGETHER, MOST_WORKERS = 500, 16

_grammar = cache(arxiv_grammar)  # in each worker


class Treebank(NamedTuple):
    """Different words of `arxiv_grammar()`, as (count, length) int16."""

    training: Tensor
    held_out: Tensor
    listed: int
    """How many formulas the file has."""


def read_treebank(path: Path) -> Treebank:
    """Parse a list of formulas on all cores. An empty line ends a paper."""
    papers = _papers(read_list(path, _grammar()))
    if len(papers) < FEWEST_PAPERS:
        papers = [[formula] for paper in papers for formula in paper]
    Random(0).shuffle(papers)
    formulas = [formula for paper in papers for formula in paper]
    words, cut = _parsed(formulas), sum(map(len, papers[: max(1, round(HELD_OUT * len(papers)))]))
    # Each tree counts once, or the policy would learn the common ones by heart.
    training = dict.fromkeys(map(tuple, filter(None, words[cut:])))
    held_out = dict.fromkeys(word for word in map(tuple, filter(None, words[:cut])) if word not in training)
    if not training or not held_out:
        raise DataError(
            f"the grammar can express {len(training) + len(held_out):,} different formulas of the "
            f"{len(formulas):,} in {path}, too few to train on some and to hold out others"
        )
    return Treebank(padded([*training]).short(), padded([*held_out]).short(), len(formulas))


def _papers(listed: Listed) -> list[list[str | Tree]]:
    """Group the formulas that stand on consecutive lines."""
    numbered = ((int(place.split()[-1]) - at, formula) for at, (place, formula) in enumerate(listed))
    return [[formula for _, formula in run] for _, run in itertools.groupby(numbered, lambda pair: pair[0])]


def _parsed(formulas: list[str | Tree]) -> list[Word]:
    shares = [formulas[first : first + PARSED_TOGETHER] for first in range(0, len(formulas), PARSED_TOGETHER)]
    if len(shares) <= 1:
        return _words(formulas)
    workers = min(len(shares), loky.cpu_count(), MOST_WORKERS)
    with loky.ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1"}) as pool:
        return [word for share in pool.map(_words, shares) for word in share]


def _words(formulas: Iterable[str | Tree]) -> list[Word]:
    """A formula that the grammar cannot express within `LONGEST` symbols gets an empty word."""
    grammar, words = _grammar(), []
    for formula in formulas:
        try:
            word = grammar.encode(grammar.parse(formula) if isinstance(formula, str) else formula)
        except GrammarError:
            word = []
        words.append(word if len(word) <= LONGEST else [])
    return words
