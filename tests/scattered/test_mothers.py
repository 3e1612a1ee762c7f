import mpmath
import numpy as np
import pytest
from scipy.special import eval_jacobi

from wavefit import mothers

U = np.linspace(-9, 9, 3601) + 1e-3
SCALING = {"beta", "bump", "cosine", "langevin", "ramp", "saturation", "step"}
every_mother = pytest.mark.parametrize("name", list(mothers.MOTHERS))


@every_mother
def test_slope_is_the_derivative(name):
    mother = mothers.get(name)
    slope = mother.slope(U, np, *mother.shape)
    difference = (mother(U + 1e-6) - mother(U - 1e-6)) / 2e-6
    np.testing.assert_allclose(slope, difference, atol=1e-7 * abs(slope).max())


@pytest.mark.parametrize("name", sorted(set(mothers.MOTHERS) - SCALING))
def test_wavelets_have_mean_zero(name):
    values = mothers.get(name)(np.linspace(-40, 40, 80001))
    assert abs(values.sum()) < 1e-9 * abs(values).sum()


@every_mother
def test_pytorch_agrees_with_numpy(name):
    torch = pytest.importorskip("torch")
    mother, u = mothers.get(name), torch.tensor(np.append(U, 0.0), requires_grad=True)
    values = mother(u, xp=torch)
    values.sum().backward()
    np.testing.assert_allclose(values.detach(), mother(u.detach().numpy()), atol=1e-11)
    np.testing.assert_allclose(u.grad, mother.slope(u.detach().numpy(), np, *mother.shape), atol=1e-8)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_beta_derivatives_are_jacobi_functions(n):
    p, q, u = 5.5, 7.25, np.linspace(-0.99, 0.99, 41)
    scale = (2 * p / (p + q)) ** -p * (2 * q / (p + q)) ** -q * (-2) ** n * np.prod(range(1, n + 1))
    expected = scale * (1 + u) ** (p - n) * (1 - u) ** (q - n) * eval_jacobi(n, q - n, p - n, u)
    np.testing.assert_allclose(mothers.get(f"beta{n}")(u, p, q), expected, rtol=1e-11)


@pytest.mark.parametrize("q", [0.5, 0.7, 1.0, 3.0, 1e3, 1e6, np.inf])
def test_langevin_keeps_thirteen_digits(q):
    x = np.concatenate([np.logspace(-12, 3, 91), np.linspace(0.2, 3, 29)])
    with mpmath.workdps(80):
        b = 1 / (2 * mpmath.mpf(q))
        points = [mpmath.mpf(t) for t in x]
        value = [
            (1 + b) * mpmath.coth((1 + b) * t) - (b * mpmath.coth(b * t) if b else 1 / t) for t in points
        ]
        slope = [
            (b / mpmath.sinh(b * t) if b else 1 / t) ** 2 - ((1 + b) / mpmath.sinh((1 + b) * t)) ** 2
            for t in points
        ]
    np.testing.assert_allclose(mothers.langevin(-x, np, q), -np.array(value, float), rtol=1e-13)
    np.testing.assert_allclose(mothers.langevin_slope(x, np, q), np.array(slope, float), 1e-13, 1e-300)


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(ValueError, match="taken"):
        mothers.add("bump", mothers.get("step"))
