"""The reader and the warm start, on a domain that has nothing to do with formulas."""

import json
from collections import Counter
from dataclasses import replace

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.grammar import padded
from seqgan_trees.readers.distances import GAP, mismatch
from seqgan_trees.readers.dreams import Dreamer
from seqgan_trees.readers.edits import TreeEdits
from seqgan_trees.renderers.ink import COVERAGE_RADIUS, patches, textures
from seqgan_trees.runtime.optimiser import orthogonalised
from seqgan_trees.training.maximum_likelihood import MaximumLikelihood, Recipe

from toys import ALGEBRA, BOXES, StripRenderer, all_words, opinionated_policy, read, typed, word_probabilities

TARGET = {"beside dot ring": 200, "frame frame ring": 100, "row ring frame dot dot": 60, "dot": 40}
CONFIG = st.Config(max_length=6, rounds=2, reader="network")


def blots(count, height=20, width=60):
    images = torch.zeros(count, 1, height, width, dtype=torch.uint8)
    images[..., 5:-5, 8:-20] = torch.randint(256, (count, 1, height - 10, width - 28))
    return images * (torch.rand(images.shape) < 0.3)


@pytest.fixture(scope="module")
def real():
    return StripRenderer(BOXES).render(BOXES.pack(read(BOXES, word) for word in Counter(TARGET).elements()))


