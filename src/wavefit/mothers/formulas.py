"""Each mother and its slope, as ``f(u, xp, *shape)``, where ``xp`` is NumPy, PyTorch or a compiled stand-in.

A branch is a product with a mask, and the side that is masked out stays finite.
"""

from types import ModuleType
from typing import Any, TypeAlias

Value: TypeAlias = Any  # a number, an array or a tensor


def bump(u: Value, xp: ModuleType) -> Value:
    """The Gaussian, 1 at the origin. It is a scaling function: its mean is not zero."""
    return xp.exp(-0.5 * u * u)


def _gaussian_derivative(u: Value, xp: ModuleType, order: int) -> Value:
    """(-1)^n He_n(u) exp(-u^2/2), by the recurrence of the Hermite polynomials."""
    before, now = 0.0 * u, bump(u, xp)
    for n in range(order):
        before, now = now, -u * now - n * before
    return now


def gauss1(u: Value, xp: ModuleType) -> Value:
    """The first derivative of `bump`."""
    return _gaussian_derivative(u, xp, 1)


def gauss2(u: Value, xp: ModuleType) -> Value:
    """The second derivative of `bump`."""
    return _gaussian_derivative(u, xp, 2)


def gauss3(u: Value, xp: ModuleType) -> Value:
    """The third derivative of `bump`."""
    return _gaussian_derivative(u, xp, 3)


def gauss4(u: Value, xp: ModuleType) -> Value:
    """The fourth derivative of `bump`."""
    return _gaussian_derivative(u, xp, 4)


def gauss5(u: Value, xp: ModuleType) -> Value:
    """The fifth derivative of `bump`."""
    return _gaussian_derivative(u, xp, 5)


def mexican_hat(u: Value, xp: ModuleType) -> Value:
    """(1 - u^2) exp(-u^2/2), which is also POLYWOG 4."""
    return -gauss2(u, xp)


def mexican_hat_slope(u: Value, xp: ModuleType) -> Value:
    return -gauss3(u, xp)


def polywog1(u: Value, xp: ModuleType) -> Value:
    """u exp(-u^2/2), whose slope is the Mexican hat."""
    return -gauss1(u, xp)


def polywog2(u: Value, xp: ModuleType) -> Value:
    """(u^3 - 3u) exp(-u^2/2)."""
    return -gauss3(u, xp)


def polywog2_slope(u: Value, xp: ModuleType) -> Value:
    return -gauss4(u, xp)


def polywog5(u: Value, xp: ModuleType) -> Value:
    """(3u^2 - u^4) exp(-u^2/2)."""
    return u * gauss3(u, xp)


def polywog5_slope(u: Value, xp: ModuleType) -> Value:
    return gauss3(u, xp) + u * gauss4(u, xp)


_MORLET_MEAN = 3.726653172078671e-06  # exp(-25/2)


def morlet(u: Value, xp: ModuleType) -> Value:
    """cos(5u) exp(-u^2/2), less the small multiple of the Gaussian that makes its mean zero."""
    return (xp.cos(5 * u) - _MORLET_MEAN) * bump(u, xp)


def morlet_slope(u: Value, xp: ModuleType) -> Value:
    return -5 * xp.sin(5 * u) * bump(u, xp) - u * morlet(u, xp)


def cosine(u: Value, xp: ModuleType) -> Value:
    """A wave. Times a `bump`, it is a Morlet wavelet whose frequency is free."""
    return xp.cos(u)


def cosine_slope(u: Value, xp: ModuleType) -> Value:
    return -xp.sin(u)


def ramp(u: Value, xp: ModuleType) -> Value:
    """A hinge with a rounded corner: 0 far to the left, and u far to the right."""
    return 0.5 * (u + xp.sqrt(1 + u * u))


def ramp_slope(u: Value, xp: ModuleType) -> Value:
    return 0.5 * (1 + u / xp.sqrt(1 + u * u))


def step(u: Value, xp: ModuleType) -> Value:
    """The logistic step from 0 to 1, which is (1 + L_Q) / 2 at Q = 1/2."""
    return 0.5 + 0.5 * xp.tanh(u)


def step_slope(u: Value, xp: ModuleType) -> Value:
    return 2 * step(u, xp) * (1 - step(u, xp))


def saturation(u: Value, xp: ModuleType) -> Value:
    """A step from 0 to 1 that is straight from -1 to 1 and level beyond, with slightly rounded corners."""
    return 0.5 + 0.25 * (xp.sqrt(1e-3 + (u + 1) ** 2) - xp.sqrt(1e-3 + (u - 1) ** 2))


def saturation_slope(u: Value, xp: ModuleType) -> Value:
    return 0.25 * ((u + 1) / xp.sqrt(1e-3 + (u + 1) ** 2) - (u - 1) / xp.sqrt(1e-3 + (u - 1) ** 2))


def slog1(u: Value, xp: ModuleType) -> Value:
    """s(u+1) + s(u-1) - s(u+3) - s(u-3), with s the logistic function."""
    v = u / 2
    return step(v + 0.5, xp) + step(v - 0.5, xp) - step(v + 1.5, xp) - step(v - 1.5, xp)


