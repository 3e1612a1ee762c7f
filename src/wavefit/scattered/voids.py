"""Empty stretches of an input, in which no row holds a network back.

Wavelons that cancel on the rows need not cancel between them. If a swarm swings there, it is grown again
with *anchors*: faint rows on the straight way across. The noise model is raised over the wide stretches.
"""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from ..checks import Array
from ._kernels import VALUES
from .network import Network
from .noise import Noise
from .plan import Plan
from .refinement import Samples
from .rows import Scaling
from .swarm import SEARCH_ROWS, Swarm, fit_swarm
from .table import SHIFT, TERM, WEIGHT

_NARROWEST = 0.04  # as a share of the input's range
_MOST = 24  # voids that are examined, the widest first
#: In standard deviations of the target: a swing that is let pass, and how far an anchor may be missed.
_SWING, _SLACK = 0.2, 0.2


@dataclass(frozen=True)
class Void:
    """A stretch of one input without rows.

    Attributes
    ----------
    column : int
    low, high : float
        Its ends, standardised.
    shore : float
        The length of the input's range that is not empty.
    Z : (3, 1 + d, n) array
        The networks' inputs at some probes inside, and at the same probes moved to either end.
    along : (n,) array
        How far each probe is from the first end to the second.
    """

    column: int
    low: float
    high: float
    shore: float
    Z: Array
    along: Array


def find_voids(scaling: Scaling, points: Array) -> list[Void]:
    """The voids between rows that come in random order."""
    found = []
    for i, z in enumerate(((points - scaling.centers) / scaling.scales).T):
        levels = np.unique(z[~np.isnan(z)])
        if len(levels) > 2:  # nothing lies between yes and no
            shares = (np.diff(levels) / np.ptp(levels)).round(6)
            wide = shares > max(_NARROWEST, 8 / len(points) * (len(levels) > len(points) / 2))
            shore = shares[~wide].sum() * np.ptp(levels)
            found += [(-shares[k], i, levels[k], levels[k + 1], shore) for k in np.flatnonzero(wide)]
    return [_probed(scaling, points, *void[1:]) for void in sorted(found)[:_MOST]]


def _probed(scaling: Scaling, points: Array, column: int, low: float, high: float, shore: float) -> Void:
    """Probes crowd towards the ends, where a swing can be as narrow as the features on the shore."""
    nearest = np.clip(shore / (high - low) / 16, 1e-6, 0.2) if shore else 0.2
    half = np.geomspace(nearest, 0.45, round(3 * log(0.5 / nearest)))
    along = np.repeat(np.append(half, 1 - half), min(points.shape[1], 3))
    z = (points[:, column] - scaling.centers[column]) / scaling.scales[column]
    beside = abs(z - (low + high) / 2).round(6).argsort(kind="stable")[: max(len(z) // 10, 2)]
    probes, Z = points[np.resize(np.sort(beside), len(along))], []
    for place in low + along * (high - low), low, high:
        probes[:, column] = scaling.centers[column] + scaling.scales[column] * place
        Z.append(scaling(probes)[0])
    return Void(column, low, high, shore, np.array(Z), along)


def _crossing(swarm: Swarm, void: Void, y: Array) -> tuple[Array, bool]:
    """The straight way across a void, and whether the swarm swings away from it without reason.

    It may pass the values at both ends only if its members agree, and stay within the range of ``y``.
    """
    values = np.array([[member.sweep(Z, VALUES)[0] for Z in void.Z] for member in swarm.members])
    inside, first, second = means = np.average(values, axis=0, weights=swarm.shares)
    doubts = np.sqrt(np.average((values - means) ** 2, axis=0, weights=swarm.shares))
    swing = abs(inside - inside.clip(np.minimum(first, second), np.maximum(first, second)))
    doubt = np.maximum(doubts[0] - doubts[1:].max(axis=0), abs(inside - inside.clip(y.min(), y.max())))
    return first + void.along * (second - first), bool((np.minimum(swing, doubt) > _SWING).any())


def tamed(start: Network, samples: Samples, voids: list[Void], plan: Plan) -> Swarm:
    """`fit_swarm`, with anchors that grow heavier for as long as it swings in a void."""
    swarm, n = fit_swarm(start, samples, plan), len(samples)
    held = samples[swarm.held_rows]
    weight = np.clip(held.deviance(swarm.held_outputs) / held.weights.sum() / _SLACK**2, 1e-4, 1.0)
    zoom = 1 + max((round((v.high - v.low) / v.shore, 3) for v in voids if v.shore), default=0)
    plan = replace(plan, styles=[replace(style, zoom=zoom) for style in plan.styles])
    for _ in range(2):
        crossings = [_crossing(swarm, void, samples.y) for void in voids]
        if not any(swings for _, swings in crossings):
            break
        copies = 1 + n // SEARCH_ROWS  # a member searches only some of the rows
        y = np.tile(np.concatenate([way for way, _ in crossings]), copies)
        anchored = replace(
            samples,
            Z=np.hstack([samples.Z, *[void.Z[0] for void in voids] * copies]),
            y=np.append(samples.y, y),
            weights=np.append(samples.weights, np.full(len(y), weight * min(n / len(y), 1))),
            offsets=np.zeros(n + len(y)),
        )
        order = np.random.default_rng(0).permutation(len(anchored))
        swarm, weight = fit_swarm(start, anchored[order], plan), 10 * weight
        rows = order[swarm.held_rows]
        swarm = replace(swarm, held_rows=rows[rows < n], held_outputs=swarm.held_outputs[rows < n])
    return swarm


def unsure(noise: Noise, voids: list[Void]) -> Noise:
    """The noise model with a plateau over each wide void, up to the target's own variance for the widest."""
    network, (lowest, highest) = noise.log_variance, noise.limits
    for void in voids:
        width, i = void.high - void.low, 1 + void.column
        if not 0 < void.shore < 10 * width:  # levels have gaps by nature
            continue
        top = log(noise(void.Z[1]).mean() / 2 + noise(void.Z[2]).mean() / 2 + min(width / void.shore, 1) ** 2)
        height = max(top - network.sweep(void.Z[0], VALUES).min(), 0.0)
        # Each flank is a step that has hardly begun where the rows end.
        start = 2.5 + log(1 + height) / 2
        slope = start / min(width / 5, void.shore / 8)
        layout = np.array([(WEIGHT, 0, 0), *[(SHIFT, 0, 0), (TERM, i, 0)] * 2])
        numbers = np.array([height, -start - slope * void.low, slope, slope * void.high - start, -slope])
        network, highest = network + Network(network.n_inputs, ("step",), layout, numbers), max(highest, top)
    return replace(noise, log_variance=network, limits=(lowest, highest))
