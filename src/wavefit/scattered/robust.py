"""Finding outliers, before there is a fit to measure them against and after.

A flexible network can reach any outlier, so the screen never shows it the gross ones. It starts from the
densest half of the targets, and grows under Cauchy weights on the rows within a fixed reach of the current
fit. So it can climb a peak, whose flanks lead up to it, but cannot jump to a cluster that stands apart.
A plateau stands apart too, and is taken back if it has its region to itself: see `appeals`.
"""

from collections.abc import Callable
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from ..checks import Array
from ._kernels import VALUES
from .appeals import around, doubtful, territory
from .candidates import Style
from .growth import EXACT, Fit, advance
from .models import Regression
from .network import Network
from .noise import Noise, fit_log_variance
from .plan import Plan
from .refinement import Samples
from .rows import Scaling, standard, standardised
from .swarm import plane, rounded

#: An outlier is further from the fit than this many local standard deviations of the noise...
THRESHOLD = 4.0
#: ...and than this share of the target's own, or exact data would have outliers at the rounding error.
NEGLIGIBLE = 0.02
_REACH = 2.5  # in standard deviations of the target without its outliers
_MAJORITY = 0.68  # of the rows are taken to be good, at the least
_AGREEMENT = 3.0  # how much noisier than the other rows a plateau may be
_MEMBERS, _MOST_ROWS = 6, 3000


def _spread(residuals: Array) -> float:
    """The standard deviation of the core of the residuals, even if almost half are far off."""
    sizes = np.sort(abs(residuals))
    means = np.cumsum(sizes * sizes) / np.arange(1, len(sizes) + 1)
    # The core ends at the first residual, past the half, that is three times as large as those before it.
    half = len(sizes) // 2
    ends = np.append(sizes[half + 1 :] ** 2 > 9 * means[half:-1], True)
    return float(np.sqrt(means[half + ends.argmax()]))


def _core(values: Array, majority: float) -> tuple[float, float]:
    """The mean and standard deviation, never 0, of the values that the densest half of them can reach."""
    ordered, half = np.sort(values), len(values) // 2
    first = (ordered[half:] - ordered[: len(values) - half]).argmin()
    core = ordered[first : first + half + 1]
    for _ in range(20):
        center, scale = standard(core, np.ones(len(core)))
        distances = abs(values - center)
        reach = _REACH * abs(scale) * (core.min() < core.max())
        core = values[distances <= max(reach, np.quantile(distances, majority))]
    core = core if core.min() < core.max() else values
    return standard(core, np.ones(len(core)))


