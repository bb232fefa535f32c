import copy

import pytest
import torch
from torch import nn

import seqgan_trees as st

from toys import random_trees


def speckles(shape, density, count=20):
    ink = torch.randint(256, (count, *shape)) * (torch.rand(count, *shape) < density)
    return ink.to(torch.uint8)


def test_at_32_by_333_it_is_the_network_of_the_thesis(thesis, typeset):
    plain = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.SELU(), nn.MaxPool2d((2, 4))),
        *(nn.Conv2d(32, 32, 5), nn.SELU(), nn.MaxPool2d((2, 4))),
        *(nn.Conv2d(32, 32, 3), nn.SELU(), nn.MaxPool2d(3), nn.Flatten()),
        *(nn.Linear(160, 64), nn.SELU(), nn.Linear(64, 32), nn.SELU(), nn.Linear(32, 1)),
    )
    critic = st.CNNCritic((1, 32, 333))
    plain.load_state_dict(dict(zip(plain.state_dict(), critic.state_dict().values(), strict=True)))
    images = typeset.render(thesis.pack(random_trees(thesis, 40, 40, seed=0)))
    assert torch.allclose(critic(images), plain(images / 255)[:, 0], atol=1e-6)
    assert critic(images).std() > 1e-3


@pytest.mark.parametrize(
    "shape", [(1, 32, 333), (1, 28, 28), (3, 64, 50), (1, 140, 40), (2, 130, 150), (1, 1, 1)]
)
@pytest.mark.parametrize("density", [0, 0.002, 1])
@pytest.mark.parametrize("whole_canvas", [False, True])
def test_skipping_blank_cells_changes_neither_verdicts_nor_gradients(shape, density, whole_canvas):
    sparse = st.CNNCritic(shape, whole_canvas=whole_canvas)
    dense = copy.deepcopy(sparse).double()  # any other precision runs on torch's own layers
    images, weights = speckles(shape, density), torch.rand(20)
    ours, theirs = sparse(images), dense(images)
    assert torch.allclose(ours.double(), theirs, atol=1e-5)
    (ours @ weights + theirs @ weights.double()).backward()
    for mine, right in zip(sparse.parameters(), dense.parameters(), strict=True):
        # Rounding may tip a near tie in the pooling, which moves one cell's share of the gradient.
        assert (mine.grad - right.grad).norm() <= 5e-3 * right.grad.norm() + 1e-6


@pytest.mark.parametrize("shape", [(1, 32, 333), (1, 28, 28), (3, 64, 64)])
def test_with_the_whole_canvas_ink_in_any_corner_counts(shape):
    images = torch.zeros(5, *shape, dtype=torch.uint8)
    for index, (row, column) in enumerate([(0, 0), (0, -1), (-1, 0), (-1, -1)]):
        images[index, :, row, column] = 255
    *corners, blank = st.CNNCritic(shape, whole_canvas=True).double()(images).tolist()
    assert all(abs(corner - blank) > 1e-9 for corner in corners)


def test_reset_forgets_every_parameter():
    critic = st.CNNCritic((1, 28, 28))
    before = copy.deepcopy(critic)
    critic.reset()
    assert not any(torch.equal(*pair) for pair in zip(critic.parameters(), before.parameters(), strict=True))


def test_an_empty_batch_passes_and_other_pictures_are_refused():
    critic = st.CNNCritic((1, 28, 28))
    assert critic(speckles((1, 28, 28), 1, count=0)).shape == (0,)
    for images in (speckles((1, 28, 29), 1), torch.zeros(1, 1, 28, 28)):
        with pytest.raises(st.DataError, match=r"takes uint8 pictures of \(1, 28, 28\)"):
            critic(images)


@pytest.mark.parametrize(
    "wrap", [torch.nn.utils.spectral_norm, torch.nn.utils.parametrizations.spectral_norm]
)
def test_wrapped_convolutions_are_called_and_get_their_gradient(wrap):
    critic, images = st.CNNCritic((1, 32, 333)), torch.randint(256, (2, 1, 32, 333), dtype=torch.uint8)
    for layer in critic.convolutions:
        wrap(layer)
    critic(images).sum().backward()
    assert all(weight.grad.any() for weight in critic.convolutions.parameters())
