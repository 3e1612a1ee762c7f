"""Regressors: the (channel, lag) pairs that a network reads, as rows of an array.

Channels count the outputs first and then the inputs. A network's input i is row i - 1: 0 is the constant.
"""

import numpy as np

from ..checks import Array
from ..scattered.network import Network
from ..scattered.table import SHIFT, WEIGHT, owners


def places(regressors: Array, among: Array) -> Array:
    """The row of ``among`` that equals each regressor, or -1."""
    same = (regressors[:, None] == among).all(axis=2)
    return np.where(same.any(axis=1), same.argmax(axis=1), -1)


def rewired(network: Network, old: Array, new: Array) -> Network:
    """A network that read ``old``, set to read ``new``, less any wavelon whose regressors are not there."""
    found = places(old, new)
    inputs, layout = np.append(0, np.where(found < 0, -1, found + 1)), network.layout.copy()
    reads = layout[:, 0] != SHIFT
    layout[reads, 1:] = inputs[layout[reads, 1:]]
    wavelon = owners(layout, WEIGHT)
    kept = np.bincount(wavelon, (layout < 0).any(axis=1))[wavelon] == 0
    return Network(len(new), network.mothers, layout[kept], network.parameters[kept])


def used(network: Network) -> Array:
    """The rows of the regressors that a network reads."""
    layout = network.layout
    return np.flatnonzero(np.bincount(layout[layout[:, 0] != SHIFT, 1:].ravel())[1:])


def affine(like: Network, inputs: Array, coefficients: Array | float = 0.0) -> Network:
    """Linear terms in some of a network's inputs."""
    layout = np.column_stack(np.broadcast_arrays(WEIGHT, inputs, 0))
    return like.with_table(layout, np.zeros(len(inputs)) + coefficients)


def slopes(network: Network) -> Array:
    """The constant and the coefficients of a network's linear part."""
    rows = network.affine_rows
    return np.bincount(network.layout[rows, 1], network.parameters[rows], network.n_inputs + 1)


def average(networks: list[Network]) -> Network:
    """The mean of networks that read the same regressors, with their linear parts merged."""
    if len(networks) == 1:
        return networks[0]
    total = sum(networks[1:], networks[0]) * (1 / len(networks))
    inputs = np.unique(total.layout[total.affine_rows, 1])
    wavelons = total.take(np.flatnonzero(~total.affine_rows[total.weight_rows]))
    return affine(total, inputs, slopes(total)[inputs]) + wavelons


def lagged(signals: Array, regressors: Array, first: int) -> Array:
    """A row of ones and a row for each regressor, over the samples from ``first``."""
    rows = [signals[first - lag : len(signals) - lag, channel] for channel, lag in regressors]
    return np.array([np.ones(len(signals) - first), *rows])


def largest_pole(feedback: Array, lags: Array) -> float:
    """The largest modulus among the poles of y[t] = sum of feedback * y[t - lags]."""
    return float(abs(np.roots(np.bincount(np.append(0, lags), np.append(1, -feedback)))).max(initial=0))
