"""From a sample to a `Density`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amount, as_floats, as_numbers, as_weights
from .bins import FARTHEST, Axis, Coordinates, count, distinct_values, find_rounding, quartile_frame
from .counts import dispersion, expected_counts, local_dispersion, match_margins, spikes, tolerance
from .model import MAX_INPUTS, TAIL, Density, hat_areas, outer
from .ties import is_comb, is_graded, table_rows, untie

_PILOT = 4096  # rows, at least, that decide where the bins lie
_TABLE = 50_000  # rows, at most, of a table of counts that is unfolded


class Sample(NamedTuple):
    """Checked rows (n, d) without NaN, with their weights and their ranges."""

    X: Array
    weights: Array | None
    extent: Array
    support: Array
    n_dropped: int


def fit_density(
    X: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
    workers: int | None = None,
) -> Density:
    """Estimate a density that keeps narrow peaks and jumps, and is smooth elsewhere.

    The sample is counted in fine bins, and a grid network takes the counting noise out.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        With d at most 3. Rows that hold NaN are left out and counted.
    sample_weight : array_like of shape (n,), optional
        Only their ratios matter, except that whole numbers on rounded values are read as frequencies.
    bounds : array_like of shape (2,) or (d, 2), optional
        The range outside which the density is known to be zero. None or infinity leaves an end open.
    workers : int, optional
        Threads for a large sample. The default is all cores.

    Examples
    --------
    >>> f = fit_density(np.random.default_rng(0).exponential(size=100_000), bounds=(0, None))
    >>> print(f.pdf([-1, 0]).round(1), f.cdf(1).round(2))
    [0. 1.] 0.63
    """
    given = _as_sample(X, sample_weight, bounds)
    sample = _unfolded(given)
    frame, axes, rounding, combs = _survey(sample)
    steps, worth = rounding * frame.scale, math.inf
    if combs.any():
        moved, worth = untie(sample.X, combs, sample.support)
        sample = sample._replace(X=moved, extent=_extent(moved))
        frame, axes, rounding, _ = _survey(sample)
    n, d = sample.X.shape
    n_bins, most, reach = _resolution(n, d)
    edges, aligned = [], np.zeros(d, bool)
    for a, axis in enumerate(axes):
        lattice = axis.lattice_edges(n_bins, n)
        edges.append(axis.stretched_edges(n_bins, n, most, reach) if lattice is None else lattice)
        aligned[a] = lattice is not None
    frame = frame._replace(jitter=rounding * ~aligned)

    counts, unit = _count_in_points(sample, frame, edges, rounding, workers)
    tied = _may_clump(sample, axes)
    noise = dispersion(counts, aligned) if tied else 1.0
    clump = max(noise, counts.sum() / max(worth, 8))
    closed = np.array([row[[0, -1]] == axis.limits for row, axis in zip(edges, axes, strict=True)])
    knots, tails, own = zip(*map(_layout, edges, axes, closed), strict=True)
    inside = outer(own)
    scaled = counts * inside / clump
    atoms = spikes(scaled) if tied else np.zeros(())  # kept from the network, in which they would ring
    smooth = expected_counts(scaled - atoms, closed[:, 0] | closed[:, 1], noise / clump)
    masses = unit * (smooth + atoms * smooth.sum() / max((scaled - atoms).sum(), 1))
    masses = inside * match_margins(masses / inside, unit * counts, tolerance(counts.sum(), clump))
    heights = masses / masses.sum() / outer([_bin_areas(row) for row in knots])
    for a, size in enumerate(heights.shape):
        heights = heights.take(np.arange(-1, size + 1), a, mode="clip")
    return _density(given, frame, knots, heights, np.array(tails), steps)


def _unfolded(sample: Sample) -> Sample:
    """A table of counts as its rows, if its values are rounded and need untying."""
    X, weights = sample.X, sample.weights
    if weights is None or len(X) > _TABLE or not _are_whole(weights):
        return sample
    if not all(find_rounding(values) or is_graded(values) for values in map(np.unique, X.T)):
        return sample
    unfolded = sample._replace(X=table_rows(X, weights), weights=None)
    return unfolded if _survey(unfolded)[3].any() else sample


def _are_whole(weights: Array) -> bool:
    return bool((weights == np.rint(weights)).all() and weights.max() < 1e9)


def _may_clump(sample: Sample, axes: list[Axis]) -> bool:
    """Whether there are weights or ties. A subsample steps over repeats that lie next to each other."""
    head = sample.X[:64]
    return bool(
        sample.weights is not None
        or min(len(axis.pilot) - len(axis.distinct) for axis in axes) > 2
        or np.count_nonzero((head[1:] == head[:-1]).all(axis=1)) > 2
    )


def _count_in_points(
    sample: Sample, frame: Coordinates, edges: list[Array], rounding: Array, workers: int | None
) -> tuple[Array, Array | float]:
    """Counts whose variance is their mean, and the weight that one such count stands for."""
    X, weights = sample.X, sample.weights
    if weights is None or (rounding.all() and _are_whole(weights)):
        return count(X, weights, frame, edges, workers), 1.0
    weights = weights / weights.max()
    sums = count(X, weights, frame, edges, workers)
    unit = local_dispersion(sums, count(X, weights**2, frame, edges, workers))
    return sums / unit, unit


def _layout(edges: Array, axis: Axis, closed: Array) -> tuple[Array, Array, Array]:
    """One axis's knots, the lengths of its tails, and the share of each bin's count that is the bin's own.

    An outermost bin has also counted the points that belong in the tail beyond it.
    """
    knots = np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
    widths = edges[[1, -1]] - edges[[0, -2]]
    tails = np.minimum(
        abs(edges[[0, -1]] - axis.pilot[len(axis.pilot) // 2]) + widths, widths * len(edges) / 2
    )
    own = np.ones(len(edges) - 1)
    own[[0, -1]] = widths / (widths + ~closed * tails / (TAIL - 1))
    return knots, tails, own


def haar_density(
    X: ArrayLike,
    *,
    smoothness: float = 1.0,
    sample_weight: ArrayLike | None = None,
    bounds: ArrayLike | None = None,
) -> Density:
    """The Haar estimator (19) of the WBNN paper: a histogram at the level that reaches Theorem 1's rate.

    Each axis gets 2**J bins, J being ``1 + log2(n) / (2 smoothness + d)`` rounded. The paper's own choice of
    a bin for each sample does not converge.

    Parameters
    ----------
    X, sample_weight, bounds
        As in `fit_density`. An open end is closed at the last sample.
    smoothness : float
        The density's Besov index s. Haar gains nothing from more than 1, so more counts as 1.

    Examples
    --------
    >>> haar_density([0.1, 0.2, 0.3, 0.9], bounds=(0, 1)).pdf([0.1, 0.4, 0.6, 0.8])
    array([2., 1., 0., 1.])
    """
    s = min(as_amount(smoothness, "smoothness"), 1)
    sample = _as_sample(X, sample_weight, bounds)
    sample = sample._replace(support=np.where(np.isfinite(sample.support), sample.support, sample.extent))
    n, d = sample.X.shape
    weights = None if sample.weights is None else sample.weights / sample.weights.max()
    effective = n if weights is None else weights.sum() ** 2 / (weights @ weights)
    edges = np.linspace(0, 1, 2 ** round(1 + math.log2(effective) / (2 * s + d)) + 1)
    frame = Coordinates(sample.support[:, 0].copy(), np.ptp(sample.support, axis=1), np.eye(d), np.zeros(d))
    heights = count(sample.X, weights, frame, [edges] * d)
    for axis in range(d):
        heights = heights.repeat(2, axis)
    return _density(sample, frame, [edges.repeat(2)[1:-1]] * d, heights, np.ones((d, 2)), np.zeros(d))


def _density(
    sample: Sample, frame: Coordinates, knots: Sequence[Array], heights: Array, tails: Array, rounding: Array
) -> Density:
    facts = sample.support, sample.extent, rounding, len(sample.X), sample.n_dropped
    return Density(frame.center, frame.scale, frame.shear, tuple(knots), heights, tails, *facts)


def _resolution(n: int, d: int) -> tuple[int, int, float]:
    """The bins of an axis with light tails, the most for any axis, and how far they follow an outlier.

    In more dimensions bins are too dear to spend on outliers.
    """
    if d == 1:
        n_bins = round(min(max(24 * n**0.38, 64), 16384))
        return n_bins, 4 * n_bins, math.inf
    n_bins = round(min(max(24 * n**0.2, 32), 512) if d == 2 else min(max(12 * n**0.14, 16), 80))
    return n_bins, n_bins * (2 if d == 2 else 1), 0.5


def _bin_areas(knots: Array) -> Array:
    """The area under the hat at each bin's centre. The first and last stay level out to the edge."""
    areas = hat_areas(knots).sum(axis=0)
    areas[1] += areas[0]
    areas[-2] += areas[-1]
    return areas[1:-1]


