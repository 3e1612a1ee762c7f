"""Growing one network: add the wavelons and terms that pay for themselves, refine, and prune.

Gains, costs and the ``charge`` for one parameter are all in units of chi-squared.
"""

from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from .._compile import kernel
from ..checks import Array
from . import _kernels
from ._kernels import COLUMNS, JACOBIAN, SQUARED
from ._lazy import lazy
from .candidates import Candidates, Style
from .network import Network
from .refinement import Samples, products, refine
from .resolution import resolved
from .table import SHIFT, TERM, WEIGHT, owners

#: A mean squared error, on a target of variance 1, below which nothing more is worth adding.
EXACT = 1e-11
_NO_TERMS = np.zeros((0, 3), np.int64)
_FINALISTS, _SHAKES = 8, 8
_RIDGE = 2.0  # the prior precision of a new weight


@kernel
def _prior(layout: Array, parameters: Array, affine: Array, floor: float, smoothing: float) -> Array:
    """The precision of a Gaussian prior on each parameter.

    Each group learns its own variance: the weights, the terms of one factor, and the affine slopes, which
    also go by their own size. Repeated, that makes heavy tails, so a step can sharpen when the data insist.
    """
    precisions, weights, wavelons, logs, slopes = np.zeros(len(layout)), 0.5, 1, 0.0, 0
    for row in range(1, len(layout)):
        if affine[row]:
            logs, slopes = logs + np.log(parameters[row] ** 2 + floor), slopes + 1
        elif layout[row, 0] == WEIGHT:
            weights, wavelons = weights + parameters[row] ** 2, wavelons + 1
        elif layout[row, 0] == SHIFT:
            end, squares = row + 1, 2.0
            while end < len(layout) and layout[end, 0] == TERM:
                end, squares = end + 1, squares + parameters[end] ** 2
            for k in range(row, end):
                precisions[k] = smoothing * (end - row) / squares * (0.1 if k == row else 1.0)
    for row in range(1, len(layout)):
        if affine[row]:
            precisions[row] = 2 / (parameters[row] ** 2 + np.exp(logs / slopes))
        elif layout[row, 0] == WEIGHT:
            precisions[row] = wavelons / weights
    precisions[0] = 1e-6
    return precisions


