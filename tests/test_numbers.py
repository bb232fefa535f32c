"""Leaves that are numbers."""

import random

import numpy as np
import pytest
import torch

import seqgan_trees as st
from seqgan_trees.readers.edits import TreeEdits


def points(xs, ys=range(100)):
    point = st.Symbol("point", 2, "#1 #2", sort="point", operand_sorts=("x", "y"))
    return st.TypedGrammar([point, *st.numbers(xs, "x"), *st.numbers(ys, "y")], root="point")


def test_numbers_have_their_value_on_the_tree_and_parse_whole():
    tree = points(range(100), np.arange(0, 1, 0.1)).parse("12 0.3")
    assert (str(tree), [child.value for child in tree.children]) == ("point(x12, y0.3)", [12, 0.3])
    assert points(range(100)).parse("1 12") != points(range(100)).parse("11 2")
    with pytest.raises(st.GrammarError, match="only a leaf has a value"):
        st.Symbol("plus", 2, value=1)


def test_a_policy_learns_a_relation_between_numbers_from_few_of_them():
    grammar, chance = points(range(100)), random.Random(0)
    pairs = [(x := chance.randrange(3, 97), 99 - x + chance.randint(-3, 3)) for _ in range(600)]
    trees = [grammar.parse(f"{x} {y}") for x, y in pairs]
    nats = []
    for policy in (None, st.LSTMPolicy(grammar.arities, hidden=64)):
        trainer = st.Trainer(
            grammar, None, trees[:100], policy=policy, config=st.Config(pretraining_share=1, held_out=0.2)
        )
        trainer.fit(iterations=6, progress=False)
        nats.append(
            -float(
                trainer.sampler.log_likelihoods(trainer.generator.policy, grammar.pack(trees[100:])).mean()
            )
        )
    assert np.log(94 * 7) < nats[0] < nats[1] - 1


@pytest.mark.parametrize("xs", [range(9, -1, -1), range(-50, 200)])
def test_a_policy_keeps_its_logits_among_other_numbers(xs):
    old, new = points(range(10)), points(xs)
    policy, tree = st.LSTMPolicy(old.arities, hidden=8, values=old.values).eval(), old.parse("3 4")
    ids = [new.alphabet.id_of(symbol.name) for symbol in old.alphabet]
    after = policy.for_grammar(old, new).eval().sequence_logits(new.pack([tree]))[..., ids]
    assert torch.allclose(policy.sequence_logits(old.pack([tree])), after, atol=1e-4)


def test_search_mostly_steps_to_near_values_in_whatever_order_they_are_listed():
    grammar = points(random.Random(0).sample(range(100), 100))
    edits, word = TreeEdits(grammar), grammar.encode(grammar.parse("50 50"))
    xs = [grammar.values[edits.mutated(word, [word])[1]] for _ in range(500)]
    assert np.median([abs(x - 50) for x in xs if x != 50]) < 10
