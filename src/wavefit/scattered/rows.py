"""From a user's table to what the engine works on: no repeats, and an order and units of its own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..checks import Array
from .intake import MOST_INPUTS
from .refinement import Samples
from .resolution import spacings

#: Wavelons follow an input this far beyond its training range, as a share of that range, and then level off.
MARGIN = 0.05


def standard(column: Array, weights: Array) -> tuple[float, float]:
    """The mean, and the standard deviation with the sign of the skew, so that mirroring changes nothing."""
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
    used = np.flatnonzero(weights)
    columns, weights = [column[used] for column in (*points.T, y)], weights[used]
    rng, key = np.random.default_rng(0), np.zeros(len(used))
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
    return used[rows[shuffle]], merged[shuffle]


def _are_counts(columns: list[Array], rows: Array, weights: Array) -> bool:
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
    warped : int array
        The inputs with long tails, in which most rows would crowd together. Each gives the networks one more
        input, after the flags: a + b asinh((z - c) / w) of the standardised one, much like a logarithm.
    warps : (len(warped), 4) array
        Those a, b, c and w.
    """

    centers: Array
    scales: Array
    bounds: Array
    flagged: Array
    warped: Array
    warps: Array

    def __post_init__(self) -> None:
        d, numbers = self.centers.size, (self.centers, self.scales, self.bounds, self.warps)
        if [a.shape for a in numbers] != [(d,), (d,), (d, 2), (self.warped.size, 4)]:
            raise ValueError(
                "centers, scales, bounds and warps must have shapes (d,), (d,), (d, 2) and (k, 4)."
            )
        if not all(a.dtype == np.float64 and np.isfinite(a).all() for a in numbers):
            raise ValueError("centers, scales, bounds and warps must be finite, and float64.")
        if not self.scales.all() or not self.warps[:, 3].all():
            raise ValueError("No scale can be 0.")
        for inputs in self.flagged, self.warped:
            if inputs.dtype.kind != "i" or inputs.ndim != 1 or not np.isin(inputs, range(d)).all():
                raise ValueError(f"flagged and warped must list inputs, by numbers below {d}.")

    @classmethod
    def of(cls, points: Array, weights: Array) -> Self:
        """The scaling for the rows that have weight."""
        if points.shape[1] > MOST_INPUTS:
            raise ValueError(
                f"X has {points.shape[1]:,} columns, and a fit takes at most {MOST_INPUTS}. Choose those "
                "that matter or reduce them, as scikit-learn's SelectKBest and PCA do; or is X transposed?"
            )
        rows, weights = distinct_rows(points, np.zeros(len(points)), weights)  # the same bits in any order
        points = points[rows]
        centers, scales = np.array([standard(column, weights) for column in points.T]).T.copy()
        bounds = np.nan_to_num(np.column_stack([np.fmin.reduce(points), np.fmax.reduce(points)]))
        gaps, some = np.isnan(points), (points[:20_000] - centers) / scales
        warps = {i: warp for i, z in enumerate(some.T) if (warp := _warp(z[~np.isnan(z)]))}
        flagged, numbers = (
            np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)),
            np.reshape([*warps.values()], (-1, 4)),
        )
        return cls(centers, scales, bounds, flagged, np.array([*warps], dtype=int), numbers)

    @property
    def n_features(self) -> int:
        """The number of inputs that the networks have."""
        return len(self.centers) + len(self.flagged) + len(self.warped)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The networks' inputs as `extended` gives them, within the margin; and (d, n) excesses over it."""
        ends = np.sort((self.bounds - self.centers[:, None]) / self.scales[:, None])
        margin = MARGIN * (ends[:, 1:] - ends[:, :1])
        d, Z = len(ends), np.ones((1 + self.n_features, len(points)))
        excess = (np.ascontiguousarray(points.T) - self.centers[:, None]) / self.scales[:, None]
        gaps, inputs = np.isnan(excess), Z[1 : 1 + d]
        excess[gaps] = 0.0
        np.clip(excess, ends[:, :1] - margin, ends[:, 1:] + margin, out=inputs)
        a, b, c, w = self.warps.T[..., None]
        Z[1 + d :] = np.vstack([gaps[self.flagged], a + b * np.arcsinh((inputs[self.warped] - c) / w)])
        return Z, excess - inputs

    def pull_back(self, Z: Array, slopes: Array) -> Array:
        """Derivatives in the standardised inputs, from those in all rows of ``Z``."""
        _, b, c, w = self.warps.T[..., None]
        result = slopes[1 : 1 + len(self.centers)].copy()
        result[self.warped] += slopes[len(Z) - len(self.warped) :] * b / np.hypot(Z[1 + self.warped] - c, w)
        return result


def _kurtosis(values: Array) -> float:
    squares = (values - values.mean()) ** 2
    return float((squares * squares).mean() / squares.mean() ** 2)


def _warp(z: Array) -> tuple[float, ...]:
    """The numbers of `Scaling.warps` for a standardised input with one long tail or two; otherwise none."""
    if len(z) < 30 or len(np.unique(z[:1000])) < 10 or _kurtosis(z) < 9:
        return ()
    low, quarter, middle, upper = np.quantile(z, [0.02, 0.25, 0.5, 0.75])
    tails = [
        (c, w, np.arcsinh((z - c) / w)) for c, w in [(low, quarter - low), (middle, upper - quarter)] if w > 0
    ]
    if not tails:
        return ()
    c, w, warped = min(tails, key=lambda tail: _kurtosis(tail[2]))
    return -warped.mean() / warped.std(), 1 / warped.std(), c, w


def standardised(
    scaling: Scaling, points: Array, y: Array, weights: Array
) -> tuple[Samples, Array, float, float]:
    """The distinct rows that have weight as samples, their numbers, and the target's center and scale."""
    rows, weights = distinct_rows(points, y, weights)
    center, scale = standard(y[rows], weights)
    Z, sources = scaling(points[rows])[0], np.r_[: points.shape[1], scaling.flagged, scaling.warped]
    known = np.where(np.isnan(points[rows[:20_000]]).T[sources], np.nan, Z[1:, :20_000])
    spacing = spacings(known, min(weights.sum(), 20_000))
    samples = Samples(Z, (y[rows] - center) / scale, weights, np.zeros(len(rows)), spacing=spacing)
    return samples, rows, center, scale
