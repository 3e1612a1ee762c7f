r"""Powers and polynomials from a few neurons of any smooth activation.

The p-th central difference of an activation ρ about a point λ, taken with step h·x, tends to x^p::

    Σ_i (-1)^i C(p, i) ρ((p/2 - i) h x + λ) / (h^p ρ^(p)(λ))  =  x^p + O(h²),     i = 0 … p.
"""  # noqa: RUF002

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real

import numpy as np
from numpy.polynomial import Polynomial, chebyshev
from numpy.typing import ArrayLike

from . import mothers
from .checks import Array, as_count, as_floats, choose

Activation = Callable[[Array], Array]

ACTIVATIONS: dict[str, Activation] = {
    "exp": np.exp,
    "tanh": np.tanh,
    "sigmoid": lambda t: (1 + np.tanh(t / 2)) / 2,
    "softplus": partial(np.logaddexp, 0),
    "sin": np.sin,
    "langevin": lambda t: mothers.langevin(t, np, 1.0),
}

#: Beyond this order the difference cancels every digit of a float64.
MAX_ORDER = 24

_EPS = np.finfo(float).eps
_POINTS = np.append(np.arange(-8, 9) / 4, [1 / 64, 1 / 16])  # the last two suit steep activations
_STEPS = np.logspace(0, -8, 33)
_PROBE = np.linspace(-1, 1, 33)
_NODES = chebyshev.chebpts1(48)
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer: ``constant + sum(weights * activation(slopes * x + biases))``.

    ``max_error`` is the largest distance from the polynomial at 4,097 even points of ``interval``.
    """

    weights: Array
    slopes: Array
    biases: Array
    constant: float
    activation: Activation
    interval: tuple[float, float]
    max_error: float = math.nan

    def __call__(self, x: ArrayLike) -> Array:
        """The network's value at each entry of ``x``."""
        x = as_floats(x, "x")
        wide = x.astype(float)  # the neurons cancel to more digits than a float32 has
        neurons = zip(self.weights, self.slopes, self.biases, strict=True)
        total = sum((w * self.activation(a * wide + b) for w, a, b in neurons), 0 * wide)
        return (total + self.constant).astype(x.dtype)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"Network of {len(self.weights)} neurons, within {self.max_error:.2g} on [{low:g}, {high:g}]"


def power(
    x: ArrayLike,
    p: int,
    activation: str | Activation = "exp",
    h: float | None = None,
    at: float | None = None,
) -> Array:
    """Approximate ``x ** p`` with p + 1 neurons.

    Parameters
    ----------
    x
        Numbers, in any shape.
    p
        The order, a positive whole number.
    activation
        A name in `ACTIVATIONS`, or a smooth function that acts on each entry of a float64 array.
    h
        The step. By default, the one with the least error over the range of ``x``.
    at
        The point about which the activation is differenced, where its p-th derivative must not be zero.
        By default, the best one in [-2, 2].

    Examples
    --------
    >>> print(f"{power(1.0, 2, 'exp', h=0.5):.7f}")
    1.0210077
    """
    p, x = _as_order(p, "p"), as_floats(x, "x")
    reach = float(np.nanmax(abs(x), initial=0)) or 1.0
    function = _as_activation(activation)
    weights, slopes, biases = _neurons(function, p, reach, h, at)
    return Network(weights, slopes, biases, 0.0, function, (-reach, reach))(x)


