import math
from collections import Counter

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.policies import cache
from seqgan_trees.policies.context import tree_context
from seqgan_trees.policies.lstm import KEY
from seqgan_trees.policies.sampler import choose

from toys import (
    BOXES,
    all_words,
    opinionated_lstm,
    opinionated_policy,
    opinionated_transformer,
    random_trees,
    word_probabilities,
)

both_modes = pytest.mark.parametrize("constrained", [True, False])


each_policy = pytest.mark.parametrize(
    "make_policy", [opinionated_policy, opinionated_lstm, opinionated_transformer]
)


@both_modes
@each_policy
def test_probabilities_of_all_words_sum_to_one(constrained, make_policy):
    sampler = st.Sampler(BOXES, 5, constrained)
    total = word_probabilities(sampler, make_policy(BOXES), all_words(sampler)).sum()
    assert total.item() == pytest.approx(1, abs=1e-5)


@both_modes
@each_policy
@pytest.mark.parametrize("temperature", [1, 0.6])
def test_samples_follow_the_probabilities_that_the_loss_uses(constrained, make_policy, temperature):
    sampler, policy, count = st.Sampler(BOXES, 4, constrained, temperature), make_policy(BOXES), 50_000
    words = all_words(sampler)
    drawn = Counter(map(tuple, sampler.sample(policy, count).words.tolist()))
    seen = torch.tensor([drawn[tuple(word)] for word in words.tolist()])
    expected = count * word_probabilities(sampler, policy, words).detach()
    assert seen.sum() == count
    assert ((seen - expected).abs() < 5 * expected.sqrt() + 3).all()


@pytest.mark.parametrize("limit", [1, 2, 7, 20])
def test_even_a_policy_that_loves_operators_writes_whole_trees(thesis, limit):
    policy = st.GRUPolicy(len(thesis.alphabet))
    policy.set_output_bias(60.0 * thesis.arities)
    trees = thesis.unpack(st.Sampler(thesis, limit).sample(policy, 300).words)
    assert all(tree.is_complete and len(tree) == limit for tree in trees)


def test_unconstrained_words_have_full_length_and_need_not_finish():
    words = st.Sampler(BOXES, 6, constrained=False).sample(st.GRUPolicy(5), 300).words
    assert (words != st.PAD).all()
    assert {tree.is_complete for tree in BOXES.unpack(words)} == {True, False}


def test_no_luck_chooses_a_masked_symbol():
    logits = torch.tensor([[-torch.inf, 0.3, -torch.inf, 0.1, -torch.inf]] * 2)
    assert sorted(choose(logits, torch.tensor([0, 1 - 2**-24])).tolist()) == [1, 3]


def test_the_loss_replays_the_dropout_of_sampling():
    sampler, policy, logits = st.Sampler(BOXES, 5), opinionated_policy(BOXES, dropout=0.5), []
    policy.register_forward_hook(lambda module, inputs, output: logits.append(output[0]))
    episodes = sampler.sample(policy, 50)
    steps = len(logits)
    sampler.log_probabilities(policy, episodes)
    assert torch.allclose(torch.cat(logits[:steps]), torch.cat(logits[steps:]), atol=1e-6)
    assert len(logits[0].unique(dim=0)) > 1, "dropout should make equal prefixes differ"


@pytest.mark.parametrize("rectified", [True, False])
def test_the_frequency_bias_gives_those_frequencies(rectified):
    policy, frequencies = st.GRUPolicy(5, rectified=rectified), torch.tensor([0.5, 0.3, 0.1, 0.09, 0.01])
    policy.set_output_bias(frequencies.log())
    torch.nn.init.zeros_(policy.output.weight)
    logits, _ = policy(torch.tensor([[st.PAD]]), policy.start(1))
    assert torch.allclose(logits[0, 0].softmax(0), frequencies)


def test_a_policy_that_does_not_suit_is_named():
    with pytest.raises(st.ConfigError, match="rates 4 symbols, but the grammar has 5"):
        st.Sampler(BOXES, 3).sample(st.GRUPolicy(4), 1)
    broken = st.GRUPolicy(5)
    broken.set_output_bias(torch.full((5,), torch.nan))
    with pytest.raises(st.RunError, match="not finite"):
        st.Sampler(BOXES, 3).sample(broken, 1)


