"""Q and the policy gradient, against sums over every word of a small grammar."""

import math

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.rewards import REWARDS
from seqgan_trees.training.objectives import advantages, divergences, entropies, reinforce

from toys import (
    BOXES,
    all_words,
    fingerprint_reward,
    opinionated_lstm,
    opinionated_policy,
    opinionated_transformer,
    word_probabilities,
)

SCORE = fingerprint_reward(BOXES)
both_modes = pytest.mark.parametrize("constrained", [True, False])


def exact_values(sampler, policy, words):
    every = all_words(sampler)
    same_prefix = (words[:, None] == every).cummin(2).values
    weights = same_prefix * word_probabilities(sampler, policy, every).detach()[:, None]
    return (weights * SCORE(every)[:, None]).sum(1) / weights.sum(1) * (words != st.PAD)


def estimator_of(policy, *arguments, **settings):
    estimator = st.MonteCarloEstimator(*arguments, **settings)
    estimator.update_policy(policy)
    return estimator


def gradient(loss, policy):
    return torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(policy.parameters()))])


@both_modes
@pytest.mark.parametrize("share", [True, False])
def test_monte_carlo_q_is_the_exact_q_of_each_word_and_position(constrained, share):
    sampler, policy = st.Sampler(BOXES, 4, constrained), opinionated_policy(BOXES)
    episodes = sampler.sample(st.GRUPolicy(5), 30)
    estimate = estimator_of(policy, 4000, share=share).estimate(episodes, SCORE)
    exact = exact_values(sampler, policy, episodes.words)
    assert exact.std() > 0.15
    assert torch.allclose(estimate, exact, atol=0.025)


def test_rollouts_use_the_policy_as_it_was_when_followed():
    sampler, policy = st.Sampler(BOXES, 4), opinionated_policy(BOXES)
    episodes, estimator = sampler.sample(policy, 30), estimator_of(policy, 4000)
    before = exact_values(sampler, policy, episodes.words)
    policy.set_output_bias(torch.tensor([9.0, 0, 0, 0, 0]))
    after = exact_values(sampler, policy, episodes.words)
    assert not torch.allclose(before, after, atol=0.1)
    assert torch.allclose(estimator.estimate(episodes, SCORE), before, atol=0.025)
    estimator.update_policy(policy)
    assert torch.allclose(estimator.estimate(episodes, SCORE), after, atol=0.025)


@pytest.mark.parametrize(("share", "rolled_out"), [(False, 25), (True, 3)])
def test_only_unfinished_prefixes_get_rollouts(share, rolled_out):
    words, asked = torch.tensor([[0, 3, 3]] * 5 + [[2, 1, 4]] * 25), []
    episodes = st.Episodes(words, st.Sampler(BOXES, 3, constrained=False), 0)
    values = estimator_of(st.GRUPolicy(5), 10, share=share).estimate(
        episodes, lambda ids: asked.append(ids) or SCORE(ids)
    )
    assert len(asked[0]) == len(words) + 10 * rolled_out
    assert torch.equal(values[:, 1:], SCORE(words)[:, None].expand(-1, 2))
    assert torch.equal(values[:5, 0], SCORE(words[:5]))


@both_modes
@pytest.mark.parametrize("baseline", [0.0, 0.4, "mean"])
def test_the_mean_reinforce_gradient_is_the_exact_one(constrained, baseline):
    sampler, policy = st.Sampler(BOXES, 4, constrained), opinionated_policy(BOXES)
    every = all_words(sampler)
    exact = gradient(-(word_probabilities(sampler, policy, every) * SCORE(every)).sum(), policy)
    estimator, gradients = estimator_of(policy, 2), []
    for _ in range(40):
        episodes = sampler.sample(policy, 10_000)
        advantage = advantages(estimator.estimate(episodes, SCORE), episodes.chosen, baseline)
        losses = reinforce(sampler.log_probabilities(policy, episodes), episodes, advantage, 0)
        gradients.append(gradient(losses.sum(), policy))
    spread, mean = torch.std_mean(torch.stack(gradients), 0)
    standard_error = spread.norm() / math.sqrt(len(gradients))
    assert (mean - exact).norm() < 3 * standard_error < exact.norm() / 4