def polynomial(
    coefficients: ArrayLike,
    interval: tuple[float, float] = (-1, 1),
    activation: str | Activation = "exp",
    h: float | None = None,
    at: float | None = None,
) -> Network:
    """Build a one-layer network that follows a polynomial on an interval.

    Parameters
    ----------
    coefficients
        Of 1, x, x², ... in that order.
    interval
        The two ends. The polynomial is expanded about their middle, and each power gets its own neurons.
    activation, h, at
        As in `power`.

    Examples
    --------
    >>> network = polynomial([1, 0, -3, 2], (0, 1), "tanh")
    >>> network([0, 0.25, 1]).round(5) + 0
    array([1.     , 0.84375, 0.     ])
    """
    terms = as_floats(coefficients, "coefficients", gaps=False, dtype=float)
    ends = as_floats(interval, "interval", gaps=False, dtype=float)
    if terms.ndim != 1 or not terms.size:
        raise ValueError(f"coefficients must be a list of numbers, the constant first; got {coefficients!r}.")
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"interval must be two rising numbers; got {interval!r}.")
    target, function = Polynomial(terms).trim(), _as_activation(activation)
    _as_order(max(target.degree(), 1), "The degree")
    middle, reach = ends.mean(), (ends[1] - ends[0]) / 2
    constant, *centred = target(Polynomial([middle, 1])).coef
    layer = [np.empty((3, 0))]
    for p in np.flatnonzero(centred) + 1:
        weights, slopes, biases = _neurons(function, int(p), reach, h, at)
        layer.append(np.stack([centred[p - 1] * weights, slopes, biases - slopes * middle]))
    weights, slopes, biases = np.hstack(layer)
    network = Network(weights, slopes, biases, float(constant), function, (float(ends[0]), float(ends[1])))
    x = np.linspace(*network.interval, 4097)
    return replace(network, max_error=float(abs(network(x) - target(x)).max()))


def _as_order(p: object, name: str) -> int:
    order = as_count(p, name)
    if order > MAX_ORDER:
        raise ValueError(
            f"{name} is {order}, but a difference of order above {MAX_ORDER} is all rounding error."
        )
    return order


def _as_activation(activation: str | Activation) -> Activation:
    return activation if callable(activation) else choose("activation", activation, ACTIVATIONS)


def _neurons(rho: Activation, p: int, reach: float, h: float | None, at: float | None) -> Array:
    """Rows of weights, slopes and biases for x^p on [-reach, reach], with whatever is None chosen."""
    if h is not None and (not isinstance(h, Real) or not 0 < abs(h) < math.inf):
        raise ValueError(f"h must be a finite step other than zero, as the sum is divided by h^p; got {h!r}.")
    if at is not None and (not isinstance(at, Real) or not math.isfinite(at)):
        raise ValueError(f"at must be a finite number; got {at!r}.")
    signs = np.array([(-1) ** i * math.comb(p, i) for i in range(p + 1)], dtype=float)
    offsets = p / 2 - np.arange(p + 1)
    steps = _STEPS if h is None else np.array([h * reach])  # on [-1, 1], so that units do not matter
    options = []
    with np.errstate(all="ignore"):
        for point in _POINTS if at is None else [at]:
            if derivative := _derivative(rho, p, point):
                terms = signs * rho(np.multiply.outer(np.outer(steps, _PROBE), offsets) + point)
                terms /= derivative * steps[:, None, None] ** p
                # The rounding bound keeps a step from winning by luck at the probes.
                errors = (abs(terms.sum(-1) - _PROBE**p) + _EPS * abs(terms).sum(-1)).max(-1)
                errors[np.isnan(errors)] = np.inf
                options.append((errors.min(), abs(point), point, steps[errors.argmin()] / reach, derivative))
    if not options:
        where = f"at {at:g}. Choose another point, or pass at=None" if at is not None else "all over [-2, 2]"
        raise ValueError(f"The activation's derivative of order {p} is zero, or does not exist, {where}.")
    error, _, point, step, derivative = min(options)
    if h is None and error > 0.1:
        raise ValueError(f"In float64 no step gives x^{p} within 10% with this activation. Lower the order.")
    return np.stack([signs / (derivative * step**p), offsets * step, np.full(p + 1, point)])


def _derivative(rho: Activation, p: int, point: float) -> float:
    """The p-th derivative, from the widest Chebyshev series that converges. Zero if lost in rounding."""
    for radius in 4 * 0.5 ** np.arange(14):
        values = rho(point + radius * _NODES)
        series = _TO_CHEBYSHEV @ values
        noise = 8 * _EPS * (abs(values).max() + abs(point * series[1] / radius))
        if np.isfinite(noise) and abs(series[-12:]).max() <= noise:
            series = chebyshev.chebtrim(series, noise)
            slopes = chebyshev.chebval(0, chebyshev.chebder(np.eye(len(series)), p, 1 / radius))
            return float(slopes @ series) if abs(slopes @ series) > 10 * noise * abs(slopes).sum() else 0.0
    return 0.0
