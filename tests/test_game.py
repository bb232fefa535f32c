"""Steering by a reward, the objectives beside REINFORCE, and when the game stops."""

from dataclasses import replace
from itertools import groupby
from statistics import fmean

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.rewards.aim import matches
from seqgan_trees.training import game, objectives, recorder

from toys import BOXES, BarReader, StripRenderer, all_words, opinionated_policy, word_probabilities

SAMPLER = st.Sampler(BOXES, 4)
TUNING = st.Config(
    max_length=4,
    warm_start=False,
    rounds=4,
    patience=12,
    batch_size=64,
    critic_samples=32,
    tuning_learning_rate=0.02,
)


@pytest.fixture
def truth():
    return st.TreeGenerator(st.GRUPolicy(5, hidden=8, dropout=0), SAMPLER)


def fitted(start, data, iterations, config=TUNING, **settings):
    trainer = st.Trainer(BOXES, None, data.sample(1000, 0), start=start, config=config, **settings)
    trainer.fit(iterations=iterations, progress=False)
    return trainer


def variation(one, other):
    ours, theirs = (
        word_probabilities(SAMPLER, side.policy.eval(), all_words(SAMPLER)) for side in (one, other)
    )
    return float((ours - theirs).detach().abs().sum()) / 2


def is_framed(trees):
    return [tree.symbol.name == "frame" for tree in trees]


def test_a_reward_of_any_unit_steers_the_saved_policy(truth, tmp_path):
    unit = 0.001
    trainer = fitted(truth, truth, 8, out=tmp_path, reward=lambda trees: [unit * f for f in is_framed(trees)])
    samples = st.load(tmp_path).sample(500, 0)
    assert fmean(is_framed(truth.sample(500, 0))) < 0.3 < 0.9 < fmean(is_framed(samples))
    assert len(set(samples)) > 6
    assert trainer.history[-1]["aim"] == pytest.approx(unit, rel=0.1)
    assert "the game gained" in trainer.verdict.text
    with pytest.raises(st.RunError, match="reward was true"):
        fitted(truth, truth, 9, out=tmp_path, resume=True)


def test_a_reward_that_changes_nothing_gets_a_warning(truth):
    with pytest.warns(UserWarning, match="the reward has not changed the saved policy"):
        fitted(truth, truth, 5, reward=lambda trees: torch.zeros(len(trees)))


@pytest.mark.parametrize(
    ("reward", "changes", "message"),
    [
        (0.5, {}, "must be a function"),
        (lambda trees: 1.0, {}, "a number for each"),
        (lambda trees: [1.0], {}, "returned 1 numbers for 500 trees"),
        (lambda trees: [None for _ in trees], {}, "a number for each"),
        (lambda trees: [torch.nan for _ in trees], {}, "returned nan for"),
        (is_framed, {"objective": "ddo"}, "a reward needs the game"),
        (is_framed, {"warm_start": True, "pretraining_share": 1}, "a reward needs the game"),
    ],
)
def test_a_reward_that_cannot_serve_says_why(truth, reward, changes, message):
    with pytest.raises(st.SeqGANError, match=message):
        fitted(truth, truth, 1, replace(TUNING, **changes), reward=reward)


def test_a_sample_is_matched_with_real_trees_of_its_own_reward():
    flags, wanted = (torch.arange(100) < 30).double(), torch.tensor([1.0, 0.0, 7.0]).repeat(500)
    rows = matches(wanted.double(), flags)
    assert flags[rows].equal(wanted.clamp(max=1).double())
    assert len(rows.unique()) > 95
    values = torch.randperm(100).double()
    assert set(values[matches(torch.full((200,), 1000.0).double(), values)].tolist()) == set(range(90, 100))


def test_the_few_samples_that_miss_the_aim_bring_the_critic_no_real_trees_that_miss_it(truth):
    trees = truth.sample(200, 0)
    played = st.Trainer(BOXES, None, trees, config=TUNING, reward=is_framed).game
    ranked = BOXES.pack(sorted(trees, key=lambda tree: is_framed([tree])))
    for hits, misses, share in ((4, 16, 0.2), (16, 4, 1)):
        real, rows = played._counterparts(torch.cat([ranked[:misses], ranked[-hits:]]))
        assert fmean(is_framed(BOXES.unpack(real[rows]))) == share


