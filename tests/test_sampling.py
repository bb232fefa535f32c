from collections import Counter

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.policies.sampler import _choose

from toys import BOXES, all_words, opinionated_policy, word_probabilities

both_modes = pytest.mark.parametrize("constrained", [True, False])


@both_modes
def test_probabilities_of_all_words_sum_to_one(constrained):
    sampler = st.Sampler(BOXES, 5, constrained)
    total = word_probabilities(sampler, opinionated_policy(BOXES), all_words(sampler)).sum()
    assert total.item() == pytest.approx(1, abs=1e-5)


@both_modes
def test_samples_follow_the_probabilities_that_the_loss_uses(constrained):
    sampler, policy, count = st.Sampler(BOXES, 4, constrained), opinionated_policy(BOXES), 100_000
    words = all_words(sampler)
    drawn = Counter(map(tuple, sampler.sample(policy, count).words.tolist()))
    seen = torch.tensor([drawn[tuple(word)] for word in words.tolist()])
    expected = count * word_probabilities(sampler, policy, words).detach()
    assert seen.sum() == count
    assert ((seen - expected).abs() < 5 * expected.sqrt() + 3).all()


@pytest.mark.parametrize("limit", [1, 2, 7, 20])
def test_even_a_policy_that_loves_operators_writes_whole_trees(thesis, limit):
    policy = st.GRUPolicy(len(thesis.alphabet))
    policy.favour(60.0 * thesis.arities)
    trees = thesis.unpack(st.Sampler(thesis, limit).sample(policy, 300).words)
    assert all(tree.is_complete and len(tree) == limit for tree in trees)


def test_unconstrained_words_have_full_length_and_need_not_finish():
    words = st.Sampler(BOXES, 6, constrained=False).sample(st.GRUPolicy(5), 300).words
    assert (words != st.PAD).all()
    assert {tree.is_complete for tree in BOXES.unpack(words)} == {True, False}


def test_no_luck_chooses_a_masked_symbol():
    logits = torch.tensor([[-torch.inf, 0.3, -torch.inf, 0.1, -torch.inf]] * 2)
    assert sorted(_choose(logits, torch.tensor([0, 1 - 2**-24])).tolist()) == [1, 3]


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
    policy.favour(frequencies.log())
    torch.nn.init.zeros_(policy.output.weight)
    logits, _ = policy(torch.tensor([st.PAD]), policy.start(1))
    assert torch.allclose(logits.softmax(1)[0], frequencies)


def test_a_policy_that_does_not_suit_is_named():
    with pytest.raises(st.ConfigError, match="rates 4 symbols, but the grammar has 5"):
        st.Sampler(BOXES, 3).sample(st.GRUPolicy(4), 1)
    broken = st.GRUPolicy(5)
    broken.favour(torch.full((5,), torch.nan))
    with pytest.raises(st.RunError, match="not finite"):
        st.Sampler(BOXES, 3).sample(broken, 1)
