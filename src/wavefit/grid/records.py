"""Long one-dimensional records whose x is uneven, tied or unsorted, through the grid engine."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats, as_weights
from .denoiser import report, restore_along
from .function import GridFunction
from .nodes import fit_nodes
from .restoration import Settings
from .thinning import nearest, thin

_SPARSEST = 4  # nodes for each sample, on a lattice with holes
_STRETCH = 32  # samples over which the spacing of the nodes changes


def fit_record(
    x: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None, **keywords: Any
) -> GridFunction:
    """Learn a function from a one-dimensional record, in time that grows as its length does.

    Parameters
    ----------
    x : (n,) array_like
        In any order and at any spacing, ties included. Rows whose x is NaN count as gaps.
    y : (n,) or (n, m) array_like
        NaN and masked cells are gaps.
    sample_weight : (n,) array_like, optional
        The relative precision of each row.
    **keywords
        ``sigma``, ``noise``, ``robust``, ``effort``, ``network`` and ``workers``, as in `denoise`.

    Returns
    -------
    GridFunction
        Its ``outliers`` are row numbers.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 6, 5000)
    >>> f = fit_record(x, np.sin(x) + rng.normal(0, 0.1, 5000))
    >>> print(f(np.pi / 2).round(1))
    1.0
    """
    return fit_rows(x, y, sample_weight, Settings(**keywords, smooth=True))


def fit_rows(x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, settings: Settings) -> GridFunction:
    """`fit_record`, with its keywords checked."""
    x, y, weights = _checked(x, y, sample_weight)
    rows = np.flatnonzero(~np.isnan(x) & (weights > 0))
    if not len(rows) or np.isnan(y[rows]).all():
        raise ValueError("No row has both an x and a y, and a weight above 0.")
    rows = rows[np.argsort(x[rows], kind="stable")]
    x, samples, weights = x[rows], y[rows], weights[rows] / weights.max()
    nodes, bins = _place_nodes(x)
    spikes = np.zeros(samples.shape, bool)
    if abs(x - nodes[bins]).max() <= 1e-3 * np.diff(nodes).min(initial=np.inf):
        f = _fit_bins(samples, weights, nodes, bins, settings)
    else:
        # Seen from node to node, a steep trend would wiggle with their spacing.
        trend, at_nodes = _steep_trend(x, samples, nodes) if settings.noise != "poisson" else (0, 0)
        rest = samples - trend
        if settings.robust and np.ptp(weights) == 0:  # a spike between two empty nodes does not stand out
            in_order = restore_along(rest, [0], replace(settings, effort="fast", network=None), False)
            spikes.flat[report(rest, *in_order).outliers] = True
            rest = np.where(spikes, np.nan, rest)
        f = _fit_bins(rest, weights, nodes, bins, settings)
        # Each sample is moved to its node along the first fit, which leaves its noise as it was.
        f = _fit_bins(rest + (f(nodes[bins]) - f(x)), weights, nodes, bins, settings)
        f = replace(f, values=f.values + at_nodes)
    outliers = np.flatnonzero(np.isin(bins, f.outliers) | spikes.reshape(len(x), -1).any(axis=1))
    if len(outliers):  # of the rows that share a node, only some may be to blame
        low, high = f.interval(x[outliers], 0.99)
        far = (samples[outliers] < low) | (samples[outliers] > high)
        outliers = outliers[far.reshape(len(far), -1).any(axis=1)]
    weights /= np.median(weights)
    weights[outliers] = 0
    f = thin(f, x, samples, weights, settings)
    n_samples = int(np.count_nonzero(~np.isnan(samples)))
    return replace(f, n_samples=n_samples, n_gaps=y.size - n_samples, outliers=np.sort(rows[outliers]))


def _checked(x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Array, Array, Array]:
    x, y = as_floats(x, "x", dtype=np.float64), as_floats(y, "y")
    if x.ndim != 1 or y.ndim not in (1, 2) or len(x) != len(y):
        raise ValueError(f"x must have shape (n,), and y (n,) or (n, m); got {x.shape} and {y.shape}.")
    return x, y, np.ones(len(x)) if sample_weight is None else as_weights(sample_weight, len(x))


def _steep_trend(x: Array, samples: Array, nodes: Array) -> list[Array]:
    """At x and at the nodes, each column's least-squares trend if that explains nearly all, or else 0."""
    places = [(at - x[0]) / (x[-1] - x[0]) for at in (x, nodes)]
    rises = np.zeros(samples.shape[1:])
    for column in np.ndindex(rises.shape):
        y = samples[:, *column]
        u, y = places[0][~np.isnan(y)], y[~np.isnan(y)]
        if len(y) > 2 and np.ptp(u):
            rise = np.sum((u - u.mean()) / (u.var() * len(u)) * (y - y[0]))
            rises[column] = rise * (np.ptp(y - rise * u) < 0.1 * np.ptp(y))
    return [np.multiply.outer(u, rises).astype(samples.dtype) for u in places]


