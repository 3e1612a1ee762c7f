"""Choosing the weights that predict a plane, by least squares on a sample of it."""

import numpy as np

from .._compile import kernel
from ..checks import Array
from ._coder import LEAD, MAX_ERROR, PAD, WEIGHT_BITS, Cells, Stencil, aim
from .planes import NOTHING, Plane, Predictor

_STRETCH = 4  # samples taken side by side


@kernel
def _gather(cells: Cells, stencil: Stencil, offsets: Array, table: Array) -> tuple[int, int]:
    """Fill rows of (sample, its neighbours), leaving out those that touch a hole, and those on level ground.

    Returns the number of rows, and of samples that were looked at.
    """
    depth, height, width = cells.shape
    n_near, first = stencil.row_weights.size, min(depth * height - 1, 1)
    count = seen = 0
    offsets[0] = 0
    for k in range(n_near):
        offsets[1 + k] = -1 - k if k < 2 else k - 20
    stretches = len(table) // _STRETCH
    room = width - n_near - PAD - _STRETCH + 1
    for k in range(stretches if room > 0 else 0):
        place = int((k + k * 0.6180339887 % 1) / stretches * (depth * height - first) * room)
        row = first + place // room
        aim(offsets[1 + n_near :], stencil.taps, row, cells.shape)
        start = LEAD + row * (width + 2 * PAD) + n_near + place % room
        for i in range(start, start + _STRETCH):
            seen += 1
            change = hole = 0
            for tap in range(offsets.size):
                value = cells.values[np.uint64(i + offsets[tap])]
                table[count, tap] = value
                change |= value - cells.values[np.uint64(i)]
                if cells.holes.size:
                    hole |= cells.holes[np.uint64(i + offsets[tap])]
            if hole and not cells.holes[i]:
                seen -= 1
            count += change != 0 and hole == 0
    return count, seen


def _bits(residuals: Array) -> float:
    """About what these residuals cost the coder. The constants were fitted to its output."""
    squares = residuals[: residuals.size // _STRETCH * _STRETCH] ** 2
    local = squares.reshape(-1, _STRETCH) @ np.full(_STRETCH, 1 / _STRETCH)
    by_stretch = (0.45 * np.log2(1 + local) + 1.8 * np.minimum(local, 0.3)).sum()
    return float(
        _STRETCH * by_stretch + 1.25 * np.minimum(squares, 1).sum() + np.count_nonzero(squares > 0.25)
    )


def fit_predictor(plane: Plane) -> tuple[Predictor, float]:
    """A predictor, and an estimate of the bits that the plane then takes."""
    n = plane.n_weights
    table = np.empty((min(plane.size, max(512, plane.size // 64), 4096) // (1 + plane.detail), n + 1))
    count, seen = _gather(plane.cells, plane.stencil, np.empty(n + 1, np.int64), table)
    table = table[:count]
    if not plane.detail:  # weights that sum to one, so that an offset does not matter
        table = table - table[:, 1:2]
    target, neighbours = table[:, 0], table[:, 1:]
    # Busy places would rule a plain fit, though an error there costs few bits.
    weighted = table / (1 + abs(table) @ np.full(n + 1, 1 / n))[:, None]
    gram = weighted.T @ table
    weights = np.linalg.solve(gram[1:, 1:] + np.eye(n) * (1 + 1e-12 * gram.trace()), gram[1:, 0])
    weights = weights.clip(*(-1.98, 1.98) if plane.detail else (-7.99, 7.99))
    grain = 64 if plane.detail else 1
    whole = (np.rint(weights * (2**WEIGHT_BITS / grain)) * grain).astype(np.int32)
    residuals = target - neighbours @ whole / 2**WEIGHT_BITS
    share = plane.size / max(seen, 1)
    fitted, plain = share * _bits(residuals), share * _bits(target)
    # A fit looks better on its own sample than it is.
    if plain - fitted < n * (16 + share):
        whole, residuals, fitted = np.zeros_like(whole), target, plain
        if plane.detail:
            return Predictor(NOTHING), plain
    if not plane.detail:
        whole[0] += 2**WEIGHT_BITS - whole.sum()
    hole_error = (
        min(int(128 * abs(residuals).sum() / max(count, 1)), MAX_ERROR) if plane.cells.holes.size else 0
    )
    return Predictor(whole, hole_error), fitted
