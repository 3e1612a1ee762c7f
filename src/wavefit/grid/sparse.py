"""The compressed network: a function stored as its few active neurons."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats, read_only
from ..transform import dwt, idwt
from ..transform.filters import filter_bank
from .besov_activations import Rearrangement
from .function import GridFunction, as_coords, describe_grid

#: The most values that a compressed network may unfold to. A small file could otherwise claim any size.
MAX_VALUES = 1 << 27
# What each wavelet's squared error is multiplied by when they compete. Rough ones spoil the derivative, so
# they must earn their place; among equals the first wins.
_HANDICAPS = {"sym4": 1.0, "sym6": 1.0, "sym8": 1.0, "db3": 1.2, "db2": 2.0, "haar": 4.0}


@dataclass(frozen=True, eq=False, repr=False)
class SparseGridFunction:
    """One wavelet layer on a grid, of which only the active neurons are stored.

    It is evaluated as the `GridFunction` through its node values, which are unfolded at the first call.

    Attributes
    ----------
    shape : tuple of int
        That of the values: the grid's, then the number of outputs if there are several.
    coords : one rising array for each axis of the grid
        Only its two ends, where an axis is evenly spaced.
    wavelet : str
    indices, weights : arrays of shape (n_parameters,)
        The active neurons' flat places in the deepest interval transform, rising, and their coefficients.
    spread : array
        The root mean square of what the network left out, for each output.
    relative_mise : float
        The square of what it left out, over the square of the samples.
    """

    shape: tuple[int, ...]
    coords: tuple[Array, ...]
    wavelet: str
    indices: Array
    weights: Array
    spread: Array
    relative_mise: float

    def __post_init__(self) -> None:
        size = _checked_size(self.shape)
        indices, weights = np.array(self.indices), as_floats(self.weights, "weights", gaps=False).copy()
        if indices.dtype.kind not in "iu" or indices.ndim != 1 or indices.shape != weights.shape:
            raise ValueError("indices must be a row of whole numbers, as long as weights.")
        if (indices[1:] <= indices[:-1]).any() or (indices < 0).any() or (indices >= size).any():
            raise ValueError(f"indices must rise, and lie between 0 and {size - 1}.")
        as_amount(self.relative_mise, "relative_mise", zero=True)
        filter_bank(self.wavelet)
        spread = as_floats(self.spread, "spread", gaps=False)
        if spread.shape != self.shape[self.n_inputs :] or (spread < 0).any():
            raise ValueError("spread must hold one number for each output, none of them negative.")
        stored = tuple(np.size(x) if n > 2 and np.size(x) == 2 else n for x, n in self._axes())
        coords = as_coords(self.coords, stored + self.shape[len(stored) :])
        coords = tuple(read_only(x.copy()) for x in coords)
        self.__dict__.update(coords=coords, indices=read_only(indices), weights=read_only(weights))

    def _axes(self) -> list[tuple[Array, int]]:
        return list(zip(self.coords, self.shape, strict=False))

    @property
    def _grid(self) -> tuple[Array, ...]:
        return tuple(x if len(x) == n else np.linspace(x[0], x[-1], n) for x, n in self._axes())

    @cached_property
    def nodes(self) -> GridFunction:
        """The same function, given by its values at the nodes."""
        c = dwt(np.zeros(self.shape, self.weights.dtype), self.wavelet, axes=range(self.n_inputs))
        c.array.flat[self.indices] = self.weights
        return GridFunction(idwt(c), self._grid, self.spread)

    @property
    def n_inputs(self) -> int:
        return len(self.coords)

    @property
    def n_parameters(self) -> int:
        return len(self.weights)

    @property
    def bounds(self) -> Array:
        """The range of each input, of shape (n_inputs, 2)."""
        return np.array([(x[0], x[-1]) for x in self.coords])

    @property
    def compression(self) -> float:
        """The percentage of neurons that are not active."""
        return 100 * (1 - self.n_parameters / math.prod(self.shape))

    def __call__(self, X: ArrayLike) -> Array:
        """As `GridFunction.__call__`."""
        return self.nodes(X)

    def gradient(self, X: ArrayLike) -> Array:
        """As `GridFunction.gradient`."""
        return self.nodes.gradient(X)

    def interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """As `GridFunction.interval`, taking what the network left out for the noise."""
        return self.nodes.interval(X, level)

    def summary(self) -> dict[str, Any]:
        """Facts about the fit, ready for JSON."""
        return self.nodes.summary() | {
            "kind": "compressed grid network",
            "n_parameters": self.n_parameters,
            "n_samples": math.prod(self.shape[: self.n_inputs]),
            "wavelet": self.wavelet,
            "compression": self.compression,
            "relative_mise": self.relative_mise,
        }

    def __repr__(self) -> str:
        return (
            f"Compressed grid network on {describe_grid(self._grid, self.shape[self.n_inputs :])}\n"
            f"  {self.n_parameters:,} active {self.wavelet} neurons: {self.compression:.4g}% compression\n"
            f"  relative MISE: {self.relative_mise:.3g}"
        )


def _checked_size(shape: tuple[int, ...]) -> int:
    size = math.prod(as_count(n, "shape") for n in shape)
    if size > MAX_VALUES:
        raise ValueError(f"A compressed network holds at most {MAX_VALUES:,} values; got shape {shape}.")
    return size


def keep_neurons(
    values: ArrayLike, coords: tuple[Array, ...], keep: int | Rearrangement, wavelet: str | None = None
) -> SparseGridFunction:
    """Learn samples on a grid with one layer of few active neurons. Nothing is done about noise.

    Parameters
    ----------
    values : array_like of the grid's shape, then one axis of outputs if there are several
    coords : one rising array for each axis of the grid
    keep : int or Rearrangement
        The number of neurons for each output, the coarse ones counted; or the activation that picks them.
    wavelet : str, optional
        By default, the best of six for a number of neurons, and sym4 for an activation.

    Examples
    --------
    >>> x = np.linspace(0, 1, 500)
    >>> f = keep_neurons(x**3, (x,), keep=4)
    >>> print(f.n_parameters, f(0.5).round(9))
    4 0.125
    """
    values = as_floats(values, "values", gaps=False)
    coords = as_coords(coords, values.shape)
    _checked_size(values.shape)
    if isinstance(keep, Rearrangement):
        activation, wavelet = keep, wavelet or "sym4"
    else:
        activation = Rearrangement(keep=as_count(keep, "keep"))
        wavelet = wavelet or _best_wavelet(values, len(coords), keep)
    axes = tuple(range(len(coords)))
    c = activation(dwt(values, wavelet, axes=axes))
    indices = np.flatnonzero(c.array)
    peaks = abs(values).max(axes).clip(np.finfo(values.dtype).tiny)
    missed = np.mean(((values - idwt(c)) / peaks) ** 2, axes, dtype=float)
    shares = (peaks / peaks.max()) ** 2
    total = np.sum(shares * np.mean((values / peaks) ** 2, axes, dtype=float))
    return SparseGridFunction(
        values.shape,
        tuple(_ends_if_even(x) for x in coords),
        wavelet,
        indices.astype(np.min_scalar_type(values.size)),
        c.array.flat[indices],
        np.asarray(peaks * np.sqrt(missed)),
        float(np.sum(shares * missed) / total) if total else 0.0,
    )


def _best_wavelet(values: Array, n_inputs: int, keep: int) -> str:
    """The wavelet whose ``keep`` neurons miss least, with all outputs counting alike whatever their units."""
    axes = tuple(range(n_inputs))
    low, span = values.min(axes), np.ptp(values, axes)
    unit = (values - low) / np.where(span > 0, span, 1)
    rounding = unit.size * (100 * float(np.finfo(unit.dtype).eps)) ** 2
    errors = {}
    for wavelet, handicap in _HANDICAPS.items():
        c = dwt(unit, wavelet, axes=axes)
        if math.prod(c.array[c.coarse].shape[:n_inputs]) <= keep:
            energies = np.square(c.array, out=c.array)
            energies[c.coarse] = np.inf
            rows = energies.reshape(math.prod(unit.shape[:n_inputs]), -1)
            dropped = max(len(rows) - keep, 0)
            rows.partition(dropped, axis=0)
            errors[wavelet] = handicap * max(np.sum(rows[:dropped], dtype=float), rounding)
    return min(errors, key=errors.__getitem__)


def _ends_if_even(x: Array) -> Array:
    even = abs(np.linspace(x[0], x[-1], len(x)) - x).max() <= 4 * np.spacing(abs(x).max())
    return x[[0, -1]] if even and len(x) > 2 else x
