"""Sorts, transcripts and parsing, against trees that are enumerated without any of them."""

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import padded

from toys import ALGEBRA, BOXES, all_trees, random_trees, read, typed, written_by_masks

TAKES = {
    "atom": {"x", "y", "group"},
    "product": {"x", "y", "group", "times"},
    "sum": {"x", "y", "group", "times", "plus"},
    "equation": {"equal"},
}


def is_sorted(tree, sort="equation"):
    operands = zip(tree.children, tree.symbol.operand_sorts, strict=True)
    return tree.symbol.name in TAKES[sort] and all(is_sorted(*operand) for operand in operands)


@pytest.mark.parametrize("limit", [3, 4, 7])
def test_the_masks_write_exactly_the_well_sorted_trees_that_fit(limit):
    written = written_by_masks(ALGEBRA, limit)
    assert len(set(written)) == len(written)
    assert set(written) == set(filter(is_sorted, all_trees(list(ALGEBRA.alphabet), limit)))


def test_admits_knows_sorts_length_and_completeness():
    trees = all_trees(list(ALGEBRA.alphabet), 5)
    words = padded([[ALGEBRA.alphabet.id_of(node.symbol.name) for node in tree] for tree in trees])
    assert ALGEBRA.admits(words, 4).tolist() == [is_sorted(tree) and len(tree) <= 4 for tree in trees]
    assert not ALGEBRA.admits(torch.tensor([[5, 0, st.PAD], [st.PAD] * 3]), 9).any()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: st.TypedGrammar([typed("a", "", "leaf")]), "the root takes the sort 'tree'"),
        (
            lambda: st.ArityGrammar([st.Symbol("a", 0), typed("f", "", "tree", "lief")]),
            "'f' takes the sort 'lief'",
        ),
        (
            lambda: st.ArityGrammar([st.Symbol("a", 0), typed("f", "", "loop", "loop")]),
            "'loop' can ever finish",
        ),
        (lambda: st.Symbol("f", 2, operand_sorts=("a",)), "a tuple of 2 for operand_sorts"),
        (lambda: st.Symbol("f", 2, operand_sorts="ab"), "a tuple of 2 for operand_sorts"),
        (
            lambda: ALGEBRA.encode(read(ALGEBRA, "times plus x y x")),
            "operand 1 of 'times' has the sort 'atom'",
        ),
        (lambda: st.Sampler(ALGEBRA, 2), "no tree of the rule 'equation' fits"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(st.SeqGANError, match=message):
        mistake()


def tree_of(transcription, tokens):
    draft = transcription.empty
    for token in tokens[:-1]:
        draft = transcription.step(draft, token)
    return transcription.whole(draft)


AMBIGUOUS = st.ArityGrammar(
    [
        st.Symbol("a", 0),
        st.Symbol("beside", 2, "#1 #2"),
        st.Symbol("above", 2, "#1#2"),
        st.Symbol("swap", 2, "#2 / #1"),
        st.Symbol("minus", 1, "-#1"),
        st.Symbol("bang", 1, "#1!"),
        st.Symbol("first", 3, "#1"),
    ]
)


@pytest.mark.parametrize("grammar", [BOXES, AMBIGUOUS])
def test_every_tree_has_a_transcript_of_its_own(grammar):
    for tree in all_trees(list(grammar.alphabet), 6):
        word = grammar.encode(tree)
        assert tree_of(grammar.transcription, grammar.transcription.transcribe(word)) == word


def test_a_transcript_has_only_what_the_text_shows():
    transcription = ALGEBRA.transcription
    for tree in written_by_masks(ALGEBRA, 8):
        texts = [
            transcription.texts[token].strip() for token in transcription.transcribe(ALGEBRA.encode(tree))
        ]
        assert texts == [*ALGEBRA.to_text(tree).replace(" ", ""), ""]
        assert ALGEBRA.parse(ALGEBRA.to_text(tree)) == tree


def test_any_grammar_parses_its_own_text(thesis):
    for tree in random_trees(BOXES, 200, 15, seed=0):
        assert BOXES.parse(BOXES.to_text(tree)) == tree
    for tree in random_trees(thesis, 300, 15, seed=0):  # where two trees may share a text
        text, word = thesis.to_text(tree), thesis.encode(tree)
        assert thesis.to_text(thesis.parse(text)).replace(" ", "") == text.replace(" ", "")
        assert tree_of(thesis.transcription, thesis.transcription.transcribe(word)) == word


def test_an_error_has_a_caret_under_its_place():
    with pytest.raises(st.ParseError) as error:
        ALGEBRA.parse("x + (y = x)")
    assert str(error.value) == "= cannot stand here, at column 8:\n  x + (y = x)\n         ^"


def test_a_rewrite_that_breaks_the_sorts_gets_brackets_or_an_error(arxiv):
    assert arxiv.parse(arxiv.to_text(arxiv.parse("2b").replace(2, arxiv.parse("x+y")))) == arxiv.parse(
        "2(x+y)"
    )
    tree = ALGEBRA.parse("x y = x")
    assert ALGEBRA.to_text(tree.replace(2, ALGEBRA.parse("x + y = x").children[0])) == "(x + y) y = x"
    with pytest.raises(st.GrammarError, match="no brackets that would make it fit"):
        ALGEBRA.to_text(tree.replace(2, tree))
