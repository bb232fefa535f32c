"""Starting from a trained run."""

import copy

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import padded

from toys import (
    ALGEBRA,
    BOXES,
    StripRenderer,
    opinionated_lstm,
    opinionated_policy,
    opinionated_transformer,
    random_trees,
)

GROWN = st.ArityGrammar([st.Symbol("cross", 0), st.Symbol("box", 1, "[#1)"), *reversed(list(BOXES.alphabet))])


def nats(generator, trees):
    words = generator.grammar.pack(trees)
    return -float(generator.sampler.log_likelihoods(generator.policy, words).sum() / (words != st.PAD).sum())


@pytest.fixture(scope="module")
def start():
    return st.load("arxiv", device="cpu")


@pytest.mark.parametrize(
    "make",
    [opinionated_lstm, opinionated_transformer, opinionated_policy, lambda _: st.SequencePolicy(5).eval()],
)
def test_in_a_grown_grammar_a_policy_gives_each_old_symbol_its_old_logit(make):
    old, trees = make(BOXES), random_trees(BOXES, 20, 9, seed=0)
    new, ids = old.for_grammar(BOXES, GROWN).eval(), [GROWN.alphabet.id_of(s.name) for s in BOXES.alphabet]
    used = BOXES.pack(trees) != st.PAD
    before, after = old.sequence_logits(BOXES.pack(trees)), new.sequence_logits(GROWN.pack(trees))[..., ids]
    assert torch.allclose(before.log_softmax(2)[used], after.log_softmax(2)[used], atol=1e-4)


def test_in_a_grown_grammar_a_reader_gives_each_old_token_its_old_logit(strips):
    old, tree = st.StripReader(strips.shape, BOXES.transcription.size, 16), BOXES.parse("([dot] | [ring])")
    logits = []
    for grammar, reader in ((BOXES, old), (GROWN, old.for_grammar(BOXES, GROWN))):
        tokens, network = padded([grammar.transcription.transcribe(grammar.encode(tree))]), reader.network
        found, _ = network(network.see(strips.render(BOXES.pack([tree]))), tokens, network.start(1))
        logits.append(found[..., tokens[0]])
    assert torch.allclose(*logits, atol=1e-5)


def test_thirty_examples_of_another_kind_improve_the_start_and_beat_training_from_scratch(start):
    trees = start.sample(230, seed=0, partial=r"\mathbb{E}[?] \leq ?")
    losses = {"start": nats(start, trees[30:])}
    for name, origin in {"tuned": start, "scratch": None}.items():
        config = st.Config(max_length=150, pretraining_share=1)
        trainer = st.Trainer(start.grammar, None, trees[:30], start=origin, config=config)
        trainer.fit(iterations=60 if origin else 2, progress=False)
        losses[name] = nats(trainer.generator, trees[30:])
    assert losses["tuned"] < min(losses["start"] - 0.1, losses["scratch"])
    assert nats(start, trees[30:]) == losses["start"], "the start itself should be left alone"


@pytest.mark.parametrize("count", [2, 30])
def test_examples_that_teach_nothing_leave_the_start_as_it_is_through_every_phase(start, count, tmp_path):
    config = st.Config(rounds=1, batch_size=16, critic_samples=16, tuning_learning_rate=0.01)
    trainer = st.Trainer(
        start.grammar, None, start.sample(count, seed=1), start="arxiv", config=config, out=tmp_path
    )
    trainer.fit(iterations=6, progress=False)
    assert "reward" in trainer.history[-1]
    saved = st.load(tmp_path)
    assert saved.sample(20, seed=0) == start.sample(20, seed=0)
    assert all(map(torch.equal, saved.reader.parameters(), start.reader.parameters()))


def test_a_trained_policy_keeps_its_bias(start):
    policy, trees = copy.deepcopy(start.policy), start.sample(60, seed=0)
    trainer = st.Trainer(
        start.grammar, None, trees, policy=policy, config=st.Config(max_length=150, held_out=0.3)
    )
    trainer.phases.pretraining.begin()
    assert trainer.phases.pretraining._fitting._learner.output.bias.equal(start.policy.output.bias)


def test_a_run_of_any_domain_can_be_the_start_of_a_grown_one(tmp_path):
    config, trees = st.Config(max_length=6, rounds=1, reader="network"), random_trees(BOXES, 200, 6, seed=0)
    first = st.Trainer(
        BOXES, strips := StripRenderer(BOXES), strips.render(BOXES.pack(trees)), config=config, out=tmp_path
    )
    first.fit(iterations=3, progress=False)
    grown = st.ArityGrammar([*BOXES.alphabet, st.Symbol("cross", 0)])
    real = StripRenderer(grown).render(grown.pack(random_trees(grown, 200, 6, seed=0)))
    second = st.Trainer(grown, StripRenderer(grown), real, start=tmp_path)
    ours, theirs = (trainer.generator.reader.network.patch[0].weight for trainer in (first, second))
    assert ours.equal(theirs)
    second.fit(iterations=2, progress=False)
    assert not ours.equal(theirs)
    assert "5 of the 6 symbols" in str(second.choices)


def test_a_start_that_cannot_serve_says_why(start, tmp_path):
    trees = [BOXES.decode([0])]
    with pytest.raises(st.ConfigError, match="none of this grammar's symbols"):
        st.Trainer(
            BOXES, None, trees, start=st.TreeGenerator(opinionated_lstm(ALGEBRA), st.Sampler(ALGEBRA, 5))
        )
    with pytest.raises(st.ConfigError, match="brings its own policy"):
        st.Trainer(BOXES, None, trees, start=start, policy=st.GRUPolicy(5))
    with pytest.raises(st.RunError, match="is not a run"):
        st.Trainer(BOXES, None, trees, start=tmp_path)
