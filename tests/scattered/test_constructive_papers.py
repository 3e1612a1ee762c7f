from itertools import islice

import numpy as np
import pytest

from wavefit.datasets import TEST_FUNCTIONS, curve
from wavefit.scattered import build_up, construct, dyadic_library, random_network, selection, train
from wavefit.scattered.table import SHAPE

x = np.linspace(-1, 1, 101)
y = np.sin(5 * x * x) + x


def error(network):
    return np.mean((network(x) - y) ** 2)


def test_rules_against_plain_least_squares():
    atoms, affine = dyadic_library(x, ["beta2"]).columns(x).T, np.vstack([x * 0 + 1, x])
    chosen, others = atoms[[3, 20]], np.delete(atoms, [3, 20], axis=0)

    def left(rows, target):
        return target - rows.T @ np.linalg.lstsq(rows.T, target)[0]

    def gains(basis, target):
        return [sum(left(basis, target) ** 2) - sum(left(np.vstack([basis, a]), target) ** 2) for a in others]

    plain, none = left(affine, y), affine[:0]
    expected = {
        "ols": gains(np.vstack([affine, chosen]), y),
        "ranking": gains(none, plain),
        "rbrs": gains(none, left(chosen[1:], left(chosen[:1], plain))),
    }
    for name, scores in expected.items():
        np.testing.assert_allclose(selection.RULES[name](others, affine, chosen, y), scores, atol=1e-7)


@pytest.mark.parametrize("growth", ["selected", "frozen", "free"])
def test_growth_lowers_the_error_and_moves_only_what_it_may(growth):
    networks = list(islice(build_up(dyadic_library(x, ["beta1", "beta2"]), x, y, growth=growth), 5))
    assert [network.n_wavelons for network in networks] == [0, 1, 2, 3, 4]
    assert (np.diff([error(network) for network in networks]) < 0).all()
    assert np.array_equal(networks[1].parameters[3:7], networks[4].parameters[3:7]) == (growth != "free")


def test_descent_is_steady_and_levenberg_marquardt_is_faster():
    start = next(islice(build_up(dyadic_library(x, ["beta2"]), x, y), 5, None))
    errors = [error(train(start, x, y, "gd", steps)) for steps in (0, 10, 100)]
    trained, shapes = train(start, x, y, "lm"), start.layout[:, 0] == SHAPE
    assert errors[0] > errors[1] > errors[2] > 10 * error(trained)
    assert (trained.parameters[shapes] != start.parameters[shapes]).all()
    assert trained.parameters[shapes].min() >= 3.5


def test_selection_beats_a_random_start():
    selected = next(islice(build_up(dyadic_library(x, ["beta2", "beta3"]), x, y), 6, None))
    randoms = [error(train(random_network(x, "beta2", 6, seed), x, y, "gd", 200)) for seed in range(5)]
    assert error(train(selected, x, y, "gd", 200)) < min(randoms)


@pytest.mark.parametrize(
    ("name", "size", "mse"), [("F1", 7, 1e-8), ("F2", 8, 1e-8), ("F3", 8, 1e-6), ("ZB", 12, 1e-3)]
)
def test_the_papers_functions_without_spikes(name, size, mse):
    at, values = curve(name, 1000)
    assert np.mean((construct(*curve(name, 101), size)(at) - values) ** 2) < mse


def test_stopping_rules():
    noisy = y + 0.1 * np.random.default_rng(0).normal(size=101)
    fpe, bic = (construct(x, noisy, rule, growth="selected", refinement="none") for rule in ("fpe", "bic"))
    assert 2 <= bic.n_wavelons < fpe.n_wavelons
    reached = construct(x, 100 * y, 30, target_error=1.0)
    assert (
        error(lambda x: reached(x) / 100)
        <= 1e-4
        < error(lambda x: construct(x, y, reached.n_wavelons - 1)(x))
    )


def test_least_trimmed_squares_ignores_outliers():
    rng, function = np.random.default_rng(0), TEST_FUNCTIONS["F1"].function
    at = rng.uniform(-2.5, 2.5, 200)
    spoiled = function(at) + 0.03 * rng.normal(size=200)
    spoiled[:50] += rng.choice([-1, 1], 50) * rng.uniform(1, 5, 50)
    f = construct(at, spoiled, 4, selection="lts")
    assert set(range(50)) <= set(f.outliers)
    assert np.mean((f(at) - function(at)) ** 2) < 5e-4


def test_a_library_too_large_is_refused():
    with pytest.raises(ValueError, match="use fit_table"):
        construct(np.random.default_rng(0).random((500, 7)), np.arange(500))