def test_the_mean_baseline_leaves_out_the_own_word_and_padding():
    values = torch.tensor([[1.0, 2.0, 7.0], [3.0, 4.0, 0.0], [5.0, 0.0, 0.0]])
    assert advantages(values, values > 0, "mean").tolist() == [[-3, -2, 7], [0, 2, 0], [3, 0, 0]]


def test_the_entropy_bonus_is_in_bits_over_the_allowed_symbols():
    sampler, policy = st.Sampler(BOXES, 2), st.GRUPolicy(5)
    torch.nn.init.zeros_(policy.output.weight)
    policy.set_output_bias(torch.zeros(5))
    episodes = st.Episodes(torch.tensor([[2, 0], [1, -1]]), sampler, 0)
    log_probabilities = sampler.log_probabilities(policy, episodes)
    assert torch.allclose(entropies(log_probabilities), torch.tensor([[math.log2(3), 1], [math.log2(3), 0]]))
    loss = reinforce(log_probabilities, episodes, torch.zeros(2, 2), 0.1).sum()
    assert loss.item() == pytest.approx(-0.1 * (math.log2(3) + 0.5))
    assert gradient(loss, policy).isfinite().all()


def test_equal_trees_are_drawn_once_and_each_gets_its_own_score(strips):
    critic, words = st.CNNCritic(strips.shape), torch.randint(5, (400, 3))
    scores = st.CriticScorer(BOXES, strips, critic, REWARDS["log_odds"])(words)
    assert strips.drawn == len(set(BOXES.unpack(words)))
    assert torch.allclose(scores, critic(strips.render(words)), atol=1e-6)
    assert len(scores.unique()) > 20


def test_the_forms_of_reward():
    logit = torch.tensor(0.2).logit()
    rewards = {name: float(reward(logit)) for name, reward in REWARDS.items()}
    assert rewards == pytest.approx(
        {"probability": 0.2, "penalty": -0.8, "log_odds": math.log(0.25), "constant": 1}
    )


@pytest.mark.parametrize("make_policy", [opinionated_lstm, opinionated_transformer])
def test_rollouts_continue_a_memory_that_grows(make_policy):
    sampler, policy = st.Sampler(BOXES, 5), make_policy(BOXES)
    episodes = sampler.sample(st.GRUPolicy(5), 12)
    estimate = estimator_of(policy, 2000).estimate(episodes, SCORE)
    assert torch.allclose(estimate, exact_values(sampler, policy, episodes.words), atol=0.03)


def test_the_learned_q_approaches_the_exact_one():
    sampler, policy = st.Sampler(BOXES, 3), st.GRUPolicy(5).eval()
    estimator = st.ValueEstimator(5, td_lambda=0, learning_rate=0.02)
    for step in range(300):
        estimator.optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / 300)
        episodes = sampler.sample(policy, 1000)
        estimate = estimator.estimate(episodes, SCORE)
    assert torch.allclose(estimate, exact_values(sampler, policy, episodes.words), atol=0.03)


def test_a_wrong_value_network_does_not_bias_the_gradient_at_full_trace():
    sampler, policy = st.Sampler(BOXES, 4), opinionated_policy(BOXES).eval()
    every = all_words(sampler)
    exact = gradient(-(word_probabilities(sampler, policy, every) * SCORE(every)).sum(), policy)
    estimator = st.ValueEstimator(5, td_lambda=1, learning_rate=0)
    torch.nn.init.normal_(estimator.network.gain.weight, std=0.1)
    episodes = sampler.sample(policy, 60_000)
    expected = estimator.baseline(episodes, SCORE)
    advantage = advantages(estimator.estimate(episodes, SCORE) - expected, episodes.chosen, 0.0)
    losses = reinforce(sampler.log_probabilities(policy, episodes), episodes, advantage, 0)
    assert expected.std() > 0.1
    assert (gradient(losses.sum(), policy) - exact).norm() < exact.norm() / 8


def test_the_pull_is_the_divergence_from_the_anchor():
    policy, anchor = (torch.tensor([[odds]]).log() for odds in ([0.9, 0.1, 0], [0.5, 0.5, 0]))
    assert divergences(policy, anchor).item() == pytest.approx(math.log(0.5 / 0.9) / 2 + math.log(5) / 2)
