from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import wavefit as wf
from wavefit import datasets
from wavefit.grid import (
    BasisLayer,
    BesovShrinkage,
    Denoiser,
    Rearrangement,
    Stack,
    besov_swarm,
    bessel_lift,
    dirac,
    fit_wnn,
    keep_neurons,
    learn_distribution,
)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def relative_mise(fitted, y):
    return np.sum((fitted - y) ** 2) / np.sum(y**2)


@pytest.mark.parametrize(("shape", "s", "p"), [((11,), 1.0, 2), ((12,), 1.3, 1), ((4, 3), 1.5, 1.5)])
@pytest.mark.parametrize("seed", range(3))
def test_theorem_5_against_all_subsets(shape, s, p, seed):
    c = wf.dwt(noise(*shape, seed=seed), "haar")
    sigma = s - len(shape) * (1 / p - 0.5)

    def error(kept):
        return wf.besov_norm(c.with_array(c.array - kept), sigma, 2, 2)

    def only(subset):
        return c.array * np.isin(np.arange(c.array.size), [0, *subset]).reshape(shape)

    for k in (1, 2, 3):
        best = min(error(only(subset)) for subset in combinations(range(1, c.array.size), k))
        assert_allclose(error(Rearrangement(s, p, keep=k + 1)(c).array), best)


def test_the_threshold_is_the_papers_delta():
    c, s, p = wf.dwt(noise(64), "haar"), 1.2, 1.5
    j = np.floor(np.log2(np.arange(1, 64)))
    passes = 2 ** (j * (s - 1 / p + 0.5)) * abs(c.array[1:]) / 8 >= 1.5
    assert_array_equal(Rearrangement(s, p, threshold=1.5)(c).array, c.array * np.r_[True, passes])


@pytest.mark.parametrize("budget", [1e-8, 1e-3, 0.05])
@pytest.mark.parametrize("s", [0, 1])
def test_an_error_budget_is_met_with_the_fewest_neurons(budget, s):
    y = datasets.curve("chirp")[1]
    kept = Rearrangement(s, error=budget)(c := wf.dwt(y))
    fewer = Rearrangement(s, keep=np.count_nonzero(kept.array) - 1)(c)
    assert relative_mise(wf.idwt(kept), y) <= budget < relative_mise(wf.idwt(fewer), y)


def test_equal_weights_do_not_break_the_count_and_slices_are_separate():
    c = wf.dwt(np.ones((32, 3)), "haar", axes=0).with_array(np.ones((32, 3)) * [1, 1e-200, 1e200])
    assert_array_equal(np.count_nonzero(Rearrangement(keep=7)(c).array, axis=0), [7, 7, 7])


@pytest.mark.parametrize(
    ("budget", "message"),
    [
        ({}, "exactly one"),
        ({"keep": 9, "error": 0.1}, "exactly one"),
        ({"keep": 2}, "keep >= 4"),
        ({"compression": 99.9}, "compression <= 99.6"),
        ({"compression": 100}, "under 100"),
        ({"error": -1}, "error must"),
        ({"keep": 9, "p": 0}, "0 < p"),
    ],
)
def test_impossible_budgets_say_what_is_allowed(budget, message):
    with pytest.raises(ValueError, match=message):
        Rearrangement(**budget)(wf.dwt(noise(1024)))


def test_the_swarm_is_its_members_on_any_number_of_threads():
    c, indices = wf.dwt(datasets.curve("weierstrass")[1]), [(0.2, 2), (0.5, 2), (1.5, 1)]
    for (s, p), member in zip(
        indices, besov_swarm(c, Rearrangement(keep=90), indices, workers=3), strict=True
    ):
        assert_array_equal(member.array, Rearrangement(s, p, keep=90)(c).array)


@pytest.mark.parametrize("p", [1.3, 2, 3])
def test_besov_shrinkage_minimises_its_functional(p):
    c, s, penalty = wf.dwt(noise(8), "haar"), 0.8, 0.2

    def functional(details):
        g = c.with_array(np.r_[0, details])
        return np.sum((details - c.array[1:]) ** 2) / 16 + penalty / p * wf.besov_norm(g, s, p, p) ** p

    shrunk = BesovShrinkage(s, p, penalty)(c).array[1:]
    assert functional(shrunk) <= minimize(functional, c.array[1:]).fun + 1e-12
    assert shrunk.all()


@pytest.mark.parametrize(("name", "winner"), [("weierstrass", "shrinkage"), ("density", "threshold")])
def test_fractals_want_shrinkage_and_jumps_want_a_threshold(name, winner):
    y = datasets.curve(name)[1]
    c = wf.dwt(y + y.std() / 7 * noise(1024))
    errors = {
        "shrinkage": relative_mise(wf.idwt(BesovShrinkage()(c)), y),
        "threshold": min(relative_mise(wf.idwt(Rearrangement(keep=k)(c)), y) for k in range(8, 1024, 8)),
    }
    assert errors[winner] < 0.6 * max(errors.values())


