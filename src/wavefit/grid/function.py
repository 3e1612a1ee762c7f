"""The function that a fit on a grid returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_count, as_floats, as_points, as_probability, read_only, refuse
from ._hermite import Hermite


def as_coords(coords: Sequence[ArrayLike], shape: tuple[int, ...]) -> tuple[Array, ...]:
    """One rising float64 array for each leading axis of ``shape``, of which one more may hold outputs."""
    axes = tuple(as_floats(x, f"coords[{a}]", gaps=False, dtype=np.float64) for a, x in enumerate(coords))
    if not axes or len(shape) - len(axes) not in (0, 1) or 0 in shape:
        raise ValueError(
            f"values of shape {shape} do not fit {len(axes)} coords: they need one axis for each, then at "
            "most one axis of outputs, and no axis may be empty."
        )
    for a, x in enumerate(axes):
        if x.shape != (shape[a],):
            raise ValueError(f"coords[{a}] must have shape ({shape[a]},), as that axis has; got {x.shape}.")
        refuse(x[1:] <= x[:-1], f"coords[{a}]", "not below the next one", "Coordinates must rise.")
    return axes


@dataclass(frozen=True, eq=False, repr=False)
class GridFunction:
    """A function given by its values at the nodes of a grid.

    Between nodes it is a cubic, accurate to fourth order up to the edges, that does not ring at a jump.
    Outside the grid it continues linearly, and its interval widens.

    Attributes
    ----------
    values : array of the grid's shape, then one axis of outputs if there are several
    coords : one rising array for each axis of the grid
    spread : array
        The standard deviation of a new observation about the function: a number, one for each output, or a
        map with as many axes as ``values``. Along each axis, the entries of a map lie evenly from the first
        node to the last, so it may be coarser than the grid.
    noise, sigma, n_samples, n_gaps, outliers
        What the fit found: the kind of noise and its typical size, how many samples it used and how many
        were missing, and the flat indices of the nodes (from `fit`, the rows) that it set aside.

    Examples
    --------
    >>> x = np.arange(6.0)
    >>> f = GridFunction(x**3, (x,))
    >>> print(f(2.5).round(9), f.gradient(2.5).round(9))
    15.625 18.75
    """

    values: Array
    coords: tuple[Array, ...]
    spread: Array | float = 0.0
    noise: str = "none"
    sigma: float = 0.0
    n_samples: int = 0
    n_gaps: int = 0
    outliers: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        values = as_floats(self.values, "values", gaps=False)
        coords = as_coords(self.coords, values.shape)
        spread = as_floats(self.spread, "spread", gaps=False)
        if spread.ndim <= values.ndim - len(coords):
            spread = spread.reshape((1,) * (values.ndim - spread.ndim) + spread.shape)
        sizes = zip(spread.shape, values.shape, strict=False)
        fits = spread.ndim == values.ndim and all(0 < k <= n for k, n in sizes)
        if not fits or spread.shape[len(coords) :] not in ((1,), values.shape[len(coords) :]):
            raise ValueError(f"spread of shape {spread.shape} does not fit values of shape {values.shape}.")
        refuse(spread < 0, "spread", "negative", "It is a standard deviation.")
        checked = {
            # Copies, or a later change to the caller's arrays would change the function.
            "values": read_only(values.copy()),
            "coords": tuple(read_only(x.copy()) for x in coords),
            "spread": read_only(spread.copy()),
            "sigma": as_amount(self.sigma, "sigma", zero=True),
            "n_samples": as_count(self.n_samples, "n_samples", 0),
            "n_gaps": as_count(self.n_gaps, "n_gaps", 0),
            "outliers": read_only(np.array(self.outliers, np.int64).ravel()),
        }
        self.__dict__.update(checked)

    @property
    def n_inputs(self) -> int:
        return len(self.coords)

    @property
    def n_parameters(self) -> int:
        return self.values.size

    @property
    def bounds(self) -> Array:
        """The range of each input, of shape (n_inputs, 2)."""
        return np.array([(x[0], x[-1]) for x in self.coords])

    def __call__(self, X: ArrayLike) -> Array:
        """The values at the rows of ``X``: (n,), or (n, m) for m outputs."""
        points, shape = as_points(X, self.n_inputs)
        return self._shaped(self._cubic(points), shape + self._outputs)

    def gradient(self, X: ArrayLike) -> Array:
        """The derivatives at the rows of ``X``: of its shape, or Jacobians (n, m, d) for m outputs."""
        points, shape = as_points(X, self.n_inputs)
        shape = (*shape, *self._outputs, self.n_inputs) if self._outputs else np.shape(X)
        return self._shaped(self._cubic(points, gradient=True), shape)

    def interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """The lowest and highest values between which a new observation falls with probability ``level``."""
        level = as_probability(level, "level")
        points, shape = as_points(X, self.n_inputs)
        centre, nearest = self._cubic(points), np.clip(points, *self.bounds.T)
        spread = self._spread(nearest).clip(np.min(self.spread))
        if (points != nearest).any():  # the data may as well stay level, or wander as they did before
            extents = np.maximum(np.ptp(self.bounds, axis=1), np.finfo(float).tiny)
            away = (np.minimum(abs(points - nearest), extents) / extents).max(axis=1)[:, None, None]
            spread = np.hypot(spread, np.hypot(centre - self._cubic(nearest), away * self._range))
        reach = -NormalDist().inv_cdf((1 - level) / 2) * spread
        shape += self._outputs
        return self._shaped(centre - reach, shape), self._shaped(centre + reach, shape)

    def summary(self) -> dict[str, Any]:
        """Facts about the fit, ready for JSON."""
        return {
            "kind": "grid network",
            "n_inputs": self.n_inputs,
            "n_outputs": self._outputs[0] if self._outputs else 1,
            "n_parameters": self.n_parameters,
            "grid": [len(x) for x in self.coords],
            "bounds": self.bounds.tolist(),
            "noise": self.noise,
            "sigma": self.sigma,
            "n_samples": self.n_samples,
            "n_gaps": self.n_gaps,
            "n_outliers": len(self.outliers),
        }

    def __repr__(self) -> str:
        lines = [f"Grid network on {describe_grid(self.coords, self._outputs)}"]
        if self.sigma:
            lines.append(f"noise: {self.noise}, of size {self.sigma:.3g}")
        counts = {
            "samples": self.n_samples,
            "gaps bridged": self.n_gaps,
            "outliers set aside": len(self.outliers),
        }
        lines += [f"{name}: {count:,}" for name, count in counts.items() if count]
        return "\n  ".join(lines)

    @property
    def _outputs(self) -> tuple[int, ...]:
        return self.values.shape[self.n_inputs :]

    @cached_property
    def _cubic(self) -> Hermite:
        return self._through(self.values)

    @cached_property
    def _spread(self) -> Hermite:
        return self._through(np.asarray(self.spread, self.values.dtype))

    @cached_property
    def _range(self) -> Array:
        """Half the range of each output."""
        axes = tuple(range(self.n_inputs))
        return np.reshape(self.values.max(axis=axes) / 2 - self.values.min(axis=axes) / 2, (-1, 1))

    def _through(self, table: Array) -> Hermite:
        """The interpolant of a table that spans the grid and may be coarser."""
        coords = tuple(
            x if k == len(x) else np.interp(np.linspace(0, len(x) - 1, k), np.arange(len(x)), x)
            for x, k in zip(self.coords, table.shape, strict=False)
        )
        return Hermite(table if self._outputs else table[..., None], coords)

    def _shaped(self, result: Array, shape: tuple[int, ...]) -> Array:
        return result.astype(self.values.dtype, copy=False).reshape(shape)[()]


def describe_grid(coords: tuple[Array, ...], outputs: tuple[int, ...]) -> str:
    """The size and extent of a grid in words."""
    nodes = " x ".join(f"{len(x):,}" for x in coords)
    extent = " x ".join(f"[{x[0]:.6g}, {x[-1]:.6g}]" for x in coords)
    return f"{nodes} nodes over {extent}" + "".join(f", with {m} outputs" for m in outputs if m > 1)