@pytest.fixture(scope="module")
def run(real, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    st.Trainer(BOXES, StripRenderer(BOXES), real, out=folder, config=CONFIG).fit(
        iterations=40, progress=False
    )
    return folder


def total_variation(trees):
    counts = Counter(trees)
    counts.subtract({read(BOXES, word): count * len(trees) / 400 for word, count in TARGET.items()})
    return sum(map(abs, counts.values())) / 2 / len(trees)


def test_from_pictures_alone_it_learns_the_trees_and_their_frequencies(run):
    assert total_variation(st.load(run).sample(2000, seed=0)) < 0.1


def test_a_run_goes_through_three_phases(run):
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    phases = [next(key for key in ("reader_loss", "policy_loss", "reward") if key in row) for row in rows]
    assert list(dict.fromkeys(phases)) == ["reader_loss", "policy_loss", "reward"]
    assert [row["iteration"] for row in rows] == list(range(1, 41))


def test_a_saved_reader_reads(run, strips):
    trees = [read(BOXES, word) for word in TARGET]
    generator, images = st.load(run), strips.render(BOXES.pack(trees))
    assert generator.read(images, strips) == trees
    assert generator.read(images[:0], strips) == []
    assert len(generator.read(images * 0, strips)) == 4
    with pytest.raises(st.DataError, match="the renderer draws"):
        generator.read(images[..., 1:], strips)


def test_one_seed_gives_one_warm_start(real, strips):
    trainers = [st.Trainer(BOXES, strips, real, config=CONFIG, seed=1) for _ in range(2)]
    for trainer in trainers:
        trainer.fit(iterations=4, progress=False)
    assert trainers[0].history == trainers[1].history


def test_sources_take_the_readers_place(real, strips):
    sources = [BOXES.to_text(read(BOXES, word)) for word in Counter(TARGET).elements()]
    with pytest.warns(UserWarning, match="cannot express 1 of 400 sources"):
        trainer = st.Trainer(BOXES, strips, st.ImageSet(real, ("(dot", *sources[1:])), config=CONFIG)
    trainer.fit(iterations=25, progress=False)
    assert trainer.generator.reader is None
    assert total_variation(trainer.sample(2000, seed=0)) < 0.1


def test_pretraining_finds_the_distribution():
    sampler, truth = st.Sampler(BOXES, 4), opinionated_policy(BOXES).eval()
    words, policy = sampler.sample(truth, 9000).words, st.LSTMPolicy(BOXES.arities, hidden=32, dropout=0)
    pretraining = MaximumLikelihood(policy, sampler, words[1000:], words[:1000], Recipe())
    for step in range(8):
        pretraining.step(step / 8)
    ours, theirs = (word_probabilities(sampler, side.eval(), all_words(sampler)) for side in (policy, truth))
    assert (ours - theirs).abs().sum() / 2 < 0.04


def test_pretraining_stops_and_keeps_its_best_when_it_starts_to_memorise():
    sampler, policy = st.Sampler(BOXES, 12), st.LSTMPolicy(BOXES.arities, hidden=32, dropout=0)
    words = sampler.sample(st.GRUPolicy(5), 260).words
    pretraining, losses = MaximumLikelihood(policy, sampler, words[:60], words[60:], Recipe()), []
    while not pretraining.is_done:
        losses.append(pretraining.step(0.1)["held_out_loss"])
    kept = -word_probabilities(sampler, policy.eval(), words[60:]).log().sum() / (words[60:] != st.PAD).sum()
    assert kept.item() == pytest.approx(min(losses), abs=1e-4)
    assert losses[-1] > 1.1 * min(losses)


def test_dreams_and_their_variations_obey_the_grammar():
    dreamer = Dreamer(ALGEBRA, 12)
    words = dreamer.invent(torch.full((300,), 12))
    varied = TreeEdits(ALGEBRA).varied([(word, 0.5) for word in words], [], dreamer.weights)
    assert ALGEBRA.admits(padded(words), 12).all()
    assert ALGEBRA.admits(padded(varied), 99).all()
    assert sum(ours != theirs for ours, theirs in zip(words, varied, strict=True)) > 250


def test_mismatch_costs_the_ink_that_differs_and_not_what_it_pushes_aside():
    first = blots(1)
    first[..., 5, 8:40] = 255
    longer = torch.cat([first[..., :20], first[..., 19:-1]], 3)
    ink, extra = int(first.sum()), int(first[..., 19].sum())
    found = mismatch(
        first.expand(4, -1, -1, -1), torch.cat([first, first.roll((2, 7), (2, 3)), longer, first * 0])
    )
    assert found[:3].tolist() == pytest.approx([0, 1 / (2 * ink), (1 + extra + GAP) / (2 * ink + extra)])
    assert found[3] >= 1


def test_landmarks_cover_all_ink_and_move_with_it():
    images = torch.cat([blots(5), torch.full((1, 1, 20, 60), 255, dtype=torch.uint8)])
    pixels, picture, y, x = patches(images, 6)
    marks = torch.zeros(images.shape).index_put((picture, picture * 0, y, x), torch.tensor(1.0))
    assert torch.nn.functional.max_pool2d(marks, 2 * COVERAGE_RADIUS + 1, 1, COVERAGE_RADIUS)[
        images > 0
    ].all()
    assert torch.allclose(pixels[:, 13 * 13 // 2], images[picture, 0, y, x] / 255)
    assert patches(images[:5].roll((3, 11), (2, 3)), 6).pixels.equal(pixels[picture < 5])
    assert textures(images).sum(1).equal(picture.bincount().float())


def test_the_critic_cannot_see_how_a_picture_is_framed():
    critic, images = st.PatchCritic((1, 20, 60)), blots(8)
    assert torch.allclose(critic(images), critic(images.roll((-4, 9), (2, 3))), atol=1e-5)
    assert torch.allclose(critic(images)[3], critic(images[3:4]), atol=1e-5)
    assert len(critic(images).unique()) == 8
    assert critic(images * 0).isfinite().all()


def test_an_orthogonalised_step_keeps_its_directions():
    left, _, right = torch.linalg.svd(torch.randn(30, 8), full_matrices=False)
    found = left.T @ orthogonalised((left * torch.linspace(0.1, 3, 8) @ right)[None])[0] @ right.T
    assert torch.allclose(found, found.diag().diag(), atol=1e-4)
    assert ((found.diag() > 0.6) & (found.diag() < 1.25)).all()


def test_an_evaluation_tells_a_perfect_generator_from_a_wrong_one(strips):
    truth = st.TreeGenerator(opinionated_policy(BOXES), st.Sampler(BOXES, 6))
    real = strips.render(truth.words(1500))
    stuck = st.GRUPolicy(5)
    stuck.set_output_bias(torch.tensor([0, 0, 0, 0, 50.0]))
    good, bad = (st.evaluate(generator, strips, real) for generator in (truth, replace(truth, policy=stuck)))
    assert good.critic_accuracy == pytest.approx(0.5, abs=0.05)
    assert good.distinct == pytest.approx(good.real_distinct, abs=0.03)
    assert good.width.median == good.real_width.median
    assert bad.critic_accuracy > 0.75
    assert bad.length.p5 >= 4
    assert min(good.realism, good.coverage) > 0.9 > bad.coverage
    assert good.noise["critic_accuracy"] == pytest.approx(0.5 / 900**0.5, rel=0.02)
    assert f"{bad.critic_accuracy:.3f} ± {bad.noise['critic_accuracy']:.3f}" in str(bad)


@pytest.mark.filterwarnings("ignore:no picture has been read", "ignore:training has collapsed")
@pytest.mark.parametrize(
    "grammar",
    [
        st.ArityGrammar([st.Symbol("dot", 0)]),
        st.TypedGrammar(
            [typed("dot", "", "0"), *(typed(f"row{n}", "", str(n), *[str(n - 1)] * 3) for n in (1, 2))],
            root="2",
        ),
    ],
    ids=["one symbol", "only large trees"],
)
def test_odd_grammars_train(grammar):
    renderer, sampler = StripRenderer(grammar), st.Sampler(grammar, 13)
    words = sampler.sample(st.GRUPolicy(len(grammar.alphabet)), 3).words
    trainer = st.Trainer(grammar, renderer, renderer.render(words), config=replace(CONFIG, max_length=13))
    trainer.fit(iterations=4, progress=False)
    assert trainer.sample(3) == grammar.unpack(words)


def test_the_width_model_learns_widths_and_keeps_trees_on_the_canvas():
    sampler, policy = st.Sampler(BOXES, 40), st.LSTMPolicy(BOXES.arities, hidden=8).eval()
    policy.set_output_bias(torch.tensor([1, 1, 1, 1, 0.5]).log())

    def widths(words):
        return (words == 0).sum(1) * 0.05 + (words == 1).sum(1) * 0.1

    before = sampler.sample(policy, 2000).words
    small = before[widths(before) < 0.6]
    policy.fit_canvas(small, (torch.arange(100) < 100 * widths(small)[:, None]).byte()[:, None, None])
    assert policy.width_model.widths[1:3].tolist() == pytest.approx([0.05, 0.1], abs=0.015)
    assert (widths(before) > 1.05).float().mean() > 0.1
    assert (widths(sampler.sample(policy, 2000).words) > 1.05).float().mean() < 0.02