def _remote(column: Array) -> Array:
    """Leverage points: a minority cut off from the rest by a gap of most of the width of that rest."""
    ordered = np.sort(column[~np.isnan(column)])
    low, high = len(ordered) * 7 // 20, len(ordered) * 13 // 20
    if len(np.unique(ordered[low:high])) < 5:  # codes and counts have gaps by nature
        return np.zeros(len(column), dtype=bool)
    while True:
        reach = (ordered[high] - ordered[low]) * (0.75 if high - low > len(ordered) // 2 else 2)
        gaps = np.flatnonzero(np.diff(ordered) > reach)
        wider = gaps[gaps < low].max(initial=-1) + 1, gaps[gaps >= high].min(initial=len(ordered) - 1)
        if wider == (low, high):
            return (column < ordered[low]) | (column > ordered[high])
        low, high = wider


def _reweighted(network: Network, samples: Samples, reach: float) -> tuple[Fit, float]:
    """The network on the samples under Cauchy weights, and twice the negative log-likelihood behind those."""
    residuals = samples.y - samples.outputs(network)
    width = 1.5 * _spread(residuals) + np.sqrt(EXACT)
    ratios = 1 + (np.minimum(abs(residuals), reach) / width) ** 2
    weights = samples.weights * ((abs(residuals) < reach) / ratios + 1e-9)
    misfit = 2 * (samples.weights * np.log(ratios * width)).sum()
    return Fit(network, replace(samples, weights=weights)), float(misfit)


def _settle(network: Network, samples: Samples, reach: float) -> tuple[Fit, float, float]:
    """Reweight and refine a few times. Returns what `_reweighted` does, and the reach that now applies."""
    for _ in range(4):
        fit = _reweighted(network, samples, reach)[0]
        network, near = fit.refined(network, 2).network, fit.samples.weights > 1e-8
        reach = _REACH * max(samples.y[near].std() if near.any() else 0.0, 1.0)
    return *_reweighted(network, samples, reach), reach


def _climb(samples: Samples, style: Style, mothers: tuple[str, ...], seed: Any) -> Network:
    """One network, grown without the outliers' help. The core of the target is at 0, with a spread of 1."""
    rng, charge = np.random.default_rng(seed), 0.8 * log(samples.weights.sum() + 1)
    fit, misfit, reach = _settle(Network.affine(np.zeros(len(samples.Z)), mothers), samples, _REACH)
    best, lowest, idle = fit.network, misfit + charge * len(samples.Z), 0
    while idle < 3 and len(fit.network.layout) < len(samples.Z) + min(len(samples) // 8 - 3, 150):
        fit, misfit, reach = _settle(advance(fit, style, charge, rng).network, samples, reach)
        score = misfit + charge * len(fit.network.layout)
        idle = 0 if score < lowest - 2 else idle + 1
        if score < lowest:
            best, lowest = fit.network, score
    return best


def _consensus(samples: Samples, Z: Array, plan: Plan) -> Array:
    """The median at ``Z`` of several networks that have climbed the samples."""
    jobs = [
        (samples, plan.styles[k % len(plan.styles)], plan.mothers, (plan.seed, k)) for k in range(_MEMBERS)
    ]
    members = plan.run(_climb, jobs, "Looking for outliers")
    return np.median([member.sweep(Z, VALUES)[0] for member in members], axis=0)


def _plateau(samples: Samples, own: Array, Z: Array, y: Array, noise: float, plan: Plan) -> Array:
    """A mask of the targets ``y`` on the surface through the samples ``own``, if those agree on one."""
    samples = samples[np.flatnonzero(own)]
    center, spread = _core(samples.y, _MAJORITY)
    samples = rounded(replace(samples, y=(samples.y - center) / spread))
    fitted = _consensus(samples, np.hstack([samples.Z, Z]), plan)
    scatter = abs(spread) * _spread(samples.y - fitted[: len(samples)])
    near = abs(y - center - spread * fitted[len(samples) :]) < THRESHOLD * max(scatter, noise) + NEGLIGIBLE
    return near & (scatter < _AGREEMENT * noise + NEGLIGIBLE)


def leverage_points(points: Array, usable: Array) -> Array:
    """A mask of the usable rows that lie far outside the others, in any input."""
    remote = np.zeros(len(points), dtype=bool)
    remote[usable] = np.any([_remote(column) for column in points[usable].T], axis=0)
    return remote & (remote.sum() < (1 - _MAJORITY) * usable.sum())


def _verdict(residuals: Array, deviations: Array, usable: Array, remote: Array) -> Array:
    """The rows that are too far from a fit. NaN is no evidence."""
    sizes = (abs(residuals) - NEGLIGIBLE) / deviations
    # The more outliers there are, the likelier it is that a doubtful row is one of them.
    strays = usable & (sizes > THRESHOLD)
    strays = usable & (sizes > THRESHOLD - min(5 * strays.sum() / usable.sum(), 0.6))
    # If most leverage points disagree with the rest, the others agree by chance.
    return strays | (remote & (2 * strays[remote].sum() > remote.sum()))


def screen(points: Array, y: Array, weights: Array, plan: Plan) -> Array:
    """A mask of the rows whose target disagrees with the rest."""
    usable = (weights > 0) & ~np.isnan(y)
    remote = leverage_points(points, usable)
    trusted = usable & ~remote
    scaling = Scaling.of(points, weights * trusted)
    samples, rows, _, _ = standardised(scaling, points, y, weights * trusted)
    center, spread = _core(y[rows], min(_MAJORITY * usable.sum() / trusted.sum(), 0.9))
    y, rows = np.clip((y - center) / spread, -1e6, 1e6), rows[:_MOST_ROWS]
    samples = rounded(replace(samples[np.arange(len(rows))], y=y[rows]))
    Z, excess = scaling(points)
    residuals = y - _consensus(samples, Z, plan)
    deviations = np.full(len(y), _spread(residuals[rows]) + NEGLIGIBLE / 10)
    for _ in range(3):  # where the noise is larger, the limit moves out step by step
        kept = abs(residuals[rows]) <= 3.2 * deviations[rows]
        logs = fit_log_variance(Z.take(rows[kept], 1), residuals[rows[kept]], samples.weights[kept]).sweep(
            Z, VALUES
        )[0]
        deviations = np.exp(np.clip(logs, logs[rows].min(), logs[rows[kept]].max()) / 2) + NEGLIGIBLE / 10
    if remote.any():  # a good leverage point lies on the plane through the others
        trend = plane(samples[np.flatnonzero(kept)]).parameters[1 : 1 + len(excess)]
        residuals -= (trend[:, None] * excess).sum(axis=0)
    aside = _verdict(residuals, deviations, usable, remote)
    good = ~aside[rows]
    for side in aside & trusted & (residuals > 0), aside & trusted & (residuals < 0):
        if (region := side & territory(samples, side[rows], good, Z, plan)).any():
            aside &= ~(region & _plateau(samples, region[rows], Z, y, np.median(deviations[rows]), plan))
    return aside


def _across(model: Regression, points: Array, Y: Array, n_rows: int) -> Array:
    """How far targets are from the fit, on whichever side of a nearby jump suits them better."""
    steps = min(12 / n_rows ** (1 / model.n_inputs), 0.15) * np.diag(model.scaling.scales)
    here = Y - model(points).reshape(Y.shape)
    nearest = abs(here)
    for step in steps:
        left, right = (Y - model(points + h).reshape(Y.shape) for h in (-step, step))
        jump = abs(left + right - 2 * here) > abs(here) / 2
        nearest = np.where(jump, np.minimum.reduce([nearest, abs(left), abs(right)]), nearest)
    return nearest


def _deviations(noise: Noise, Z: Array, sizes: Array, aside: Array, good: Array) -> Array:
    """The noise at each row. A few misses at a jump swell its model, and must not excuse rows set aside."""
    deviations = np.sqrt(noise(Z))
    if good.any():
        nearby = np.median(around(Z, sizes, aside, good), axis=1).clip(np.median(sizes[good]))
        deviations[aside] = np.minimum(deviations[aside], 4 * nearby + EXACT)
    return deviations


def strays(model: Regression, points: Array, Y: Array, weights: Array) -> Array:
    """An (n, m) mask of the targets that lie too far from a fitted model."""
    (Z, excess), masks = model.scaling(points), []
    for k, (y, output, noise) in enumerate(zip(Y.T, model.outputs, model.noises, strict=True)):
        usable, sizes = (weights > 0) & ~np.isnan(y), abs((y - output.values(Z, excess)) / output.scale)
        aside = np.isin(np.arange(len(y)), model.outliers)
        deviations = _deviations(noise, Z, sizes, aside, usable & ~aside)
        far = np.flatnonzero(sizes > 3 * deviations)
        across = _across(model, points[far], Y[far], len(y))[:, k] / abs(output.scale)
        # The noise model swells at a jump, so the usual noise is the judge there.
        sizes[far[across < 2.5 * np.median(deviations)]] = 0.0
        masks.append(_verdict(sizes, deviations, usable, leverage_points(points, usable)))
    return np.column_stack(masks)


def retried(
    fitted: Callable[[Array], Regression],
    model: Regression,
    points: Array,
    Y: Array,
    weights: Array,
    aside: Array,
) -> Array:
    """``aside`` without the `doubtful` rows that a fit explains once it has seen them.

    The noise is judged by ``model``, which has not: outliers that are let in would pass for noise.
    """
    (Z, excess), good = model.scaling(points), (weights > 0)[:, None] & ~np.isnan(Y) & ~aside
    doubts, deviations = np.zeros_like(aside), np.zeros(Y.shape)
    for k, (y, output, noise) in enumerate(zip(Y.T, model.outputs, model.noises, strict=True)):
        sizes = abs((y - output.values(Z, excess)) / output.scale)
        doubts[:, k] = doubtful(Z, y, aside[:, k] & ~excess.any(axis=0) & (sizes < _REACH), good[:, k])
        deviations[:, k] = abs(output.scale) * _deviations(noise, Z, sizes, doubts[:, k], good[:, k])
    if not doubts.any():
        return aside
    errors = abs(Y - fitted(aside & ~doubts)(points).reshape(Y.shape))
    before = abs(Y - model(points).reshape(Y.shape))
    for k, (rows, sound) in enumerate(zip(doubts.T, good.T, strict=True)):
        # If the good rows nearby are missed as well, the fault is the fit's; but not if it has got worse.
        nearby = 1.5 * np.median(around(Z, errors[:, k], rows, sound), axis=1)
        harmless = np.median(errors[sound, k]) <= 1.15 * np.median(before[sound, k])
        deviations[rows, k] = harmless * np.maximum(deviations[rows, k], nearby)
    return aside & ~(doubts & (errors < THRESHOLD * deviations))
