"""The Langevin-Neelakanta activation, and the deep machine of De Groff and Neelakanta (2022).

The machine is a reproduction, not a classifier: its output depends only on the mean of its input.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._compile import kernel
from .checks import Array, as_amount, as_count, as_floats, as_numbers, as_points, read_only
from .mothers import Formula, langevin, langevin_slope, vector_math
from .mothers.compiled import STAMP

#: A pair has converged when y_ave - y_o w is below this, for inputs of size 1.
TOLERANCE = 1e-10
MAX_STEPS = 100_000

_FAR = 1e300  # L_Q is level long before this, and its formula overflows soon after


def _elementwise(formula: Formula, xp: ModuleType) -> Callable[[ArrayLike, float], Array]:
    stamp = STAMP

    @kernel
    def fill(x: Array, q: float, out: Array) -> None:
        _ = stamp
        for i in range(len(x)):
            out[i] = formula(np.sign(x[i]) * _FAR if abs(x[i]) > _FAR else x[i], xp, q)

    def apply(values: ArrayLike, q: float) -> Array:
        x = as_numbers(values, "x")
        out = np.empty(x.shape)
        fill(read_only(np.asarray(x, float).ravel()), _as_q(q), out.ravel())
        return out.astype(x.dtype, copy=False)[()]

    return apply


_value = _elementwise(langevin, vector_math)
_slope = _elementwise(langevin_slope, np)  # its tail needs an exp that does not round to zero early


def activation(x: ArrayLike, q: float) -> Array:
    """L_Q(x) = a coth(a x) - b coth(b x), with b = 1/(2Q) and a = 1 + b.

    It rises from -1 to 1, and keeps 13 digits for all x, where the formula as written has none near 0.

    Parameters
    ----------
    x
        Numbers, in any shape.
    q
        From 1/2, which gives tanh, to infinity, which gives the classical coth x - 1/x.

    Examples
    --------
    >>> activation([0.0, 3e-9, 1e3], q=1)
    array([0.e+00, 2.e-09, 1.e+00])
    """
    return _value(x, q)


def derivative(x: ArrayLike, q: float) -> Array:
    """The derivative of `activation` in ``x``, which is (Q + 1) / (3Q) at 0."""
    return _slope(x, q)


@dataclass(frozen=True, eq=False)
class Machine:
    """A trained stack of paired layers. Calling it is the prediction phase.

    Attributes
    ----------
    weights : (pairs, N) array
        What each pair converged to in training.
    q, rate : float
        The Q of the activation, and the learning rate.
    curves : tuple of arrays
        For each pair, the training batch's mean y_in at every step.
    """

    weights: Array
    q: float
    rate: float
    curves: tuple[Array, ...]

    def __post_init__(self) -> None:
        _as_q(self.q)
        as_amount(self.rate, "rate")
        shape = as_floats(self.weights, "weights", gaps=False).shape
        if len(shape) != 2 or 0 in shape or [curve.ndim for curve in self.curves] != [1] * shape[0]:
            raise ValueError("weights must have a row, and curves a 1-D array, for each pair of layers.")

    @property
    def n_inputs(self) -> int:
        return self.weights.shape[1]

    @property
    def n_parameters(self) -> int:
        return self.weights.size

    def __call__(self, X: ArrayLike) -> Array:
        """The last layer's N outputs, which are equal, for each row of ``X``.

        As in the paper, the pairs learn again on each row. They start from the trained weights.
        """
        rows, _ = as_points(X, self.n_inputs, gaps=False)
        outputs = np.array([self._predict(row)[1] for row in rows])
        return outputs.reshape(np.shape(X))

    def learning_curves(self, x: ArrayLike) -> tuple[Array, ...]:
        """For one input, each pair's y_in at every step of the prediction phase."""
        rows, _ = as_points(x, self.n_inputs, gaps=False)
        if len(rows) != 1:
            raise ValueError(f"x must be one input of {self.n_inputs} numbers; its shape is {np.shape(x)}.")
        return self._predict(rows[0])[0].curves

    def _predict(self, row: Array) -> tuple["Machine", Array]:
        return _learn(row[None], self.weights, self.q, self.rate)

    def summary(self) -> dict[str, Any]:
        """Facts about the machine that JSON can hold."""
        return {
            "kind": "Langevin-Neelakanta machine",
            "n_layers": 2 * len(self.weights),
            "n_inputs": self.n_inputs,
            "n_parameters": self.n_parameters,
            "q": self.q if self.q < math.inf else "inf",
            "rate": self.rate,
            "steps": [len(curve) - 1 for curve in self.curves],
        }

    def __repr__(self) -> str:
        size = f"{2 * len(self.weights)} layers of {self.n_inputs} neurons"
        return f"Langevin-Neelakanta machine: {size}, Q = {self.q:g}, learning rate {self.rate:.4g}"


