import numpy as np
import pytest
from scipy.optimize import minimize

import wavefit as wf
from wavefit.grid import Denoiser, EmpiricalBayes, HaarLayer, Layer, Stack, Swarm, Threshold, Wiener, _kernels
from wavefit.grid.tiles import Tile

BLOCKS = wf.datasets.donoho_johnstone("blocks", 2001)
NOISY = BLOCKS + 0.5 * np.random.default_rng(0).standard_normal(2001)


def error(network, **layout):
    return np.mean((wf.denoise(NOISY, network=Denoiser(network, **layout)) - BLOCKS) ** 2)


def slow_haar(x, layer, level):
    """Every cell by itself, on an array that wraps round."""
    axes, cells = range(x.ndim), list(np.ndindex((2,) * x.ndim))
    signs = np.array([[(-1) ** np.dot(band, corner) for corner in cells] for band in cells])
    pyramid, parent = [x], 0
    for j in range(level):
        corners = np.array([np.roll(x, -np.array(c) << j, axes) for c in cells])
        pyramid.append(np.tensordot(signs, corners, 1) / len(cells) ** 0.5)
        x = pyramid[-1][0]
    for j in range(level - 1, -1, -1):
        bands = pyramid[j + 1]
        energy = layer.weights[min(j, len(layer.weights) - 1)] * bands[1:] ** 2
        odds = (energy + layer.siblings * energy.mean(axis=0) + layer.parents * parent) ** 4
        parent = np.roll(energy.mean(axis=0), 2**j // 2, axes)
        corners = np.tensordot(signs, [x, *(bands[1:] * odds / (1 + odds))], 1) / len(cells) ** 1.5
        x = sum(np.roll(part, np.array(c) << j, axes) for part, c in zip(corners, cells, strict=True))
    return x


@pytest.mark.parametrize(
    ("shape", "level"), [((301,), 5), ((41, 37), 3), ((15, 16, 17), 2), ((5, 6, 7, 8), 1)]
)
def test_the_fused_haar_layer_equals_its_slow_twin(shape, level):
    x, layer = 2 * np.random.default_rng(1).standard_normal(shape), HaarLayer((0.05, 0.1), 0.5, 0.3)
    fused = layer(Tile(x.ravel(), x.ravel(), shape, level, 0, np.empty(0))).reshape(shape)
    inside = (slice(2**level, -(2**level)),) * len(shape)
    np.testing.assert_allclose(fused[inside], slow_haar(x, layer, level)[inside], atol=1e-12)


def test_a_layer_that_keeps_every_neuron_returns_its_input():
    kept = wf.denoise(NOISY, network=Denoiser(Layer("sym4", Threshold("soft", 0)), tile=300))
    np.testing.assert_allclose(kept, NOISY, atol=1e-4)


@pytest.mark.parametrize("shape", [(2001,), (61, 67), (21, 22, 23)])
def test_tiles_whose_margin_covers_the_filters_leave_no_seams(shape):
    y, layer = np.random.default_rng(2).standard_normal(shape), Layer("db1", Threshold("garrote", 1.5))
    whole, tiled = (wf.denoise(y, sigma=1, network=Denoiser(layer, 2, tile, 1)) for tile in (None, 500))
    np.testing.assert_allclose(tiled, whole, atol=1e-4)


def test_a_swarm_finds_its_better_member_without_the_truth():
    good, poor = (Layer(wavelet, EmpiricalBayes()) for wavelet in ("db1", "db10"))
    assert error(Swarm([poor, good])) < 1.15 * error(good) < 0.6 * error(poor)


def test_a_second_layer_improves_on_the_first():
    first = Layer("sym4", Threshold("hard", 3.5))
    assert error(Stack([first, Layer("db1", Wiener())])) < 0.8 * error(first)


def test_the_weights_minimise_the_risk_on_the_simplex():
    rng = np.random.default_rng(3)
    root, linear = rng.standard_normal((5, 9)), 3 * rng.standard_normal(5)
    quadratic, unit_sum = root @ root.T, {"type": "eq", "fun": lambda w: w.sum() - 1}
    oracle = minimize(
        lambda w: w @ quadratic @ w + 2 * linear @ w,
        [0.2] * 5,
        bounds=[(0, 1)] * 5,
        constraints=unit_sum,
        tol=1e-12,
    )
    np.testing.assert_allclose(_kernels.minimise_on_simplex(quadratic, linear), oracle.x, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Swarm([]), "needs members"),
        (lambda: Threshold("medium"), "Choose from"),
        (lambda: Denoiser(Threshold()), "must be a Layer"),
        (lambda: wf.denoise(NOISY, network=HaarLayer((0.1,))), "must be a Denoiser"),
    ],
)
def test_a_wrong_part_is_named(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()
