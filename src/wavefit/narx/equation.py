"""Finding one output's equation: linear models first, then a swarm of networks grown from them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from .._threads import map_jobs
from ..checks import Array
from ..scattered.growth import EXACT
from ..scattered.network import Network
from . import linear
from .regressors import average, rewired, slopes, used
from .search import LENIENT, STRICT, Search, better, thinned
from .trial import Data, Trial, correlation_time, widened

#: Each member's start, as a place in `linear.ORDERS` or None for the best, and the memory of its first stage.
#: A low order suits a plant that is itself a short recursion, and no feedback (-1) a saturating sensor.
STARTS = ((1, 0.5), (0, 1.0), (-1, 1.0), (None, 1.0), (2, 0.9), (1, 1.0), (1, 0.0), (0, 0.5))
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

    def trial(self, data: Data) -> Trial:
        return Trial.of(data, self.output, self.regressors, self.linear_feedback)

    def search(self, hints: Array, *stream: int) -> Search:
        return Search(hints, self.max_wavelons, np.random.default_rng([self.seed, self.output, *stream]))


@dataclass(frozen=True)
class Equation:
    """One output's network, with what is needed to take it further.

    Attributes
    ----------
    linear : Network
        The best linear model.
    committee : list of Network
        The members that the held-out data could not tell from the best. Empty if the linear model won.
    doubtful : bool
        Whether those data held too few independent errors to judge by.
    """

    task: Task
    network: Network
    linear: Network
    hints: Array
    committee: list[Network]
    doubtful: bool = False

    def as_linear(self) -> Self:
        return replace(self, network=self.linear, committee=[])

    def finished(self, search: Data, whole: Data) -> Self:
        """The equation after it has learned from the held-out samples too."""
        task, network, trial = self.task, self.network, self.task.trial(search)

        def further(k: int) -> Network:
            strictness = LENIENT if self.doubtful else STRICT
            return task.search(self.hints, 1, k).grow(trial.fit(self.committee[k]), 15, 3, strictness).network

        if members := map_jobs(further, range(len(self.committee)), task.workers, "Refining networks"):
            if self.doubtful and len(members) > 2:
                return replace(self, network=self._merged(members, _consensus(members, task, search)))
            network = self._merged(members, trial)
        return replace(self, network=task.trial(whole).fit(network).refined(network, 20).network)

    def _merged(self, members: list[Network], trial: Trial) -> Network:
        """One network: the best member, or the useful wavelons of the best three, grown a little further."""
        members = sorted(members, key=trial.error)
        best = thinned(trial.fit(members[0]).refined(members[0], 10))
        if not self.doubtful:
            pooled = thinned(best.refined(average([best.network, *members[1:3]]), 10))
            best = better(best, pooled) if pooled.network.n_wavelons <= self.task.max_wavelons else best
        return thinned(self.task.search(self.hints, 2).grow(best, 15, 4)).network


def find_equation(task: Task, training: Data, held: Data, n_networks: int) -> Equation:
    """Grow networks on the training data, and keep those that run best on the held-out data."""
    trial, judge = task.trial(training), task.trial(held).free_part()
    starts, yardstick = linear.fit_orders(training, trial, judge, task.workers)
    hints = _hints(task, starts[-1])

    def swarm(task: Task) -> list[Network]:
        def member(k: int) -> Network:
            order, memory = STARTS[k % len(STARTS)]
            start = yardstick if order is None else starts[order]
            return _member(task, training, start, memory, task.search(hints, 0, k))

        count = n_networks if task.max_wavelons else 0
        return sorted(map_jobs(member, range(count), task.workers, "Growing networks"), key=judge.error)

    members = swarm(task)
    if members and any(linear.integrates(start, trial) for start in starts):
        # An integrator's level wanders, so a wavelon of it would be a chance trend, unless it clearly pays.
        plain = swarm(plain_task := replace(task, linear_feedback=True))
        if min(map(trial.error, plain)) < 1.2 * min(map(trial.error, members)):
            task, members = plain_task, plain
    best = min([yardstick, *(average(members[: k + 1]) for k in range(len(members)))], key=judge.error)
    if best is yardstick:
        return Equation(task, best, yardstick, hints, [])
    independent = judge.n / correlation_time(judge.residuals(members[0]))
    limit = (judge.error(members[0]) + EXACT * judge.n) * np.exp(0.5 + 80 / independent)
    close, doubtful = [f for f in members if judge.error(f) <= limit], independent < ENOUGH_ERRORS
    return Equation(task, best, yardstick, hints, close if doubtful else close[:3], doubtful)


def _hints(task: Task, response: Network) -> Array:
    """Directions worth a wavelon: the impulse response, and the output's speed and its latest mean."""
    hints = np.zeros((3, len(task.regressors) + 1))
    hints[0, 1:] = slopes(response)[1:]
    hints[0] *= abs(hints[0]) > 0.05 * abs(hints[0]).max()
    latest = 1 + np.flatnonzero(task.regressors[:, 0] == task.output)[:2]
    hints[1:, latest] = np.array([[1, -1], [1, 1]])[:, : len(latest)]
    return hints


def _member(task: Task, data: Data, start: Network, memory: float, search: Search) -> Network:
    """Grow on the regressors of ``start`` and the input lags next to them, which is easy, and then on all."""
    channels, lags = (task.regressors[:, None] - task.regressors[used(start)]).T
    near = ((channels == 0) & (abs(lags) <= (task.regressors[:, 0] != task.output))).any(axis=0)
    narrow = replace(search, hints=search.hints[:, np.append(True, near)])
    trial = replace(task, regressors=task.regressors[near]).trial(data)
    network = rewired(start, task.regressors, trial.regressors)
    if memory < 1:
        network = narrow.grow(trial.damped(memory).fit(network), 10, 2).network
    network = rewired(narrow.grow(trial.fit(network), 15, 3).network, trial.regressors, task.regressors)
    return search.grow(task.trial(data).fit(network), 12, 2).network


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
