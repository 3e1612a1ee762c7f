"""Growing an equation on its simulation error, with the engine's candidates and some that suit dynamics."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from ..checks import Array
from ..scattered.candidates import Style
from ..scattered.growth import EXACT, extend, prune
from ..scattered.network import Network
from ..scattered.refinement import products
from ..scattered.table import SHIFT, TERM, WEIGHT, owners
from ._kernels import reading
from .regressors import affine, average, rewired, slopes
from .trial import LEVELS, LONE_LAG, SimulationFit

MOTHERS = ("bump", "step", "ramp", "saturation")
STYLE = Style(("bump", "step", "step", "ramp"), forms=(0.65, 0.3, 0.05, 0), factors=(0.1, 0.45, 0.38, 0.07))
#: What a parameter must earn, as a multiple of the Bayesian criterion's log n. It was picked from many, so
#: a network that stands alone is strict. One that will be averaged with others can afford to be lenient.
STRICT, LENIENT = 1.1, 0.6
#: The share of ridges that scale a regressor, as a gain that varies with the operating point does.
SCHEDULED = 0.3
#: The most parameters in a mean of networks. A larger one gains little, and is slow to simulate.
LARGEST_BLEND = 180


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
    gains = rng.choice(fit.inputs, count) * (rng.random(count) < SCHEDULED)
    for w, center, k, mother, gain in zip(directions, centers, steepness, mothers, gains, strict=True):
        layout += [(WEIGHT, gain, 0), (SHIFT, mother, 0), *((TERM, i, 0) for i in np.flatnonzero(w))]
        parameters += [0, -k * center, *(k * w[w != 0])]
    return network.with_table(np.array(layout), np.array(parameters))


def proposal(fit: SimulationFit, hints: Array, charge: float, rng: np.random.Generator) -> Network:
    """Add the best of the ridges, the missing linear terms, and present wavelons moved by one lag."""
    network, regressors = fit.network, fit.trial.regressors
    missing = np.setdiff1d(np.arange(network.n_inputs + 1), network.layout[network.affine_rows, 1])
    pool = ridges(fit, hints, rng) + affine(network, missing)
    for shift in (-1, 1):  # a static nonlinearity ahead of the dynamics recurs at several lags
        copies = rewired(network, regressors + np.array([0, shift]), regressors)
        pool += copies.take(np.flatnonzero(~copies.affine_rows[copies.weight_rows])) * 0
    far = np.bincount(owners(pool.layout, WEIGHT), reading(pool.layout, ~fit.trial.around(network))) > 0
    return network + pool.take(
        [int(np.argmax(fit.gains(pool)[0] - charge * (pool.lengths + LONE_LAG * far)))]
    )


def recast(fit: SimulationFit, rng: np.random.Generator) -> SimulationFit:
    """Try one of the smooth steps with corners, or one of those with corners smooth."""
    layout, steps = fit.network.layout.copy(), [MOTHERS.index("step"), MOTHERS.index("saturation")]
    rows = np.flatnonzero((layout[:, 0] == SHIFT) & np.isin(layout[:, 1], steps))
    if not len(rows):
        return fit
    row = rng.choice(rows)
    layout[row, 1] = sum(steps) - layout[row, 1]
    return better(fit, fit.refined(fit.network.with_table(layout, fit.network.parameters), 4))


def shorter(fit: SimulationFit, charge: float, most: int = 1) -> Network | None:
    """The network without up to ``most`` of its weakest linear terms, if they do not earn their charge."""
    network, trial, root = fit.network, fit.trial, fit.linearised[1]
    covariance, repaired, keep = products(root, root), network.parameters, np.ones(len(root), dtype=bool)

    def without(rows: Array, parameters: Array = network.parameters) -> Network:
        kept = keep.copy()
        kept[rows] = False
        return network.with_table(network.layout[kept], parameters[kept])

    for _ in range(min(most, len(root) - 2)):
        rows = np.flatnonzero(network.affine_rows & keep)[1:]
        losses = repaired[rows] ** 2 / (abs(covariance[rows, rows]) + 1e-300) / fit.dispersion
        weak, size = losses.argsort(kind="stable")[:4], trial.size(without(rows[:0]))
        profits = np.array([losses[k] - charge * (size - trial.size(without(rows[k]))) for k in weak])
        if profits.min(initial=0) >= 0:
            break
        row = rows[weak[profits.argmin()]]
        # Dropping a term from a feedback loop wrecks the run, unless the others make up for it at once.
        along = covariance[row] / (abs(covariance[row, row]) + 1e-300)
        repaired, covariance = repaired - along * repaired[row], covariance - np.outer(along, covariance[row])
        keep[row] = False
    none = np.zeros(0, dtype=int)
    return None if keep.all() else min(without(none), without(none, repaired), key=trial.error)


def pruned(fit: SimulationFit, charge: float) -> SimulationFit:
    for trim in (partial(shorter, most=8), shorter, prune):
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
    return settled(fit)


def settled(fit: SimulationFit) -> SimulationFit:
    """Prune for as long as that pays."""
    while (trimmed := pruned(fit, STRICT * np.log(fit.n))) is not fit:
        fit = trimmed
    return fit


def blended(fits: list[SimulationFit], most: int) -> Network:
    """The first network, or a mean of several that is clearly closer, with at most ``most`` wavelons.

    Where the plant is no short sum of wavelons, each network errs in its own way and their mean errs less.
    A mean is no freer to follow the noise than its members are, so it is charged for their mean size.
    """
    first = fits[0]

    def cost(group: tuple[SimulationFit, ...]) -> float:
        mean = average([fit.network for fit in group])
        misfit = first.n * np.log(first.trial.error(mean) / first.n + EXACT) / first.inflation
        size = 2 * np.mean([fit.size for fit in group]) + 0.1 * len(mean.layout)
        fits_in = mean.n_wavelons <= most and len(mean.layout) <= LARGEST_BLEND
        return misfit + size if fits_in or len(group) == 1 else np.inf

    groups = [(first, *others) for k in range(len(fits)) for others in combinations(fits[1:], k)]
    return average([fit.network for fit in min(groups, key=cost)])


def better(first: SimulationFit, second: SimulationFit, strictness: float = STRICT) -> SimulationFit:
    return first if first.advantage(second, strictness * np.log(first.n)) >= 0 else second


def tuned(fit: SimulationFit) -> SimulationFit:
    """The fit at the level of memory where it errs least, which is where its errors are nearest to white.

    That is low while much is missing, and rises as the network comes to explain all but the noise.
    """
    for way in (1, -1):
        while 0 <= (k := LEVELS.index(fit.trial.level) + way) < len(LEVELS) - 1:
            other = fit.trial.damped(LEVELS[k]).fit(fit.network)
            if other.deviance > 1.5 * fit.deviance:
                break
            other = other.refined(other.network, 2)
            if not other.deviance < fit.deviance:
                break
            fit = other
    return fit


def released(fit: SimulationFit) -> SimulationFit:
    """Refine over ever freer runs. In one leap, a sensitive loop would lose track of the measurements."""
    for level in LEVELS[: LEVELS.index(fit.trial.level) : -2][::-1]:
        fit = fit.trial.damped(level).fit(fit.network).refined(fit.network, 4 if level < 1 else 10)
    return fit


@dataclass(frozen=True)
class Search:
    """The directions worth trying, as rows over a network's inputs; the most wavelons; and the dice."""

    hints: Array
    limit: int
    rng: np.random.Generator

    def grow(
        self, fit: SimulationFit, rounds: int, patience: int, strictness: float = STRICT
    ) -> SimulationFit:
        """Add, refine and prune, until ``patience`` rounds in a row bring nothing.

        A damped fit is `tuned` as it goes, and a free run stays one.
        """
        charge, idle = strictness * np.log(fit.n), 0
        fit = fit.refined(fit.network, 10)
        best = fit = tuned(fit) if fit.trial.level < 1 else fit
        for _ in range(rounds):
            if idle >= patience or fit.network.n_wavelons >= self.limit or fit.deviance < EXACT * fit.n:
                break
            most = min(1 + fit.network.n_wavelons // 6, self.limit - fit.network.n_wavelons)
            ours, engines = (
                proposal(fit, self.hints, charge, self.rng),
                extend(fit, STYLE, charge, self.rng, most),
            )
            fit = better(fit.refined(ours, 5), fit.refined(engines, 5), strictness)
            fit = pruned(recast(fit.refined(fit.network, 10), self.rng), charge)
            idle = 0 if fit.advantage(best, charge) > 2 else idle + 1
            best = better(fit, best, strictness)
            if idle == 0 and best.trial.level < 1:
                best = tuned(best)
            if idle % 2 == 0:  # a round that did not pay gets one more, as two wavelons may pay together
                fit = best
        return best

    def develop(
        self, fit: SimulationFit, rounds: int, patience: int, strictness: float = STRICT
    ) -> tuple[Network, float]:
        """`grow`, and end in free run. Also returns the level of memory at which the growth ended."""
        fit = self.grow(fit, rounds, patience, strictness)
        free = released(fit)
        # What an integrator has left in free run is a drift, which any new term would fit by chance.
        if free.deviance > 1.2 * fit.deviance and not free.integrates:
            free = self.grow(free, rounds // 2, 1, strictness)
        return free.network, min(fit.trial.level, LEVELS[-2]) if free.integrates else fit.trial.level
