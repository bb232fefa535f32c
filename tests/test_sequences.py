"""Training with no pictures, and the other objectives and estimators."""

from collections import Counter
from dataclasses import replace

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.rewards import REWARDS
from seqgan_trees.training.objectives import advantages, importance_weights, reinforce

from toys import (
    BOXES,
    StripRenderer,
    all_words,
    opinionated_policy,
    read,
    word_probabilities,
    written_by_masks,
)

WORDS = st.SequenceGrammar(["the", "cat", "dog", "sleeps"])
TEXTS = {"the cat sleeps": 300, "the dog": 100}
SENTENCES = [text.split() for text in Counter(TEXTS).elements()]
GAME = st.Config(warm_start=False, rounds=10, batch_size=64, critic_samples=64, policy_learning_rate=0.01)


def shares(generator):
    counts = Counter(generator.grammar.to_text(tree) for tree in generator.sample(1000, seed=0))
    return [counts[text] / 1000 for text in TEXTS]


def test_sequences_have_one_length_or_any():
    fixed, free = st.SequenceGrammar("ab", 2), st.SequenceGrammar("ab")
    assert sorted(map(fixed.to_text, written_by_masks(fixed, 5))) == ["a a", "a b", "b a", "b b"]
    assert len(written_by_masks(free, 4)) == 1 + 2 + 4 + 8
    assert free.words(torch.tensor([[1, 0], [1, st.PAD]])).tolist() == [[1, 0, 2], [1, 2, st.PAD]]
    assert free.encode(free.parse("b a")) == [1, 0, 2]


def test_sequences_are_learned_saved_and_continued(tmp_path):
    trainer = st.Trainer(WORDS, None, SENTENCES, out=tmp_path, config=st.Config(rounds=2))
    trainer.fit(iterations=12, progress=False)
    assert shares(st.load(tmp_path)) == pytest.approx([0.75, 0.25], abs=0.07)
    assert st.load(tmp_path).sample(20, 0) == trainer.sample(20, 0)
    assert {WORDS.to_text(tree) for tree in trainer.sample(5, 0, partial="the cat ?")} == {"the cat sleeps"}


@pytest.mark.parametrize(
    ("estimator", "settings"),
    [
        (lambda: st.MonteCarloEstimator(4), {}),
        (st.PrefixEstimator, {}),
        (st.PrefixEstimator, {"objective": "maligan"}),
        (lambda: st.ValueEstimator(5), {"objective": "maligan"}),
        (lambda: st.ValueEstimator(5), {"infilling": 0.3}),
    ],
)
def test_each_way_of_playing_learns_from_the_critic_alone(estimator, settings):
    trainer = st.Trainer(WORDS, None, SENTENCES, estimator=estimator(), config=replace(GAME, **settings))
    assert sum(shares(trainer)) < 0.1
    trainer.fit(iterations=20, progress=False)
    assert sum(shares(trainer)) > 0.7


def test_infilling_is_judged_in_pictures_too(strips):
    tree = read(BOXES, "beside frame dot ring")
    trainer = st.Trainer(BOXES, strips, [tree] * 10, config=replace(GAME, infilling=0.3))
    trainer.fit(iterations=10, progress=False)
    assert trainer.sample(200, seed=0).count(tree) > 140


def test_with_the_best_critic_maligans_gradient_is_that_of_maximum_likelihood():
    sampler, policy = st.Sampler(BOXES, 3), st.GRUPolicy(5, hidden=4).eval()
    every = all_words(sampler)
    truth, ours = (word_probabilities(sampler, side, every) for side in (opinionated_policy(BOXES), policy))
    exact = torch.autograd.grad(-(truth.detach() * ours.log()).sum(), policy.output.bias)[0]
    episodes = sampler.sample(policy, 100_000)
    log_odds = (truth / ours).log().detach()[(episodes.words[:, None] == every).all(2).byte().argmax(1)]
    weights = importance_weights(log_odds[:, None] * episodes.chosen, episodes.chosen)
    advantage = advantages(weights * episodes.chosen, episodes.chosen, 0.5)
    loss = reinforce(sampler.log_probabilities(policy, episodes), episodes, advantage, 0).sum()
    assert (torch.autograd.grad(loss, policy.output.bias)[0] - exact).norm() < exact.norm() / 20


def test_a_prefix_is_scored_without_what_follows_it():
    critic, sampler = st.SequenceCritic(5).eval(), st.Sampler(BOXES, 6)
    episodes, score = (
        sampler.sample(st.GRUPolicy(5), 40),
        st.CriticScorer(BOXES, None, critic, REWARDS["log_odds"]),
    )
    values, expected = (
        method(episodes, score) for method in (st.PrefixEstimator().estimate, st.PrefixEstimator().baseline)
    )
    alone = torch.stack([critic(episodes.words[:, :stop]) for stop in range(1, 7)], 1)
    assert torch.allclose(values, alone * episodes.chosen, atol=1e-5)
    assert torch.allclose((values - expected).sum(1), score(episodes.words), atol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: st.Trainer(WORDS, None, [["the", "cow"]]), "no symbol named 'cow'"),
        (lambda: st.Trainer(WORDS, None, [[0, 4]]), "no token has the id 4"),
        (
            lambda: st.Trainer(st.SequenceGrammar(4, 2), None, [[0, 1], [3]]),
            "1 of the 2 examples.*number 1: 3",
        ),
        (lambda: st.Trainer(BOXES, None, torch.zeros(3, 1, 4, 4)), "with no renderer"),
        (lambda: st.Trainer(WORDS, None, SENTENCES, critic=st.PatchCritic((1, 4, 4))), "needs a renderer"),
        (lambda: st.Config(objective="maligan", reward="penalty"), "log_odds for the maligan"),
        (lambda: st.Config(objective="bgan"), "one of reinforce, maligan"),
        (
            lambda: st.Trainer(
                BOXES,
                StripRenderer(BOXES),
                torch.zeros(3, 1, 12, 30).byte(),
                config=replace(GAME, infilling=0.5),
            ),
            "need real trees",
        ),
        (
            lambda: st.Trainer(
                BOXES, StripRenderer(BOXES), [read(BOXES, "dot")], estimator=st.PrefixEstimator()
            ),
            "PatchCritic cannot score prefixes",
        ),
        (
            lambda: st.Trainer(
                WORDS, None, SENTENCES, estimator=st.MonteCarloEstimator(), config=st.Config(infilling=0.5)
            ),
            "another estimator",
        ),
    ],
)
def test_parts_that_do_not_go_together_are_refused_before_training(mistake, message):
    with pytest.raises(st.SeqGANError, match=message):
        mistake()


def test_a_text_of_another_length_is_no_sequence():
    grammar = st.SequenceGrammar(["a", "b"], 3)
    assert len(grammar.parse("a b a")) == 4
    for text in ("a b a b a", "a b"):
        with pytest.raises(st.GrammarError, match="sequences have 3"):
            grammar.parse(text)
