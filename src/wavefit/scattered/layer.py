"""A network of fixed size in which every wavelon reads every input, kept smooth by a prior that it learns.

Growth finds a few strong features. A layer finds the opposite: many weak effects, and dense interactions.
Its prior follows MacKay's evidence rule, with one variance for the weights and one for each input.
"""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..mothers import get
from . import _kernels
from ._kernels import BLOCK, JACOBIAN, SQUARED
from .growth import EXACT
from .network import Network
from .refinement import Samples, refine
from .table import SHAPE, SHIFT, TERM, WEIGHT

_SLOPES, _WEIGHTS, _SHIFTS, _SHAPES, _INPUTS = range(5)  # the groups of the prior: one more for each input
_STEPS = 5  # of refinement, between two estimates of the prior


@dataclass(frozen=True)
class Temper:
    """What a layer expects before the data have their say.

    Attributes
    ----------
    mothers : tuple of int
        Places among the network's mothers, which the wavelons take in turn.
    weight, steepness, shift : float
        The mean square of a wavelon's weight, of the length of its direction, and of its shift.
    trust : float
        The number of parameters that the expected steepness counts for.
    """

    mothers: tuple[int, ...]
    weight: float
    steepness: float
    shift: float
    trust: float


#: Members take these in turn: gentle slopes, fine detail, and bold ridges.
TEMPERS = (
    Temper((0, 1), 0.15, 3.0, 1.0, 1.0),
    Temper((0, 1), 0.3, 20.0, 8.0, 30.0),
    Temper((1,), 4.0, 10.0, 3.0, 10.0),
)


def widened(network: Network, temper: Temper, inputs: Array, count: int, rng: np.random.Generator) -> Network:
    """The network with ``count`` more ridges in random directions across ``inputs``, all of weight 0."""
    spreads = np.sqrt([temper.shift / 3, *[temper.steepness / 3 / len(inputs)] * len(inputs)])
    layout, parameters = [], []
    for k in np.resize(temper.mothers, count) % len(network.mothers):
        mother = get(network.mothers[k])
        layout += [(WEIGHT, 0, 0), (SHIFT, k, 0), *((TERM, i, 0) for i in inputs)]
        layout += [(SHAPE, j, 0) for j in range(len(mother.shape))]
        parameters += [0.0, *(mother.radius / 3 * rng.normal(0, spreads)), *mother.shape]
    return network + network.with_table(np.array(layout), np.array(parameters))


class _Prior:
    """A variance for each group of a layer's parameters, and the dispersion of the noise."""

    def __init__(self, network: Network, samples: Samples, temper: Temper):
        role, i, _ = network.layout.T
        kinds = [network.affine_rows, role == WEIGHT, role == SHIFT, role == SHAPE]
        self.groups = np.select(kinds, [_SLOPES, _WEIGHTS, _SHIFTS, _SHAPES], _INPUTS - 1 + i)
        self.samples, self.temper, self.d = samples, temper, len(np.unique(i[role == TERM]))
        self.variances = self._guesses(temper.steepness / 2 / self.d)
        self.dispersion = self._dispersion(network, 0.0)

    def _guesses(self, term: float) -> Array:
        size = (
            1.0 if self.samples.loss == SQUARED else 10.0
        )  # logits range further than a standardised target
        first = [0.1 * size / self.d, size * self.temper.weight, self.temper.shift, 1e6]
        return np.append(first, np.full(self.groups.max() + 1 - _INPUTS, term))

    def _dispersion(self, network: Network, determined: float) -> float:
        samples, n = self.samples, self.samples.weights.sum()
        if samples.loss != SQUARED:
            return 1.0
        return samples.deviance(samples.outputs(network)) / max(n - determined, n / 10) + EXACT

    @property
    def precisions(self) -> Array:
        return np.append(1e-6, self.dispersion / self.variances[self.groups[1:]])

    def update(self, network: Network) -> None:
        """Each group's variance becomes its sum of squares over the number that the data determine."""
        precisions, work = self.precisions, np.empty((len(self.groups) + 2, BLOCK))
        problem = self.samples.problem(network, precisions)
        system = _kernels.normal_equations(problem, network.parameters, JACOBIAN, work)[1]
        posterior = np.square(_kernels.inverse_root(system[:-1])).sum(axis=1)
        determined = np.bincount(self.groups[1:], (1 - precisions * posterior).clip(0, 1)[1:])
        squares, trust = np.bincount(self.groups[1:], network.parameters[1:] ** 2), self.temper.trust
        pooled = squares[_INPUTS:].sum() + trust * self.temper.steepness / self.d
        guesses = self._guesses(pooled / (determined[_INPUTS:].sum() + trust))
        # Each variance is drawn towards its guess, as if by this many more parameters.
        counts = np.append([1.0, 10.0, 10.0, 1e6], np.full(len(guesses) - _INPUTS, 3.0))
        self.variances = (squares + counts * guesses) / (determined + counts)
        self.dispersion = self._dispersion(network, determined.sum())


def settled(network: Network, samples: Samples, temper: Temper, rounds: int) -> Network:
    """Alternate between estimating a layer's prior and refining it under that prior."""
    prior = _Prior(network, samples, temper)
    trained = network.parameters[prior.groups == _WEIGHTS].any()
    if not trained and samples.loss == SQUARED:  # or all would be taken for noise, and the weights stay at 0
        prior.dispersion *= 0.15
    for done in range(rounds):
        if done or trained:
            prior.update(network)
        network = refine(network, samples, prior.precisions, _STEPS, 0.3 * prior.dispersion)
    return network