@dataclass(frozen=True, eq=False)
class Fit:
    """A network on its samples, and what the search needs to know of the pair. Row 0 is the constant term."""

    network: Network
    samples: Samples

    @lazy
    def n(self) -> float:
        return float(self.samples.weights.sum())

    @lazy
    def deviance(self) -> float:
        return self.samples.deviance(self.samples.outputs(self.network))

    @lazy
    def dispersion(self) -> float:
        """The deviance that one unit of chi-squared stands for: under least squares, the noise variance."""
        if self.samples.loss != SQUARED:
            return 1.0
        return self.deviance / max(self.n - len(self.network.layout), self.n / 4) + EXACT

    @lazy
    def precisions(self) -> Array:
        return self._prior(self.network)

    def _prior(self, network: Network) -> Array:
        # In much noise, a sharp feature is more likely to be chance.
        smoothing = min(0.4 + 10 * self.dispersion, 3.0) if self.samples.loss == SQUARED else 0.5
        floor = self.dispersion / self.n
        return self.dispersion * _prior(
            network.layout, network.parameters, network.affine_rows, floor, smoothing
        )

    def score(self, charge: float) -> float:
        """An information criterion, with the usual correction for few samples. Lower is better."""
        n, p = self.n, len(self.network.layout) - self.network.n_inputs
        misfit = n * log(self.deviance / n + EXACT) if self.samples.loss == SQUARED else self.deviance
        return misfit + charge * p * n / max(n - p - 1, 1e-3)

    @lazy
    def linearised(self) -> tuple[Array, Array, Array]:
        """J as `_kernels.normal_equations` leaves it; R with R R' = (J J' + prior)^-1; and J r as a row."""
        J = np.empty((len(self.precisions) + 2, len(self.samples)))
        problem = self.samples.problem(self.network, self.precisions)
        system = _kernels.normal_equations(problem, self.network.parameters, JACOBIAN, J)[1]
        return J, _kernels.inverse_root(system[:-1]), system[-1:, :-1]

    @lazy
    def inputs(self) -> Array:
        """The rows of Z that candidates draw from. About half of the entries are inputs already in use."""
        layout, d = self.network.layout, self.network.n_inputs
        used = layout[layout[:, 0] == TERM, 1]
        return np.concatenate([used, np.arange(d * (1 + len(used) // d)) % d + 1])

    def columns(self, candidates: Network) -> Array:
        """A row for each candidate, weighted as J is."""
        return candidates.sweep(self.samples.Z, COLUMNS) * self.linearised[0][-1]

    def overlaps(self, candidates: Network, terms: Array) -> tuple[Array, Array]:
        """See `_kernels.overlaps`."""
        count = len(candidates.weight_rows)
        return _kernels.overlaps(candidates.table, terms, self.samples.Z, self.linearised[0], count)

    @lazy
    def _whitener(self) -> Array:
        """Two maps of a column's products with J and r: to its part inside J, and to its pull beyond J."""
        _, root, gradient = self.linearised
        whitener = np.zeros((len(root) + 1, len(root) + 1))
        whitener[:-1, :-1] = root.T
        step = products(products(gradient, np.ascontiguousarray(root.T)), root)
        whitener[-1, :-1], whitener[-1, -1] = -step, 1.0
        return whitener

    def gains(self, candidates: Network, terms: Array = _NO_TERMS) -> tuple[Array, Array]:
        """What each candidate, then each term, would gain if all present parameters could follow it.

        This is orthogonal least squares against the whole Jacobian. Also returns a row for each: its
        coordinates in the span of the Jacobian, and last its product with the residual outside that span.
        """
        cross, powers = self.overlaps(candidates, terms)
        parts = products(cross, self._whitener)
        return _gains(parts, powers, self.dispersion), parts

    def refined(self, network: Network, steps: int) -> Self:
        """The fit of another network to the same samples, after some Levenberg-Marquardt steps."""
        tolerance = (0.5 + 0.03 * len(network.layout)) * self.dispersion
        return replace(self, network=refine(network, self.samples, self._prior(network), steps, tolerance))


@kernel(sums=True)
def _gains(parts: Array, powers: Array, dispersion: float) -> Array:
    gains = np.zeros(len(parts))
    for k in range(len(parts)):
        outside = powers[0, k]
        for i in range(parts.shape[1] - 1):
            outside -= parts[k, i] * parts[k, i]
        if powers[0, k] ** 2 > 3 * powers[1, k]:  # a column that rests on under three samples is a spike
            size = max(outside, 0.0) + _RIDGE * dispersion + 1e-11 * powers[0, k]
            gains[k] = parts[k, -1] ** 2 / size / dispersion
    return gains


def _finalists(fit: Fit, source: Candidates, charge: float) -> tuple[Network, Array, Array, Array]:
    """The best few of many candidates, each moved to a better place nearby; then terms. Each with profits."""

    def build(choices: Array, sizes: Array) -> Network:
        return resolved(source.build(choices, sizes), fit.samples.spacing)

    count = min(40 + 30 * fit.network.n_inputs, 300)
    (choices, sizes), terms = source.draw(count), source.terms(count)
    pool = build(choices, sizes)
    gains, costs = fit.gains(pool, terms)[0], charge * pool.lengths
    top = (costs - gains[:count]).argsort(kind="stable")[:_FINALISTS]
    shaken = sizes[top] + 0.09 * source.rng.standard_normal((_SHAKES, *sizes[top].shape))
    choices, shaken[0] = choices[top], sizes[top]
    tried = fit.gains(build(choices, shaken.reshape(-1, sizes.shape[1])))[0].reshape(_SHAKES, -1)
    winners = build(choices, shaken[tried.argmax(axis=0), np.arange(_FINALISTS)])
    return winners, tried.max(axis=0) - costs[top], terms, gains[count:] - charge


def _together(fit: Fit, pool: Network, first: int, costs: Array, most: int) -> list[int]:
    """``first``, and further wavelons of the pool that still pay once the others are in."""
    (gains, parts), columns = fit.gains(pool), fit.columns(pool)
    pulls, inside, gram = parts[:, -1], np.ascontiguousarray(parts[:, :-1]), products(columns, columns)
    gram += np.diag(_RIDGE * fit.dispersion + 1e-9 * gram.diagonal()) - products(inside, inside)
    chosen = [first]
    while len(chosen) < most:
        k = chosen[-1]
        gains[k], along = 0, gram[k] / gram[k, k]
        pulls, gram = pulls - along * pulls[k], gram - along[:, None] * gram[k]
        profits = (gains > 0) * pulls**2 / (abs(gram.diagonal()) + 1e-100) / fit.dispersion - costs
        if profits.max() <= 0:
            break
        chosen.append(int(profits.argmax()))
    return chosen


def _with_terms(network: Network, terms: Array) -> Network:
    """The network with these terms at 0, at most one for each factor: two might explain the same thing."""
    terms = terms[np.unique(terms[:, 0], return_index=True)[1]]
    order = np.concatenate([np.arange(len(network.layout)), terms[:, 0]]).argsort(kind="stable")
    terms[:, 0] = TERM
    parameters = np.concatenate([network.parameters, np.zeros(len(terms))])
    return network.with_table(np.concatenate([network.layout, terms])[order], parameters[order])


def extend(fit: Fit, style: Style, charge: float, rng: np.random.Generator, most: int) -> Network:
    """The network with new terms and up to ``most`` new wavelons, all at 0. It always gets something."""
    network = fit.network
    source = Candidates(network, fit.samples.Z, fit.linearised[0][-2], fit.inputs, style, rng)
    pool, profits, terms, term_profits = _finalists(fit, source, charge)
    best = (-term_profits).argsort(kind="stable")[: 2 * most]
    best = best[term_profits[best] > charge / 2]
    if len(best):
        network = _with_terms(network, terms[best])
        if most == 1 and term_profits[best[0]] > profits.max():
            return network
    first = int(profits.argmax())
    return network + pool.take(
        _together(fit, pool, first, charge * pool.lengths, most) if most > 1 else [first]
    )


@kernel(sums=True)
def _removal_costs(layout: Array, parameters: Array, root: Array, dispersion: float) -> Array:
    """By how much the loss would rise, to second order, without each wavelon (at its weight) or each term.

    The largest term of a factor is held, and never removed, or a sharp step could trade against a sharper
    one. Likewise a wavelon's other parameters are held, or its weight could trade against its width.
    """
    costs, root, end, factor_end = np.zeros(len(layout)), root.copy(), len(layout), len(layout)
    for row in range(len(layout) - 1, -1, -1):
        costs[row] = np.inf
        if layout[row, 0] > SHIFT:
            continue
        if layout[row, 0] == SHIFT:
            held = row + 1
            for k in range(row + 1, factor_end):
                held = k if layout[k, 0] == TERM and abs(parameters[k]) > abs(parameters[held]) else held
            for k in range(row + 1, factor_end):
                if layout[k, 0] == TERM and k != held:
                    costs[k] = parameters[k] ** 2 / _hold(root[k].copy(), root[held]) / dispersion
        else:
            variance = _hold(root[row], np.zeros(len(root)))
            for held in range(end - 1, row, -1):
                for k in range(held - 1, row - 1, -1):
                    variance = _hold(root[k], root[held])
            costs[row], end = parameters[row] ** 2 / variance / dispersion, row
        factor_end = row
    return costs


@kernel(sums=True)
def _hold(free: Array, held: Array) -> float:
    """Make one row of a covariance's root orthogonal to another, and return the variance that is left."""
    along, size, variance = 0.0, 1e-300, 1e-300
    for t in range(len(free)):
        along, size = along + free[t] * held[t], size + held[t] * held[t]
    along /= size
    for t in range(len(free)):
        free[t] -= along * held[t]
        variance += free[t] * free[t]
    return variance


def prune(fit: Fit, charge: float, spared: int = 0, force: bool = False) -> Network | None:
    """The network without its weakest wavelon and terms, if any of them seems not to pay.

    The last ``spared`` wavelons stay. With ``force``, one of the others goes even if it pays.
    """
    network = fit.network
    heads = network.weight_rows
    profits = _removal_costs(network.layout, network.parameters, fit.linearised[1], fit.dispersion)
    profits[network.affine_rows] = np.inf
    wavelons = (profits[heads] - charge * network.lengths)[: len(heads) - spared]
    profits[heads] = np.inf
    weak = profits.argsort(kind="stable")[: 1 + len(profits) // 40]
    gone = np.zeros(len(profits), dtype=bool)
    if force or wavelons.min() < 0:
        gone = owners(network.layout, WEIGHT) == wavelons.argmin()
    gone[weak[profits[weak] < 0.7 * charge]] = True
    return network.with_table(network.layout[~gone], network.parameters[~gone]) if gone.any() else None


def advance(fit: Fit, style: Style, charge: float, rng: np.random.Generator) -> Fit:
    """One round of growth. The larger the network, the more it may add at once."""
    before = fit.network.n_wavelons
    lenient = min(charge, 0.45 * log(fit.n + 1))
    fit = fit.refined(extend(fit, style, lenient, rng, 1 + before // 5), 5)
    smaller = prune(fit, charge, fit.network.n_wavelons - before)
    return fit if smaller is None else min(fit, fit.refined(smaller, 2), key=lambda f: f.score(charge))


def grow(fit: Fit, style: Style, charge: float, rng: np.random.Generator, patience: int, budget: int) -> Fit:
    """Grow until ``patience`` rounds in a row have not paid, or there are ``budget`` parameters."""
    best, idle = fit, 0
    for _ in range(budget // 2):
        if (
            idle == patience
            or len(fit.network.layout) >= budget
            or fit.deviance < EXACT * fit.n * (fit.samples.loss == SQUARED)
        ):
            break
        fit = advance(fit, style, charge, rng)
        idle = 0 if fit.score(charge) < best.score(charge) - 2 else idle + 1
        best = min(best, fit, key=lambda f: f.score(charge))
    return best


def grow_exactly(fit: Fit, style: Style, charge: float, rng: np.random.Generator, size: int) -> Fit:
    """Grow to ``size`` wavelons, then swap the weakest for a new one for as long as that helps."""
    best, idle = None, 0
    for _ in range(20 * size + 40 if size else 0):
        fit = fit.refined(extend(fit, style, charge, rng, 1), 15)
        smaller = prune(fit, charge, force=True) if fit.network.n_wavelons > size else None
        fit = fit if smaller is None else fit.refined(smaller, 30)
        if fit.network.n_wavelons == size:
            idle = 0 if best is None or fit.score(charge) < best.score(charge) - 2 else idle + 1
            best = min(best or fit, fit, key=lambda f: f.score(charge))
            if idle == 10:
                break
    return best or fit
