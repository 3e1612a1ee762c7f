"""Moving a network's parameters downhill: Levenberg-Marquardt, and plain gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..checks import Array
from ..mothers import get
from . import _kernels
from ._kernels import COLUMNS, JACOBIAN, SQUARED, VALUES
from .network import Network, extended
from .resolution import resolved
from .table import SHAPE, SHIFT, owners


@dataclass(frozen=True)
class Samples:
    """What a network is fitted to.

    Attributes
    ----------
    Z : (1 + d, n) array
        The inputs, as `extended` gives them.
    y, weights : (n,) arrays
        The weights add up to the number of observations that the samples stand for.
    offsets : (n,) array
        What is added to the network's output before it meets ``y``: the part of a model that is frozen.
    loss : int
        SQUARED, LOGISTIC or LOG_VARIANCE.
    spacing : (2, 1 + d) array, optional
        The `spacings` of tied inputs, which no factor may be finer than.
    """

    Z: Array
    y: Array
    weights: Array
    offsets: Array
    loss: int = SQUARED
    spacing: Array | None = None

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        """Rows of equal weight, for least squares."""
        return cls(extended(X), np.array(y, dtype=float), np.ones(len(y)), np.zeros(len(y)))

    def __getitem__(self, rows: Array) -> Self:
        Z = self.Z.take(rows, axis=1)
        return type(self)(Z, self.y[rows], self.weights[rows], self.offsets[rows], self.loss, self.spacing)

    def __len__(self) -> int:
        return len(self.y)

    def outputs(self, network: Network) -> Array:
        return network.sweep(self.Z, VALUES)[0] + self.offsets

    def deviance(self, outputs: Array) -> float:
        """The weighted sum of squares, or for other losses twice the negative log-likelihood."""
        return _kernels.add_loss(self.loss, outputs, self.y, self.weights, *np.empty((2, len(self))))

    def problem(self, network: Network, precisions: Array, projected: bool = False) -> tuple[Any, ...]:
        """The deviance plus the sum of ``precisions * parameters**2``, as kernels take it."""
        layout, _, mothers = network.table
        return layout, mothers, self.Z, self.y, self.weights, self.offsets, self.loss, precisions, projected


def products(A: Array, B: Array) -> Array:
    """A @ B.T for C-ordered matrices, with the same bits whatever the threads."""
    out = np.zeros((len(A), len(B)))
    _kernels.add_products(A, 0, B, 0, A.shape[1], False, out)
    return out


def unlimited(size: int) -> Array:
    """Limits for `refine` that hold nothing back: rows of lower bounds, upper bounds and damping."""
    return np.array([[-np.inf], [np.inf], [1.0]]).repeat(size, axis=1)


def shape_limits(network: Network) -> Array:
    """Limits that keep the shape parameters where their mothers are smooth."""
    layout, limits = network.layout, unlimited(len(network.layout))
    shapes = layout[:, 0] == SHAPE
    if shapes.any():
        ranges = np.array([get(name).shape_range for name in network.mothers])
        limits[:2, shapes] = ranges[layout[layout[:, 0] == SHIFT, 1][owners(layout, SHIFT)[shapes]]].T
    return limits


def refine(
    network: Network,
    samples: Samples,
    precisions: Array,
    steps: int,
    tolerance: float = 0.0,
    limits: Array | None = None,
) -> Network:
    """Take Levenberg-Marquardt steps in all parameters, until one gains no more than ``tolerance``.

    Under least squares the weights are solved for at every trial (variable projection), even with no steps.
    """
    projected = samples.loss == SQUARED
    limits = shape_limits(network) if limits is None else limits.copy()
    limits[2, network.weight_rows] = not projected
    network = resolved(network, samples.spacing, limits)
    problem = samples.problem(network, precisions, projected)
    return network.with_table(
        network.layout, _kernels.refine(problem, network.parameters, limits, steps, tolerance)
    )


def descend(network: Network, samples: Samples, precisions: Array, steps: int, limits: Array) -> Network:
    """Take steps of gradient descent, each of size 1/lambda_max of the Gauss-Newton matrix.

    Weights are those of wavelons with a mean square of 1, or the tallest mother would set the step for all.
    """
    units = np.ones(len(network.layout))
    units[network.weight_rows] = ((network.sweep(samples.Z, COLUMNS) ** 2).mean(axis=1) + 1e-12) ** -0.5
    problem, parameters = samples.problem(network, precisions), network.parameters
    work = np.empty((len(parameters) + 2, _kernels.BLOCK))
    for _ in range(steps):
        system = _kernels.normal_equations(problem, parameters, JACOBIAN, work)[1]
        largest = np.linalg.eigvalsh(system[:-1, :-1] * np.outer(units, units))[-1]
        parameters = np.clip(parameters + units**2 * system[-1, :-1] / largest, limits[0], limits[1])
    return network.with_parameters(parameters)


def levenberg_marquardt(
    cost: Callable[[Array], float],
    linearise: Callable[[Array], tuple[Array, Array]],
    start: Array,
    *,
    steps: int = 100,
    tolerance: float = 0.0,
) -> Array:
    """Minimise any sum of squares, such as a model's error in free run.

    Parameters
    ----------
    cost : callable
        The sum of squares at given parameters. NaN and infinity reject a step. It may improve the
        parameters in place.
    linearise : callable
        At given parameters, (J'J, J'r), where r is target minus model and J is the model's Jacobian.
    start : (p,) array
    steps : int
        The most steps to take.
    tolerance : float
        Stop after a step that lowers the cost by no more than this.
    """

    def system(_: None, parameters: Array) -> Array:
        return np.ascontiguousarray(np.vstack(linearise(parameters)), dtype=float)

    start = np.array(start, dtype=float)
    return _kernels.minimise(
        lambda _, at: cost(at), system, None, start, unlimited(len(start)), steps, tolerance
    )
