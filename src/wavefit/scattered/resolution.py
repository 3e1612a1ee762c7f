"""How fine a factor may be along an input that takes few values.

Rows at tied levels cannot tell a wave from its aliases, and never see a spike that stands between two
levels. So from one level to the next, a factor's argument may move by no more than its mother's *stride*.
"""

from functools import cache
from typing import Any

import numpy as np

from .._compile import kernel
from ..checks import Array
from ..mothers import get
from .network import Network
from .table import SHIFT, TERM

_MOST_LEVELS = 128  # among more, the search does not hit on an alias
_SPAN = 3**0.5  # how far an evenly spread, standardised input reaches


def spacings(inputs: Array, n: float) -> Array | None:
    """The small and the usual distance between levels, for the constant and each input; None without ties.

    They are 0 for an input whose ``n`` observations seldom repeat. NaN is a missing cell.
    """
    result = np.zeros((2, 1 + len(inputs)))
    for i, z in enumerate(inputs, 1):
        levels = np.unique(z[~np.isnan(z)])
        gaps = np.diff(levels).round(5)
        if gaps.any() and len(levels) <= min(n / 2, _MOST_LEVELS):
            result[:, i] = np.quantile(gaps[gaps > 0], [0.1, 0.5], method="lower")
            result[0, i] *= len(levels) > 2  # a switch must be free to turn a wavelon fully off
    return result if result.any() else None


@cache
def _strides(names: tuple[str, ...]) -> Array:
    """For each mother its stride, and the row of `spacings` that applies. A wave meets all the levels."""
    rows = []
    for mother in map(get, names):
        values = mother(np.linspace(-3, 3, 61) * mother.radius)
        monotone = (np.diff(values) >= 0).all()  # a step may go nearly all the way, and cannot overshoot
        rows.append(
            (mother.radius * (2 if monotone else 2 / 3), not monotone and abs(values[:9]).max() > 0.5)
        )
    return np.array(rows, dtype=float).reshape(-1, 2)


@kernel
def _coarsen(table: Any, strides: Array, spacing: Array) -> Array:
    """Widen in place each factor that is too fine. Returns a bound on each parameter that keeps it so."""
    layout, parameters = table
    bounds, moves, counts = (
        np.full(len(layout), np.inf),
        np.zeros(spacing.shape[1]),
        np.zeros(spacing.shape[1]),
    )
    for head in range(len(layout)):
        if layout[head, 0] != SHIFT:
            continue
        stride, steps = strides[layout[head, 1], 0], spacing[int(strides[layout[head, 1], 1])]
        end, scale = head + 1, 1.0
        moves[:], counts[:] = 0.0, 0.0
        while end < len(layout) and layout[end, 0] == TERM:
            for side in 1, 2:
                i, reach = layout[end, side], _SPAN if layout[end, 3 - side] else 1.0
                moves[i] += abs(parameters[end]) * reach * steps[i]
                counts[i] += reach * steps[i]
                scale = min(scale, stride / (moves[i] + 1e-300))
            end += 1
        for row in range(head, end):
            parameters[row] *= scale
            for side in range(1, 3 if row > head else 1):
                i = layout[row, side]
                if counts[i]:  # the terms in this input share what is left of the stride
                    slack = max(stride - scale * moves[i], 0.0) / counts[i]
                    bounds[row] = min(bounds[row], abs(parameters[row]) + slack)
    return bounds


def resolved(network: Network, spacing: Array | None, limits: Array | None = None) -> Network:
    """The network with no factor finer than the levels. ``limits`` are narrowed in place to keep it so."""
    if spacing is None:
        return network
    table = network.layout, network.parameters.copy()
    bounds = _coarsen(table, _strides(network.mothers), spacing)
    if limits is not None:
        limits[:2] = limits[:2].clip(-bounds, bounds)
    return network.with_table(*table)