def _place_nodes(x: Array) -> tuple[Array, Array]:
    """Nodes whose spacing changes slowly, and the nearest one to each sorted x."""
    distinct = x[np.append(True, x[1:] > x[:-1])]
    steps = np.diff(distinct)
    # Steps that differ only by rounding, as of months in days, or change slowly, are a grid as they stand.
    if len(steps) < 2 or (abs(np.log(steps[1:]) - np.log(steps[:-1])) < 0.15).all():
        nodes = distinct
    else:
        counts = np.maximum(np.round(steps / _lattice_step(steps)), 1)
        regular = abs(steps / counts / np.median(steps / counts) - 1).max() < 0.15
        if regular and counts.sum() < _SPARSEST * len(steps):
            nodes = np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), distinct)
        else:
            nodes = _warped_nodes(distinct)
    return nodes, nearest(nodes, x)


def _lattice_step(steps: Array) -> float:
    """The usual step among the shortest ones."""
    return float(np.median(steps[steps < 1.5 * np.quantile(steps, 0.1)]))


def _warped_nodes(distinct: Array) -> Array:
    """Two nodes for each sample, spaced as the samples are on average over a stretch."""
    steps = np.diff(distinct)
    window = np.hanning(2 * _STRETCH + 3)[1:-1]

    def smooth(series: Array) -> Array:
        return np.convolve(np.pad(series, _STRETCH, "symmetric"), window / window.sum(), "valid")

    # A hole says nothing about the spacing beside it, and gets a limited number of nodes.
    usual = smooth(np.minimum(steps, 8 * np.exp(smooth(np.log(steps)))))
    places = np.append(0, np.cumsum(2 * np.minimum(steps / usual, _STRETCH)))
    return np.unique(np.interp(np.linspace(0, places[-1], int(places[-1]) + 1), places, distinct))


def _fit_bins(samples: Array, weights: Array, nodes: Array, bins: Array, settings: Settings) -> GridFunction:
    """Fit the weighted mean of the samples at each node, trusting a node by the weight that it gathered."""
    if len(samples) == len(nodes) and np.ptp(weights) == 0 and (np.diff(bins) == 1).all():
        return fit_nodes(samples, (nodes,), settings)
    columns = samples.reshape(len(samples), -1).T
    totals = np.array([np.bincount(bins, weights * ~np.isnan(y), len(nodes)) for y in columns])
    sums = [
        np.bincount(bins, weights * np.nan_to_num(y) / np.maximum(t[bins], 1e-300), len(nodes))
        for y, t in zip(columns, totals, strict=True)
    ]
    means = np.where(totals > 0, sums, np.nan).T.reshape(len(nodes), *samples.shape[1:]).astype(samples.dtype)
    gathered = totals.max(axis=0)
    usual = np.quantile(gathered[gathered > 0], 0.7)
    trust = np.minimum(gathered / usual, 1).astype(samples.dtype)
    # The nodes that the noise is measured from are this much less noisy than a typical sample.
    ties = float(np.mean(np.median(weights) / gathered[trust >= 0.5])) ** -0.5
    settings = replace(settings, sigma=settings.sigma and settings.sigma / ties)
    f = fit_nodes(means, (nodes,), settings, None if trust.min() == 1 else trust)
    return replace(f, spread=np.asarray(f.spread) * ties, sigma=f.sigma * ties)