def _survey(sample: Sample) -> tuple[Coordinates, list[Axis], Array, Array]:
    """Choose coordinates from a subsample. Find each input's rounding in them, and whether it is a comb."""
    n, d = sample.X.shape
    pilot = sample.X
    if n > 3 * (size := max(_PILOT, n // 256)):
        # Multiples of the golden ratio fall in step with no period that the rows may have.
        pilot = pilot[(np.arange(size) * (n * 0.6180339887498949)).astype(int) % n]
    columns = np.sort(pilot.T)
    columns[:, [0, -1]] = sample.extent
    center, scale = np.array([quartile_frame(distinct_values(column)) for column in columns]).T.copy()
    with np.errstate(over="ignore"):
        columns = ((columns.T - center) / scale).clip(-FARTHEST, FARTHEST).T
        limits = ((sample.support.T - center) / scale).T
        z = ((pilot - center) / scale).clip(-FARTHEST, FARTHEST)
    distinct = [distinct_values(column) for column in columns]
    rounding = np.array([find_rounding(row) for row in distinct])
    axes = [Axis(*facts) for facts in zip(columns, distinct, limits, rounding, strict=True)]
    combs = np.array([len(a.distinct) < len(a.pilot) and is_comb(a.pilot, a.step) for a in axes])
    shear = np.eye(d)
    for a in range(1, d):
        if np.isinf(limits[a]).all() and rounding[: a + 1].max() < 0.2:
            shear[a, :a] = -_regression(z[:, :a], z[:, a])
        if shear[a, :a].any():
            column = np.sort(z @ shear[a])
            axes[a] = Axis(column, distinct_values(column), limits[a], 0.0)
    return Coordinates(center, scale, shear, np.zeros(d)), axes, rounding, combs


def _regression(inputs: Array, target: Array) -> Array:
    """Slopes that explain over half of the target's variance, outliers apart, but not all of it; or zeros."""
    near = (abs(inputs).max(axis=1) < 4) & (abs(target) < 4)
    if near.sum() < 10:
        return np.zeros(inputs.shape[1])
    inputs, target = inputs[near] - inputs[near].mean(axis=0), target[near] - target[near].mean()
    slopes = np.linalg.lstsq(inputs, target, rcond=1e-6)[0]
    return slopes * (1e-12 * target.var() < (target - inputs @ slopes).var() < target.var() / 2)


def _as_sample(X: ArrayLike, sample_weight: ArrayLike | None, bounds: ArrayLike | None) -> Sample:
    rows = as_numbers(X, "X", np.float64)
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or not 1 <= rows.shape[1] <= MAX_INPUTS:
        raise ValueError(
            f"X must have shape (n,) or (n, d) with 1 to {MAX_INPUTS} dimensions; its shape is {rows.shape}. "
            "For more, choose columns or reduce them first."
        )
    if not len(rows):
        raise ValueError("X is empty. A density needs at least two different values.")
    support = _as_support(bounds, rows.shape[1])
    weights = None if sample_weight is None else as_weights(sample_weight, len(rows))
    extent, n_dropped = _extent(rows), 0
    if not np.isfinite(extent).all() or (weights is not None and not weights.all()):
        used = ~np.isnan(as_floats(X, "X")).reshape(rows.shape).any(axis=1)
        n_dropped = len(rows) - int(used.sum())
        if weights is not None:
            used &= weights > 0
            weights = weights[used]
        if not used.any():
            raise ValueError("X is empty once rows with NaN or with zero weight are left out.")
        rows = rows[used]
        extent = _extent(rows)
    for column, ((least, greatest), (low, high)) in enumerate(zip(extent, support, strict=True)):
        if least == greatest:
            raise ValueError(
                f"Column {column} of X is constant at {least:g}, over {len(rows)} sample(s). "
                "A density needs at least two different values."
            )
        if least < low or greatest > high:
            raise ValueError(
                f"Column {column} of X runs from {least} to {greatest}, outside the bounds [{low}, {high}]. "
                "Widen the bounds or drop those rows."
            )
    return Sample(rows, weights, extent, support, n_dropped)


def _extent(rows: Array) -> Array:
    return np.array([(column.min(), column.max()) for column in rows.T])


def _as_support(bounds: ArrayLike | None, d: int) -> Array:
    open_ends = np.tile([-np.inf, np.inf], (d, 1))
    if bounds is None:
        return open_ends
    given = as_numbers(bounds, "bounds", np.float64)  # None becomes NaN
    if given.shape not in ((2,), (d, 2)) or (given[..., 0] >= given[..., 1]).any():
        raise ValueError(f"bounds must be (low, high) with low < high, or {d} such pairs; got {bounds!r}.")
    return np.where(np.isnan(given), open_ends, given)
