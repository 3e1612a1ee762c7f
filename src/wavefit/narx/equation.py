"""Finding one output's equation: linear models first, then a swarm of networks grown from them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from .._threads import map_jobs
from ..checks import Array
from ..scattered.growth import EXACT
from ..scattered.network import Network
from . import linear
from .model import OPEN
from .regressors import average, rewired, slopes, used
from .search import LARGEST_BLEND, LENIENT, Search, better, blended, settled, thinned
from .trial import Data, SimulationFit, Trial, correlation_time, widened

#: Each member's start, as a place in `linear.ORDERS` or None for the best, and the memory of its first stage.
#: A low order suits a plant that is itself a short recursion, and no feedback (-1) a saturating sensor.
STARTS = ((1, 0.5), (0, 0.8), (-1, 1.0), (None, 1.0), (2, 0.9), (1, 1.0), (1, 0.8), (3, 0.8))
#: The gains and offsets, in standard deviations, that turn measured inputs into made-up ones.
VARIATIONS = ((1, 0), (1.4, 0), (1.2, 0.4), (0.8, -0.6), (0.8, 0.6), (1.2, -0.4), (1.5, -0.1), (0.5, 0))
#: With fewer independent errors than this, held-out data cannot rank the members.
ENOUGH_ERRORS = 50


@dataclass(frozen=True)
class Task:
    """What is fixed for one equation. The fields that `Trial` has too mean the same."""

    output: int
    regressors: Array
    max_wavelons: int
    seed: int
    workers: int | None
    linear_feedback: bool = False
    rails: tuple[float, float] = OPEN

    def trial(self, data: Data) -> Trial:
        trial = Trial.of(data, self.output, self.regressors)
        return replace(trial, linear_feedback=self.linear_feedback, rails=self.rails)

    def search(self, hints: Array, *stream: int) -> Search:
        return Search(hints, self.max_wavelons, np.random.default_rng([self.seed, self.output, *stream]))


class Member(NamedTuple):
    """A network of the swarm, and the level of memory at which it grows."""

    network: Network
    level: float


@dataclass(frozen=True)
class Equation:
    """One output's network, with what is needed to take it further.

    Attributes
    ----------
    linear : Network
        The best linear model.
    committee : list of Member
        The members that the held-out data could not tell from the best. Empty if the linear model won.
    doubtful : bool
        Whether those data held too few independent errors to judge by.
    """

    task: Task
    network: Network
    linear: Network
    hints: Array
    committee: list[Member]
    doubtful: bool = False

    def finished(self, search: Data, whole: Data) -> Self:
        """The equation after it has learned from the held-out samples too."""
        task, trial, final = self.task, self.task.trial(search), self.task.trial(whole)
        plain = settled(trial.fit(self.linear).refined(self.linear, 10))
        if not self.committee:
            return replace(self, network=final.fit(plain.network).refined(plain.network, 20).network)
        # A lag that few members read is chance, which lenient growth would build on.
        votes = np.mean([trial.around(member.network) for member in self.committee], axis=0)
        trial = replace(trial, focus=votes >= 0.5)

        def further(k: int) -> Network:
            start, level = self.committee[k % len(self.committee)]
            return task.search(self.hints, 1, k).develop(trial.damped(level).fit(start), 15, 3, LENIENT)[0]

        count = len(self.committee) * (2 if self.doubtful else 1)  # few data leave more to chance
        members = map_jobs(further, range(count), task.workers, "Refining networks")
        if self.doubtful and len(self.committee) > 2:
            network = self._merged(members, _consensus(members, task, search)).network
            if trial.error(network) < 4 * np.median([trial.error(member) for member in members]):
                return replace(self, network=network)
        best = better(plain, self._merged(members, trial))
        others = [f for f in members if len(f.layout) + len(best.network.layout) <= LARGEST_BLEND]
        networks = [best.network, *(others[:3] if best is not plain else [])]
        fits = map_jobs(lambda f: final.fit(f).refined(f, 12), networks, task.workers, "Fitting all samples")
        return replace(self, network=blended(fits, task.max_wavelons))

    def _merged(self, members: list[Network], trial: Trial) -> SimulationFit:
        """One network: the best member, or the useful wavelons of the best three, grown a little further."""
        members = sorted(members, key=trial.error)
        best = thinned(trial.fit(members[0]).refined(members[0], 10))
        pool = average([best.network, *members[1:3]])
        if not self.doubtful and best.network.n_wavelons < pool.n_wavelons <= min(self.task.max_wavelons, 24):
            best = better(best, thinned(best.refined(pool, 10)))
        if best.integrates:
            return best
        grown = self.task.search(self.hints, 2).grow(best, 15, 3)
        return thinned(grown) if grown.advantage(best, 0) > 10 else best


def find_equation(task: Task, training: Data, held: Data, n_networks: int) -> Equation:
    """Grow networks on the training data, and keep those that run best on the held-out data."""
    trial, judge = task.trial(training), task.trial(held).free_part()
    starts, yardstick = linear.fit_orders(training, trial, judge, task.workers)
    hints = _hints(task, starts[-1])
    if not task.max_wavelons:
        return Equation(task, yardstick, yardstick, hints, [])

    def swarm(task: Task) -> list[Member]:
        def member(k: int) -> Member:
            order, memory = STARTS[k % len(STARTS)]
            start = yardstick if order is None else starts[order]
            return _member(task, training, start, memory, task.search(hints, 0, k))

        members = map_jobs(member, range(n_networks), task.workers, "Growing networks")
        return sorted(members, key=lambda member: judge.error(member.network))

    members = swarm(task)
    if any(trial.fit(network).integrates for network in (yardstick, members[0].network)):
        # An integrator's level wanders, so a wavelon of it would be a chance trend, unless it clearly pays.
        plain = swarm(plain_task := replace(task, linear_feedback=True))
        errors = [min(trial.error(member.network) for member in each) for each in (plain, members)]
        if errors[0] < 1.2 * errors[1]:
            task, members = plain_task, plain
    networks = [member.network for member in members]
    means = [average(networks[: k + 1]) for k in range(len(networks))]
    best = min([yardstick, *means], key=judge.error)
    if best is yardstick:
        return Equation(task, best, yardstick, hints, [])
    independent = judge.n / correlation_time(judge.residuals(networks[0]))
    limit = (judge.error(networks[0]) + EXACT * judge.n) * np.exp(0.5 + 80 / independent)
    close = [member for member in members if judge.error(member.network) <= limit]
    doubtful = independent < ENOUGH_ERRORS and not trial.fit(networks[0]).integrates
    return Equation(task, best, yardstick, hints, close if doubtful else close[:3], doubtful)


def _hints(task: Task, response: Network) -> Array:
    """Directions worth a wavelon: the impulse response, and the output's speed and its latest mean."""
    hints = np.zeros((3, len(task.regressors) + 1))
    hints[0, 1:] = slopes(response)[1:]
    hints[0] *= abs(hints[0]) > 0.05 * abs(hints[0]).max()
    latest = 1 + np.flatnonzero(task.regressors[:, 0] == task.output)[:2]
    hints[1:, latest] = np.array([[1, -1], [1, 1]])[:, : len(latest)]
    return hints