def test_a_hybrid_stack_compresses_a_noisy_fractal_at_almost_no_loss():
    y = datasets.curve("weierstrass", 4096)[1] * (np.arange(4096) < 1500)
    noisy = y + 0.2 * noise(4096)
    layers = [BasisLayer("sym4", BesovShrinkage()), BasisLayer("sym8", Rearrangement(compression=90))]
    shrunk, sparse, hybrid = (
        relative_mise(wf.denoise(noisy, sigma=0.2, network=Denoiser(network)), y)
        for network in (*layers, Stack(layers))
    )
    assert hybrid < 1.1 * shrunk < sparse / 2


@pytest.mark.parametrize(("keep", "bound"), [(154, 1e-10), (20, 1e-3)])
def test_the_tear_at_85_and_98_percent(keep, bound, tmp_path):
    x, y = datasets.curve("tear")
    wf.save(wf.fit_grid(y, [x], keep=keep), tmp_path / "tear.wfm")
    f = wf.load(tmp_path / "tear.wfm")
    assert f.n_parameters == keep and (tmp_path / "tear.wfm").stat().st_size < 500 + 10 * keep
    assert relative_mise(f(x), y) < bound
    assert_allclose(f.summary()["relative_mise"], relative_mise(f(x), y), rtol=1e-4)


@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (-3, 1e4)])
def test_a_compressed_network_ignores_units(scale, shift):
    x, y = datasets.curve("density")
    f, g = keep_neurons(y, (x,), 30), keep_neurons(y * scale + shift, (x,), 30)
    assert_allclose((g(x) - shift) / scale, f(x), atol=1e-9)


def test_small_networks_and_small_grids():
    x = np.arange(100.0)
    assert_allclose(keep_neurons(2 * x + 1, (x,), 2)([-5, 7.5]), [-9, 16])
    assert_allclose(keep_neurons(x, (x,), 1)(3), 49.5)
    assert_allclose(keep_neurons([[4, 6]], ([0], [1, 2]), 9)([0, 1.5]), 5)
    assert keep_neurons(0 * x, (x,), 5)(3) == 0


def test_manifolds_and_their_jacobians():
    t = np.linspace(0, 6, 200)
    helix = keep_neurons(np.c_[np.cos(t), np.sin(t), t], (t,), 24)
    assert_allclose(helix.gradient(t)[..., 0], np.c_[-np.sin(t), np.cos(t), 1 + 0 * t], atol=1e-3)

    axis = np.linspace(0, 1, 24)
    x, y, z = np.meshgrid(axis, axis, axis, indexing="ij")
    warp = keep_neurons(np.stack([x + y * z, y + x**2, z], -1).astype(np.float32), (axis,) * 3, 70)
    assert warp.weights.dtype == np.float32
    assert_allclose(warp.gradient([[0.2, 0.5, 0.7]]), [[[1, 0.7, 0.5], [0.4, 1, 0], [0, 0, 1]]], atol=1e-4)


def test_a_deep_wnn_improves_its_start_and_still_loses_at_equal_neurons():
    x, y = datasets.curve("tear")
    wnn = fit_wnn(y, 100, depth=40)
    assert wnn.weights.size == 100 and (np.diff(wnn.relative_mise) <= 1e-18).all()
    assert_allclose(wnn.relative_mise[-1], relative_mise(wnn.values, y))
    assert (
        1000 * keep_neurons(y, (x,), 100).relative_mise < wnn.relative_mise[-1] < 0.7 * wnn.relative_mise[0]
    )


@pytest.mark.parametrize("wavelet", ["db2", "sym4"])
def test_a_wnn_starts_exact_on_a_plane(wavelet):
    plane = np.arange(40.0)[:, None] - 2 * np.arange(31)
    assert_allclose(fit_wnn(plane, (7, 5), wavelet=wavelet).values, plane, atol=0.01)


X = np.linspace(-16, 16, 4096, endpoint=False)
STEP = X[1] - X[0]


def test_the_bessel_lift():
    assert_allclose(bessel_lift(dirac(X), 2, STEP), np.exp(-abs(X)) / 2, atol=1e-3)
    field = noise(9, 12)
    assert_allclose(bessel_lift(bessel_lift(field, 1.5), -1.5), field, atol=1e-12)
    tear = datasets.lambda_tear(np.linspace(-1, 2, 16384))
    assert wf.smoothness(bessel_lift(tear, 1, 3 / 16384)) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("at", [0, 0.3, 1.2345])
@pytest.mark.parametrize("derivative", [0, 1])
def test_the_delta_and_its_derivative_from_32_neurons(at, derivative):
    exact = np.exp(-((at - 0.6) ** 2) / 2) * (at - 0.6) ** derivative

    def error(order):
        learned = learn_distribution(dirac(X, at, derivative), Rearrangement(keep=32), order, STEP)
        return abs(STEP * learned @ np.exp(-((X - 0.6) ** 2) / 2) / exact - 1)

    assert error(derivative + 3) < 1e-3 < error(0)