def slog1_slope(u: Value, xp: ModuleType) -> Value:
    v = u / 2
    inner = step_slope(v + 0.5, xp) + step_slope(v - 0.5, xp)
    return (inner - step_slope(v + 1.5, xp) - step_slope(v - 1.5, xp)) / 2


def slog2(u: Value, xp: ModuleType) -> Value:
    """3 s(u+1) - 3 s(u-1) - s(u+3) + s(u-3), with s the logistic function."""
    v = u / 2
    return 3 * (step(v + 0.5, xp) - step(v - 0.5, xp)) - step(v + 1.5, xp) + step(v - 1.5, xp)


def slog2_slope(u: Value, xp: ModuleType) -> Value:
    v = u / 2
    inner = step_slope(v + 0.5, xp) - step_slope(v - 0.5, xp)
    return (3 * inner - step_slope(v + 1.5, xp) + step_slope(v - 1.5, xp)) / 2


def _beta_derivative(u: Value, p: Value, q: Value, order: int) -> Value:
    """A derivative of the Beta function on (-1, 1), whose peak is 1 (Bellil et al., eq. 6).

    It is the function's envelope times a Jacobi polynomial, which Leibniz's rule gives term by term.
    """
    inside = abs(u) < 1
    left, right = 1 + u * inside, 1 - u * inside
    polynomial = 0.0 * u
    for k in range(order + 1):
        term = 1.0 + 0.0 * u
        for j in range(k):
            term = term * (p - j) * right * (order - j) / (j + 1)
        for j in range(order - k):
            term = term * (j - q) * left
        polynomial = polynomial + term
    envelope = (left * (p + q) / (2 * p)) ** p * (right * (p + q) / (2 * q)) ** q
    return inside * envelope * polynomial / (left * right) ** order


def beta(u: Value, xp: ModuleType, p: Value, q: Value) -> Value:
    """(1+u)^p (1-u)^q on (-1, 1), scaled to a peak of 1, and 0 elsewhere."""
    return _beta_derivative(u, p, q, 0)


def beta1(u: Value, xp: ModuleType, p: Value, q: Value) -> Value:
    """The first derivative of `beta`."""
    return _beta_derivative(u, p, q, 1)


def beta2(u: Value, xp: ModuleType, p: Value, q: Value) -> Value:
    """The second derivative of `beta`."""
    return _beta_derivative(u, p, q, 2)


def beta3(u: Value, xp: ModuleType, p: Value, q: Value) -> Value:
    """The third derivative of `beta`."""
    return _beta_derivative(u, p, q, 3)


def beta4(u: Value, xp: ModuleType, p: Value, q: Value) -> Value:
    """The fourth derivative of `beta`."""
    return _beta_derivative(u, p, q, 4)


def _fraction(t: Value) -> Value:
    """(coth t - 1/t) / t for |t| <= 1: Lambert's continued fraction down to 19, as one quotient."""
    s = t * t
    above = 218243025.0 + s * (16081065.0 + s * (289575.0 + s * (1430.0 + s)))
    return above / (654729075.0 + s * (91891800.0 + s * (2837835.0 + s * (25740.0 + s * 55.0))))


def _classical(t: Value, xp: ModuleType) -> Value:
    """The classical Langevin function, coth t - 1/t."""
    small, large = abs(t) < 1, abs(t) >= 1
    near, far = t * small, abs(t) + small
    decay = xp.exp(-2 * far)
    return near * _fraction(near) + large * xp.sign(t) * ((1 + decay) / (1 - decay) - 1 / far)


def _classical_slope(t: Value) -> Value:
    """The slope of `_classical` for |t| <= 1."""
    ratio = _fraction(t)
    return 1 - (t * ratio) ** 2 - 2 * ratio


def _sinh_ratio(t: Value, xp: ModuleType) -> Value:
    """(t / sinh t)^2 for t >= 0."""
    small, large = t < 1, t >= 1
    near, decay = t * small, xp.exp(-(t + small))
    return small * (1 - near * near * _classical_slope(near)) + large * (2 * t * decay / (1 - decay**2)) ** 2


def langevin(u: Value, xp: ModuleType, q: Value) -> Value:
    """L_Q(u) = a coth(a u) - b coth(b u), with b = 1/(2Q) and a = 1 + b, for 1/2 <= Q <= inf.

    Both poles are taken out before the subtraction, so no digits are lost near 0. Q = 1/2 gives tanh.
    """
    b = 0.5 / q
    return (1 + b) * _classical((1 + b) * u, xp) - b * _classical(b * u, xp)


def langevin_slope(u: Value, xp: ModuleType, q: Value) -> Value:
    """The derivative of `langevin`, which is (Q + 1) / (3Q) at 0."""
    b = 0.5 / q
    small, large = abs(u) < 0.5, abs(u) >= 0.5
    near, far = u * small, abs(u) + small
    centre = (1 + b) ** 2 * _classical_slope((1 + b) * near) - b * b * _classical_slope(b * near)
    tail = (_sinh_ratio(far / (2 * q), xp) - _sinh_ratio((1 + b) * far, xp)) / far / far
    return small * centre + large * tail
