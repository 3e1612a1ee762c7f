"""Activations: rules that pull wavelet coefficients towards zero, and never change their sign."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Protocol, Self

import numpy as np

from ..checks import Array, as_amount, choose
from ..shrinkage import RULES
from ..transform import Coefficients, Frame
from . import _kernels
from .spectra import band_variances
from .tiles import Probe, Tile


class Activation(Protocol):
    """What a `Layer` asks of its activation."""

    def learn(self, bands: Array, frame: Frame, tile: Tile, probe: Probe) -> Self:
        """A copy fitted to the bands of a sample."""

    def shrink(self, bands: Array, frame: Frame, tile: Tile, activity: Array) -> None:
        """Shrink the details ``bands[:, 1:]`` in place.

        Unless ``activity`` is empty, add to it the density of active neurons at each place.
        """


@dataclass(frozen=True)
class Threshold:
    """A classical rule with one threshold for all details.

    Attributes
    ----------
    rule : {"hard", "soft", "garrote", "firm"}
    threshold : float
        In a network, a multiple of the noise. Called on `Coefficients`, it has their units.

    Examples
    --------
    >>> from wavefit import dwt
    >>> Threshold("soft", 1.0)(dwt([0, 0, 0, 8], "haar")).array.round(2)
    array([ 4.  , -3.  ,  0.  , -4.66])
    """

    rule: str = "hard"
    threshold: float = 3.0

    def __post_init__(self) -> None:
        choose("rule", self.rule, RULES)
        as_amount(self.threshold, "threshold", zero=True)

    def __call__(self, c: Coefficients) -> Coefficients:
        shrunk = (RULES[self.rule](c.array, self.threshold, np) + 0.0).astype(c.array.dtype)  # -0 + 0 is 0
        shrunk[c.coarse] = c.array[c.coarse]
        return c.with_array(shrunk)

    def learn(self, bands: Array, frame: Frame, tile: Tile, probe: Probe) -> Self:
        return self

    def shrink(self, bands: Array, frame: Frame, tile: Tile, activity: Array) -> None:
        variances = band_variances(frame, tile.spectrum)[:, 1:, None]
        noise = np.sqrt(variances / tile.precision if len(tile.precision) else variances).astype(bands.dtype)
        bands[:, 1:] = RULES[self.rule](bands[:, 1:], self.threshold * noise, np)
        if len(activity):
            shares = float(bands.shape[1]) ** -np.arange(1, len(bands) + 1)
            activity += shares @ np.count_nonzero(bands[:, 1:], axis=1)


@dataclass(frozen=True)
class EmpiricalBayes:
    """Shrinks each coefficient by the odds that it is signal, judged from the data around it.

    The evidence u adds up the coefficient's own energy, that of its nearest neighbours with independent
    noise, and the mean energy of its band, which is learned. The odds are u^4 + b u^2 + a u. The fourth
    power switches from dropping to keeping almost as sharply as a threshold, yet continuously.

    Attributes
    ----------
    weights : tuple of float
        The weight of a coefficient's own energy at each level, finest first. The last serves all deeper ones.
    neighbours : float
        The weight of the neighbours' mean energy, relative to that.
    band : float
        The weight of the band's mean energy, likewise. Each coefficient's energy counts for at most 9.
    tail : tuple of float
        The numbers a and b.
    """

    weights: tuple[float, ...] = (0.06, 0.1)
    neighbours: float = 1.0
    band: float = 0.0
    tail: tuple[float, float] = (0.02, 0.03)
    energies: Array | float = field(default=1.0, repr=False, compare=False)

    def learn(self, bands: Array, frame: Frame, tile: Tile, probe: Probe) -> Self:
        if not self.band:
            return self
        n = len(probe.core)
        energy = bands[:, 1:, :n] ** 2
        if tile.spectrum is not None:
            energy /= band_variances(frame, tile.spectrum)[:, 1:, None]
        if len(tile.precision):
            energy *= tile.precision[:n]
        means = np.zeros(bands.shape[:2])
        means[:, 1:] = np.einsum("lbi,i->lb", np.minimum(energy, 9, out=energy), probe.core)
        return replace(self, energies=means / probe.core.sum())

    def shrink(self, bands: Array, frame: Frame, tile: Tile, activity: Array) -> None:
        weights = _table(self.weights, tile.depth, bands.shape[:2])
        scales = weights / band_variances(frame, tile.spectrum)
        rule = np.array([self.neighbours / (2 * len(frame.strides)), *self.tail])
        floors = weights * (self.band * self.energies)
        guide = self._guide(bands, frame, tile)
        _kernels.shrink(bands, guide, frame.strides, scales, floors, rule, tile.precision, activity)

    def _guide(self, bands: Array, frame: Frame, tile: Tile) -> Array:
        if tile.estimate is not tile.values:
            bands[-1, 0] = frame.analyze(tile.estimate, details=False)[-1, 0]
        return bands


@dataclass(frozen=True)
class Wiener(EmpiricalBayes):
    """Shrinks each noisy coefficient by the energy that an earlier layer's estimate has at its place.

    It has the attributes of `EmpiricalBayes`. The textbook filter, whose odds are that energy itself, is
    the limit of a small weight w and a = 1 / w. The defaults are sharper, because the earlier estimate has
    kept some of the same noise.
    """

    weights: tuple[float, ...] = (0.3, 0.3)
    neighbours: float = 0.0
    tail: tuple[float, float] = (0.1, 1.0)

    def _guide(self, bands: Array, frame: Frame, tile: Tile) -> Array:
        guide = frame.analyze(tile.estimate)
        bands[-1, 0] = guide[-1, 0]
        return guide


@lru_cache(maxsize=256)
def _table(weights: tuple[float, ...], depth: int, shape: tuple[int, int]) -> Array:
    return np.take(weights, depth + np.indices(shape)[0], mode="clip")
