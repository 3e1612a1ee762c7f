"""Rows that look like outliers and may be signal: plateaus, and peaks that few samples trace.

Outliers lie among good rows, or crowd together, or stand apart. Signal has its place to itself.
"""

from dataclasses import replace
from math import log

import numpy as np
from scipy.spatial import KDTree

from ..checks import Array
from ._kernels import LOGISTIC, VALUES
from .growth import Fit, grow
from .network import Network
from .plan import Plan
from .refinement import Samples

_FEWEST = 10  # rows in a plateau
_PURITY = 0.88  # the share of a region's rows that must be its own
_CROWDED = 2.5  # how much closer together than usual the rows of a cluster are
_NEIGHBOURS, _AROUND = 6, 10  # the rows that show how dense a place is, and how its targets vary


def _radii(points: Array) -> Array:
    """The distance from each row to the furthest of its few nearest."""
    return KDTree(points).query(points, [_NEIGHBOURS + 1])[0][:, 0]


def territory(samples: Samples, suspects: Array, good: Array, Z: Array, plan: Plan) -> Array:
    """A mask of the columns of ``Z`` in the region that the suspects among the samples hold alone.

    The region must adjoin the good rows, and be sampled about as densely as they are.
    """
    nowhere, points = np.zeros(Z.shape[1], dtype=bool), samples.Z[1:].T
    if min(suspects.sum(), good.sum()) < _FEWEST:
        return nowhere
    usual, suspects = np.median(_radii(points[good])), suspects.copy()
    suspects[suspects] = _radii(points[suspects]) * _CROWDED >= usual
    if suspects.sum() < _FEWEST:
        return nowhere
    labelled = replace(samples, y=suspects.astype(float), loss=LOGISTIC)[np.flatnonzero(suspects | good)]
    flat, charge = Network.affine(np.zeros(len(Z)), plan.mothers), 0.6 * log(len(labelled))
    start, rng = Fit(flat, labelled).refined(flat, 5), np.random.default_rng(plan.seed)
    fits = [grow(start, style, charge, rng, 2, len(Z) + 40) for style in plan.styles]
    odds = min(fits, key=lambda fit: fit.score(charge)).network
    inside = samples.outputs(odds) > 1
    own = points[inside & suspects]
    if len(own) < max(_FEWEST, _PURITY * (inside & (suspects | good)).sum()):
        return nowhere
    radius = np.median(_radii(own))
    if radius * _CROWDED < usual or KDTree(points[good]).query(own)[0].min() > 2 * max(radius, usual) > 0:
        return nowhere
    return odds.sweep(Z, VALUES)[0] > 0


def around(Z: Array, values: Array, rows: Array, good: Array) -> Array:
    """For each of some rows, the values at the nearest few good ones."""
    count = min(_AROUND, int(good.sum()))
    return values[good][KDTree(Z[1:, good].T).query(Z[1:, rows].T, range(1, count + 1))[1]]


def doubtful(Z: Array, y: Array, suspects: Array, good: Array) -> Array:
    """A mask of the suspects whose targets are like the good rows', in a place where those vary widely.

    Where the function turns faster than the rows can trace, they may be all that there is of a peak.
    """
    result = suspects & (y >= y[good].min()) & (y <= y[good].max())
    near = around(Z, y, result, good)
    result[result] = abs(y[result] - np.median(near, axis=1)) < 2 * np.ptp(near, axis=1)
    return result & (result.sum() <= good.sum() / 15)
