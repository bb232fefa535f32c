"""What the critics see, and what the figures that rest on them say."""

import math

import pytest
import torch

import seqgan_trees as st
from seqgan_trees.training.critic_training import train_critic
from seqgan_trees.training.evidence import RIDGE, Evidence, examine, features, neighbourhoods, standard_error

YS, XS = torch.meshgrid(torch.arange(40), torch.arange(32), indexing="ij")


def shape(kind, y, x, radius):
    dy, dx = YS - y[:, None, None], XS - x[:, None, None]
    return (dy**2 + dx**2 if kind == "circle" else torch.maximum(dy**2, dx**2)) <= radius[:, None, None] ** 2


def stacked(count, upper="circle", lower="square"):
    y, x, gap, radius = (torch.randint(*ends, (count,)) for ends in ((7, 12), (8, 24), (16, 22), (4, 7)))
    return 255 * (shape(upper, y, x, radius) | shape(lower, y + gap, x, radius))[:, None].byte()


def holed(count, sides=(-1, 1)):
    y, x, apart, radius = (torch.randint(*ends, (count,)) for ends in ((14, 26), (14, 18), (4, 7), (11, 14)))
    ink = shape("circle", y, x, radius)
    for side in sides:
        ink &= ~shape("circle", y, x + side * apart, torch.full((count,), 2))
    return 255 * ink[:, None].byte()


PAIRS = {
    "swapped": (stacked, lambda count: stacked(count, "square", "circle")),
    "one hole": (holed, lambda count: holed(count, [1])),
    "alike": (holed, holed),
}


@pytest.mark.parametrize("name", PAIRS)
def test_both_critics_see_arrangement_and_small_parts_and_nothing_that_is_not_there(name):
    critic, (real, generated) = st.PatchCritic((1, 40, 32), width=32), PAIRS[name]
    sides = (lambda rows: real(len(rows))), (lambda rows: generated(len(rows)))
    train_critic(critic, torch.optim.Adam(critic.parameters(), 0.005), 1200, *sides, 16)
    ours, theirs = generated(200), real(200)
    learned = Evidence(*(critic.loss(side, torch.ones(200) > 0)[1] for side in (theirs, ours)))
    for evidence in (learned, examine(features(theirs), features(ours))):
        assert evidence.accuracy > 0.9 if name != "alike" else abs(evidence.accuracy - 0.5) < 0.08


def test_formulas_and_their_words_are_at_chance_among_themselves(arxiv):
    generator = st.load("arxiv")
    words = arxiv.pack(generator.sample(400, seed=0))
    pictures = generator.renderer.render(words)
    for batch, other in ((words, words.where(words < 0, words // 2)), (pictures, pictures.flip(2))):
        real = features(batch[:200])
        assert 0.42 < examine(real, features(batch[200:])).accuracy < 0.58
        assert examine(real, features(other[200:])).accuracy > 0.95


def test_each_score_is_that_of_a_critic_fitted_without_its_example():
    both, labels = torch.randn(12, 3), torch.tensor([1.0] * 6 + [-1.0] * 6)
    squares = torch.cdist(both, both).square()
    kernel, scores = (-squares / (1.5 * squares.mean())).exp(), torch.cat(examine(both[:6], both[6:]))
    for own in range(12):
        rest = torch.arange(12) != own
        weights = torch.linalg.solve(kernel[rest][:, rest] + RIDGE * torch.eye(11), labels[rest])
        assert float(scores[own]) == pytest.approx(float(kernel[own, rest] @ weights), abs=1e-4)


def test_the_distance_and_the_noises_are_those_of_two_normal_distributions():
    draws = [Evidence(torch.randn(100) + 0.8, torch.randn(400) - 0.8) for _ in range(400)]
    figures = torch.tensor([(draw.distance, draw.accuracy) for draw in draws])
    noises = torch.tensor([(standard_error(draw.influences()), draw.noise) for draw in draws])
    exact = math.log(1 + 0.8**2), (1 + math.erf(0.8 / 2**0.5)) / 2
    assert figures.mean(0).tolist() == pytest.approx(exact, abs=0.015)
    assert noises.mean(0).tolist() == pytest.approx(figures.std(0).tolist(), rel=0.12)


def test_wrong_samples_cost_realism_and_missing_kinds_cost_coverage():
    def shares(*generated):
        near = neighbourhoods(real, features(torch.cat(generated)))
        return [float(hits.double().mean()) for hits in (near.realism, near.coverage)]

    real = features(torch.cat([holed(200), stacked(200)]))
    assert min(shares(holed(200), stacked(200))) > 0.9
    assert shares(holed(400)) == pytest.approx([1, 0.5], abs=0.08)
    wrong = holed(200, [1]), stacked(200, "square", "circle")
    assert shares(holed(200), stacked(200), *wrong) == pytest.approx([0.5, 1], abs=0.08)
