"""The constructive engine's fit to a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from .growth import EXACT
from .intake import as_rows, unlabelled, warn_unlabelled
from .models import Output, Regression, importances
from .network import Network
from .noise import Noise
from .plan import Plan, Size
from .refinement import Samples
from .robust import retried, screen, strays
from .rows import Scaling, standardised
from .swarm import Swarm, plane
from .voids import Void, find_voids, tamed, unsure

#: Given the best plane through samples of one standardised output, the samples and their voids, a swarm.
Learner = Callable[[Network, Samples, list[Void]], Swarm]


def fit_table(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_wavelons: Size = "auto",
    n_networks: Size = "auto",
    mothers: Sequence[str] | None = None,
    robust: bool = False,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    workers: int | None = None,
) -> Regression:
    """Fit a swarm of constructive wavelet networks to scattered rows.

    Parameters
    ----------
    X : (n,) or (n, d) array_like
        NaN is a missing cell.
    y : (n,) or (n, m) array_like
        Rows where it is NaN are left out of that output, with a warning that counts them.
    n_wavelons : int or "auto"
        The number in each network. By default held-out rows decide.
    n_networks : int or "auto"
        The number of networks to average: by default from 6 on a long table to 24 on a short one.
    mothers : sequence of str, optional
        Names from `wavefit.mothers`. The default is the bump, the step, the cosine and the ramp.
    robust : bool
        Find the outliers, fit without them, and list them in the model's ``outliers``.
    sample_weight : (n,) array_like, optional
        Relative weights. A weight of 2 is the same as a repeated row, and 0 leaves the row out.
    random_state : int or None
    workers : int, optional
        The number of threads: all cores by default. It does not affect the result.

    Examples
    --------
    >>> x = np.linspace(0, 3, 60)
    >>> f = fit_table(x, np.sin(x), n_wavelons=3, n_networks=1)
    >>> round(float(f(1.0)), 3), round(float(f.gradient(1.0)), 3)
    (0.841, 0.54)
    """
    plan = Plan.of(n_wavelons, n_networks, mothers, random_state, workers)
    points, targets, weights = as_rows(X, y, sample_weight)
    warn_unlabelled(targets)
    return fit_rows(points, targets, weights, plan, robust)


def fit_rows(points: Array, targets: Array, weights: Array, plan: Plan, robust: bool) -> Regression:
    """`fit_table` on arguments that have been checked."""
    Y = targets.reshape(len(targets), -1)

    def fitted(aside: Array) -> Regression:
        used = weights[:, None] * ~aside * ~np.isnan(Y)
        model = regress(
            Scaling.of(points, used.max(axis=1)), points, targets, used, partial(tamed, plan=plan)
        )
        return replace(model, outliers=np.flatnonzero(aside.any(axis=1)))

    if not robust:
        return fitted(np.zeros(Y.shape, dtype=bool))
    aside = np.column_stack([screen(points, column.astype(float), weights, plan) for column in Y.T])
    model = fitted(aside)
    # The swarm is a better judge than the screen was. Mostly it takes back rows at sharp features.
    for first in True, False:
        verdict = strays(model, points, Y, weights)
        verdict = retried(fitted, model, points, Y, weights, verdict) if first else verdict
        if np.count_nonzero(verdict != aside) <= len(Y) // 500:
            break
        model, aside = fitted(verdict), verdict
    return model


def regress(scaling: Scaling, points: Array, targets: Array, weights: Array, learn: Learner) -> Regression:
    """Let ``learn`` find the networks of each output, and add what a model has besides.

    ``weights`` has a column for each output, and is 0 where the target is missing.
    """
    Y, outputs, noises = targets.reshape(len(targets), -1), [], []
    for y, weight in zip(Y.T, weights.T, strict=True):
        samples, rows, center, scale = standardised(scaling, points, y.astype(float), weight)
        start = plane(samples)
        voids = find_voids(scaling, points[rows])
        swarm = learn(start, samples, voids)
        held = samples[swarm.held_rows]
        noises.append(unsure(Noise.of(held.Z, held.y - swarm.held_outputs, held.weights), voids))
        # A long tail goes far, so the plane is followed along it only as far as it fits as well as the swarm.
        trend = start.parameters[1 : 1 + points.shape[1]].copy()
        ours, flat = (held.deviance(f) + EXACT for f in (swarm.held_outputs, held.outputs(start)))
        trend[scaling.warped] *= min(ours / flat, 1)
        outputs.append(Output(tuple(swarm.members), swarm.shares, trend, center, scale))

    def shapes(at: Array) -> Array:
        Z, excess = scaling(at)
        return np.array([(output.values(Z, excess) - output.center) / output.scale for output in outputs])

    return Regression(
        scaling,
        tuple(outputs),
        importances(shapes, points[rows[:1000]]),
        tuple(noises),
        vector=targets.ndim == 2,
        single=bool(targets.dtype == np.float32),
        outliers=np.zeros(0, int),
        n_rows=len(Y),
        n_unlabelled=unlabelled(Y),
    )
