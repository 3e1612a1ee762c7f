"""Joining the outputs' equations into one model, and giving it what it needs beyond them."""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..scattered._kernels import GRADIENT
from ..scattered.network import Network
from .equation import Equation
from .model import DivergenceError, NARXModel
from .regressors import lagged, largest_pole, rewired, used
from .trial import LEVELS, Data, widened


def assemble(equations: list[Equation], data: Data) -> NARXModel:
    """The model of standardised signals that these equations make, on just the regressors that they read."""
    read = np.vstack([equation.task.regressors[used(equation.network)] for equation in equations])
    regressors = np.unique(read if len(read) else equations[0].task.regressors[:1], axis=0)
    networks = tuple(rewired(each.network, each.task.regressors, regressors) for each in equations)
    Z = np.hstack([lagged(record, regressors, data.history) for record in data.records])
    gradients = np.array([network.sweep(Z, GRADIENT)[1:] for network in networks])
    outer = [_outer_slopes(f, gradients[j].mean(axis=1), regressors, j) for j, f in enumerate(networks)]
    box, strengths = widened(np.vstack(data.records)), abs(gradients).mean(axis=2).max(axis=0)
    delays = tuple(_delay(strengths, regressors, channel) for channel in range(len(networks), len(box)))
    model = NARXModel(
        networks, regressors, np.zeros(len(box)), np.ones(len(box)), box, np.array(outer), delays
    )
    model = replace(model, rails=np.array([equation.task.rails for equation in equations]))
    stepwise = replace(data, ceiling=0.0)
    return min((replace(model, memory=memory) for memory in LEVELS[:-2]), key=lambda f: error(f, stepwise))


def error(model: NARXModel, data: Data) -> float:
    """The sum over the outputs of the log mean squared error, in free run if the data allow one."""
    m, lead, free = model.n_outputs, data.lead, data.ceiling == 1
    try:
        outputs = [
            model.simulate(r[:, m:], r[:lead, :m]) if free else model.predict(r[:, m:], r[:, :m])
            for r in data.records
        ]
    except DivergenceError:
        return np.inf
    errors = np.vstack([(r[:, :m] - y)[lead:] for r, y in zip(data.records, outputs, strict=True)])
    return float(np.log(np.square(errors).mean(axis=0) + 1e-10).sum())


def _outer_slopes(network: Network, mean_slopes: Array, regressors: Array, output: int) -> Array:
    """The mean slopes, with the feedback among them weakened if wavelons made it unstable."""
    lags = regressors[:, 1] * (regressors[:, 0] == output) * (network.n_wavelons > 0)
    return mean_slopes / max(largest_pole(mean_slopes * (lags > 0), lags), 1) ** lags


def _delay(strengths: Array, regressors: Array, channel: int) -> int | None:
    """The first lag at which an input has a tenth of its strongest effect."""
    own = strengths * (regressors[:, 0] == channel)
    return int(regressors[own > 0.1 * own.max(), 1].min()) if own.any() else None
