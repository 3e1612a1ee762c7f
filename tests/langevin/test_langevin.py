import mpmath
import numpy as np
import pytest
from scipy.optimize import brentq

import wavefit as wf
from wavefit import langevin

SET_P = np.array([0.138655049, 0.164597563, 0.688897953, 0.623615765, 1.0, 0.730366133, 0.860958783])


def exact(x, q):
    """L_Q and its derivative as printed, with enough digits to survive the cancellation."""
    with mpmath.workdps(80):
        x, b = mpmath.mpf(x), 1 / (2 * mpmath.mpf(q))
        a = 1 + b
        pole, slope = (b * mpmath.coth(b * x), (b / mpmath.sinh(b * x)) ** 2) if b else (1 / x, 1 / x**2)
        return float(a * mpmath.coth(a * x) - pole), float(slope - (a / mpmath.sinh(a * x)) ** 2)


@pytest.mark.parametrize("q", [0.5, 0.51, 1, 2.5, 100, 1e6, np.inf])
def test_activation_and_derivative_keep_thirteen_digits(q):
    x = np.concatenate([np.logspace(-12, 3, 61), np.linspace(0.3, 3, 28)])
    values, slopes = np.transpose([exact(point, q) for point in x])
    np.testing.assert_allclose(langevin.activation(-x, q), -values, rtol=1e-13)
    np.testing.assert_allclose(langevin.derivative(-x, q), slopes, rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize("q", [0.5, 3, np.inf])
def test_limits_and_gaps(q):
    x = [0, 1e308, -np.inf, np.nan]
    np.testing.assert_allclose(langevin.activation(x, q), [0, 1, -1, np.nan], rtol=1e-15)
    np.testing.assert_allclose(langevin.derivative(x, q), [(1 + 1 / q) / 3, 0, 0, np.nan], rtol=1e-15)


@pytest.mark.parametrize("function", [langevin.activation, langevin.derivative])
def test_shape_and_float32_are_kept(function):
    x = np.linspace(-2, 2, 6, dtype=np.float32).reshape(2, 3).T
    np.testing.assert_array_equal(function(x, 1), function(x.tolist(), 1).astype(np.float32), strict=True)
    assert isinstance(function(1, 1), float)


@pytest.mark.parametrize("q", [0.5, 1, np.inf])
@pytest.mark.parametrize("n_layers", [2, 6])
def test_each_pair_converges_to_the_rules_fixed_point(q, n_layers):
    y = SET_P.mean()
    for _ in range(n_layers // 2):
        y = exact(brentq(lambda s, y=y: s * exact(s, q)[0] - 7 * y**2, 0.01, 20), q)[0]
    machine = langevin.train(np.random.default_rng(0).random((4, 7)), n_layers, q)
    np.testing.assert_allclose(machine(SET_P), np.full(7, y), rtol=1e-9)


def test_the_output_depends_only_on_the_mean():
    inputs = [SET_P, SET_P[::-1], -SET_P, np.full(7, SET_P.mean())]
    np.testing.assert_allclose(langevin.train(SET_P, 2, q=1)(inputs), np.full((4, 7), 0.9302), atol=5e-5)


def test_the_rate_comes_from_the_largest_eigenvalue_and_saves_a_hundredfold():
    fast, slow = langevin.train([SET_P, SET_P / 2], 2), langevin.train([SET_P, SET_P / 2], 2, rate=0.001)
    assert fast.rate == pytest.approx(1 / np.linalg.eigvalsh(np.outer(SET_P, SET_P))[-1])
    assert len(slow.curves[0]) > 100 * len(fast.curves[0])
    np.testing.assert_allclose(fast.weights, slow.weights, rtol=1e-8)


def test_small_inputs_converge_too():
    machine = langevin.train(SET_P / 10)
    assert machine.learning_curves(SET_P / 10)[-1] == pytest.approx(machine.curves[-1][-1])


def test_a_loaded_machine_answers_the_same(tmp_path):
    machine = langevin.train(SET_P, q=np.inf)
    wf.save(machine, tmp_path / "machine.wfm")
    np.testing.assert_array_equal(wf.load(tmp_path / "machine.wfm")(SET_P / 2), machine(SET_P / 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"q": 0.49}, "at least 1/2"),
        ({"q": np.nan}, "1/2"),
        ({"n_layers": 5}, "even"),
        ({"rate": 5}, "converged"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        langevin.train(SET_P, **options)
