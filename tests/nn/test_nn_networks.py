import numpy as np
import pytest
import torch
from torch.autograd import gradcheck

import wavefit as wf
from wavefit import nn
from wavefit.shrinkage import RULES, soft


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def descend(module, loss, steps, rate):
    """Gradient descent by signs, with a falling rate. Importing torch.optim would take longer."""
    for step in range(steps):
        gradients = torch.autograd.grad(loss(), [*module.parameters()])
        for parameter, gradient in zip(module.parameters(), gradients, strict=True):
            parameter.data -= rate * (1 - step / steps) * gradient.sign()


@pytest.mark.parametrize("rule", RULES)
def test_shrinkage_is_the_numpy_rule(rule):
    c, t = torch.randn(3, 50), np.array([[0.2], [0.5], [1.0]])
    np.testing.assert_allclose(nn.Shrinkage(t, rule)(c).detach(), RULES[rule](c.numpy(), t, np), atol=1e-6)


@pytest.mark.parametrize("rule", ["soft", "garrote", "firm"])
def test_shrinkage_learns_its_threshold(rule):
    c, module = torch.cat([torch.randn(500), torch.zeros(1)]), nn.Shrinkage(0.2, rule)
    descend(module, lambda: (module(c) - RULES[rule](c, 0.7, torch)).square().mean(), 60, 0.1)
    assert module.threshold.item() == pytest.approx(0.7, rel=0.01)


@pytest.mark.parametrize("q", [0.5, 2.0, np.inf])
def test_langevin_and_its_gradient(q):
    x = torch.tensor([0, 1e-9, -0.3, 1, -2, 40, 1e4], dtype=torch.float64, requires_grad=True)
    y = nn.Langevin(q)(x)
    np.testing.assert_allclose(y.detach(), wf.langevin.activation(x.detach(), q), rtol=1e-12)
    slope = wf.langevin.derivative(x.detach(), q)
    np.testing.assert_allclose(torch.autograd.grad(y.sum(), x)[0], slope, atol=1e-13)
    torch.testing.assert_close(nn.Langevin(q)(x.half()), y.half())


def test_langevin_learns_q():
    x, module = torch.linspace(-4, 4, 50), nn.Langevin(1.0, learn=True)
    descend(module, lambda: (module(x) - nn.Langevin(3.0)(x)).square().mean(), 60, 0.1)
    assert module.q.item() == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("shape", [(301,), (45, 70), (20, 9, 24)])
def test_an_untrained_wbnn_is_bayes_shrink(shape):
    y = torch.randn(shape, dtype=torch.float64).cumsum(-1)
    c = wf.dwt(y.numpy() / 0.8, "sym4", level=4)
    for band in c.bands:
        signal = max(np.mean(c.array[band.index] ** 2) - 1, 0.01)
        c.array[band.index] = soft(c.array[band.index], signal**-0.5, np)
    network = nn.WBNN(ndim=len(shape), width=1).double()
    np.testing.assert_allclose(network(y, 0.8).detach(), 0.8 * wf.idwt(c), atol=1e-10)


def test_training_beats_the_closed_form_on_unseen_data():
    def batch():
        clean = (6 * torch.randn(16, 200) * (torch.rand(16, 200) < 0.03)).cumsum(-1)
        return clean + torch.randn_like(clean), clean

    def error(noisy, clean):
        return (network(noisy, 1.0) - clean).square().mean()

    network, unseen = nn.WBNN(["sym4", "haar"], ndim=1), batch()
    start = error(*unseen)
    descend(network, lambda: error(*batch()), 30, 0.1)
    assert error(*unseen) < 0.6 * start


def test_a_wbnn_keeps_units_and_is_differentiable():
    network = nn.WBNN(["haar", "db2"], level=2, width=2).double()
    for parameter in network.parameters():
        parameter.data += 0.3 * torch.rand_like(parameter)
    y = torch.randn(2, 13, 11, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(network(1e3 * y + 5e4, 500.0), 1e3 * network(y, 0.5) + 5e4)
    torch.testing.assert_close(network(y, torch.tensor([0.5, 2.0]).view(2, 1, 1))[1], network(y[1], 2.0))
    assert gradcheck(lambda y: network(y, 0.5), y, fast_mode=True)


def test_a_wbnn_compiles_as_one_graph():
    network, y = nn.WBNN(["haar", "db2"], ndim=1, width=2), torch.randn(2, 50)
    torch.testing.assert_close(
        torch.compile(network, fullgraph=True, backend="eager")(y, 1.0), network(y, 1.0)
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Shrinkage(0.0), "above zero"),
        (lambda: nn.Shrinkage(rule="sharp"), "Unknown rule"),
        (lambda: nn.Langevin(0.2), "1/2"),
        (lambda: nn.Langevin(0.5, learn=True), "inside that range"),
        (lambda: nn.WBNN("sym4"), "one name for each layer"),
        (lambda: nn.WBNN(["cdf97"]), "orthonormal"),
        (lambda: nn.WBNN()(torch.ones(9, 9), 0.0), "sigma"),
        (lambda: nn.WBNN()(torch.ones(9), 1.0), "axes"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()
