from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck

import wavefit as wf
from wavefit import nn
from wavefit.mothers import MOTHERS
from wavefit.scattered import Network
from wavefit.scattered.table import SHAPE, SHIFT, TERM, WEIGHT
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


def random_network(mother, rng):
    """Two inputs and a flag for gaps; wavelons of one, two and three factors, an oblique one among them."""
    shapes = [(SHAPE, k, 0) for k in range(len(MOTHERS[mother].shape))]
    oblique = [(WEIGHT, 1, 0), (SHIFT, 0, 0), (TERM, 1, 0), (TERM, 2, 2), *shapes, (WEIGHT, 1, 2)]
    ridge = Network(
        3, (mother,), np.array(oblique), np.array([1, 0.1, 0.4, -0.2, *MOTHERS[mother].shape, 0.5])
    )
    boxes = (Network.tensor(name, rng.uniform(-1, 1, (2, 3)), 3.0) for name in ("bump", mother))
    return sum(boxes, Network.affine(rng.normal(size=4)) + ridge)


@pytest.fixture(scope="module")
def table():
    X = np.random.default_rng(0).uniform(-1, 1, (80, 2)) * [1, 50] + [0, 1000]
    y = np.sin(3 * X[:, 0]) * (X[:, 1] - 1000)
    X[::9, 1] = np.nan
    return X, y, wf.fit(X, y, method="constructive")


def assert_same_function(layer, model, X):
    points = torch.tensor(X, requires_grad=True)
    values = layer(points)
    np.testing.assert_allclose(values.detach(), model(X), rtol=1e-10, atol=1e-10, strict=True)
    np.testing.assert_allclose(torch.autograd.grad(values.sum(), points)[0], model.gradient(X), atol=1e-8)


def test_wavelons_equal_the_fitted_model_inside_outside_and_in_gaps(table):
    X, _, model = table
    assert_same_function(nn.Wavelons(model), model, np.vstack([X, X * [3, 1.1], [[np.nan, 990]]]))
    assert nn.Wavelons(model)(torch.tensor(X, dtype=torch.float32)).dtype == torch.float32


def test_wavelons_of_every_mother(table):
    X, _, model = table
    rng = np.random.default_rng(0)
    members = tuple(random_network(mother, rng) for mother in MOTHERS)
    model = replace(
        model,
        outputs=(replace(model.outputs[0], members=members, shares=rng.dirichlet(np.ones(len(members)))),),
    )
    layer = nn.Wavelons(model)
    assert_same_function(layer, model, X)
    layer(torch.tensor(X)).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


def test_wavelons_follow_a_long_tailed_input():
    x = np.random.default_rng(0).lognormal(0, 2.5, 200)
    model = wf.fit(x, np.sin(np.log(x)), method="constructive")
    assert model.scaling.warped.size
    assert_same_function(nn.Wavelons(model), model, 1.1 * x)


def test_wavelons_give_a_classifiers_logits():
    x = np.linspace(0, 1, 30)
    model = wf.scattered.fit_classifier(x[:, None], np.arange(30) // 10, n_wavelons=0)
    np.testing.assert_allclose(nn.Wavelons(model)(torch.tensor(x)).softmax(-1).detach(), model(x), atol=1e-12)


def test_fine_tuned_wavelons_become_a_model_again(table):
    X, y, model = table
    layer, points, shifted = nn.Wavelons(model), torch.tensor(X), y + 10 * X[:, 0]
    descend(layer, lambda: (layer(points) - torch.tensor(shifted)).square().mean(), 40, 0.01)
    tuned = layer.to_model()
    assert_same_function(layer, tuned, X)
    assert np.mean((tuned(X) - shifted) ** 2) < 0.5 * np.mean((model(X) - shifted) ** 2)
    with pytest.raises(ValueError, match="2 columns"):
        layer(torch.ones(4, 3))
    with pytest.raises(TypeError, match="constructive"):
        nn.Wavelons(np.sin)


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