@pytest.mark.parametrize("objective", ["reinforce", "dpg", "ddo"])
def test_each_objective_brings_a_wrong_start_toward_the_data(truth, objective):
    start = replace(truth, policy=st.GRUPolicy(5, hidden=8, dropout=0))
    start.policy.set_output_bias(torch.tensor([2.0, -1, 0, 0, 0]))
    config = replace(TUNING, objective=objective, held_out=0.3, patience=40, critic_head_start=10)
    trainer = fitted(start, truth, 10, config)
    assert variation(trainer.generator, truth) < 0.6 * variation(start, truth)


def test_under_the_true_odds_dpg_weighs_the_policys_samples_into_the_data(truth):
    words, policy = all_words(SAMPLER), st.GRUPolicy(5, hidden=8, dropout=0)
    ours, theirs = (word_probabilities(SAMPLER, side, words).detach() for side in (policy, truth.policy))
    rows = torch.multinomial(ours, 200_000, replacement=True)
    weights = objectives.tempered_weights((theirs / ours).log()[rows])
    assert (rows.bincount(weights) / len(rows) - theirs).abs().sum() < 0.02 < (ours - theirs).abs().sum() / 4
    assert objectives.tempered_weights(50 * torch.randn(1000)).log().std() == pytest.approx(1, abs=0.01)


def test_words_in_groups_of_like_length_have_the_gradient_of_the_whole_batch(monkeypatch):
    def gradient():
        torch.manual_seed(1)
        policy, config = opinionated_policy(BOXES, dropout=0), replace(TUNING, max_length=12)
        policy.set_output_bias(torch.tensor([3.0, 3, 0, 0, 0]))
        trainer = st.Trainer(BOXES, None, [BOXES.decode([0])], policy=policy, config=config)
        trainer.game.policy_step()
        return torch.cat([weight.grad.flatten() for weight in policy.parameters()]), trainer.game._unused

    grouped, words = gradient()
    assert len(list(game._by_length(st.Episodes(words, SAMPLER)))) > 1
    monkeypatch.setattr(game, "LENGTH_GROUPS", ())
    assert torch.allclose(grouped, gradient()[0], atol=1e-6)


def test_a_game_with_nothing_to_gain_stops_and_keeps_the_start(truth):
    trainer = fitted(truth, truth, 50)
    assert len(trainer.history) == 3
    assert trainer.sample(100, 0) == truth.sample(100, 0)
    assert "the game showed no gain and stopped" in trainer.verdict.text
    assert len(fitted(truth, truth, 4, replace(TUNING, keep="last")).history) == 4


def test_its_time_goes_to_the_phases_that_were_cut_short_even_across_a_resume(truth, tmp_path, monkeypatch):
    def interrupt(trainer, metrics):
        if metrics["iteration"] in (4, 5):
            raise KeyboardInterrupt

    def trainer(**settings):
        config = replace(TUNING, warm_start=True, reading_share=0.1, pretraining_share=0.1, patience=4)
        return st.Trainer(BOXES, strips, real, reader=BarReader(), start=truth, config=config, **settings)

    monkeypatch.setattr(recorder, "PATIENCE", 0)
    real = (strips := StripRenderer(BOXES)).render(truth.words(400))
    (whole := trainer()).fit(iterations=7, progress=False)
    marks = [next(filter(row.get, ("read_roughly", "policy_loss", "length"))) for row in whole.history]
    assert [
        mark for mark, _ in groupby(marks)
    ] == "read_roughly policy_loss length read_roughly policy_loss".split()
    assert len(whole.real.words) == 400
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            trainer(out=tmp_path, resume=True, callbacks=[interrupt]).fit(iterations=7, progress=False)
    (resumed := trainer(out=tmp_path, resume=True)).fit(progress=False)
    assert resumed.history == whole.history
