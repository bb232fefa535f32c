import torch

import seqgan_trees as st


def test_two_three_one_learns_xor():
    critic = st.DenseCritic((1, 1, 2), hidden=[3])
    bits = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    images, differ = (255 * bits).byte().view(4, 1, 1, 2), bits[:, 0] != bits[:, 1]
    optimiser = torch.optim.Adam(critic.parameters(), 0.05)
    for _ in range(300):
        optimiser.zero_grad()
        critic.loss(images, differ)[0].backward()
        optimiser.step()
    assert [tuple(layer.weight.shape) for layer in list(critic.network)[::2]] == [(3, 2), (1, 3)]
    assert torch.allclose(critic(images).sigmoid(), differ.float(), atol=0.02)
    assert torch.allclose(critic(images).sigmoid(), (1 + critic.network(bits.float())[:, 0]) / 2, atol=1e-6)


def test_the_gradients_are_those_of_the_back_propagation_formulas():
    network = st.DenseNetwork(2, 3, 4, 3).double()
    layers, z = list(network)[::2], torch.tensor([0.0, 1, 0]).double()
    x = torch.tensor([0.3, -0.8], dtype=torch.float64, requires_grad=True)
    (network(x) - z).square().mean().backward()

    with torch.no_grad():
        vectors = [x]
        for layer in layers:
            vectors.append(torch.tanh(layer.weight @ vectors[-1] + layer.bias))
        e_u = 2 / 3 * (vectors[-1] - z)
        for layer, before, u in reversed(list(zip(layers, vectors, vectors[1:], strict=False))):
            e_y = e_u * (1 - u**2)
            assert torch.allclose(layer.weight.grad, e_y.outer(before))
            assert torch.allclose(layer.bias.grad, e_y)
            e_u = e_y @ layer.weight
    assert torch.allclose(x.grad, e_u)
