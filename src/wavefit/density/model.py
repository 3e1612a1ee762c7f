"""A fitted probability density."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_count, as_floats, as_numbers, as_points, read_only

#: Beyond its knots a density falls as this power of the distance: slowly, yet with a finite variance.
TAIL = 5
MAX_INPUTS = 3


def hat_areas(knots: Array) -> Array:
    """The area under each knot's hat function, on its left and on its right: shape (2, n)."""
    areas = np.zeros((2, len(knots)))
    areas[0, 1:] = areas[1, :-1] = (knots[1:] - knots[:-1]) / 2
    return areas


def outer(factors: Sequence[Array]) -> Array:
    return reduce(np.multiply.outer, factors)


@dataclass(frozen=True, eq=False, repr=False)
class Density:
    """A density that is linear between knots along each axis, and has power-law tails beyond them.

    Its integral, its quantiles and its samples are therefore exact. Knots are placed in the coordinates
    ``z = shear @ ((x - center) / scale)``.

    Attributes
    ----------
    center, scale : arrays of shape (d,)
    shear : array of shape (d, d)
        Lower triangular with ones on the diagonal. It takes out a strong correlation.
    knots : one array for each axis
        A knot that is repeated marks a jump.
    heights : array with one axis for each input
        Proportional to the density at the knots.
    tails : array of shape (d, 2)
        The length over which the density decays, below and above the knots.
    support, bounds : arrays of shape (d, 2)
        The range outside which the density is zero, which may be infinite; and the range of the sample.
    rounding : array of shape (d,)
        The step to which each input was found to be rounded, or 0.
    n_samples, n_dropped : int
        The rows that were used, and those left out because they held NaN.
    """

    center: Array
    scale: Array
    shear: Array
    knots: tuple[Array, ...]
    heights: Array
    tails: Array
    support: Array
    bounds: Array
    rounding: Array
    n_samples: int
    n_dropped: int

    def __post_init__(self) -> None:
        d = len(self.knots)
        shapes = {"center": (d,), "scale": (d,), "rounding": (d,), "shear": (d, d)}
        shapes |= {
            "tails": (d, 2),
            "support": (d, 2),
            "bounds": (d, 2),
            "heights": tuple(map(np.size, self.knots)),
        }
        for name, shape in shapes.items():
            array = as_numbers(getattr(self, name), name, np.float64)
            if array.shape != shape or not (name == "support" or np.isfinite(array).all()):
                raise ValueError(f"{name} must be finite and of shape {shape}; its shape is {array.shape}.")
            self.__dict__[name] = read_only(array)
        self.__dict__["knots"] = tuple(
            read_only(as_floats(z, "knots", gaps=False, dtype=float)) for z in self.knots
        )
        if not 1 <= d <= MAX_INPUTS or not all(_rise(z) for z in self.knots):
            raise ValueError(f"knots must be 1 to {MAX_INPUTS} rising rows of at least two numbers.")
        if min(self.scale.min(), self.tails.min(), self.heights.max()) <= 0 or self.heights.min() < 0:
            raise ValueError("scale, tails and heights must be positive.")
        if (np.triu(self.shear) != np.eye(d)).any() or not (self.support[:, 0] < self.support[:, 1]).all():
            raise ValueError("shear must be unit lower triangular, and support must rise.")

    @property
    def n_inputs(self) -> int:
        return len(self.knots)

    @property
    def n_parameters(self) -> int:
        return self.heights.size

    def logpdf(self, X: ArrayLike) -> Array:
        """The logarithm of the density at the rows of ``X``: -inf outside ``support``, NaN where X is."""
        points, shape = as_points(X, self.n_inputs)
        logs = np.full(len(points), -np.log(self._mass) - np.log(self.scale).sum())
        cells = []
        for axis, z in enumerate(self._standardise(points)):
            cell, part, beyond = self._locate(axis, z)
            cells.append(((cell, 1 - part), (cell + 1, part)))
            if beyond.any():
                logs -= TAIL * np.log1p(abs(beyond) / self.tails[axis, (beyond > 0).astype(int)])
            logs[
                (points[:, axis] < self.support[axis, 0]) | (points[:, axis] > self.support[axis, 1])
            ] = -np.inf
        corners = (zip(*corner, strict=True) for corner in product(*cells))
        heights = sum(reduce(np.multiply, weights, self.heights[index]) for index, weights in corners)
        with np.errstate(divide="ignore"):
            return (logs + np.log(heights)).reshape(shape)[()]

    def pdf(self, X: ArrayLike) -> Array:
        """The density at the rows of ``X``."""
        return np.exp(self.logpdf(X))

    __call__ = pdf

    def cdf(self, x: ArrayLike) -> Array:
        """The probability of a value at or below ``x``, in one dimension."""
        cumulative, x = self._cumulative, as_numbers(x, "x", np.float64)
        points, shape = as_points(np.nan_to_num(x.clip(*self.support[0]), nan=np.nan), 1)
        cell, part, beyond = self._locate(0, self._standardise(points)[0])
        low, high, width = self.heights[cell], self.heights[cell + 1], np.diff(self.knots[0])[cell]
        mass = cumulative[cell] + width * part * (low + (high - low) * part / 2)
        above = (beyond > 0).astype(int)
        mass += np.sign(beyond) * self.heights[-above] * _tail_area(abs(beyond), self.tails[0, above])
        return (mass / self._mass).clip(0, 1).reshape(shape)[()]

    def ppf(self, q: ArrayLike) -> Array:
        """The quantiles, which invert `cdf`, in one dimension. NaN for q outside [0, 1], as in SciPy."""
        cumulative, (knots,), q = self._cumulative, self.knots, as_numbers(q, "q", np.float64)
        mass = q * self._mass
        inside = mass.clip(cumulative[0], cumulative[-1])
        cell = np.searchsorted(cumulative[1:-1], inside)
        low, high, width = self.heights[cell], self.heights[cell + 1], np.diff(knots)[cell]
        rest, above = inside - cumulative[cell], (mass > inside).astype(int)
        with np.errstate(divide="ignore", invalid="ignore"):
            root = np.sqrt(np.maximum(low**2 + 2 * (high - low) * rest / width, 0))
            z = knots[cell] + np.where(rest > 0, np.minimum(2 * rest / (low + root), width), 0)
            reach = _tail_reach(abs(mass - inside) / self.heights[-above], self.tails[0, above])
            z = np.where(mass == inside, z, z + np.sign(mass - inside) * reach)
        x = (self.center[0] + self.scale[0] * z).clip(*self.support[0])
        return np.select([q == 0, q == 1, (q > 0) & (q < 1)], [*self.support[0], x], np.nan)[()]

    def sample(self, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draw rows of shape (n_samples, d). ``random_state`` is whatever NumPy's ``default_rng`` takes."""
        n, rng = as_count(n_samples, "n_samples", 0), np.random.default_rng(random_state)
        masses = self.heights * outer([areas.sum(axis=0) for areas in self._areas])
        nodes = np.unravel_index(rng.choice(masses.size, n, p=masses.ravel() / masses.sum()), masses.shape)
        z = np.empty((self.n_inputs, n))
        for axis, (node, areas) in enumerate(zip(nodes, self._areas, strict=True)):
            right = (rng.random(n) * areas.sum(axis=0)[node] >= areas[0, node]).astype(int)
            area, u = areas[right, node], rng.random(n)
            in_tail = node == right * (areas.shape[1] - 1)
            reach = 2 * area * (1 - np.sqrt(u))
            reach[in_tail] = _tail_reach((u * area)[in_tail], self.tails[axis, right[in_tail]])
            z[axis] = self.knots[axis][node] + (2 * right - 1) * reach
        return (self.center + self.scale * np.linalg.solve(self.shear, z).T).clip(*self.support.T)

    def modes(self) -> Array:
        """The peaks of a one-dimensional density, in rising order.

        A peak counts if the valleys that part it from higher ground are a tenth lower, and it holds at
        least a hundredth of the probability above them or a twentieth of the greatest height.
        """
        from scipy.signal import find_peaks

        cumulative, heights = self._cumulative, np.r_[0, self.heights, 0]
        peaks, found = find_peaks(heights, prominence=0, width=0)
        masses = np.diff(
            np.interp([found["left_ips"], found["right_ips"]], np.arange(1, len(heights) - 1), cumulative),
            axis=0,
        )[0]
        clear = found["prominences"] > heights[peaks] / 10
        large = (masses > self._mass / 100) | (found["prominences"] > heights.max() / 20)
        return self.center[0] + self.scale[0] * self.knots[0][peaks[clear & large] - 1]

    def summary(self) -> dict[str, Any]:
        """Facts about the fit, ready for JSON."""
        facts = {
            "kind": "density",
            "n_inputs": self.n_inputs,
            "n_parameters": self.n_parameters,
            "n_samples": self.n_samples,
            "n_dropped": self.n_dropped,
            "bounds": self.bounds.tolist(),
            "rounding": self.rounding.tolist(),
        }
        return facts | {"modes": self.modes().tolist()} if self.n_inputs == 1 else facts

    def __repr__(self) -> str:
        extent = " x ".join(f"[{low:.6g}, {high:.6g}]" for low, high in self.bounds)
        lines = [f"Density of {self.n_samples:,} samples in {extent}"]
        if self.n_inputs == 1:
            lines.append("modes: " + ", ".join(f"{x:.4g}" for x in self.modes()))
        if self.rounding.any():
            lines.append("rounded to: " + ", ".join(f"{step:.3g}" if step else "-" for step in self.rounding))
        if self.n_dropped:
            lines.append(f"rows with NaN left out: {self.n_dropped:,}")
        return "\n  ".join(lines)

    def _standardise(self, points: Array) -> Array:
        """The coordinates z, one row for each axis."""
        with np.errstate(over="ignore"):
            z = ((points - self.center) / self.scale).clip(-1e200, 1e200).T
        return self.shear @ z if self.n_inputs > 1 else z

    def _locate(self, axis: int, z: Array) -> tuple[Array, Array, Array]:
        """The cell of each z, how far across the cell it lies, and how far beyond the knots."""
        knots = self.knots[axis]
        inside = z.clip(knots[0], knots[-1])
        cell = np.searchsorted(knots[1:-1], inside, side="right")
        left = knots[cell]
        return cell, (inside - left) / (knots[cell + 1] - left), z - inside

    @cached_property
    def _areas(self) -> list[Array]:
        """`hat_areas` for each axis, with the tails as the outer halves of the first and last hats."""
        with np.errstate(over="ignore"):
            limits = (self.support - self.center[:, None]) / self.scale[:, None]
        result = [hat_areas(knots) for knots in self.knots]
        for areas, knots, (low, high), tails in zip(result, self.knots, limits, self.tails, strict=True):
            areas[[0, 1], [0, -1]] = _tail_area(np.maximum([knots[0] - low, high - knots[-1]], 0), tails)
        return result

    @cached_property
    def _mass(self) -> float:
        return float(reduce(lambda mass, areas: mass @ areas.sum(axis=0), self._areas[::-1], self.heights))

    @cached_property
    def _cumulative(self) -> Array:
        """The mass to the left of each knot."""
        if self.n_inputs > 1:
            raise ValueError(f"This needs a density in one dimension; this one has {self.n_inputs}.")
        left, right = self._areas[0] * self.heights
        return np.cumsum(left + np.r_[0, right[:-1]])


def _rise(knots: Array) -> bool:
    if knots.ndim != 1 or len(knots) < 2:
        return False
    return bool(knots[0] < knots[1] and knots[-2] < knots[-1] and (knots[:-1] <= knots[1:]).all())


def _tail_area(reach: Array, length: Array) -> Array:
    """The integral of ``(1 + t / length)**-TAIL`` from 0 to ``reach``."""
    return length / (TAIL - 1) * (1 - (1 + reach / length) ** (1 - TAIL))


def _tail_reach(area: Array, length: Array) -> Array:
    """The inverse of `_tail_area`."""
    return length * (np.maximum(1 - area * (TAIL - 1) / length, 1e-300) ** (1 / (1 - TAIL)) - 1)