def _member(task: Task, data: Data, start: Network, memory: float, search: Search) -> Member:
    """Grow on the regressors of ``start`` and the input lags next to them, which is easy, and then on all."""
    channels, lags = (task.regressors[:, None] - task.regressors[used(start)]).T
    near = ((channels == 0) & (abs(lags) <= (task.regressors[:, 0] != task.output))).any(axis=0)
    narrow = replace(search, hints=search.hints[:, np.append(True, near)])
    trial = replace(task, regressors=task.regressors[near]).trial(data)
    network = rewired(start, task.regressors, trial.regressors)
    fit = narrow.grow(trial.damped(memory).fit(network), 20, 3)
    network, trial = rewired(fit.network, trial.regressors, task.regressors), task.trial(data)
    return Member(*search.develop(trial.damped(fit.trial.level).fit(network), 12, 2))


def _consensus(members: list[Network], task: Task, data: Data) -> Trial:
    """The records, and made-up ones whose output is the median of the members' runs.

    Members that agree on a short record may part ways on other inputs, where their median is far safer than
    any of them. A network that is fitted to it keeps that safety, and runs as fast as one member.
    """
    measured, records = np.vstack(data.records), list(data.records)
    low, high, box = measured.min(axis=0), measured.max(axis=0), widened(measured)
    pairs = [average(list(pair)) for pair in combinations(members, 2)]  # each steadies the other in the loop
    for k, (gain, offset) in enumerate(VARIATIONS[: max(10_000 // len(measured), 2)]):
        varied = [
            np.clip(record[:: 1 if k % 2 else -1] * gain + offset, low, high) for record in data.records
        ]
        trial = replace(task.trial(replace(data, records=varied)), box=box)
        signals = trial.signals.copy()
        signals[:, task.output] -= np.median([trial.residuals(pair) for pair in pairs], axis=0)
        records += np.split(signals, np.cumsum([len(record) for record in varied[:-1]], dtype=int))
    trial, (bottom, top) = task.trial(replace(data, records=records)), box[task.output]
    return replace(trial, scored=trial.scored * ((bottom <= trial.y) & (trial.y <= top)))
