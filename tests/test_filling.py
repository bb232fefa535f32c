"""Partial trees and unique samples, against every tree of a small grammar."""

from collections import Counter

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import OPEN, unpadded
from seqgan_trees.policies.filling import fill, hide

from toys import ALGEBRA, BOXES, opinionated_policy, read, word_probabilities, written_by_masks


def generator(grammar, limit):
    return st.TreeGenerator(st.GRUPolicy(len(grammar.alphabet)).eval(), st.Sampler(grammar, limit))


def completes(tree, partial):
    if partial == st.HOLE:
        return True
    return tree.symbol == partial.symbol and all(map(completes, tree.children, partial.children))


@pytest.mark.parametrize(
    ("grammar", "text"),
    [
        (BOXES, "(? | [[?]])"),
        (BOXES, "?"),
        (BOXES, "[dot]"),
        (ALGEBRA, "? = (x + ?)"),
        (ALGEBRA, "? + x = y ?"),
    ],
)
def test_the_fillings_are_exactly_the_trees_that_fit_around_the_given_symbols(grammar, text):
    limit = 4 if text == "?" else 7
    partial = grammar.parse(text, holes=True)
    wanted = {tree for tree in written_by_masks(grammar, limit) if completes(tree, partial)}
    assert set(generator(grammar, limit).sample(1500, seed=0, partial=text)) == wanted


def test_a_filling_heeds_what_comes_after_its_hole():
    sampler, policy = st.Sampler(BOXES, 3), opinionated_policy(BOXES).eval()
    policy.output.weight.data *= 4
    words = torch.tensor([[3, 0, 0], [3, 1, 0], [3, 0, 1], [3, 1, 1]])
    joint = word_probabilities(sampler, policy, words).detach().view(2, 2)
    exact = joint[:, 0] / joint.sum(1)
    found = []
    for last in ("dot", "ring"):
        trees = st.TreeGenerator(policy, sampler).sample(3000, seed=0, partial=f"(? | {last})")
        found.append(Counter(tree.children[0].symbol.name for tree in trees)["dot"] / 3000)
    assert abs(exact[0] - exact[1]) > 0.1
    assert found == pytest.approx(exact.tolist(), abs=0.025)


def test_holes_come_from_replacing_subtrees_or_from_leaving_operands_out():
    tree = read(BOXES, "beside frame dot ring")
    assert str(tree.replace(1, st.HOLE)) == "beside(?, ring)"
    assert BOXES.encode_partial(tree.replace(2, st.HOLE)) == [3, 2, OPEN, 1]
    assert BOXES.encode_partial(st.Tree(tree.symbol, [st.Tree(BOXES.alphabet[2])])) == [3, 2, OPEN, OPEN]


@pytest.mark.parametrize(
    ("grammar", "partial", "message"),
    [
        (BOXES, "(? | [[[?]]])", "no tree of at most 5 symbols has 'frame'"),
        (ALGEBRA, st.Tree(ALGEBRA.alphabet[0]), "has 'x' where the partial tree does"),
        (ALGEBRA, st.Tree(ALGEBRA.alphabet[5], [st.HOLE, st.Tree(ALGEBRA.alphabet[5])]), "does not take"),
    ],
)
def test_a_partial_tree_that_cannot_be_filled_says_why(grammar, partial, message):
    with pytest.raises(st.GrammarError, match=message):
        generator(grammar, 5).sample(1, partial=partial)


def test_unique_samples_are_all_different_or_an_error():
    trees = generator(BOXES, 3).sample(10, seed=0, unique=True)
    assert set(trees) == set(written_by_masks(BOXES, 3))
    assert generator(BOXES, 3).sample(0, unique=True, partial="[?]") == []
    with pytest.raises(st.ConfigError, match="only 4 different trees"):
        generator(BOXES, 3).sample(5, unique=True, partial="(? | ?)")


def test_hidden_subtrees_are_filled_with_the_probabilities_that_the_loss_uses():
    sampler, policy = st.Sampler(BOXES, 6), opinionated_policy(BOXES).eval()
    tree = read(BOXES, "beside frame dot frame ring")
    partials = hide(BOXES, BOXES.pack([tree] * 2000), 0.3)
    halves = [[OPEN], [2, OPEN], [2, 0]], [[OPEN], [2, OPEN], [2, 1]]
    every = {(OPEN,)} | {(3, *left, *right) for left in halves[0] for right in halves[1]}
    assert set(map(tuple, unpadded(partials))) == every - {(3, 2, 0, 2, 1)}

    episodes, _ = fill(sampler, policy, torch.tensor([3, OPEN, 2, 1]).expand(20_000, -1))
    _, kinds, counts = episodes.words.unique(dim=0, return_inverse=True, return_counts=True)
    chosen = sampler.log_probabilities(policy, episodes).gather(2, episodes.words.clamp(min=0)[..., None])
    assert torch.allclose(chosen.sum((1, 2)).exp(), counts[kinds] / 20_000, atol=0.012)


@pytest.mark.parametrize(
    ("partial", "shape"),
    [
        (r"\frac{?}{?}", "frac(?, ?)"),
        (r"\mathcal{?} = ?", "equal(calligraphic(?), ?)"),
        ("?_{?}^{?}", "superscript(subscript(?, ?), ?)"),
        (r"\sqrt{?} + (?)", "plus(sqrt(?), parentheses(?))"),
    ],
)
def test_a_question_mark_is_a_hole_though_a_leaf_is_spelled_so(arxiv, partial, shape):
    assert str(arxiv.parse(partial, holes=True)) == shape
    assert not any("?" in arxiv.to_text(tree) for tree in st.load("arxiv").sample(5, 0, partial=partial))