def train(X: ArrayLike, n_layers: int = 6, q: float = 0.5, rate: float | None = None) -> Machine:
    """Train the machine pair by pair, without supervision, from weights of zero.

    Each pair repeats y_in = w.z, y_o = L_Q(y_in), w += rate (y_ave - y_o w), where y_ave is the mean of its
    input z, and then hands y_o to every neuron of the next pair. A batch averages its rows' updates.

    Parameters
    ----------
    X : (n, N) or (N,) array
        Training inputs. The rule is made for values from 0 to 1.
    n_layers
        An even number.
    q
        The Q of `activation`.
    rate
        By default 1/lambda_max, the largest eigenvalue of z z' over the rows z. It is capped at 1, since the
        rule diverges at rates not far above.

    Examples
    --------
    >>> machine = train([[0.2, 0.9, 1.0], [1.0, 0.4, 0.7]], n_layers=2)
    >>> machine([0.9, 0.2, 1.0]).round(4)
    array([0.9211, 0.9211, 0.9211])
    """
    rows = np.atleast_2d(as_floats(X, "X", gaps=False, dtype=float))
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"X must hold one or more rows of inputs; its shape is {rows.shape}.")
    if as_count(n_layers, "n_layers", 2) % 2:
        raise ValueError(f"n_layers must be even, because the layers learn in pairs; got {n_layers}.")
    largest = float((rows * rows).sum(axis=1).max())  # z z' has one eigenvalue that is not zero: |z|^2
    rate = 1 / max(largest, 1) if rate is None else as_amount(rate, "rate")
    return _learn(rows, np.zeros((n_layers // 2, rows.shape[1])), _as_q(q), rate)[0]


def _as_q(q: object) -> float:
    if not isinstance(q, float | Real) or not float(q) >= 0.5:
        raise ValueError(f"q must be at least 1/2, the fully ordered state where L_Q is tanh; got {q!r}.")
    return float(q)


def _learn(Z: Array, starts: Array, q: float, rate: float) -> tuple[Machine, Array]:
    """Converge each pair in turn. Returns the machine that results, and its last layer's states."""
    weights, curves = [], []
    for start in starts:
        w, curve = _converge(Z, start, q, rate)
        Z = np.broadcast_to(activation((Z * w).sum(axis=1, keepdims=True), q), Z.shape)
        weights.append(w)
        curves.append(curve)
    return Machine(np.array(weights), q, rate, tuple(curves)), Z


def _converge(Z: Array, w: Array, q: float, rate: float) -> tuple[Array, Array]:
    y_ave, curve = Z.mean(), []  # eq. 2
    if (Z * w).sum() < 0:  # the rule runs away from a start where y_in is negative
        w = -w
    for _ in range(MAX_STEPS):
        y_in = (Z * w).sum(axis=1)  # eq. 1
        change = y_ave - activation(y_in, q).sum() / len(Z) * w
        curve.append(y_in.sum() / len(Z))
        size = abs(change).max()
        if size <= TOLERANCE * max(abs(y_ave), 1):
            return w, np.array(curve)
        if not size < 1e100:
            break
        w = w + rate * change
    raise ValueError(
        f"The machine has not converged after {len(curve):,} steps at rate {rate:.3g}. "
        "Scale the inputs to lie between 0 and 1, or pass a rate between 0.001 and 1."
    )
