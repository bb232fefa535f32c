"""Each test runs on a mock of a GPU, and on a real one where there is one."""

import copy
from dataclasses import replace

import pytest
import torch

import seqgan_trees as st
from seqgan_trees import formulas
from seqgan_trees.policies.filling import fill, hide
from seqgan_trees.runtime.devices import device_of
from seqgan_trees.training import recorder

from mock_gpu import DEVICE, MockGPU
from toys import ALGEBRA, BOXES, StripRenderer, opinionated_lstm, opinionated_policy, random_trees

QUICK = st.Config(max_length=6, rounds=1, batch_size=16, critic_samples=16, reading_share=0.3)
GAME = replace(QUICK, warm_start=False)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["mock", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    if request.param == "cuda":
        yield torch.device("cuda", 0)
    else:
        with MockGPU():
            yield DEVICE


def test_the_mock_keeps_the_rules_of_a_gpu():
    with MockGPU() as gpu:
        there = torch.ones(3, device=DEVICE)
        for fault in (lambda: there + torch.ones(3), lambda: torch.ones(3)[there > 0], there.numpy):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                fault()
        assert ((there * 2).device, gpu.waits) == (DEVICE, 0)
        assert (there[there > 0].sum().item(), there.cpu().is_cpu, gpu.waits) == (3, True, 3)


def test_auto_takes_cuda_if_there_is_one():
    assert device_of(st.load("arxiv").policy).type == ("cuda" if torch.cuda.is_available() else "cpu")


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_a_device_that_is_not_there_is_named(name):
    with pytest.raises(st.ConfigError, match=f"the device '{name}' cannot be used"):
        st.load("arxiv", device=name)


@pytest.mark.parametrize("make_policy", [opinionated_policy, opinionated_lstm])
@pytest.mark.parametrize("grammar", [ALGEBRA, st.SequenceGrammar(4)], ids=["typed", "sequence"])
@pytest.mark.parametrize("constrained", [True, False])
def test_a_device_gives_the_words_and_probabilities_of_the_cpu(device, make_policy, grammar, constrained):
    sampler, policy, results = st.Sampler(grammar, 21, constrained), make_policy(grammar).eval(), []
    for twin in (policy, copy.deepcopy(policy).to(device)):
        torch.manual_seed(0)
        results.append(episodes := sampler.sample(twin, 100))
        for seed in (None, 0):
            results.append(sampler.log_probabilities(twin, replace(results[0], noise_seed=seed)).exp().cpu())
        assert episodes.words.is_cpu
    assert (results[0].words == results[3].words).all(1).sum() >= 98  # rounding may tip a choice
    assert all(torch.allclose(results[1], results[at], atol=2e-3) for at in (2, 4, 5))


def test_filling_and_rollouts_keep_what_is_given(device):
    sampler, policy = st.Sampler(BOXES, 20), opinionated_lstm(BOXES).to(device)
    words = BOXES.pack(random_trees(BOXES, 50, 20, seed=0))
    partials = hide(BOXES, words, 0.2)
    episodes, likelihood = fill(sampler, policy, partials)
    assert BOXES.admits(episodes.words, 20).all()
    assert episodes.words[episodes.chosen & ~episodes.free].equal(partials[partials >= 0])
    of_words = (
        policy.sequence_logits(episodes.words.to(device))
        .cpu()
        .masked_fill(~BOXES.masks(episodes.words, 20), -1e9)
    )
    of_words = of_words.log_softmax(2).gather(2, episodes.words.clamp(min=0)[..., None])[..., 0]
    assert torch.allclose(likelihood, of_words.where(episodes.chosen & ~episodes.free, 0).sum(1), atol=0.01)

    rows, positions, completions = sampler.rollouts(policy, words, words != st.PAD, 2)
    assert len(rows) == (words != st.PAD).sum() - len(words)
    assert BOXES.admits(completions.flatten(0, 1), 20).all()
    for row, position, pair in zip(rows, positions, completions, strict=True):
        assert (pair[:, : position + 1] == words[row, : position + 1]).all()


def test_the_host_does_not_wait_for_each_symbol():
    waits = {}
    with MockGPU() as gpu:
        for grammar in (BOXES, st.SequenceGrammar(3)):
            policy = opinionated_lstm(grammar).to(DEVICE)
            policy.set_output_bias((60.0 * grammar.arities).to(DEVICE))
            for length in (32, 96):
                before, sampler = gpu.waits, st.Sampler(grammar, length)
                episodes = sampler.sample(policy, 4)
                sampler.log_probabilities(policy, episodes)
                waits[length] = gpu.waits - before
                assert episodes.length >= length - 2
            assert waits[96] - waits[32] <= 64 / 4


def test_logits_that_are_not_finite_are_named(device):
    policy = st.GRUPolicy(5)
    policy.set_output_bias(torch.full((5,), torch.nan))
    with pytest.raises(st.RunError, match="not finite"):
        st.Sampler(BOXES, 30).sample(policy.to(device), 2)


SETUPS = {
    "search": (replace(QUICK, reader="search", infilling=0.3), dict),
    "network": (replace(QUICK, reader="network"), dict),
    "thesis": (
        replace(GAME, dropout=True, constrained=False, critic_reset=True, update_each_position=True),
        lambda: {
            "policy": st.GRUPolicy(5, dropout=0.2),
            "critic": st.CNNCritic(StripRenderer.shape),
            "estimator": st.MonteCarloEstimator(2),
        },
    ),
    "prefixes": (
        replace(QUICK, reader="search", objective="maligan"),
        lambda: {"critic": st.SequenceCritic(5), "estimator": st.PrefixEstimator()},
    ),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_a_run_trains_on_a_device_and_moves_between_it_and_the_cpu(tmp_path, monkeypatch, device, setup):
    monkeypatch.setattr(recorder, "PATIENCE", 0)
    (config, parts), renderer = SETUPS[setup], StripRenderer(BOXES)
    real = renderer.render(BOXES.pack(random_trees(BOXES, 60, 6, seed=0)))

    def stop(trainer, metrics):
        if metrics["iteration"] in (1, 3, 5):
            raise KeyboardInterrupt

    def trainer_on(place):
        return st.Trainer(
            BOXES, renderer, real, out=tmp_path, resume=True, config=config, device=place, **parts()
        )

    for place in (device, device, "cpu"):
        trainer = trainer_on(place)
        trainer.callbacks.append(stop)
        with pytest.raises(KeyboardInterrupt):
            trainer.fit(iterations=6, progress=False)
    trainer = trainer_on(device)
    trainer.fit(progress=False)
    assert (len(trainer.history), device_of(trainer.policy), device_of(trainer.critic)) == (6, device, device)
    assert "reward" in trainer.history[-1]
    ours, theirs = trainer.sample(50, seed=0), st.load(tmp_path, device="cpu").sample(50, seed=0)
    assert sum(map(st.Tree.__eq__, ours, theirs)) >= 48


def test_the_bundled_generator_reads_and_evaluates_on_a_device(device):
    generator = st.load("arxiv", device=device)
    grammar, renderer = generator.grammar, formulas.TypesetRenderer(generator.grammar)
    trees = [grammar.parse(text) for text in ("E = m c^2", r"\frac{a}{b} + 1", "f(x) = 0")]
    images = renderer.render(grammar.pack(trees))
    assert (read := generator.read(images, renderer))[0] == trees[0]
    assert read == st.load("arxiv", device="cpu").read(images, renderer)
    assert st.evaluate(generator, renderer, images.repeat(7, 1, 1, 1)).critic_accuracy > 0.7


def test_the_width_model_learns_widths_on_a_device(device):
    policy = st.LSTMPolicy(BOXES.arities, hidden=8).to(device)
    policy.width_model.fit(torch.tensor([[0], [1]], device=device), torch.tensor([0.2, 0.1], device=device))
    assert policy.width_model.widths[1:3].tolist() == pytest.approx([0.2, 0.1], abs=0.03)
