"""From a user's table to what the engine works on: no repeats, and an order and units of its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..checks import Array
from .network import extended
from .refinement import Samples

#: Wavelons follow an input this far beyond its training range, as a share of that range, and then level off.
MARGIN = 0.05


def standard(column: Array, weights: Array) -> tuple[float, float]:
    """The mean, and the standard deviation with the sign of the skew, so that a mirrored column is the same."""
    known = ~np.isnan(column)
    column, weights = column[known], weights[known]
    if not len(column) or column.min() == column.max():
        return float(column[0]) if len(column) else 0.0, 1.0
    unit, shares = abs(column).max(), weights / weights.sum()  # squares of 1e300 would overflow
    center = (shares * (column / unit)).sum()
    deviations = column / unit - center
    squares = shares * deviations * deviations
    scale = np.sqrt(squares.sum())
    return float(center * unit), float(scale * unit) * (
        -1 if (squares * deviations).sum() < -1e-6 * scale**3 else 1
    )


def distinct_rows(points: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """One row of each set of equal ones, in a shuffled order that the given order has no say in; and weights.

    A repeat is the same as a weight, so it cannot leak from training into a held-out fold. Weights are
    relative, and add up to the number of distinct rows, unless the table is one of counts: see `_are_counts`.
    """
    columns, rng, key = (*points.T, y), np.random.default_rng(0), np.zeros(len(y))
    for column in columns:
        center, scale = standard(column, weights)
        key += rng.uniform(1, 2) * np.nan_to_num((column - center) / scale, nan=np.e)
    order = key.argsort()
    new = np.append(True, np.diff(key[order]) != 0)
    tied = np.flatnonzero(~new)
    for column in columns:
        a, b = column[order[tied]], column[order[tied - 1]]
        new[tied] |= (a != b) & ~(np.isnan(a) & np.isnan(b))
    rows, merged = order[new], np.add.reduceat(weights[order], np.flatnonzero(new))
    if not _are_counts(columns, rows, merged):
        merged = merged / merged.max()
        merged /= merged.mean()
    shuffle = rng.permutation(len(rows))
    return rows[shuffle], merged[shuffle]


def _are_counts(columns: tuple[Array, ...], rows: Array, weights: Array) -> bool:
    """Whether rows repeat by chance, because every column takes few values. Each repeat is then evidence."""
    if (weights % 1).any() or weights.max() == 1:
        return False
    return all(
        len(np.unique(column[rows])) <= min(len(rows) / 2, np.sqrt(weights.sum())) for column in columns
    )


@dataclass(frozen=True, eq=False)
class Scaling:
    """How a model's inputs become its networks' inputs.

    Attributes
    ----------
    centers, scales : (d,) arrays
        An input is standardised as (x - center) / scale, and a missing one is 0.
    bounds : (d, 2) array
        The training range.
    flagged : int array
        The inputs that had gaps in training. Each gives the networks one more input, 1 where it is missing.
    """

    centers: Array
    scales: Array
    bounds: Array
    flagged: Array

    def __post_init__(self) -> None:
        d, numbers = self.centers.size, (self.centers, self.scales, self.bounds)
        if [a.shape for a in numbers] != [(d,), (d,), (d, 2)] or not all(
            np.isfinite(a).all() for a in numbers
        ):
            raise ValueError("centers, scales and bounds must be finite, of shapes (d,), (d,) and (d, 2).")
        if not self.scales.all() or any(a.dtype != np.float64 for a in numbers):
            raise ValueError("centers, scales and bounds must be float64, and no scale can be 0.")
        if (
            self.flagged.dtype.kind != "i"
            or self.flagged.ndim != 1
            or not np.isin(self.flagged, range(d)).all()
        ):
            raise ValueError(f"flagged must list inputs, by numbers below {d}.")

    @classmethod
    def of(cls, points: Array, weights: Array) -> Self:
        centers, scales = np.array([standard(column, weights) for column in points.T]).T.copy()
        bounds = np.nan_to_num(np.column_stack([np.fmin.reduce(points), np.fmax.reduce(points)]))
        gaps = np.isnan(points)
        return cls(centers, scales, bounds, np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)))

    @property
    def n_features(self) -> int:
        """The number of inputs that the networks have."""
        return len(self.centers) + len(self.flagged)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The networks' inputs as `extended` gives them, kept within the margin; and (d, n) excesses over it."""
        ends = np.sort((self.bounds - self.centers[:, None]) / self.scales[:, None])
        margin = MARGIN * (ends[:, 1:] - ends[:, :1])
        Z = extended(np.hstack([points, np.isnan(points[:, self.flagged])]) if len(self.flagged) else points)
        inputs = Z[1 : 1 + len(ends)]
        excess = (inputs - self.centers[:, None]) / self.scales[:, None]
        excess[np.isnan(excess)] = 0.0
        np.clip(excess, ends[:, :1] - margin, ends[:, 1:] + margin, out=inputs)
        excess -= inputs
        return Z, excess


def standardised(
    scaling: Scaling, points: Array, y: Array, weights: Array
) -> tuple[Samples, Array, float, float]:
    """The distinct rows that have weight as samples, which rows those are, and the target's center and scale."""
    rows = np.flatnonzero(weights)
    chosen, weights = distinct_rows(points[rows], y[rows], weights[rows])
    rows = rows[chosen]
    center, scale = standard(y[rows], weights)
    return (
        Samples(scaling(points[rows])[0], (y[rows] - center) / scale, weights, np.zeros(len(rows))),
        rows,
        center,
        scale,
    )
