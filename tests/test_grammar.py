import copy
import json
import pickle
import random
from collections import Counter

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.data import FORMATS

from toys import BOXES, all_trees, random_trees, read, written_by_masks

DOT, RING, FRAME, BESIDE, ROW = BOXES.alphabet


def test_words_are_trees_in_prefix_order():
    tree = st.Tree(BESIDE, [st.Tree(FRAME, [st.Tree(DOT)]), st.Tree(RING)])
    assert BOXES.encode(tree) == [3, 2, 0, 1]
    assert BOXES.decode([3, 2, 0, 1]) == BOXES.decode(torch.tensor([3, 2, 0, 1, -1])) == tree
    assert BOXES.to_text(tree) == "([dot] | ring)"
    assert repr(tree) == "<Tree beside(frame(dot), ring)>"
    assert tree.pretty() == "beside\n  frame\n    dot\n  ring"


def test_trees_survive_encoding_and_packing():
    trees = random_trees(BOXES, 300, 40, seed=1)
    assert [BOXES.decode(BOXES.encode(tree)) for tree in trees] == trees
    assert BOXES.unpack(BOXES.pack(trees)) == trees
    assert all(tree.is_complete for tree in trees)


def test_any_word_decodes_to_the_tree_of_its_shortest_finished_prefix():
    chance = random.Random(2)
    for _ in range(500):
        word = chance.choices(range(5), [3, 3, 1, 1, 1], k=chance.randint(1, 12))
        ends = [n for n in range(1, len(word) + 1) if sum(BOXES.alphabet[i].arity for i in word[:n]) == n - 1]
        used = word[: min(ends, default=len(word))]
        tree = BOXES.decode(word)
        assert BOXES.encode(tree) == used
        assert tree.is_complete == bool(ends)
        assert BOXES.trim(torch.tensor([word])).tolist() == [used + [st.PAD] * (len(word) - len(used))]


def test_missing_operands_are_written_as_empty():
    tree = read(BOXES, "beside frame")
    assert BOXES.to_text(tree) == "([] | )"
    assert str(tree) == "beside(frame(?), ?)"


def test_deep_trees_meet_no_recursion_limit():
    word = [2] * 30_000 + [0]
    tree = BOXES.decode(word)
    assert BOXES.encode(tree) == word
    assert BOXES.to_text(tree) == "[" * 30_000 + "dot" + "]" * 30_000
    assert len({tree, copy.deepcopy(tree), pickle.loads(pickle.dumps(tree))}) == 1
    assert repr(tree).count("frame") == FORMATS["json"](BOXES, tree).count("frame") == len(tree) - 1


def test_json_export_keeps_names_as_text():
    odd = st.ArityGrammar([st.Symbol('"\\\n', 0), st.Symbol("two", 2)])
    leaf = {"symbol": '"\\\n', "children": []}
    assert json.loads(FORMATS["json"](odd, odd.decode([1, 0, 0]))) == {
        "symbol": "two",
        "children": [leaf, leaf],
    }


def test_trees_are_immutable():
    with pytest.raises(AttributeError):
        st.Tree(DOT).symbol = RING


@pytest.mark.parametrize("limit", range(1, 7))
def test_masks_allow_exactly_the_trees_that_fit(limit):
    assert Counter(written_by_masks(BOXES, limit)) == Counter(all_trees(list(BOXES.alphabet), limit))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: st.Symbol("frac", 2, r"\frac{#1}{#3}"), "'frac' uses #3, but its arity is 2"),
        (lambda: st.Symbol("wide", 4), "must be 0 to 3"),
        (lambda: st.Symbol("", 0), "non-empty"),
        (lambda: st.Symbol("plus", 2, operand_precedence=(1,)), "a tuple of 2 for operand_precedence"),
        (lambda: st.Notation(brackets="()"), "#1 once"),
        (lambda: st.ArityGrammar([]), "at least one symbol"),
        (lambda: st.ArityGrammar([DOT, DOT]), "2 symbols are named 'dot'"),
        (lambda: st.ArityGrammar([FRAME]), "needs a way to symbols of arity 0"),
        (lambda: st.Tree(DOT, [st.Tree(DOT)]), "arity 0, but got 1"),
        (lambda: BOXES.decode([]), "empty word"),
        (lambda: BOXES.decode([2, 5]), "id 5"),
        (lambda: BOXES.decode([-2]), "id -2"),
        (lambda: BOXES.trim(torch.tensor([0, 1])), r"shape \(batch, length\)"),
        (lambda: BOXES.encode(st.Tree(st.Symbol("star", 0))), "no symbol named 'star'"),
        (lambda: BOXES.encode(st.Tree(BESIDE, [st.Tree(FRAME), st.Tree(DOT)])), "very last operands"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(st.GrammarError, match=message):
        mistake()