def test_a_temperature_is_a_power_of_the_odds():
    policy, words = opinionated_policy(BOXES).eval(), torch.tensor([[0], [1]])
    plain, cold = (word_probabilities(st.Sampler(BOXES, 1, temperature=t), policy, words) for t in (1, 0.5))
    assert (cold[0] / cold[1]).item() == pytest.approx((plain[0] / plain[1]).item() ** 2, rel=1e-4)


def test_the_tree_context_is_that_of_the_tree():
    first_slot = {"frame": 1, "beside": 2, "row": 4}

    def places(node, slot=0, sibling=st.PAD, around=frozenset({0})):
        yield slot, sibling, around
        for index, child in enumerate(node.children):
            own = first_slot[node.symbol.name] + index
            elder = BOXES.alphabet.id_of(node.children[index - 1].symbol.name) if index else st.PAD
            yield from places(child, own, elder, around | {own})

    for tree in random_trees(BOXES, 100, 25, seed=0):
        history = torch.tensor([[st.PAD, st.PAD, *BOXES.encode(tree)[:-1]]])
        context = tree_context(history, len(tree), BOXES.arities, 7)
        around = [set(row.nonzero()[:, 0].tolist()) for row in context.around[0]]
        assert list(zip(context.slot[0].tolist(), context.sibling[0].tolist(), around, strict=True)) == list(
            places(tree)
        )


@pytest.mark.parametrize("make_policy", [opinionated_lstm, opinionated_transformer])
def test_all_steps_at_once_give_the_probabilities_of_one_step_at_a_time(make_policy):
    sampler, policy = st.Sampler(BOXES, 60), make_policy(BOXES)
    words = BOXES.pack(random_trees(BOXES, 100, 60, seed=1))
    at_once, stepwise = (
        sampler.log_probabilities(policy, st.Episodes(words, sampler, seed)) for seed in (None, 0)
    )
    assert torch.allclose(at_once.exp(), stepwise.exp(), atol=1e-4)


def test_the_cache_that_grows_in_place_gives_the_words_of_the_plain_one(monkeypatch):
    monkeypatch.setattr(cache, "FIRST_CAPACITY", 3)
    sampler, policy = st.Sampler(BOXES, 30), opinionated_transformer(BOXES)
    in_place = sampler.sample(policy, 200, torch.Generator().manual_seed(0)).words
    monkeypatch.setattr(st.TransformerPolicy, "stepper", st.Policy.stepper)
    assert in_place.equal(sampler.sample(policy, 200, torch.Generator().manual_seed(0)).words)
    assert len((in_place != st.PAD).sum(1).unique()) > 8, "words should end at many steps"


def test_the_odds_of_a_repeat_follow_how_often_the_symbol_has_come():
    policy = st.LSTMPolicy([0, 0, 0], hidden=8).eval()
    for parameter in policy.parameters():
        torch.nn.init.zeros_(parameter)
    policy.lookup.bias.data[2 * KEY :] = torch.tensor([7, 0.25, 1, 1, 1, 1, *[math.exp(-0.5)] * 7]).log()
    logits = policy.sequence_logits(torch.tensor([[0, 1, 0, 0, 2]]))[0]
    odds = (logits - logits[:, 2:]).exp()
    # 1 for any symbol, and for each earlier use 7 if it is the only one, 0.25 if one of two, and else 1.
    assert odds.tolist() == [
        pytest.approx(row) for row in ([1, 1, 1], [8, 1, 1], [8, 8, 1], [1.5, 8, 1], [4, 8, 1])
    ]


def test_rollouts_in_small_groups_are_those_of_all_prefixes_at_once(monkeypatch):
    sampler, policy = st.Sampler(BOXES, 9, temperature=1e-4), opinionated_transformer(BOXES)
    words = st.Sampler(BOXES, 9).sample(st.GRUPolicy(5), 20).words
    at_once = sampler.rollouts(policy, words, words != st.PAD, 2)
    monkeypatch.setattr("seqgan_trees.policies.sampler.MEMORY_AT_ONCE", 500)
    assert all(map(torch.equal, sampler.rollouts(policy, words, words != st.PAD, 2), at_once))
    assert len(at_once[1].unique()) > 3
