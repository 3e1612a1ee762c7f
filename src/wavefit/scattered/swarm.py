"""A swarm of networks that differ by chance, with their kind and their size chosen on held-out rows.

There are two teams: sparse networks, which are grown, and dense layers. Members go in pairs, and each pair
holds out a fold. A team climbs a ladder of sizes while the best blend of the two improves on those folds.
Then each member finishes on all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import log

import numpy as np

from ..checks import Array
from ._kernels import SQUARED
from .growth import EXACT, Fit, grow, grow_exactly
from .layer import TEMPERS, settled, widened
from .network import Network
from .noise import Noise
from .plan import Plan
from .pooling import pooled
from .refinement import Samples, refine
from .table import TERM

#: The ladder of the sparse networks: the charge for a parameter, as a multiple of the Bayesian criterion's
#: log n, and the most parameters. A round of growth costs the square of those.
RUNGS = ((1.1, 70), (0.7, 130), (0.45, 200), (0.3, 260), (0.2, 300))
#: The most rows on which a member searches for wavelons. All rows have a say in the final parameters.
SEARCH_ROWS = 12_000
_FOLDS, _LONG = 6, 1500  # a long table needs fewer members, and can afford to pool them
_LAYER_INPUTS, _LAYER_PARAMETERS = 24, 400  # at most
_SHARES = np.array([0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 1.0])  # a team is not worth its time for less
_MARGIN = 2.0  # what a higher rung must gain, in units of chi-squared

#: Makes member number k better on the samples.
Work = Callable[[Network, Samples, int], Network]


@dataclass(frozen=True)
class Swarm:
    """Networks to be averaged with these shares, and their outputs on some rows before they saw those."""

    members: list[Network]
    shares: Array
    held_rows: Array
    held_outputs: Array


def plane(samples: Samples) -> Network:
    """The affine network that fits best, with a faint ridge."""
    start = Network.affine(np.zeros(len(samples.Z)))
    return refine(start, samples, np.full(len(samples.Z), 1e-9 * len(samples)), 0)


def _search(
    network: Network, samples: Samples, member: int, plan: Plan, rung: int, visit: int = 0
) -> Network:
    """Grow one sparse member further. A rung is visited to climb (0), to weigh rows (1) and to finish (2)."""
    style, rng = (
        plan.styles[member % len(plan.styles)],
        np.random.default_rng((plan.seed, member, rung, visit)),
    )
    if (
        rung > 1 and network.n_inputs > 2
    ):  # at a low charge, ripples would fit the noise and ruin the gradient
        style = replace(style, ripples=False)
    fit = Fit(network, rounded(samples)).refined(network, 3)
    strength, most = RUNGS[rung]
    charge = strength * log(fit.n + 1)
    if plan.n_wavelons is not None:
        return grow_exactly(fit, style, charge, rng, plan.n_wavelons).network
    budget = network.n_inputs + min(10 + int(fit.n / 3), most)
    return grow(fit, style, charge, rng, 2 if rung == 0 or visit == 2 else 1, budget).network


def _finish(network: Network, samples: Samples, member: int, plan: Plan, rung: int) -> Network:
    """Search on, then refine on samples that have all their digits."""
    searched = samples[np.arange(min(len(samples), SEARCH_ROWS))]
    fit = Fit(_search(network, searched, member, plan, rung, 2), samples)
    for steps in (3, 8 if plan.n_wavelons is None else 200):  # the second pass knows the noise better
        fit = fit.refined(fit.network, steps)
    return fit.network


def _widen(network: Network, samples: Samples, member: int, plan: Plan, inputs: Array, count: int) -> Network:
    """Give a layer ``count`` more wavelons, and train it."""
    rng = np.random.default_rng((plan.seed, member, network.n_wavelons, 3))
    temper = TEMPERS[member % len(TEMPERS)]
    network = widened(network, temper, inputs, count, rng)
    samples = samples[np.arange(min(len(samples), 20 * len(network.layout)))]
    return settled(network, rounded(samples), temper, 4)


def _finish_layer(network: Network, samples: Samples, member: int) -> Network:
    return settled(network, rounded(samples), TEMPERS[member % len(TEMPERS)], 2)


def _weigh(members: list[Network], samples: Samples, size: int) -> tuple[list[Network], Array]:
    """The best ``size`` members, best first, and their shares of the swarm.

    Members that did about equally well share equally, since their errors cancel. One that is stuck counts
    for little, and one that alone has found the right form counts for nearly all.
    """
    fits = [Fit(member, samples) for member in members]
    scores = np.array([fit.score(0.6 * log(fit.n + 1)) for fit in fits])
    usual = 5 + np.median(abs(scores - np.median(scores))) + np.mean([len(m.layout) for m in members]) / 2
    usual += 2500 / fits[0].n  # on few rows, the best score may be the worst overfit
    best = scores.round(3).argsort(kind="stable")[:size]
    shares = np.exp((scores.min() - scores[best]) / usual)
    return [members[k] for k in best], shares / shares.sum()


def rounded(samples: Samples) -> Samples:
    """The samples to six places. The search is chaotic, and must not see the rounding that units bring."""
    Z, y, weights, offsets = (
        np.round(a * 2.0**20) / 2.0**20 for a in (samples.Z, samples.y, samples.weights, samples.offsets)
    )
    return replace(samples, Z=Z, y=y, weights=weights + 1e-12, offsets=offsets)


def _share(rows: Array, member: int, size: int) -> Array:
    """At most ``size`` of the rows, and other ones for each member as far as they last."""
    return rows if len(rows) <= size else rows[(member * size + np.arange(size)) % len(rows)]


@dataclass(frozen=True)
class _Team:
    """Networks of one kind, and a row of outputs on the held-out rows for each half of the pairs."""

    members: list[Network]
    outputs: Array


class _Validation:
    """Pairs of members that each hold out one fold of the samples."""

    def __init__(self, samples: Samples, size: int, plan: Plan):
        self.samples, self.plan, self.size = samples, plan, 2 * min(max((size + 1) // 2, 3), len(samples))
        self.fold = np.arange(len(samples)) % max(self.size // 2, _FOLDS)
        self.folds = [np.flatnonzero(self.fold == k)[: SEARCH_ROWS // 3] for k in range(self.size // 2)]
        self.rows = np.concatenate(self.folds)
        self.held = samples[self.rows]

    def team(self, work: Work, members: list[Network], label: str) -> _Team:
        samples = self.samples
        training = (np.flatnonzero((self.fold != k // 2) | (len(samples) < 3)) for k in range(self.size))
        jobs = [(members[k], samples[_share(rows, k, SEARCH_ROWS)], k) for k, rows in enumerate(training)]
        members = self.plan.run(work, jobs, label)
        outputs = [samples[self.folds[k // 2]].outputs(member) for k, member in enumerate(members)]
        return _Team(members, np.array([np.concatenate(outputs[k::2]) for k in (0, 1)]))

    def error(self, outputs: Array) -> float:
        """The misfit that the mean of all members would have, from those of singles and of pairs."""
        held, n = self.held, self.held.weights.sum()
        singles, pairs = np.mean([held.deviance(f) for f in outputs]), held.deviance(outputs.mean(axis=0))
        error = pairs - (singles - pairs) * (1 - 2 / self.size)
        return round(n * log(max(error, pairs / 4) / n + EXACT) if held.loss == SQUARED else error, 3)

    def blend(self, sparse: _Team, layers: _Team | None) -> tuple[float, float]:
        """The error of the best blend, and the layers' share in it.

        The share is drawn towards a half, unless one team is clearly the better.
        """
        if layers is None:
            return self.error(sparse.outputs), 0.0
        errors = np.array([self.error((1 - s) * sparse.outputs + s * layers.outputs) for s in _SHARES])
        pull = 40 / (1 + ((errors[0] - errors[-1]) / 15) ** 4)
        best = (errors + pull * (_SHARES - 0.5) ** 2).argmin()
        return float(errors[best]), float(_SHARES[best])


def _telling_inputs(sparse: _Team) -> Array:
    """The inputs for a layer: all of them, or those of which the sparse networks make most."""
    use = np.zeros(sparse.members[0].n_inputs + 1)
    for member in sparse.members:
        np.add.at(use, member.layout[member.layout[:, 0] == TERM, 1], 0.05)
        np.add.at(use, member.layout[member.affine_rows, 1], abs(member.parameters[member.affine_rows]))
    return 1 + np.sort((-use[1:].round(4)).argsort(kind="stable")[:_LAYER_INPUTS])


def _best_layers(start: Network, sparse: _Team, validation: _Validation) -> _Team:
    """Widen the layers for as long as they lead the blend and improve it."""
    inputs = _telling_inputs(sparse)
    length, n = len(inputs) + 2, len(validation.samples)

    def wider(members: list[Network], count: int) -> _Team:
        work = partial(_widen, plan=validation.plan, inputs=inputs, count=count)
        return validation.team(work, members, "Training layers")

    size = min(max(90 // length, 4), 16)
    best = wider([start] * validation.size, size)
    lowest, share = validation.blend(sparse, best)
    while share >= 0.5 and 2 * size * length <= min(_LAYER_PARAMETERS, n / 2):
        layers, size = wider(best.members, size), 2 * size
        error, share = validation.blend(sparse, layers)
        if error > lowest - _MARGIN:
            break
        best, lowest = layers, error
    return best


def _best_rung(first: _Team, layers: _Team | None, validation: _Validation) -> tuple[_Team, int]:
    """Climb until the held-out error clearly rises, or has twice failed to fall."""
    teams, errors, best = [first], [validation.blend(first, layers)[0]], 0
    for rung in range(1, len(RUNGS)):
        work = partial(_search, plan=validation.plan, rung=rung)
        teams.append(validation.team(work, teams[-1].members, f"Growing networks, stage {rung + 1}"))
        error, share = validation.blend(teams[-1], layers)
        errors.append(error + _MARGIN * rung)
        best = int(np.argmin(errors))
        if errors[-1] > errors[best] + 2 * _MARGIN or rung > best + (share < 0.8) or share == 1:
            break
    return teams[best], best


def _evened(sparse: _Team, rung: int, validation: _Validation) -> tuple[_Team, _Validation]:
    """Where the noise is uneven, as it is with missing cells, try weighting each row by its inverse.

    What looks like noise may be a feature not yet fitted, so the held-out error has the last word.
    """
    samples, held = validation.samples, validation.held
    errors = samples.y - samples.outputs(sparse.members[0])
    errors[validation.rows] = held.y - sparse.outputs.mean(axis=0)
    usual = np.minimum(abs(errors), 4 * np.quantile(abs(errors), 0.9))
    variances = Noise.of(held.Z, usual[validation.rows], held.weights)(samples.Z)
    variances = np.maximum(variances + 0.05 * variances.mean(), errors**2 / 12)
    if variances.mean() * (1 / variances).mean() < 1.2:
        return sparse, validation
    weights = samples.weights / variances
    weights *= samples.weights.sum() / weights.sum()
    evened = _Validation(replace(samples, weights=weights), validation.size, validation.plan)
    work = partial(_search, plan=validation.plan, rung=rung, visit=1)
    options = (sparse, validation), (evened.team(work, sparse.members, "Weighing rows"), evened)
    return min(options, key=lambda pair: validation.error(pair[0].outputs) + evened.error(pair[0].outputs))


def _finished(team: _Team, work: Work, size: int, validation: _Validation) -> tuple[list[Network], Array]:
    """The best ``size`` members once they have seen all rows, and their shares."""
    if size == 0:
        return [], np.zeros(0)
    samples, rows = validation.samples, np.arange(len(validation.samples))
    most = max(-(-len(rows) // validation.size), 4 * SEARCH_ROWS)
    jobs = [
        (team.members[k % validation.size], samples[_share(rows, k, most)], k)
        for k in range(max(size, validation.size))
    ]
    return _weigh(validation.plan.run(work, jobs, "Refining networks"), samples[rows[:SEARCH_ROWS]], size)


def _teams(start: Network, validation: _Validation) -> tuple[_Team, int, _Team | None]:
    """The sparse team and its rung; and the layers, unless the size is fixed or the first fit is exact."""
    samples, plan = validation.samples, validation.plan
    rung = 0 if plan.n_wavelons is None else 1
    work = partial(_search, plan=plan, rung=rung)
    sparse = validation.team(work, [start] * validation.size, "Growing networks, stage 1")
    deviance = samples.deviance(samples.outputs(sparse.members[0]))
    if plan.n_wavelons is not None or (samples.loss == SQUARED and deviance < EXACT * len(samples)):
        return sparse, rung, None
    layers = _best_layers(start, sparse, validation)
    return *_best_rung(sparse, layers, validation), layers


def fit_swarm(start: Network, samples: Samples, plan: Plan) -> Swarm:
    """Grow a swarm from ``start`` on samples that come in random order."""
    n = len(samples)
    validation = _Validation(samples, plan.n_networks or (12 if n <= 250 else 8 if n <= _LONG else 6), plan)
    sparse, rung, layers = _teams(replace(start, mothers=plan.mothers), validation)
    final = validation
    if layers and samples.loss == SQUARED and validation.blend(sparse, layers)[1] < 1:
        sparse, final = _evened(sparse, rung, validation)
    share = validation.blend(sparse, layers)[1]
    sizes = validation.size * (share < 1), validation.size * (share > 0)
    if plan.n_networks:
        sizes = plan.n_networks - round(share * plan.n_networks), round(share * plan.n_networks)
        share = share if all(sizes) else float(sizes[1] > 0)
    layers = layers or sparse
    grown, first = _finished(sparse, partial(_finish, plan=plan, rung=rung), sizes[0], final)
    dense, second = _finished(layers, _finish_layer, sizes[1], final)
    members, shares = grown + dense, np.append((1 - share) * first, share * second)
    if n > _LONG and len(members) > 1:
        members = pooled(members, shares, final.samples[np.arange(min(n, 20 * SEARCH_ROWS))])
    outputs = (1 - share) * sparse.outputs + share * layers.outputs
    return Swarm(members, shares, validation.rows, outputs.mean(axis=0))
