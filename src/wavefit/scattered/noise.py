"""How far observations fall from a fit, learned from errors on rows that the fit had not seen."""

from dataclasses import dataclass, replace
from math import log
from statistics import NormalDist
from typing import Self

import numpy as np

from ..checks import Array, as_probability
from ._kernels import LOG_VARIANCE, SQUARED, VALUES
from .candidates import Style
from .growth import Fit, grow
from .network import Network
from .refinement import Samples

_STYLE = Style(("bump", "step"), forms=(0.9, 0.1, 0.0, 0.0), factors=(0.0, 0.8, 0.2, 0.0))
#: The Gaussian quantiles at which the errors' own are recorded.
_SCORES = np.linspace(0, 4, 17)
_MOST_ROWS = 4000


def _sketch(samples: Samples) -> Network:
    """A start, by least squares on the logarithms. The likelihood's slope hardly feels a quiet stretch."""
    logs = np.log(samples.y + 1e-3)
    center, scale = logs.mean(), 3.0  # about the spread of such logarithms
    flat = Network.affine(np.zeros(len(samples.Z)), _STYLE.mothers)
    fit = Fit(flat, replace(samples, y=((logs - center) / scale).round(6), loss=SQUARED)).refined(flat, 0)
    network = (
        grow(fit, _STYLE, log(fit.n + 1), np.random.default_rng(1), 1, len(samples.Z) + 9).network * scale
    )
    network.parameters[0] += log(np.mean(samples.y * np.exp(-samples.outputs(network))))
    return network


def fit_log_variance(Z: Array, errors: Array, weights: Array) -> Network:
    """A small network whose exponential follows the squared errors."""
    squares = errors[:_MOST_ROWS] ** 2
    typical = max(float(squares.mean()), 1e-30)
    # The floor keeps a few exact hits from passing for a place without noise.
    squares = np.round(squares / typical, 6) + 1e-4
    weights = weights[:_MOST_ROWS] / weights[:_MOST_ROWS].mean()
    samples = Samples(
        Z[:, :_MOST_ROWS].round(6), squares, weights.round(6), np.zeros(len(squares)), LOG_VARIANCE
    )
    fit = Fit(_sketch(samples), samples)
    for _ in range(3):  # the prior on the slopes loosens at each pass, if the data ask for it
        fit = fit.refined(fit.network, 5)
    network = grow(fit, _STYLE, 0.9 * log(fit.n + 1), np.random.default_rng(0), 2, len(Z) + 25).network
    return network.with_parameters(network.parameters + log(typical) * (np.arange(len(network.layout)) == 0))


@dataclass(frozen=True, eq=False)
class Noise:
    """The variance of the errors as a function of the inputs, and the shape of their distribution.

    Attributes
    ----------
    log_variance : Network
    limits : (float, float)
        The range of that network on the training rows, which it is held to everywhere.
    widths : array
        Quantiles of |error| / standard deviation, at the levels where a Gaussian's are 0, 1/4, ..., 4.
    """

    log_variance: Network
    limits: tuple[float, float]
    widths: Array

    def __post_init__(self) -> None:
        if self.widths.shape != _SCORES.shape or not np.isfinite([*self.widths, *self.limits]).all():
            raise ValueError(f"A noise model needs {len(_SCORES)} finite widths, and finite limits.")

    @classmethod
    def of(cls, Z: Array, errors: Array, weights: Array) -> Self:
        network = fit_log_variance(Z, errors, weights)
        logs = network.sweep(Z, VALUES)[0]
        sizes = np.sort(abs(errors) * np.exp(-logs / 2))
        # The k-th smallest of n errors bounds a new one with probability k / (n + 1).
        scores = [NormalDist().inv_cdf(0.5 + k / (2 * len(sizes) + 2)) for k in range(1, len(sizes) + 1)]
        return cls(network, (float(logs.min()), float(logs.max())), _along(_SCORES, np.array(scores), sizes))

    def __call__(self, Z: Array) -> Array:
        return np.exp(np.clip(self.log_variance.sweep(Z, VALUES)[0], *self.limits))

    def width(self, level: float) -> float:
        """The number of standard deviations, either way, that hold an error with probability ``level``."""
        level = as_probability(level, "level")
        return float(_along(np.array(NormalDist().inv_cdf(0.5 + level / 2)), _SCORES[1:], self.widths[1:]))


def _along(scores: Array, known: Array, widths: Array) -> Array:
    """Interpolate widths, and beyond the known scores go on in proportion, as a Gaussian's do."""
    return np.interp(scores, known, widths) * scores / np.clip(scores, known[0], known[-1])
