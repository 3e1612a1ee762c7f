"""The loops of `HaarLayer`. A cell is the 2^d places at ``corners`` from a first one.

Arrays are flat. Numba knows the length of a tuple as it compiles, so a cell stays in vector registers from
its analysis, through the shrinkage, to its synthesis.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._compile import jitable, kernel, piece
from ..checks import Array
from ..shrinkage import wiener
from ..transform._simd import LANES, address, at, load, scratch, splat, store, zeros


@piece
def _hadamard(cell: Any, corners: Any) -> None:
    """From the values of a cell to its bands, or back: sums and differences along each axis, unscaled."""
    for axis in range(4):
        for c in range(len(corners)):
            if c >> axis & 1:
                p, q = at(cell, (c - (1 << axis)) * LANES), at(cell, c * LANES)
                a, b = load(p, LANES), load(q, LANES)
                store(p, LANES, a + b)
                store(q, LANES, a - b)


@piece
def _add_cells(fine: Any, corners: Any, level: int, n: int, coarse: Any) -> None:
    for i in range(0, n, LANES):
        total = zeros(fine)
        for c in range(len(corners)):
            total = total + load(at(fine, i + (corners[c] << level)), n - i)
        store(at(coarse, i), LANES, total)


@piece
def _clear(row: Any, start: int, stop: int) -> None:
    for i in range(start, stop, LANES):
        store(at(row, i), stop - i, zeros(row))


def _compile(stamp: int) -> Callable[..., None]:
    @kernel
    def haar_layer(
        x: Array, corners: Any, scales: Array, numbers: Array, precision: Array, room: Array, out: Array
    ) -> None:
        """``x``, less the noise that is found in each cell at each level. Cells past its end are left out.

        The odds that a coefficient is signal are u^4. The evidence u is its own energy, ``scales`` times its
        square, plus the energies of its cell and of the cell's parent. ``numbers`` holds their two weights,
        1, and 4^-d. ``room`` has one row for each level, and six more.
        """
        n, size, width = len(x) + 0 * stamp, len(corners), room.shape[1]
        levels = len(scales)
        while corners[-1] * ((1 << levels) - 1) >= n:
            levels -= 1
        first = at(address(room), -room.ctypes.data // room.itemsize % LANES)  # whole cache lines are faster
        old, new, fine = first, at(first, 3 * width), address(x)
        for level in range(1, levels):
            coarse = at(first, (5 + level) * width)
            _add_cells(fine, corners, level - 1, n - corners[-1] * ((1 << level) - 1), coarse)
            fine = coarse
        _clear(old, 0, 3 * width)
        siblings, parents = splat(address(numbers)), splat(at(address(numbers), 1))
        one, share = splat(at(address(numbers), 2)), splat(at(address(numbers), 3))
        cell, energies = scratch(fine), scratch(fine)
        for level in range(levels - 1, -1, -1):
            # Two rows take the changes, so that no vector is read while half written. The third takes energy.
            fine, scale = at(first, (5 + level) * width) if level else address(x), address(scales[level])
            count, reach = n - corners[-1] * ((2 << level) - 1), corners[-1] << level
            for row in range(3):
                _clear(at(new, row * width), 0, reach)
                _clear(at(new, row * width), count, min(count + reach + LANES, n))
            for i in range(0, count, LANES):
                for c in range(size):
                    store(at(cell, c * LANES), LANES, load(at(fine, i + (corners[c] << level)), count - i))
                _hadamard(cell, corners)
                trust = load(at(address(precision), i + reach), count - i) if len(precision) else one
                total = zeros(cell)
                for c in range(1, size):
                    d = load(at(cell, c * LANES), LANES)
                    store(at(energies, c * LANES), LANES, d * d * splat(at(scale, c)) * trust)
                    total = total + load(at(energies, c * LANES), LANES)
                if level:
                    store(at(new, 2 * width + i + reach // 2), count - i, total)
                around = siblings * total + parents * load(at(old, 2 * width + i), LANES)
                store(cell, LANES, (load(at(old, i), LANES) + load(at(old, width + i), LANES)) * share)
                for c in range(1, size):
                    d, u = load(at(cell, c * LANES), LANES), load(at(energies, c * LANES), LANES) + around
                    store(at(cell, c * LANES), LANES, (wiener(d, (u * u) * (u * u), one, np) - d) * share)
                _hadamard(cell, corners)
                for c in range(size - 1, -1, -1):  # the last two corners are the first to reach a place
                    target = at(new, c % 2 * width + i + (corners[c] << level))
                    change = load(at(cell, c * LANES), LANES)
                    store(target, count - i, change if c >= size - 2 else change + load(target, LANES))
            old, new = new, old
        for i in range(0, n, LANES):
            change = load(at(old, i), LANES) + load(at(old, width + i), LANES)
            store(at(address(out), i), n - i, load(at(address(x), i), n - i) + change)

    return haar_layer


haar_layer = _compile(jitable(wiener))
