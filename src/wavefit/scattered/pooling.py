"""Refitting the weights of a whole swarm at once.

Averaging shrinks a detail that one member alone has found. That is right if the detail may be noise, and
wrong on a long table that holds more detail than any one member has room for.
"""

from functools import reduce
from operator import add

import numpy as np

from ..checks import Array
from . import _kernels
from ._kernels import BLOCK, COLUMNS, SQUARED
from .growth import EXACT
from .network import Network
from .refinement import Samples

#: What a degree of freedom must gain, in units of chi-squared. Wavelons that were chosen to fit the noise
#: gain up to about 2.
_CHARGE = 3.0
_RIDGES = (100.0, 10.0, 1.0)


def pooled(members: list[Network], shares: Array, samples: Samples) -> list[Network]:
    """The members with the weights that make their mean fit best, if that clearly pays; or as they are."""
    whole = reduce(add, (member * share for member, share in zip(members, shares, strict=True)))
    counts = [len(member.weight_rows) for member in members]
    size, reach = sum(counts), np.repeat(shares * len(members), counts)  # a poor member moves the mean less
    problem = samples.problem(whole, np.zeros(len(whole.layout)))
    cost, system = _kernels.normal_equations(problem, whole.parameters, COLUMNS, np.empty((size + 2, BLOCK)))
    gram, pull = system[:-1, :-1] * np.outer(reach, reach), system[-1, :-1] * reach
    dispersion = cost / samples.weights.sum() + EXACT if samples.loss == SQUARED else 1.0
    best, highest = np.zeros(size), 0.0
    for ridge in _RIDGES:
        root = _kernels.inverse_root(gram + ridge * np.eye(size))
        step = (root * (root * pull[:, None]).sum(axis=0)).sum(axis=1)
        gain, freedom = (step * (pull + ridge * step)).sum(), size - ridge * np.square(root).sum()
        if (profit := round(gain / dispersion - _CHARGE * freedom, 2)) > highest:
            best, highest = step, profit
    moved = [member.with_parameters(member.parameters) for member in members]
    for member, change in zip(moved, np.split(best * len(members), np.cumsum(counts)[:-1]), strict=True):
        member.parameters[member.weight_rows] += change
    return moved
