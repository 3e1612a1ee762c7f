"""Delays, and linear models of several orders: the starting points of the search, and its yardstick."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._threads import map_jobs
from ..checks import Array
from ..scattered._kernels import solve
from ..scattered.growth import EXACT
from ..scattered.network import Network
from ..scattered.refinement import products
from .model import OPEN
from .regressors import affine, lagged, largest_pole, slopes
from .search import MOTHERS
from .trial import Data, Trial, correlation_time

#: The linear models: how many lags of the output, and of each other channel. The last has no feedback.
ORDERS = ((1, 1), (2, 2), (3, 3), (4, 4), (6, 6), (10, 10), (20, 20), (0, 25))
#: How many lags before the delay that was found an equation may read.
NEAR_LAGS = 6


def moments(records: list[Array], output: int, regressors: Array, history: int) -> Array:
    """The products of a constant, the regressors and, last, the output, summed over the records."""
    rows = np.hstack([lagged(record, np.vstack([regressors, [output, 0]]), history) for record in records])
    return products(rows, rows)


def least_squares(gram: Array, rows: Array) -> tuple[float, Array]:
    """The one-step error and the coefficients of the ARX model on some rows of `moments`."""
    coefficients = gram[-1, rows]
    solve(gram[np.ix_(rows, rows)] * (1 + 1e-11 * np.eye(len(rows))), coefficients)
    return gram[-1, -1] - (coefficients * gram[-1, rows]).sum(), coefficients


def find_delay(records: list[Array], output: int, channel: int, first: int, last: int) -> int:
    """The lag, from ``first`` to ``last``, where three samples of an input best predict an output.

    The input's magnitude is tried with it, since a plant may respond to nothing else.
    """
    lags = np.arange(first, last + 3)
    regressors = np.array([(0, k) for k in (1, 2, 3)] + [(c, k) for k in lags for c in (1, 2)])
    history = max(lags[-1], 3)
    signals = [
        np.column_stack([r[:, output], r[:, channel], abs(r[:, channel])])
        for r in records
        if len(r) > history
    ]
    if not signals:
        return first
    gram = moments(signals, 0, regressors, history)
    errors = [least_squares(gram, np.r_[:4, 4 + 2 * k : 10 + 2 * k])[0] for k in range(last - first + 1)]
    # One lag of so many always looks best, so a far one must beat the nearest clearly.
    evidence = gram[0, 0] * np.log(np.maximum(errors, 0) + EXACT * gram[0, 0])
    evidence[NEAR_LAGS:] += 16
    return first + int(np.argmin(evidence))


def arx(gram: Array, trial: Trial, n_own: int, n_others: int) -> Network:
    """Least squares on the output's first ``n_own`` lags and each other channel's best ``n_others``."""
    channels = trial.regressors[:, 0]
    rows = {channel: 1 + np.flatnonzero(channels == channel) for channel in np.unique(channels)}
    own = np.append(0, rows.pop(trial.output, np.zeros(0, int))[:n_own])
    runs = {channel: rows[channel][:n_others] for channel in rows}
    for channel in list(rows) * min(len(rows), 2):
        windows = sliding_window_view(rows[channel], len(runs[channel]))
        errors = [
            least_squares(gram, np.hstack([own, *(runs | {channel: run}).values()]))[0] for run in windows
        ]
        runs[channel] = windows[np.argmin(errors)]
    chosen = np.hstack([own, *runs.values()])
    return affine(
        Network.affine(np.zeros(len(channels) + 1), MOTHERS), chosen, least_squares(gram, chosen)[1]
    )


def output_error(network: Network, trial: Trial) -> Network:
    """Refine an ARX model, which output noise biases, over ever freer runs."""
    for memory in (0.8, 0.95, 1):
        network = trial.damped(memory).fit(network).refined(network, 10).network
    return network


def fit_orders(data: Data, trial: Trial, judge: Trial, workers: int | None) -> tuple[list[Network], Network]:
    """A refined model for each of `ORDERS`, and the best linear model, refined or not.

    That is chosen by an information criterion on all samples: a few held-out ones would choose by luck.
    """
    gram = moments(data.records, trial.output, trial.regressors, data.history)
    plain = [arx(gram, trial, *order) for order in ORDERS]
    refined = map_jobs(lambda network: output_error(network, trial), plain, workers, "Fitting linear models")
    networks = refined + plain
    residuals = [np.append(trial.residuals(network), judge.residuals(network)) for network in networks]
    errors, sizes = np.square(residuals).mean(axis=1) + EXACT, np.array([len(f.layout) for f in networks])
    n = (trial.n + judge.n) / correlation_time(residuals[errors.argmin()]) ** 0.5
    return refined, networks[np.argmin(n * np.log(errors) + np.log(n) * sizes)]


def unstable(data: Data, trial: Trial) -> bool:
    """Whether all ARX models of moderate order run away, as they do for a plant that only feedback held."""
    gram, own = moments(data.records, trial.output, trial.regressors, data.history), trial.own[1:]

    def runs_away(network: Network) -> bool:
        pole = largest_pole(slopes(network)[1:] * own, trial.regressors[:, 1] * own)
        return pole > 1e3 ** (1 / trial.n) and trial.error(network) > 1e4 * trial.n

    return all(runs_away(arx(gram, trial, *order)) for order in ORDERS[1:5])


def find_rails(data: Data, trial: Trial) -> tuple[float, float]:
    """The output's extremes, where it sticks at them and a linear model gains by stopping there."""
    start, rails = arx(moments(data.records, trial.output, trial.regressors, data.history), trial, 2, 2), OPEN

    def error(rails: tuple[float, float]) -> float:
        railed = replace(trial, rails=rails)
        return railed.error(output_error(start, railed)) + EXACT * trial.n

    for upper, extreme in enumerate((float(trial.y.min()), float(trial.y.max()))):
        stuck = abs(trial.y - extreme) < 1e-3 * np.ptp(trial.y)
        other = (rails[0], extreme) if upper else (extreme, rails[1])
        if np.count_nonzero(stuck[1:] & stuck[:-1]) > 4 + trial.n / 200 and error(other) < 0.9 * error(rails):
            rails = other
    return rails
