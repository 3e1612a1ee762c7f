import numpy as np
import pytest

from wavefit.differences import ACTIVATIONS, polynomial, power

X = np.linspace(-1, 1, 401)


def test_the_worked_example():
    assert power(1, 2, "exp", h=0.5) == pytest.approx((np.exp(0.5) - 2 + np.exp(-0.5)) / 0.25, rel=1e-12)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, np.arctan, np.log, lambda t: np.tanh(30 * t)])
@pytest.mark.parametrize(("p", "error"), [(1, 1e-9), (2, 1e-6), (4, 1e-4), (5, 1e-3)])
def test_automatic_settings(activation, p, error):
    assert abs(power(X, p, activation) - X**p).max() < error


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_the_step_follows_the_range(scale):
    np.testing.assert_allclose(power(scale * X, 3, "tanh") / scale**3, X**3, atol=1e-6)


@pytest.mark.parametrize("p", [1, 2, 3, 4])
def test_the_error_is_of_second_order_in_the_step(p):
    coarse, fine = (abs(power(X, p, "tanh", h, at=0.25) - X**p).max() for h in (0.04, 0.02))
    assert coarse / fine == pytest.approx(4, rel=0.01)


def test_float32_and_gaps_are_kept():
    result = power(np.float32([[0.5, np.nan, -2]]), 4)
    np.testing.assert_allclose(result, np.float32([[0.0625, np.nan, 16]]), atol=1e-3, strict=True)


@pytest.mark.parametrize("interval", [(-1, 1), (100, 103)])
def test_a_polynomial_is_one_layer_with_its_error_stated(interval):
    network = polynomial([2, -1, 0.5, 3], interval, "softplus")
    x = np.linspace(*interval, 1000)
    layer = np.logaddexp(0, np.outer(x, network.slopes) + network.biases) @ network.weights + network.constant
    error = abs(layer - np.polyval([3, 0.5, -1, 2], x)).max()
    assert len(network.weights) == 2 + 3 + 4
    assert network.max_error / 3 < error < min(3 * network.max_error, 1e-4)


def test_a_constant_needs_no_neurons():
    assert polynomial([4, 0])([1, 2]).tolist() == [4, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, "tanh", None, 0), "order 2 is zero"),
        ((3, "softplus", 0.1, 0), "order 3 is zero"),
        ((2, "sin", None, np.pi), "order 2 is zero"),
        ((2, lambda t: np.maximum(t, 0)), "all over"),
        ((2, "exp", 0), "other than zero"),
        ((0,), "whole number"),
        ((2.5,), "whole number"),
        ((22, "tanh"), "Lower the order|is zero"),
        ((10**9,), "rounding error"),
        ((2, "relu"), "Choose from"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        power(X, *arguments)
