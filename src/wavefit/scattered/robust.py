"""Finding outliers, before there is a fit to measure them against and after.

A flexible network can reach any outlier, so the screen never shows it the gross ones. It starts from the
densest half of the targets, and grows under Cauchy weights on the rows within a fixed reach of the current
fit. It can therefore climb a peak, whose flanks lead up to it, but cannot jump to a cluster that stands apart.
"""

from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from ..checks import Array
from ._kernels import VALUES
from .candidates import Style
from .growth import EXACT, Fit, O, advance
from .models import Regression
from .network import Network
from .noise import fit_log_variance
from .refinement import Samples
from .rows import Scaling, standardised
from .swarm import Plan, rounded

#: An outlier is further from the fit than this many local standard deviations of the noise...
THRESHOLD = 4.0
#: ...and than this share of the target's own, or exact data would have outliers at the rounding error.
NEGLIGIBLE = 0.02
_REACH = 2.5  # in standard deviations of the target without its outliers
_MEMBERS, _MOST_ROWS = 6, 3000


def _spread(residuals: Array) -> float:
    """The standard deviation of the core of the residuals, even if almost half are far off."""
    sizes = np.sort(abs(residuals))
    means = np.cumsum(sizes * sizes) / np.arange(1, len(sizes) + 1)
    # The core ends at the first residual, past the half, that is three times as large as those before it.
    half = len(sizes) // 2
    ends = np.append(sizes[half + 1 :] ** 2 > 9 * means[half:-1], True)
    return float(np.sqrt(means[half + ends.argmax()]))


def _core(values: Array) -> tuple[float, float]:
    """The middle of the shortest half of the values, and their `_spread` about it, which is never 0."""
    ordered, half = np.sort(values), len(values) // 2
    first = (ordered[half:] - ordered[: len(values) - half]).argmin()
    center = float(np.median(ordered[first : first + half + 1]))
    others = values[values != center] - center
    unit = np.median(abs(others)) if len(others) else 1.0
    return center, unit * (_spread(np.clip((values - center) / unit, -1e6, 1e6)) or 1.0)


def _remote(column: Array) -> Array:
    """Leverage points: a minority cut off from the rest by a gap of more than half the width of that rest."""
    ordered = np.sort(column[~np.isnan(column)])
    low, high = len(ordered) * 7 // 20, len(ordered) * 13 // 20
    if len(np.unique(ordered[low:high])) < 5:  # codes and counts have gaps by nature
        return np.zeros(len(column), dtype=bool)
    while True:
        reach = (ordered[high] - ordered[low]) * (0.5 if high - low > len(ordered) // 2 else 2)
        gaps = np.flatnonzero(np.diff(ordered) > reach)
        wider = gaps[gaps < low].max(initial=-1) + 1, gaps[gaps >= high].min(initial=len(ordered) - 1)
        if wider == (low, high):
            return (column < ordered[low]) | (column > ordered[high])
        low, high = wider


def _reweighted(network: Network, samples: Samples, reach: float) -> tuple[Fit, float]:
    """The network on the samples under Cauchy weights, and twice the negative log-likelihood behind those."""
    residuals = samples.y - samples.outputs(network)
    width = O.get("cw", 1.5) * _spread(residuals) + np.sqrt(EXACT)
    ratios = 1 + (np.minimum(abs(residuals), reach) / width) ** 2
    weights = samples.weights * ((abs(residuals) < reach) / ratios + 1e-9)
    misfit = 2 * (samples.weights * np.log(ratios * width)).sum()
    return Fit(network, replace(samples, weights=weights)), float(misfit)


def _climb(samples: Samples, style: Style, mothers: tuple[str, ...], seed: Any) -> Network:
    """One network, grown without the outliers' help. The core of the target is at 0, with a spread of 1."""
    network, rng = Network.affine(np.zeros(len(samples.Z)), mothers), np.random.default_rng(seed)
    charge, best, idle = O.get("rc", 0.8) * log(samples.weights.sum() + 1), (np.inf, network), 0
    while idle < 3 and len(network.layout) < len(samples.Z) + min(len(samples) // 5, 150):
        if best[0] < np.inf:
            network = advance(fit, style, charge, rng).network
        for _ in range(4):
            near = abs(residuals := samples.y - samples.outputs(network)) <= 3 * _spread(residuals)
            reach = _REACH * max(samples.y[near].std(), 1.0)
            fit, misfit = _reweighted(network, samples, reach)
            network = fit.refined(network, 2).network
        fit, misfit = _reweighted(network, samples, reach)
        score = misfit + charge * len(network.layout)
        idle = 0 if score < best[0] - 2 else idle + 1
        best = min(best, (score, network), key=lambda entry: entry[0])
    return best[1]


def screen(points: Array, y: Array, weights: Array, plan: Plan) -> Array:
    """A mask of the rows whose target disagrees with the rest."""
    usable = (weights > 0) & ~np.isnan(y)
    trusted = usable.copy()
    trusted[usable] = ~np.any([_remote(column) for column in points[usable].T], axis=0)
    trusted = trusted if 2 * trusted.sum() > usable.sum() else usable
    scaling = Scaling.of(points[trusted], weights[trusted])
    samples, rows, _, _ = standardised(scaling, points, y, weights * trusted)
    center, spread = _core(y[rows])
    y = np.clip((y - center) / spread, -1e6, 1e6)
    samples = rounded(replace(samples, y=y[rows])[np.arange(min(len(rows), _MOST_ROWS))])
    jobs = [
        (samples, plan.styles[k % len(plan.styles)], plan.mothers, (plan.seed, k)) for k in range(_MEMBERS)
    ]
    members = plan.run(_climb, jobs, "Looking for outliers")
    Z = scaling(points)[0]
    residuals = y - np.median([member.sweep(Z, VALUES)[0] for member in members], axis=0)
    rows = rows[:_MOST_ROWS]
    limit = np.full(len(y), THRESHOLD * _spread(residuals[rows]) + NEGLIGIBLE)
    for _ in range(3):  # where the noise is larger, the limit moves out step by step
        kept = abs(residuals[rows]) <= limit[rows]
        network = fit_log_variance(Z.take(rows[kept], 1), residuals[rows[kept]], samples.weights[kept])
        logs = network.sweep(Z, VALUES)[0]
        limit = THRESHOLD * np.exp(np.minimum(logs, logs[rows[kept]].max()) / 2) + NEGLIGIBLE
    return usable & (abs(residuals) > limit)


def strays(model: Regression, points: Array, Y: Array) -> Array:
    """An (n, m) mask of the targets that lie too far from a fitted model."""
    Z, excess = model.scaling(points)
    errors = np.array(
        [(y - output.values(Z, excess)) / output.scale for y, output in zip(Y.T, model.outputs, strict=True)]
    )
    return (abs(errors) > THRESHOLD * np.sqrt([noise(Z) for noise in model.noises]) + NEGLIGIBLE).T
