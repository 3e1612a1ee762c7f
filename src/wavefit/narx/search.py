"""Growing an equation on its simulation error, with the engine's candidates and some that suit dynamics."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..scattered.candidates import Style
from ..scattered.growth import EXACT, extend, prune
from ..scattered.network import Network
from ..scattered.refinement import products
from ..scattered.table import SHIFT, TERM, WEIGHT, owners
from .regressors import affine, rewired, slopes
from .trial import SimulationFit

MOTHERS = ("bump", "step", "ramp")
STYLE = Style(("bump", "step", "step", "ramp"), forms=(0.65, 0.3, 0.05, 0), factors=(0.1, 0.45, 0.38, 0.07))
#: What a parameter must earn, as a multiple of the Bayesian criterion's log n. It was picked from many, so
#: a network that stands alone is strict. One that will be averaged with others can afford to be lenient.
GS = 0.3
STRICT, LENIENT = 1.1, 0.6


def ridges(fit: SimulationFit, hints: Array, rng: np.random.Generator) -> Network:
    """Wavelons along each regressor, and along the ``hints``, the linear part and the directions in use.

    A saturating state or sensor bends the response along the direction that the linear part has found.
    """
    network, Z = fit.network, fit.samples.Z
    terms = (network.layout[:, 0] == TERM) & (network.layout[:, 2] == 0)
    factors = owners(network.layout, SHIFT)
    directions = np.zeros((factors[-1] + 1, len(Z)))
    directions[factors[terms], network.layout[terms, 1]] = network.parameters[terms]
    directions = np.vstack([directions, slopes(network), hints])
    directions = np.vstack(
        [rng.choice(directions, 60), np.eye(len(Z))[np.append(rng.choice(fit.inputs, 40), range(len(Z)))]]
    )
    directions *= fit.trial.readable
    directions = directions[directions.any(axis=1)]
    along, count = products(directions, np.ascontiguousarray(Z.T)), len(directions)
    odds = fit.residuals**2 + fit.trial.scored * (fit.deviance / fit.n + 1e-300)
    centers = along[np.arange(count), rng.choice(len(odds), count, p=odds / odds.sum())]
    steepness = rng.choice([-0.5, 0.5], count) * 20 ** rng.random(count) / (along.std(axis=1) + 1e-9)
    layout, parameters = [], []
    mothers = rng.integers(len(MOTHERS), size=count)
    gains = rng.choice(fit.inputs, count) * (rng.random(count) < GS)
    for w, center, k, mother, gain in zip(directions, centers, steepness, mothers, gains, strict=True):
        layout += [(WEIGHT, gain, 0), (SHIFT, mother, 0), *((TERM, i, 0) for i in np.flatnonzero(w))]
        parameters += [0, -k * center, *(k * w[w != 0])]
    return network.with_table(np.array(layout), np.array(parameters))


def proposal(fit: SimulationFit, hints: Array, charge: float, rng: np.random.Generator) -> Network:
    """The best of the ridges, the missing linear terms, and the present wavelons one sample earlier or later."""
    network, regressors = fit.network, fit.trial.regressors
    missing = np.setdiff1d(np.arange(network.n_inputs + 1), network.layout[network.affine_rows, 1])
    pool = ridges(fit, hints, rng) + affine(network, missing)
    for shift in (-1, 1):  # a static nonlinearity ahead of the dynamics recurs at several lags
        copies = rewired(network, regressors + np.array([0, shift]), regressors)
        pool += copies.take(np.flatnonzero(~copies.affine_rows[copies.weight_rows])) * 0
    return network + pool.take([np.argmax(fit.gains(pool)[0] - charge * pool.lengths)])


def shorter(fit: SimulationFit, charge: float) -> Network | None:
    """The network without its weakest linear term, if that does not earn its charge."""
    network, root = fit.network, fit.linearised[1]
    rows = np.flatnonzero(network.affine_rows)[1:]
    losses = network.parameters[rows] ** 2 / (np.square(root[rows]).sum(axis=1) + 1e-300) / fit.dispersion
    if len(rows) == 0 or len(network.layout) == 2 or losses.min() > charge:
        return None
    row = rows[losses.argmin()]
    # Dropping a term from a feedback loop wrecks the run, unless the others make up for it at once.
    covariance = products(root[[row]], root)[0]
    repaired = network.parameters - covariance * network.parameters[row] / (covariance[row] + 1e-300)
    keep = np.arange(len(repaired)) != row
    options = [network.with_table(network.layout[keep], at[keep]) for at in (network.parameters, repaired)]
    return min(options, key=fit.trial.error)


def pruned(fit: SimulationFit, charge: float) -> SimulationFit:
    for trim in (shorter, prune):
        for _ in range(3):
            smaller = trim(fit, charge)
            if smaller is None or (trimmed := fit.refined(smaller, 4)).advantage(fit, charge) < 0:
                break
            fit = trimmed
    return fit


def thinned(fit: SimulationFit) -> SimulationFit:
    """Try the network without each wavelon in turn. That finds what the estimates of `pruned` miss."""
    charge = STRICT * np.log(fit.n)
    for k in range(len(fit.network.weight_rows) - 1, 0, -1):
        others = np.delete(np.arange(len(fit.network.weight_rows)), k)
        if (
            len(others) > 1
            and (trimmed := fit.refined(fit.network.take(others), 8)).advantage(fit, charge) > 0
        ):
            fit = trimmed
    while (trimmed := pruned(fit, charge)) is not fit:
        fit = trimmed
    return fit


def better(first: SimulationFit, second: SimulationFit, strictness: float = STRICT) -> SimulationFit:
    return first if first.advantage(second, strictness * np.log(first.n)) >= 0 else second


@dataclass(frozen=True)
class Search:
    """The directions worth trying, as rows over a network's inputs; the most wavelons; and the dice."""

    hints: Array
    limit: int
    rng: np.random.Generator

    def grow(
        self, fit: SimulationFit, rounds: int, patience: int, strictness: float = STRICT
    ) -> SimulationFit:
        """Add, refine and prune, until ``patience`` rounds in a row bring nothing."""
        charge, idle = strictness * np.log(fit.n), 0
        best = fit = fit.refined(fit.network, 10)
        for _ in range(rounds):
            if idle >= patience or fit.network.n_wavelons >= self.limit or fit.deviance < EXACT * fit.n:
                break
            ours, engines = (
                proposal(fit, self.hints, charge, self.rng),
                extend(fit, STYLE, charge, self.rng, 1),
            )
            fit = better(fit.refined(ours, 5), fit.refined(engines, 5), strictness)
            fit = pruned(fit.refined(fit.network, 10), charge)
            idle = 0 if fit.advantage(best, charge) > 2 else idle + 1
            best = better(fit, best, strictness)
            if idle % 2 == 0:  # a round that did not pay gets one more, as two wavelons may pay together
                fit = best
        return best
